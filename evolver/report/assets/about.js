// What was run, and what this page leaves out.

function aboutView({ run, state, left_out }) {
  const listed = (entries, each) =>
    Object.entries(entries).map(([k, v]) => html("div", each(k, v)));
  const some = (items) => items.length && items;
  return html(
    "div.card",
    facts([
      ["State", `${state.name}. ${state.why}`],
      ["Started", startTime(run)],
      ["Mode", run.mode],
      ["Grader", run.grader],
      ["Grants", some(run.grants.map((flag) => html("div", flag)))],
      ["Tasks", some(listed(run.splits, (split, tasks) => `${split}: ${whole(tasks)}`))],
      ["Models", some(listed(run.models, (role, model) => `${role}: ${model}`))],
      ["Spent", some(listed(run.cost_by_role, (role, cost) => `${role}: ${cost}`))],
      ["Components", some(listed(run.components, (kind, name) => `${kind}: ${name}`))],
    ]),
    left_out.length > 0 && html("p.note", { id: "left-out" }, `Left out: ${left_out.join(" ")}`),
  );
}
