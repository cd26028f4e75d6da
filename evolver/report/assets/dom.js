// Building elements. A string only ever becomes a text node, so nothing is parsed as markup.

function fill(node, classes, attributes, children) {
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  return put(node, children);
}

/** Replace the children of `node`. Lists are flattened, and null and false left out. */
function put(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false && child !== "") node.append(child);
  }
  return node;
}

/** `html("p.note", {id: "a", onclick: f}, "text")`; the attributes may be left out. */
const html = builder((tag) => document.createElement(tag));
const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

function builder(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    return fill(create(tag), classes, attributes, children);
  };
}

function card(title, caption, ...body) {
  return html("figure.card", html("h3", title), body, caption && html("figcaption", caption));
}

function nothing(text) {
  return html("p.nothing", text);
}

function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label);
}

/** A box that may scroll must take the focus, or a keyboard cannot move it. */
function scroller(label, ...children) {
  return html("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, children);
}

/** A heading that ends in `#` marks a column of numbers. */
function table(label, headings, rows) {
  const kind = (i) => (headings[i].endsWith("#") ? ".number" : "");
  const head = headings.map((text, i) => html(`th${kind(i)}`, text.replace(/#$/, "")));
  const body = rows.map((row) =>
    html(
      "tr",
      row.map((cell, i) => html(`td${kind(i)}`, { "data-heading": head[i].textContent }, cell)),
    ),
  );
  return scroller(label, html("table", html("thead", html("tr", head)), html("tbody", body)));
}

/** Pairs of a name and a value; those with no value are left out. */
function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return html(
    "dl.facts",
    known.map(([name, v]) => html("div", html("dt", name), html("dd", v))),
  );
}

/** Let `change` redraw `root`. What stays, or comes back under its id, keeps focus and place. */
function keepingPlace(root, change) {
  const now = (node) => (node.isConnected ? node : document.getElementById(node.id));
  const focused = root.contains(document.activeElement) && document.activeElement;
  const stateful = root.querySelectorAll("details, .scroller, .graph, .steps, .entries");
  const kept = [...stateful].map((node) => {
    const { open, scrollLeft, scrollTop } = node;
    return [node, { open, scrollLeft, scrollTop }];
  });
  change();
  for (const [node, state] of kept) Object.assign(now(node) ?? {}, state);
  if (focused) now(focused)?.focus({ preventScroll: true });
}
