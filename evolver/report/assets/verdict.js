// The top of the page: seed against champion, the interval, and the cost.

const VERDICTS = {
  improved: ["good", "Improved", "The champion beats the seed on tasks that the search never saw"],
  no_clear_gain: ["warn", "No clear gain", "The test cannot tell the champion from the seed"],
  worse: ["bad", "Worse", "The champion does worse than the seed on the sealed test"],
};

function verdictView({ run, comparison, candidates }) {
  const [tone, word, headline] = run.holdout ? VERDICTS[run.holdout.verdict] : noVerdict(run);
  const kept = run.finished && run.best === run.seed;
  return [
    html(`p.badge.${tone}`, word),
    html("h1", kept ? "No candidate beat the seed" : headline),
    html("div.card.headline", run.holdout ? testResult(run) : bestSoFar(run, candidates)),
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

function bestSoFar(run, candidates) {
  const name = run.finished || run.imported ? "Champion" : "Champion so far";
  const onTrain = run.measured_on === "train";
  const format = onTrain || run.objective ? trainScoring(run) : scoring(run.bounded);
  const seed = onTrain ? candidates[0]?.score : run.validation[run.seed];
  const note = run.imported
    ? "Evolver did not measure these scores, so it cannot vouch for a gain."
    : `Scores on the ${run.measured_on} split. The champion was picked for its score there, ` +
      `which may flatter it. There is no verdict, because ${run.no_verdict}.`;
  const champion = figure("best", name, format.score(run.best_score), shaLink(run.best));
  const alone = run.imported || run.best === run.seed;
  return [alone ? champion : duel(run, format.score(seed), champion), html("p.note.beside", note)];
}

function costs({ usage, seconds, proposals, candidates, stop_reason, finished }, comparison) {
  const [before, after] = comparison?.tokens ?? [];
  const stat = (value, note) => [html("strong", value), html("span", note)];
  const price = usage.usd ? `, ${dollars(usage.usd)}` : "";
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
