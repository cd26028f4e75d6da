// Talking to the server.

const asked = new URLSearchParams(location.search);
const token = asked.get("token");
const address = (parameters) => `?${new URLSearchParams({ token, ...parameters })}`;
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** A GET, or with a `body` a POST. Throws the server's own words. */
async function ask(path, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer. Is `evolver ui` still running?");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const askRun = (path, body) => ask(`/runs/${encodeURIComponent(asked.get("run"))}${path}`, body);

/** A line that tells how the last action went: `attempt(action, success)` fills it. */
function outcomeLine() {
  const element = html("p.note", { role: "status" });
  async function attempt(action, success = "") {
    try {
      await action();
      put(element, success);
    } catch (error) {
      put(element, html("span.bad", error.message));
    }
  }
  return { element, attempt };
}

function stateBadge({ running, review, finished, imported, error }) {
  const states = [
    [error, "bad", "unreadable"],
    [review, "warn", "waits for review"],
    [running, "accent", "running"],
    [imported, "quiet", "imported"],
    [finished, "quiet", "finished"],
    [true, "warn", "stopped"],
  ];
  const [, tone, text] = states.find(([holds]) => holds);
  return html(`span.badge.${tone}`, text);
}
