// Where the champion differs from the seed: by category, and task by task.

const FIRST_CHANGES = 4;

function tasksView({ run, comparison }) {
  if (!comparison || comparison.tasks === 1) return null; // the verdict has said it all
  const { split, tasks, fixed, broken } = comparison;
  const basis =
    split === "test"
      ? `On the ${count(tasks, "sealed test task")}.`
      : `On the ${count(tasks, `${split} task`)} that both were run on. ` +
        "The champion was picked with their help, so this flatters it.";
  return [
    comparison.categories.length > 1 && categoryCard(run, comparison, basis),
    card(
      `${count(fixed.count, "task")} ${run.bounded ? "fixed" : "better"}, ` +
        `${whole(broken.count)} ${run.bounded ? "broken" : "worse"}`,
      basis,
      changeList(fixed, run.bounded ? "Fixed" : "Better", "good"),
      changeList(broken, run.bounded ? "Broken" : "Worse", "bad"),
      !fixed.count && !broken.count && nothing("Seed and champion score alike on every task."),
    ),
  ];
}

function categoryCard(run, { categories }, basis) {
  const row = ({ name, tasks, seed, best, shown }) => ({
    label: [name || "no category", html("small", count(tasks, "task"))],
    value: shown.join(" → "),
    draw: (at) => [
      seed != null && best != null && span(best < seed ? "bad" : "accent", at(seed), at(best)),
      seed != null && point("quiet", at(seed)),
      best != null && point("accent", at(best)),
    ],
  });
  const scores = categories.flatMap(({ seed, best }) => [seed, best]).filter((s) => s != null);
  const noun = run.bounded ? "Accuracy" : "Score";
  return card(
    `${noun} by category`,
    `${basis} A category has few tasks, so read small differences as noise.`,
    strips({
      label: noun,
      values: run.bounded || !scores.length ? [0, 1] : scores,
      tick: scoreTicks(run),
      rows: categories.map(row),
    }),
    legend([
      ["quiet", "Seed"],
      ["accent", "Champion"],
    ]),
  );
}

function changeList({ count: total, shown }, word, tone) {
  const side = (name, trial, query) =>
    html("div.side", html("small", `${name}, ${trial.shown}`), answerOf(trial, query));
  const change = ({ task_id, query, expected, before, after }) =>
    html(
      "article.change",
      html(
        "div",
        html("small", html(`span.badge.${tone}`, word), " ", task_id),
        html("div.query", query),
        expected && html("small", `Expected: ${expected}`),
      ),
      side("Seed", before, query),
      side("Champion", after, query),
    );
  const rest = shown.slice(FIRST_CHANGES);
  const more = `${whole(rest.length)} more ${word.toLowerCase()}`;
  return [
    shown.slice(0, FIRST_CHANGES).map(change),
    rest.length > 0 &&
      html(
        "details",
        { id: `more-${tone}` },
        html("summary", shown.length < total ? `${more}, of ${whole(total)} in all` : more),
        rest.map(change),
      ),
  ];
}
