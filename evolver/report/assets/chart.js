// SVG charts with two axes, drawn again whenever their box changes width.

/** Round ticks for `values`. The axis runs out to the next tick, unless it is to be `exact`. */
function axis(values, { steps = 5, integers = false, exact = false }) {
  let low = values.reduce((a, b) => Math.min(a, b));
  let high = values.reduce((a, b) => Math.max(a, b));
  if (high - low <= Math.abs(high) * 1e-9) {
    const room = Math.abs(high) / 10 || 1;
    [low, high] = [low === 0 ? 0 : low - room, high === 1 && !integers ? 1 : high + room];
  }
  const rough = Math.max(high / steps - low / steps, integers ? 1 : Number.MIN_VALUE);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
  if (exact) {
    const inside = ticks.filter((tick) => low <= tick && tick <= high);
    return { ticks: inside, share: (value) => (value - low) / (high - low) };
  }
  return { ticks, share: (value) => (value / step - first) / (last - first) };
}

/** `x` and `y` are each `{label, values, tick, integers}`; `draw(x, y)` gets their scales. */
function chart({ label, x, y, height = 260 }, draw) {
  const box = html("div.chart");
  box.style.height = `${height}px`;
  new ResizeObserver(([{ contentRect }]) => {
    const width = Math.floor(contentRect.width);
    if (!width) return;
    const across = axis(x.values, { ...x, steps: Math.max(3, width / 110) });
    const up = axis(y.values, y);
    const left = 14 + 7 * Math.max(...up.ticks.map((tick) => y.tick(tick).length));
    const [right, top, bottom] = [width - 18, 44, height - 44];
    const toX = (value) => left + 8 + across.share(value) * (right - left - 8);
    const toY = (value) => bottom - up.share(value) * (bottom - top);
    const grid = up.ticks.map((tick) => [
      svg("line.grid", { x1: left, x2: right, y1: toY(tick), y2: toY(tick) }),
      svg("text.end", { x: left - 8, y: toY(tick) + 4 }, y.tick(tick)),
    ]);
    const marks = across.ticks.map((tick) =>
      svg("text.middle", { x: toX(tick), y: bottom + 20 }, x.tick(tick)),
    );
    const titles = [
      svg("text.title", { x: 0, y: 12 }, y.label),
      svg("text.title.middle", { x: (left + right) / 2, y: height - 4 }, x.label),
    ];
    const frame = { width, height, role: "img", "aria-label": label };
    put(box, svg("svg", frame, grid, marks, titles, draw(toX, toY)));
  }).observe(box);
  return box;
}

function line(kind, points) {
  return svg(`path.line.${kind}`, { d: `M${points.join("L")}` });
}

function stairs(kind, [first, ...rest]) {
  return svg(`path.line.${kind}`, { d: `M${first}${rest.map(([x, y]) => `H${x}V${y}`).join("")}` });
}

/** Pairs of a mark's classes and its meaning. */
function legend(entries) {
  const item = ([kind, text]) => html("li", html(`span.key.${kind}`), text);
  return html("ul.legend", entries.filter(Boolean).map(item));
}

const tips = new WeakMap();

/** Show `text()` while the pointer is on `node`. */
function withTip(node, text) {
  tips.set(node, text);
  return node;
}

function followPointer() {
  const tip = html("div.tip", { hidden: "" });
  document.addEventListener("pointerover", ({ target, clientX, clientY }) => {
    tip.hidden = !tips.has(target);
    if (tip.hidden) return;
    tip.textContent = tips.get(target)();
    tip.style.left = `${Math.max(4, Math.min(clientX + 12, innerWidth - 310))}px`;
    tip.style.top = `${clientY + 16}px`;
  });
  document.addEventListener("scroll", () => (tip.hidden = true), true);
  return tip;
}
