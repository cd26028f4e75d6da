// The lineage graph: a column for each edit away from a root, the champion's line along the top.

const GRAPH = { rows: 10, pitch: 24, gap: 44, top: 40, margin: 34 };

/** Lists of candidates by depth. Siblings stay together, and the champion's line comes first. */
function layers(candidates) {
  const depths = [];
  const found = [];
  candidates.forEach((candidate, i) => {
    depths[i] = Math.max(-1, ...candidate.parents.map((parent) => depths[parent] ?? -1)) + 1;
    (found[depths[i]] ??= []).push(i);
  });
  const order = [];
  for (const layer of found) {
    const after = (i) => order[candidates[i].parents[0]] ?? 0;
    layer.sort((a, b) => candidates[b].in_line - candidates[a].in_line || after(a) - after(b));
    layer.forEach((i, place) => (order[i] = place));
  }
  return found;
}

/** Layers run from left to right, and go on in a new band, as a text does, where `width` ends. */
function layOut(found, width) {
  const { rows, pitch, gap, top, margin } = GRAPH;
  const room = Math.max(0, width - 2 * margin);
  // A crowded layer wraps into further columns, beneath the row of the champion's line.
  const mostColumns = 1 + Math.floor(room / pitch);
  const heights = found.map(({ length }) => Math.max(rows, Math.ceil((length - 1) / mostColumns)));
  const wraps = found.map(({ length }, i) => Math.max(0, Math.ceil((length - 1) / heights[i]) - 1));
  const spare = room - pitch * wraps.reduce((a, b) => a + b);
  const stride = Math.min(220, Math.max(gap, Math.floor(spare / Math.max(1, found.length - 1))));
  const places = [];
  let [left, band, lowest] = [0, top, top];
  found.forEach((layer, depth) => {
    if (left + wraps[depth] * pitch > room) [left, band] = [0, lowest + pitch + top];
    layer.forEach((i, rank) => {
      const column = rank ? Math.floor((rank - 1) / heights[depth]) : 0;
      const row = rank ? 1.3 + ((rank - 1) % heights[depth]) : 0;
      places[i] = { x: margin + left + column * pitch, y: band + row * pitch, band, layer, rank };
      lowest = Math.max(lowest, places[i].y);
    });
    left += wraps[depth] * pitch + stride;
  });
  return { places, height: lowest + pitch };
}

/** An edge to a later band leaves on the right, and comes in again on the left. */
function edgePath(edges, places, width) {
  const curve = (a, b) => {
    const middle = (a.x + b.x) / 2;
    return `M${a.x},${a.y}C${middle},${a.y} ${middle},${b.y} ${b.x},${b.y}`;
  };
  const edge = ([from, to]) => {
    const [a, b] = [places[from], places[to]];
    if (a.band === b.band) return curve(a, b);
    const y = a.rank ? b.y : b.band;
    return `M${a.x},${a.y}H${width}${curve({ x: 0, y }, b)}`;
  };
  return edges.map(edge).join("");
}

/** From 0.1 to 1 by rank, so that one outlier does not wash the others out. */
function shades(candidates) {
  const scores = [...new Set(candidates.map((c) => c.score).filter((score) => score != null))];
  scores.sort((a, b) => a - b);
  return new Map(scores.map((score, i) => [score, 0.1 + (0.9 * (i + 1)) / scores.length]));
}

/** Returns the element, and `mark(index, follow)`, which shows a candidate as the chosen one. */
function lineageGraph(data, width, choose) {
  const { run, candidates } = data;
  const { places, height } = layOut(layers(candidates), width);
  const [shade, marks] = [shades(candidates), decisionMarks(data)];
  const edges = candidates.flatMap((c, i) => c.parents.map((parent) => [parent, i]));
  const path = (keep) => edgePath(edges.filter(keep), places, width);
  const indexOf = (sha) => candidates.findIndex((c) => c.sha === sha);
  const nodes = candidates.map((candidate, i) => {
    const node = svg(`circle.node${candidate.in_line ? ".in-line" : ""}`, {
      id: `node-${candidate.sha}`,
      role: "option",
      "aria-label": describe(candidate, marks.get(candidate.sha)),
      cx: places[i].x,
      cy: places[i].y,
      r: candidate.in_line ? 9 : 7,
      onclick: () => choose(i),
    });
    const share = shade.get(candidate.score);
    if (share) node.style.setProperty("--share", `${Math.round(100 * share)}%`);
    else node.classList.add("unscored");
    return withTip(node, () => describe(candidate, marks.get(candidate.sha)));
  });
  const names = [
    [run.seed, "seed"],
    [run.best, "champion"],
  ]
    .filter(([sha], i) => i === 0 || sha !== run.seed)
    .map(([sha, name]) => [places[indexOf(sha)], name])
    .filter(([place]) => place?.rank === 0)
    .map(([{ x, y }, name]) => svg("text.name.middle", { x, y: y - 20 }, name));
  const signs = [...marks].map(([sha, some]) => {
    const place = places[indexOf(sha)];
    const sign = ([tone, , text]) => svg(`tspan.${tone}`, text);
    const distinct = [...new Map(some.map((mark) => [mark[2], mark])).values()];
    const at = place && { id: `signs-${sha}`, x: place.x + 13, y: place.y - 4 };
    return at && svg("text.name.signs", at, distinct.map(sign));
  });
  const near = svg("path.edge.near");
  const ring = svg("circle.chosen", { r: 13 });
  let current = 0;

  const moves = {
    ArrowLeft: () => candidates[current].parents[0],
    ArrowRight: () => {
      const children = edges.filter(([from]) => from === current).map(([, to]) => to);
      return children.find((i) => candidates[i].in_line) ?? children[0];
    },
    ArrowUp: () => places[current].layer[places[current].rank - 1],
    ArrowDown: () => places[current].layer[places[current].rank + 1],
    Home: () => indexOf(run.seed),
    End: () => indexOf(run.best),
  };
  const onkeydown = (event) => {
    if (!(event.key in moves) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = moves[event.key]();
    if (next >= 0) choose(next);
  };
  const picture = svg(
    "svg",
    { width, height, role: "presentation" },
    svg(`path.edge${edges.length > 500 ? ".crowded" : ""}`, { d: path(() => true) }),
    svg("path.edge.in-line", { d: path(([, i]) => candidates[i].in_line) }),
    [near, names, nodes, ring, signs],
  );
  const attributes = { id: "graph", tabindex: 0, role: "listbox", "aria-label": "Lineage graph" };
  const element = html("div.graph", { ...attributes, onkeydown }, picture);

  function mark(index, follow) {
    nodes[current].removeAttribute("aria-selected");
    current = index;
    nodes[index].setAttribute("aria-selected", true);
    element.setAttribute("aria-activedescendant", nodes[index].id);
    const { x, y } = places[index];
    fill(ring, [], { cx: x, cy: y }, []);
    fill(near, [], { d: path((edge) => edge.includes(index)) }, []);
    if (follow) scrollWithin(element, { offsetTop: y - GRAPH.top, offsetHeight: 2 * GRAPH.top });
  }
  return { element, mark };
}
