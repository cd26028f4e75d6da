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

const SETTLE_MILLISECONDS = 600;
let deciding = false;

/**
 * A handler that makes one decision of a double click. What takes the button's place, such as the
 * next skill or a confirmation, waits until the first has been answered and could have been seen.
 */
function once(decide) {
  return async (event) => {
    event.preventDefault();
    if (deciding || event.detail > 1) return;
    setDeciding(true);
    try {
      await decide();
    } finally {
      setTimeout(() => setDeciding(false), SETTLE_MILLISECONDS);
    }
  };
}

function setDeciding(value) {
  deciding = value;
  for (const root of [document, steerForm]) {
    for (const node of root.querySelectorAll("[aria-disabled]")) node.ariaDisabled = value;
  }
}

function decisionButton(label, decide, attributes = {}) {
  const node = button(label, once(decide), { "aria-disabled": deciding, ...attributes });
  // Enter, held down, would press it again and again.
  node.onkeydown = (event) => !(event.repeat && event.key === "Enter");
  return node;
}

/** What stands in for a run's state while the server cannot be asked. */
const outOfTouch = ({ message }) => ({
  name: "no contact",
  why: `This page may be out of date. ${message[0].toUpperCase()}${message.slice(1)}`,
});
