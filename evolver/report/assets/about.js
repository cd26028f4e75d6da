// What was run, and what this page leaves out.

function aboutView({ run, left_out }) {
  const listed = (entries, each) =>
    Object.entries(entries).map(([k, v]) => html("div", each(k, v)));
  const some = (items) => items.length && items;
  const spent = (role, { tokens, usd }) =>
    `${role}: ${count(tokens, "token")}${usd ? `, ${dollars(usd)}` : ""}`;
  return html(
    "div.card",
    facts([
      ["Mode", run.mode],
      ["Grader", run.grader],
      ["Grants", some(run.grants.map((flag) => html("div", flag)))],
      ["Tasks", some(listed(run.splits, (split, tasks) => `${split}: ${whole(tasks)}`))],
      ["Models", some(listed(run.models, (role, model) => `${role}: ${model}`))],
      ["Spent", some(listed(run.usage_by_role, spent))],
      ["Components", some(listed(run.components, (kind, name) => `${kind}: ${name}`))],
    ]),
    left_out.length > 0 && html("p.note", { id: "left-out" }, `Left out: ${left_out.join(" ")}`),
  );
}
