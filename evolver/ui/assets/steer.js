// Hints, pins, bans and stop. Each is a message, which the engine reads at its next commit.

const steered = outcomeLine();

function leave(kind, value, then) {
  return steered.attempt(() => askRun("/messages", { kind, value }).then(then));
}

// Made once, so that news of the run never disturbs what is being typed.
const steerForm = (() => {
  const label = "A hint for the architect";
  const hint = html("input", { id: "hint", required: "", placeholder: label, "aria-label": label });
  const add = () => {
    const sent = hint.value;
    return leave("hint", sent, () => hint.value === sent && (hint.value = ""));
  };
  const arm = (armed) => {
    [stop.hidden, sure.hidden] = [armed, !armed];
    (armed ? sure : stop).focus();
  };
  const stop = decisionButton("Stop…", () => arm(true), { id: "stop" });
  const confirmed = () => leave("stop", "", () => arm(false));
  const sure = decisionButton("Stop the search, and test the champion", confirmed, {
    id: "sure",
    class: "danger",
    hidden: "",
    onkeydown: ({ key }) => key === "Escape" && arm(false),
  });
  // Enter in the box clicks this button too.
  const submit = decisionButton("Add hint", () => hint.reportValidity() && add(), {
    type: "submit",
  });
  return html("form.actions", hint, submit, stop, sure);
})();

function steerView({ state: { steerable, alive }, steering: { unread } }) {
  if (!steerable) return null;
  return html(
    "div.card",
    steerForm,
    unread.length > 0 &&
      html(
        "p.note",
        { id: "unread" },
        `Not read yet: ${unread.join(", ")}. Messages are read after each proposal`,
        alive ? "." : ", once the run goes on.",
      ),
    steered.element,
  );
}

/** The buttons beside the chosen candidate. */
function candidateActions({ sha }, { over, steering }) {
  if (over) return null;
  const { element, attempt } = outcomeLine();
  const toggle = (verb, already, title) => {
    const kind = already.includes(sha) ? `un${verb}` : verb;
    const send = () => attempt(() => askRun("/messages", { kind, value: sha }));
    return decisionButton(kind[0].toUpperCase() + kind.slice(1), send, { id: verb, title });
  };
  return html(
    "div.actions.aside",
    element,
    toggle("pin", steering.pinned, "A pinned candidate always survives, and is a finalist"),
    toggle("ban", steering.banned, "A banned candidate is never a parent or the winner"),
  );
}
