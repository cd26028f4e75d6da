// What `evolver explain` found each edit of the champion to be worth.

const WORTHS = {
  helps: ["good", "helps"],
  needed: ["good", "fails without it"],
  harms: ["bad", "harms"],
  unclear: ["quiet", "unclear"],
  idle: ["quiet", "changes no score"],
  unmeasured: ["warn", "not measured"],
};

function ablationView({ run, ablation }) {
  if (!ablation) return null;
  const { edits, split, tasks, minimal, total, cut } = ablation;
  const format = scoring(run.bounded);
  const row = ({ edit, intent, verdict, worth, ci_low: low, ci_high: high }) => ({
    label: [
      `${edit}. ${intent || "An edit with no stated intent"} `,
      html(`span.badge.${WORTHS[verdict][0]}`, WORTHS[verdict][1]),
    ],
    value: worth != null && [
      format.gain(worth),
      low != null && html("small", format.interval(low, high)),
    ],
    draw: worth == null ? () => null : estimate(worth, low, high),
  });
  const change = (id, title, lines) =>
    html("details", { id }, html("summary", title), diffListing(lines));
  const gain = ({ gain }) => (gain == null ? "an unknown amount" : format.gain(gain) + format.unit);
  return [
    card(
      "What each edit is worth",
      `The champion's lead over itself with that one edit reverted, on ${count(tasks, `${split} task`)}, ` +
        "with a paired 95% interval. Edits interact, so their worths need not add up." +
        (cut ? ` It was cut short: ${cut}.` : ""),
      strips({
        label: `Lost without it${run.bounded ? ", in points" : ""}`,
        values: [0, ...edits.flatMap((e) => [e.worth ?? 0, e.ci_low ?? 0, e.ci_high ?? 0])],
        tick: format.gainTick,
        rows: edits.map(row),
      }),
      edits.map(({ edit, lines }) => change(`edit-${edit}`, `The code of edit ${edit}`, lines)),
    ),
    card(
      "The smallest version that keeps the gain",
      "It was chosen on these same tasks, and has not met the sealed test.",
      html(
        "p",
        html("code", minimal.file),
        ` keeps ${minimal.edits.length} of ${count(edits.length, "edit")}. `,
        `It gains ${gain(minimal)} over the seed, and the champion ${gain(total)}.`,
      ),
      minimal.lines.length > 0 && change("minimal", "Its diff against the seed", minimal.lines),
    ),
  ];
}
