// The list of runs.

const RUN_COLUMNS = ["Run", "State", "Verdict", "Models", "Tasks", "Spent"];

function runRow(run) {
  if (run.error) {
    return [run.name, stateBadge({ name: "unreadable" }), html("small", run.error), "", "", ""];
  }
  const { tone, word, figures } = run.verdict;
  const link = html("a", { href: address({ run: run.name }), id: `run-${run.name}` }, run.name);
  const tasks = Object.values(run.splits).reduce((a, b) => a + b, 0);
  const scores = run.holdout && figures.map((figure) => figure.value).join(" → ");
  return [
    [link, html("small", startTime(run))],
    [stateBadge(run.state), run.state.name === "failed" && html("small", run.state.why)],
    [html(`span.badge.${tone}`, word), html("small", scores)],
    Object.entries(run.models).map(([role, model]) => html("div", `${role}: ${model}`)),
    [count(tasks, "task"), html("small", run.tasks_file)],
    [run.cost, html("small", count(run.candidates, "candidate"))],
  ];
}

async function showRuns() {
  const list = html("div.card.runs");
  const { element, attempt } = outcomeLine();
  put(frame(html("strong", "Evolver")), html("section", html("h1", "Runs"), list, element));
  let shown;
  const draw = (runs) => {
    if (shown === (shown = JSON.stringify(runs))) return;
    const none = nothing("There is no run in this folder yet. One that starts will show here.");
    keepingPlace(list, () =>
      put(list, runs.length ? table("Runs", RUN_COLUMNS, runs.map(runRow)) : none),
    );
  };
  const update = () =>
    ask("/runs").then(draw, (error) => {
      if (shown) draw(JSON.parse(shown).map((run) => ({ ...run, state: outOfTouch(error) })));
      throw error;
    });
  for (;;) await paced(() => attempt(update), 2000);
}

/** Do `work`, then rest for long enough that a large run does not keep a core busy. */
async function paced(work, least) {
  const began = performance.now();
  await work();
  await pause(Math.max(least, 3 * (performance.now() - began)));
}
