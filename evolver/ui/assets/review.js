// The review that a run waits for. Its answer is a message, which the engine reads and journals.

function reviewView({ review }) {
  if (!review) return null;
  const { element, attempt } = outcomeLine();
  const editor = html("textarea", { id: "review-text", spellcheck: false, rows: 12 }, review.text);
  const original = editor.value;
  const why = "Why you reject it (optional)";
  const reason = html("input", { placeholder: why, "aria-label": why });
  const decide = (decision) => {
    const text = { approve: "", edit: editor.value, reject: reason.value }[decision];
    const sent = "Sent. The run goes on once the engine has read it.";
    return attempt(() => askRun("/review", { id: review.id, decision, text }), sent);
  };
  const approve = button("Approve", () => decide("approve"), { class: "primary" });
  const edit = button("Send my edit", () => decide("edit"), { disabled: "" });
  // Approving would silently drop an edit, so only one of the two is ever offered.
  editor.addEventListener("input", () => {
    approve.disabled = editor.value !== original;
    edit.disabled = !approve.disabled;
  });
  return html(
    "div.card.review",
    html("h2", `The run waits for your review of its ${words(review.stage)}`),
    html(
      "div.summary",
      review.summary.split("\n").map((text) => html("p", text)),
    ),
    html("label", html("small", "You may edit this"), editor),
    html(
      "div.actions",
      approve,
      edit,
      button("Reject", () => decide("reject")),
      reason,
    ),
    element,
  );
}
