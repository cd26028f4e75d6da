// What a person told the run, while it goes on and ever after.

const DECIDED = {
  hint: ["accent", "Hint"],
  pin: ["good", "Pinned"],
  unpin: ["quiet", "Unpinned"],
  ban: ["bad", "Banned"],
  unban: ["quiet", "Unbanned"],
  stop: ["warn", "Stop"],
  approve: ["good", "Approved"],
  edit: ["accent", "Edited"],
  reject: ["bad", "Rejected"],
};

function decisionsView({ run, state, steering: { log, banned } }) {
  if (!log.length) return null;
  const when = ({ kind, value, proposal }) => {
    if (proposal != null) return `read at proposal ${proposal}`;
    if (kind === "stop" && !state.steerable) return "sent after the last proposal";
    if (state.steerable) return "not read yet";
    const held = kind === "ban" && banned.includes(value) && value !== run.best;
    return `sent after the search; ${held ? "it cannot win" : "read if the run is taken further"}`;
  };
  const folded = (id, title, text) =>
    text && html("details", { id }, html("summary", title), code(text.trimEnd()));
  const entry = (decision, i) => {
    const { kind, value, stage, subject } = decision;
    const [tone, word] = DECIDED[kind];
    const isHash = /pin|ban/.test(kind);
    return html(
      "article.decision",
      html(
        "p",
        html(`span.badge.${tone}`, stage ? `${word} the ${stage}` : word),
        " ",
        isHash ? shaLink(value) : kind !== "edit" && value,
        html("small", when(decision)),
      ),
      folded(`asked-${i}`, `The ${stage} that was proposed`, subject),
      kind === "edit" && folded(`edited-${i}`, "The edit", value),
    );
  };
  return html("div.card", log.map(entry));
}

/** By hash: `[tone, word, sign]` for a pin or ban, and for what was read just after that candidate. */
function decisionMarks({ candidates, steering: { log, pinned, banned } }) {
  const marks = new Map();
  const others = (sha, [, words]) => (marks.get(sha) ?? []).filter((mark) => mark[1] !== words);
  const add = (sha, mark) => marks.set(sha, [...others(sha, mark), mark]);
  for (const sha of banned) add(sha, ["bad", "banned", "✕"]);
  for (const sha of pinned) add(sha, ["good", "pinned", "★"]);
  for (const { kind, stage, proposal } of log) {
    const before = proposal != null && candidates.findLast((c) => c.proposal <= proposal);
    if (before && kind === "hint") add(before.sha, ["accent", "hint read after it", "✎"]);
    if (before && kind === "reject") add(before.sha, ["warn", `${stage} rejected after it`, "!"]);
  }
  return marks;
}
