// The review that a run waits for. Its answer is a message, which the engine reads and journals.

function reviewView({ review }) {
  if (!review) return null;
  const { element, attempt } = outcomeLine();
  const editor = html("textarea", { id: "review-text", spellcheck: false, rows: 12 }, review.text);
  const original = editor.value;
  if (review.draft) editor.value = review.draft;
  const why = "Why you reject it (optional)";
  const reason = html("input", { placeholder: why, "aria-label": why });
  const decide = (decision) => {
    const text = { approve: "", edit: editor.value, reject: reason.value }[decision];
    const sent = "Sent.";
    return attempt(() => askRun("/review", { id: review.id, decision, text }), sent);
  };
  const approve = decisionButton("Approve", () => decide("approve"), { class: "primary" });
  const edit = decisionButton("Send my edit", () => decide("edit"));
  const undo = button("Discard my edit", () => {
    editor.value = original;
    offer();
  });
  // Approving would silently drop an edit, so only one of the two is ever offered.
  const offer = () => {
    approve.disabled = editor.value !== original;
    edit.disabled = undo.hidden = !approve.disabled;
  };
  editor.addEventListener("input", offer);
  offer();
  return html(
    "div.card.review",
    html("h2", `Your review of its ${words(review.stage)}`),
    html(
      "div.summary",
      review.summary.split("\n").map((text) => html("p", text)),
    ),
    html("label", html("small", "You may edit this"), editor),
    html(
      "div.actions",
      approve,
      edit,
      undo,
      decisionButton("Reject", () => decide("reject")),
      reason,
    ),
    element,
  );
}
