// The top of the page: seed against champion, the interval, and the cost.

function verdictView({ run }) {
  const { tone, word, title, figures, gain, notes, cautions } = run.verdict;
  const figure = ({ name, value, sha }, i) => [
    i > 0 && html("span.arrow", { "aria-hidden": true }, "→"),
    html(
      `div.figure${i === figures.length - 1 ? ".best" : ""}`,
      html("span", name),
      html("strong", value),
      html("span", shaLink(sha)),
    ),
  ];
  const stat = ({ name, value, note }) => [name, [html("strong", value), html("span", note)]];
  return [
    html(`p.badge.${tone}`, word),
    html("h1", title),
    html(
      "div.card.headline",
      html("div.duel", figures.map(figure)),
      gain && gainView(run, gain),
      html(gain ? "p.note" : "p.note.beside", notes.join(" ")),
      cautions.map((text) => html("p.note.caution", html("strong.warn", text))),
      run.grants.length > 0 &&
        html("p.note", "Candidates were granted ", html("code", run.grants.join(" "))),
    ),
    html("div.stats", facts(run.costs.map(stat))),
  ];
}

function gainView(run, { gain, interval, ratio, power }) {
  const { gain: mean, ci_low: low, ci_high: high } = run.holdout;
  return html(
    "div.gain",
    html("p", html("strong", gain), html("span", interval)),
    ratio && html("p", ratio),
    low != null &&
      strips({
        label: run.bounded ? "Gain, in points" : "Gain",
        values: [0, low, high],
        tick: gainTicks(run),
        rows: [{ draw: estimate(mean, low, high) }],
      }),
    power && html("p.note", power),
  );
}
