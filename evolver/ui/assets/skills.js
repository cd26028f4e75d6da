// Skills in the run's knowledge store that wait for a person's approval.

function skillsView({ skills }, update) {
  if (skills.error) return card("The knowledge store cannot be read", null, nothing(skills.error));
  if (!skills.length) return null;
  const { element, attempt } = outcomeLine();
  const entry = ({ id, name, description, body }) => {
    const decide = (decision) =>
      attempt(async () => update({ skills: await askRun(`/skills/${id}`, { decision }) }));
    return html(
      "article.skill",
      html("div", html("strong", name), html("p", description)),
      html(
        "div.actions",
        decisionButton("Approve", () => decide("approve"), { "aria-label": `Approve ${name}` }),
        decisionButton("Reject", () => decide("reject"), { "aria-label": `Reject ${name}` }),
      ),
      html("details", { id: `skill-${id}` }, html("summary", "All of it"), code(body)),
    );
  };
  return card(
    `${count(skills.length, "skill")} waiting for approval`,
    "A model wrote these. None is used until it is approved.",
    skills.map(entry),
    element,
  );
}
