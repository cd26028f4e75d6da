// Hints, pins, bans and stop. Each is a message, which the engine reads at its next commit.

const steered = outcomeLine();

function leave(kind, value, then) {
  const send = () => askRun("/messages", { kind, value }).then(then);
  return steered.attempt(send, `Sent: ${kind} ${value}. The engine reads it at its next commit.`);
}

// Made once, so that news of the run never disturbs what is being typed.
const steerForm = (() => {
  const label = "A hint for the architect";
  const hint = html("input", { id: "hint", required: "", placeholder: label, "aria-label": label });
  const onsubmit = (event) => {
    event.preventDefault();
    leave("hint", hint.value, () => (hint.value = ""));
  };
  const arm = (armed) => {
    [stop.hidden, sure.hidden] = [armed, !armed];
    (armed ? sure : stop).focus();
  };
  const stop = button("Stop…", () => arm(true), { id: "stop" });
  const sure = button("Stop the search, and test the champion", () => leave("stop", "", () => arm(false)), {
    id: "sure",
    class: "danger",
    hidden: "",
    onkeydown: ({ key }) => key === "Escape" && arm(false),
  });
  return html("form.actions", { onsubmit }, hint, html("button", "Add hint"), stop, sure);
})();

function steerView({ over, steering: { hints, pinned, banned } }) {
  if (over) return null;
  const links = (shas) => shas.length && shas.map((sha) => [shaLink(sha), " "]);
  return html(
    "div.card",
    steerForm,
    (hints.length || pinned.length || banned.length) > 0 &&
      facts([
        ["Hints in force", hints.length && hints.map((text) => html("div", text))],
        ["Pinned", links(pinned)],
        ["Banned", links(banned)],
      ]),
    steered.element,
  );
}

/** The buttons beside the chosen candidate. */
function candidateActions({ sha }, { over, steering }) {
  if (over) return null;
  const { element, attempt } = outcomeLine();
  const toggle = (verb, already, title) => {
    const kind = already.includes(sha) ? `un${verb}` : verb;
    const send = () => attempt(() => askRun("/messages", { kind, value: sha }), `Sent: ${kind}.`);
    return button(kind[0].toUpperCase() + kind.slice(1), send, { id: verb, title });
  };
  return html(
    "div.actions.aside",
    element,
    toggle("pin", steering.pinned, "A pinned candidate always survives, and is a finalist"),
    toggle("ban", steering.banned, "A banned candidate is never a parent or the winner"),
  );
}
