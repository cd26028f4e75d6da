// Score against what was spent, and against what a candidate costs to run.

function scoreCaveat(run, objective = run.objective) {
  if (run.imported) return "Scores are as the archive gave them.";
  if (objective) {
    return (
      `Train scores are values of objective ${objective}, a proxy that steers the search. ` +
      "They are not the original measure."
    );
  }
  if (run.splits.train === 1) return "Each score is the evaluator's own.";
  if (run.components.evaluator !== "racing") {
    return "Scores come from the train split, on which the search selects, so they flatter.";
  }
  if (run.common) {
    return (
      `Train scores are on ${count(run.common, "task")} that every champion runs. The search ` +
      "selects on them, so they flatter. A child that was dropped early has no score."
    );
  }
  return (
    "Train scores are coarse estimates, each paired with the champion of its day on a few tasks " +
    "picked to be hard. They steer the search and are not accuracy."
  );
}

const scoreLabel = ({ minimize }, objective) =>
  under(objective, "Train score") + (minimize && !objective ? " (lower is better)" : "");

function candidateDot(candidate, kind, x, y, r) {
  const dot = svg(`circle.dot.${kind}`, { cx: x, cy: y, r, onclick: () => reveal(candidate.sha) });
  return withTip(dot, () => describe(candidate));
}

function describe({ sha, outcome, score, shown, race, intent }, marks = []) {
  const results = [outcome, score != null || !race ? shown : "", race, ...marks.map((m) => m[1])];
  return `${sha}: ${results.filter(Boolean).join("; ")}\n${intent}`.trim();
}

function progressView(data) {
  const cards = [...data.progress.map((stretch) => stretchCard(data, stretch)), frontCard(data)];
  return html("div.pair", cards);
}

/** With no floor, one wild score would flatten all the others. */
function withoutStrays(children, champions) {
  const scores = [...children, ...champions].map((step) => step.score).sort((a, b) => a - b);
  const quartile = scores[Math.floor(scores.length / 4)];
  const fence = quartile - 5 * (scores.at(-1) - quartile);
  return fence < quartile ? children.filter((step) => step.score >= fence) : children;
}

/** One chart for each objective, since their scores cannot be compared. */
function stretchCard({ run, candidates, progress }, stretch) {
  const { objective, regraded, children: all, champions } = stretch;
  const children = run.bounded ? all : withoutStrays(all, champions);
  const byTokens = champions.at(-1)?.tokens > 0;
  const title = `Score against ${byTokens ? "tokens spent" : "proposals"}`;
  const numbered = progress.some((other) => other.objective);
  const heading =
    title + (numbered ? `, objective ${objective}` : "") + (regraded ? ", graded again" : "");
  const steps = [...children, ...champions];
  if (!steps.length) return card(heading, null, nothing("No candidate has a score."));
  const when = (step) => (byTokens ? step.tokens : step.number);
  const x = {
    label: byTokens ? "Tokens spent by the search" : "Proposal",
    values: steps.map(when),
    tick: compact,
    integers: true,
  };
  const label = scoreLabel(run, objective);
  const y = { label, values: steps.map((step) => step.score), tick: scoreTicks(run, objective) };
  const radius = children.length > 500 ? 2 : 3.5;
  const draw = (toX, toY) => {
    const dot = (step, kind, r) => {
      const then = { ...candidates[step.candidate], score: step.score, shown: step.shown };
      return candidateDot(then, kind, toX(when(step)), toY(step.score), r);
    };
    const crowned = champions.filter((step, i) => step.candidate !== champions[i - 1]?.candidate);
    return [
      children.map((step) => dot(step, "faint", radius)),
      champions.length > 0 &&
        stairs(
          "accent",
          champions.map((s) => [toX(when(s)), toY(s.score)]),
        ),
      crowned.length <= 200 && crowned.map((step) => dot(step, "accent", radius + 1)),
    ];
  };
  const strays = all.length - children.length;
  const apart = progress.length > 1 ? " Each objective and grader has a scale of its own." : "";
  return card(
    heading,
    scoreCaveat(run, objective) +
      apart +
      (strays ? ` Not drawn: ${count(strays, "score")} far below.` : ""),
    chart({ label: heading, x, y }, draw),
    legend([
      ["accent", "Champion at the time"],
      ["faint", "Other candidates"],
    ]),
  );
}

function frontCard({ run, candidates, front }) {
  const title = "Score against cost";
  if (!front.members.length) return null;
  const priced = candidates.filter((c) => c.score != null && c.tasks);
  const members = front.members.map((index) => candidates[index]);
  const x = {
    label: "Tokens for the mean task",
    values: priced.map((c) => c.tokens),
    tick: compact,
  };
  const label = scoreLabel(run, run.objective);
  const y = { label, values: priced.map((c) => c.score), tick: scoreTicks(run, run.objective) };
  const draw = (toX, toY) => {
    const dot = (c, kind, r) => candidateDot(c, kind, toX(c.tokens), toY(c.score), r);
    const named = priced.filter((c) => c.sha === run.seed || c.sha === run.best);
    const name = (c) => (c.sha === run.seed ? "seed" : "champion");
    return [
      priced.map((c) => dot(c, "faint", priced.length > 500 ? 2 : 3.5)),
      stairs(
        "accent",
        members.map((c) => [toX(c.tokens), toY(c.score)]),
      ),
      members.map((c) => dot(c, "accent", 4.5)),
      named.map((c) => [
        dot(c, "ring", 7.5),
        svg("text.name.middle", { x: toX(c.tokens), y: toY(c.score) - 13 }, name(c)),
      ]),
    ];
  };
  const rows = members.map((c) => [shaLink(c.sha), c.shown, whole(c.tokens), c.tasks]);
  return card(
    title,
    "The front holds the best train score found at each cost, among candidates that were run on " +
      `at least ${count(front.least_tasks, "task")}.`,
    chart({ label: title, x, y }, draw),
    legend([
      ["accent", "Pareto front"],
      ["faint", "Other candidates"],
    ]),
    html(
      "details",
      { id: "front" },
      html("summary", "The front as a table"),
      table("Pareto front", ["Candidate", `${label}#`, "Tokens#", "Tasks#"], rows),
    ),
  );
}
