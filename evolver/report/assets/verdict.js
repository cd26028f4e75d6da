// The top of the page: seed against champion, the interval, and the cost.

const VERDICTS = {
  improved: ["good", "Improved", "The champion beats the seed on tasks that the search never saw"],
  no_clear_gain: ["warn", "No clear gain", "The test cannot tell the champion from the seed"],
  worse: ["bad", "Worse", "The champion does worse than the seed on the sealed test"],
};

function verdictView({ run, comparison }) {
  const [tone, word, headline] = run.holdout ? VERDICTS[run.holdout.verdict] : noVerdict(run);
  const kept = run.holdout && run.best === run.seed;
  return [
    html(`p.badge.${tone}`, word),
    html("h1", kept ? "No candidate beat the seed" : headline),
    html("div.card.headline", run.holdout ? testResult(run) : bestSoFar(run)),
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

function testResult({ holdout, bounded, seed, best }) {
  const format = scoring(bounded);
  const { gain, ci_low: low, ci_high: high, uses } = holdout;
  return [
    html(
      "div.duel",
      figure("seed", "Seed", format.score(holdout.seed_accuracy), shaLink(seed)),
      html("span.arrow", { "aria-hidden": true }, "→"),
      figure("best", "Champion", format.score(holdout.best_accuracy), shaLink(best)),
    ),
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

function bestSoFar(run) {
  const name = run.finished || run.imported ? "Champion" : "Champion so far";
  const note = run.imported
    ? "Evolver did not measure these scores, so it cannot vouch for a gain."
    : `This is its score on the ${run.measured_on} split, on which it was picked, so it is ` +
      `likely too high. There is no verdict, because ${run.no_verdict}.`;
  const measured = run.measured_on !== "train" && !run.objective;
  const score = (measured ? scoring(run.bounded) : trainScoring(run)).score(run.best_score);
  return [figure("best", name, score, shaLink(run.best)), html("p.note.beside", note)];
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
        seconds && stat(duration(seconds), finished ? `stopped by ${words(stop_reason)}` : "so far"),
      ],
    ]),
  );
}
