// How the run stands, and the command that takes it on.

const STATE_TONES = { finished: "quiet", imported: "quiet", failed: "bad", unreadable: "bad" };

function stateBadge({ name, alive }) {
  const busy = alive && !/^(waiting|stopping)/.test(name);
  return html(`span.badge.${busy ? "accent" : (STATE_TONES[name] ?? "warn")}`, name);
}

/** A finished run needs no notice: the verdict speaks. */
function stateView({ state }) {
  if (STATE_TONES[state.name] === "quiet") return null;
  const past = state.alive && !page.host.live;
  return html(
    "div.card.state",
    html("p", past && "When this file was written: ", stateBadge(state), " ", state.why),
    state.command && html("p", "Go on with ", html("code", state.command)),
    past && html("p.note", html("code", "evolver report DIR"), " writes it again."),
  );
}
