// The goal, and each version of the objective by which the search ranked candidates.

function objectivesView({ objectives, run }) {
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
    ]),
    objectives.map(version),
    objectives.length > 0 &&
      html(
        "figcaption",
        "Each objective re-ranks the stored trials on a scale of its own. " +
          "The sealed test uses none of them, but the original measure.",
      ),
  );
}
