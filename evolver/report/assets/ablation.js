// What `evolver explain` found each edit of the champion to be worth, in the terminal's columns.

const WORTHS = { helps: "good", needed: "good", harms: "bad", unmeasured: "warn" };

function ablationView({ run, ablation }) {
  if (!ablation) return null;
  const { columns, edits, split, tasks, minimal, summary, cut } = ablation;
  const numbers = ["worth", "95% interval", "fixes", "breaks"];
  const headings = columns.map((name) => (numbers.includes(name) ? `${name}#` : name));
  const cells = (edit) =>
    edit.cells.map((text, i) =>
      columns[i] === "verdict" ? html(`span.badge.${WORTHS[text] ?? "quiet"}`, text) : text,
    );
  const row = ({ edit, worth, ci_low: low, ci_high: high }) => ({
    label: `Edit ${edit}`,
    draw: worth == null ? () => null : estimate(worth, low, high),
  });
  const change = (id, title, lines) =>
    html("details", { id }, html("summary", title), diffListing(lines));
  return [
    card(
      "What each edit is worth",
      "The champion's lead over itself with that one edit reverted, on " +
        `${count(tasks, `${split} task`)}. ` +
        "Intervals are paired. Edits interact, so their worths need not add up." +
        (cut ? ` It was cut short: ${cut}.` : ""),
      table("Edits", headings, edits.map(cells)),
      strips({
        label: `Lost without it${run.bounded ? ", in points" : ""}`,
        values: [0, ...edits.flatMap((e) => [e.worth ?? 0, e.ci_low ?? 0, e.ci_high ?? 0])],
        tick: gainTicks(run),
        rows: edits.map(row),
      }),
      edits.map(({ edit, lines }) => change(`edit-${edit}`, `The code of edit ${edit}`, lines)),
    ),
    card(
      `The smallest version that keeps ${minimal.keeps}`,
      "It was chosen on these same tasks, and has had no sealed test.",
      facts([...Object.entries(summary), ["In the run's folder", html("code", minimal.file)]]),
      minimal.lines.length > 0 && change("minimal", "Its diff against the seed", minimal.lines),
    ),
  ];
}
