// Charts of labelled rows over one axis. Positions are percentages, so they need no redrawing.

/** Each row is `{label, value, draw(at)}`, where `at` turns a number into a position. */
function strips({ label, values, tick, integers, rows }) {
  const { ticks, share } = axis(values, { steps: 4, integers });
  const at = (value) => `${100 * share(value)}%`;
  const rules = () =>
    ticks.map((t) => svg(t ? "line.grid" : "line.zero", { x1: at(t), x2: at(t), y2: "100%" }));
  const strip = (...marks) => html("div.strip", svg("svg", { "aria-hidden": true }, marks));
  const scale = [
    ticks.map((t) => svg("text.middle", { x: at(t), y: 14 }, tick(t))),
    svg("text.title.middle", { x: "50%", y: 33 }, label),
  ];
  return html(
    rows.some((row) => row.label) ? "div.strips" : "div.strips.bare",
    rows.map((row) =>
      html(
        "div.row",
        html("div.label", row.label),
        strip(rules(), row.draw(at)),
        html("div.value", row.value),
      ),
    ),
    html("div.row.scale", html("div.label"), strip(scale), html("div.value")),
  );
}

function span(kind, from, to) {
  return svg(`line.span.${kind}`, { x1: from, x2: to, y1: "50%", y2: "50%" });
}

function point(kind, at) {
  return svg(`circle.dot.${kind}`, { cx: at, cy: "50%", r: 6 });
}

/** An estimate with its interval, coloured by the side of zero on which the interval lies. */
function estimate(mean, low, high) {
  const kind = low > 0 ? "good" : high < 0 ? "bad" : "quiet";
  return (at) => [low != null && span(kind, at(low), at(high)), point(kind, at(mean))];
}
