// The goal, and each version of the objective by which the search ranked candidates.

/** Whether the champion keeps to what was asked, on the tasks behind the run's result. */
function outcomeFacts({ measured_on, winner, targets, broken, tasks }) {
  if (!winner) return [["Outcome", "No candidate meets the requirements."]];
  const line = (met, text, how) =>
    html("div", html("code", text), " ", html(`span.${met ? "good" : "bad"}`, how));
  const lines = [
    ...targets.map(({ target, met }) => line(met, target, met ? "met" : "not met")),
    ...Object.entries(broken).map(([text, n]) =>
      line(!n, text, n ? `broken on ${whole(n)} of ${count(tasks, "task")}` : "met on every task"),
    ),
  ];
  return [[`The champion on the ${measured_on} split`, lines.length && lines]];
}

function objectivesView({ objectives, outcome, run }) {
  if (!run.goal && !run.require.length) return null;
  const conditions = (texts) =>
    texts.length && texts.map((text) => html("div", html("code", text)));
  const version = (objective) => {
    const { version, generation, strategy, measures, weights, reviews, scorer } = objective;
    const sum = Object.values(weights).reduce((a, b) => a + b, 0);
    const weight = ([name, what]) =>
      html("div", html("strong", percent(weights[name] / sum)), ` ${words(name)}: ${what}`);
    const review = ({ stage, decision }) => html("div", `${stage}: ${decision}`);
    return html(
      "article.objective",
      html(
        "h3",
        `Objective ${version}`,
        html("small", `after generation ${generation}, ${strategy}`),
      ),
      html(
        "div",
        html("p", objective.description),
        facts([
          ["Why", objective.reason],
          ["Weights", Object.entries(measures).map(weight)],
          ["Constraints", conditions(objective.constraints)],
          ["Targets", conditions(objective.targets)],
          ["Not measured", objective.unmeasured.join("; ")],
          ["Reviews", reviews.length && reviews.map(review)],
        ]),
        html("details", { id: `scorer-${version}` }, html("summary", "Its scorer"), code(scorer)),
      ),
    );
  };
  return html(
    "figure.card",
    facts([
      ["Goal", run.goal],
      ["Required of every task", conditions(run.require)],
      ...(outcome ? outcomeFacts(outcome) : []),
    ]),
    objectives.map(version),
    run.goal &&
      !objectives.length &&
      nothing("No objective is in force, so the original measure ranks the candidates."),
    objectives.length > 0 &&
      html(
        "figcaption",
        "Each objective re-ranks the stored trials on a scale of its own. " +
          "The sealed test uses none of them, but the original measure.",
      ),
  );
}
