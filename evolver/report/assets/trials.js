// A candidate's trials. Each opens to its question, its trace and the cause of a failure.

function trialsPane({ trials, trial_count }, run) {
  if (!trial_count) return nothing("No trial of it is recorded.");
  const all = count(trial_count, "trial");
  const some = trials.length < trial_count ? `${whole(trials.length)} of ${all}` : all;
  return [
    trial_count > 1 && html("p.note", `${some}, the worst first. Click one to open it.`),
    html(
      "div.entries",
      trials.map((trial) => trialEntry(trial, run)),
    ),
  ];
}

function trialEntry(trial, run) {
  const body = html("div.opened");
  const ontoggle = async ({ target }) => {
    if (!target.open || body.hasChildNodes()) return;
    const full = (await page.host.trial?.(trial)) ?? trial;
    put(body, full.error ? nothing(full.error) : openedTrial(full));
  };
  const { status, score, answer } = trial;
  const failed = status !== "answered" || (run.bounded && !score);
  const tone = failed ? "bad" : run.bounded && score === 1 ? "good" : "plain";
  const summary = html(
    "summary",
    html(`span.${tone}`, trial.shown),
    ` on task ${trial.task_id}, ${trial.split}`,
    trial.tokens > 0 && `, ${count(trial.tokens, "token")} `,
    statusBadge(trial),
    answer && glance(trial),
    trial.feedback && html("small", trial.feedback),
  );
  return html("details.trial", { id: `trial-${trial.key}`, ontoggle }, summary, body);
}

function openedTrial({ query, context, expected, answer, last, cause, trace, metrics, tokens }) {
  const parts = [
    ["Question", query],
    ["Context", context],
    ["Expected", expected],
    ["The whole answer", last && answer],
    ["Likely cause", cause],
    ...(trace ?? []),
    ["Metrics", metrics],
  ];
  const rest = trace ? tokens > 0 && "its prompts and context" : "its trace";
  return [
    parts.map(([title, text]) => text && quoted(title, text)),
    !page.host.live && rest && html("p.note", html("code", "evolver ui"), ` also shows ${rest}.`),
  ];
}

function quoted(title, text) {
  return html("div", html("small", title), html("div.quoted", text));
}

function statusBadge({ status }) {
  return status !== "answered" && html("span.badge.bad", words(status));
}

/** A long answer shows its final line, which is where it concludes. */
function glance({ answer, last }) {
  return html("div.answer", last ? `… ${last}` : answer);
}

function answerOf(trial, isAsked) {
  const { answer, last, status, feedback } = trial;
  return [
    statusBadge(trial),
    answer ? glance(trial) : isAsked && status === "answered" && html("em", "an empty answer"),
    last && html("details", html("summary", "The whole answer"), html("div.answer", answer)),
    feedback && html("small", feedback),
  ];
}
