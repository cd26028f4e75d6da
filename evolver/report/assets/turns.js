// What an agent said and did while it wrote a proposal.

function turnsList(turns) {
  const tool = ({ name, arguments: given, result }) =>
    quoted(html("code", `${name} ${given}`), result || "(no result)");
  const turn = ({ text, tools, fault }, i) =>
    html(
      "article.turn",
      html("strong", `Turn ${i + 1}`),
      text && html("div.query", text),
      tools.map(tool),
      fault && html("p.bad", `Refused: ${fault}`),
    );
  return html("div.turns", turns.map(turn));
}
