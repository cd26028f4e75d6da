// The top of the page: seed against champion, the interval, and the cost.

const VERDICTS = {
  improved: ["good", "Improved", "The champion beats the seed on tasks that the search never saw"],
  no_clear_gain: ["warn", "No clear gain", "The test cannot tell the champion from the seed"],
  worse: ["bad", "Worse", "The champion does worse than the seed on the sealed test"],
};

function verdictView({ run, comparison, candidates }) {
  const [tone, word, headline] = run.holdout ? VERDICTS[run.holdout.verdict] : noVerdict(run);
  const result = run.holdout ? testResult(run) : bestSoFar(run, candidates, comparison);
  const kept = run.finished && run.best === run.seed;
  return [
    html(`p.badge.${tone}`, word),
    html("h1", kept ? "No candidate beat the seed" : headline),
    html("div.card.headline", result),
    costs(run, comparison),
  ];
}

function noVerdict(run) {
  if (run.imported) return ["quiet", "No verdict", "An imported archive, with scores as given"];
  if (!run.finished) return ["quiet", "No verdict yet", "This run is not over"];
  return ["warn", "No verdict", "The champion was not tested on sealed tasks"];
}

function figure(kind, name, value, note) {
  return html(`div.figure.${kind}`, html("span", name), html("strong", value), html("span", note));
}

function duel(run, seedScore, champion) {
  const arrow = html("span.arrow", { "aria-hidden": true }, "→");
  return html("div.duel", figure("seed", "Seed", seedScore, shaLink(run.seed)), arrow, champion);
}

function testResult(run) {
  const { holdout, bounded } = run;
  const format = scoring(bounded);
  const champion = figure(
    "best",
    "Champion",
    format.score(holdout.best_accuracy),
    shaLink(run.best),
  );
  const { gain, ci_low: low, ci_high: high, uses } = holdout;
  return [
    duel(run, format.score(holdout.seed_accuracy), champion),
    html(
      "div.gain",
      html(
        "p",
        html("strong", format.gain(gain) + format.unit),
        html("span", `95% interval ${format.interval(low, high)}`),
      ),
      strips({
        label: `Gain in ${format.noun}${bounded ? ", in points" : ""}`,
        values: [0, low, high],
        tick: format.gainTick,
        rows: [{ draw: estimate(gain, low, high) }],
      }),
    ),
    html(
      "p.note",
      `Seed and champion met on ${count(holdout.tasks, "sealed test task")}. `,
      "The interval is paired, and respects tasks that share a context.",
      uses > 1 &&
        html(
          "strong.warn",
          ` The test split has been used ${uses} times, so the interval overstates the certainty.`,
        ),
    ),
  ];
}

/** Seed and champion on one scale, and the words for that scale. */
function unsealedScores(run, candidates, comparison) {
  const split = run.measured_on;
  if (run.objective && run.finished) {
    // The seed's stored scores are the objective's, while the champion's is the original measure.
    const on = comparison ? count(comparison.tasks, `${comparison.split} task`) : `${split} tasks`;
    const scores = comparison?.scores ?? [undefined, run.best_score];
    return [...scores, comparison?.split ?? split, `Scores by the original measure, on ${on}.`];
  }
  const seed = split === "train" ? candidates[0]?.score : run.validation[run.seed];
  const caveat = split === "train" ? scoreCaveat(run) : `Scores on the ${split} split.`;
  return [seed, run.best_score, split, caveat];
}

function bestSoFar(run, candidates, comparison) {
  const name = run.finished || run.imported ? "Champion" : "Champion so far";
  const [seed, best, split, scale] = unsealedScores(run, candidates, comparison);
  const format = split === "train" ? trainScoring(run) : scoring(run.bounded);
  const note = run.imported
    ? "Evolver did not measure these scores, so it cannot vouch for a gain."
    : `${scale} The champion was picked on these tasks, which may flatter it. ` +
      `There is no verdict, because ${run.no_verdict}.`;
  const champion = figure("best", name, format.score(best), shaLink(run.best));
  const alone = run.imported || run.best === run.seed || seed === undefined;
  return [alone ? champion : duel(run, format.score(seed), champion), html("p.note.beside", note)];
}

function costs(run, comparison) {
  const { usage, unpriced, seconds, proposals, candidates, stop_reason, finished } = run;
  const [before, after] = comparison?.tokens ?? [];
  const stat = (value, note) => [html("strong", value), html("span", note)];
  const without = unpriced.length ? ` without ${unpriced.join(", ")} (no price)` : "";
  const price = usage.usd ? `, ${dollars(usage.usd)}${without}` : "";
  return html(
    "div.stats",
    facts([
      [
        "Cost of the run",
        usage.calls && stat(`${compact(usage.tokens)} tokens`, count(usage.calls, "call") + price),
      ],
      [
        "Tokens a task",
        (before || after) && stat(`${whole(before)} → ${whole(after)}`, "seed → champion"),
      ],
      ["Search", stat(count(candidates, "candidate"), `from ${count(proposals, "proposal")}`)],
      [
        "Time",
        seconds &&
          stat(duration(seconds), finished ? `stopped by ${words(stop_reason)}` : "so far"),
      ],
    ]),
  );
}
