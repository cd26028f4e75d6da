// The list of runs.

function runRow(run) {
  const name = html("a", { href: address({ run: run.name }), id: `run-${run.name}` }, run.name);
  if (run.error) return [run.name, stateBadge(run), html("small", run.error), "", ""];
  const { holdout } = run;
  const format = scoring(run.bounded);
  const [tone, word] = holdout ? VERDICTS[holdout.verdict] : noVerdict(run);
  const scores = holdout && [holdout.seed_accuracy, holdout.best_accuracy].map(format.score);
  const verdict = [html(`span.badge.${tone}`, word), " ", scores?.join(" → ")];
  return [name, stateBadge(run), verdict, whole(run.candidates), compact(run.usage.tokens)];
}

async function showRuns() {
  const list = html("div.card.runs");
  const { element, attempt } = outcomeLine();
  put(frame(html("strong", "Evolver")), html("section", html("h1", "Runs"), list, element));
  const headings = ["Run", "State", "Sealed test", "Candidates#", "Tokens#"];
  let shown;
  const update = async () => {
    const runs = await ask("/runs");
    if (shown === (shown = JSON.stringify(runs))) return;
    const none = nothing("There is no run in this folder yet. One that starts will show here.");
    keepingPlace(list, () =>
      put(list, runs.length ? table("Runs", headings, runs.map(runRow)) : none),
    );
  };
  for (;;) await paced(() => attempt(update), 2000);
}

/** Do `work`, then rest for long enough that a large run does not keep a core busy. */
async function paced(work, least) {
  const began = performance.now();
  await work();
  await pause(Math.max(least, 3 * (performance.now() - began)));
}
