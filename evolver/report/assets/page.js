// The page: its sections in order, each drawn again only when the data that it reads has changed.

/**
 * What outlives a redraw. `host` is the file or the server: `detail(candidate)` gives code and
 * trials, and `actions(candidate)`, if it is there, gives buttons.
 */
const page = { host: null, wanted: location.hash.slice(1), chosen: "", pane: "" };

const SECTIONS = [
  { id: "verdict", name: "Verdict", view: verdictView, reads: ["run", "comparison"], bare: true },
  { id: "progress", name: "Progress", view: progressView, reads: ["progress", "candidates"] },
  { id: "objectives", name: "Objectives", view: objectivesView, reads: ["objectives", "outcome"] },
  { id: "lineage", name: "Lineage", view: lineageView, reads: ["candidates", "steering", "over"] },
  { id: "health", name: "Search", view: healthView, reads: ["failures", "heat", "rejections"] },
  { id: "tasks", name: "Tasks", view: tasksView, reads: ["comparison"] },
  { id: "ablation", name: "Ablation", view: ablationView, reads: ["ablation"] },
  { id: "about", name: "About", view: aboutView, reads: ["run", "left_out"] },
];

function themeSwitch() {
  const flip = () => {
    const style = document.documentElement.style;
    const dark = matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme =
      (style.colorScheme || (dark ? "dark" : "light")) === "dark" ? "light" : "dark";
  };
  const label = "Switch between light and dark";
  return html("button.theme", { type: "button", "aria-label": label, title: label, onclick: flip });
}

/** Lay out the bar and an empty body, and return the latter. */
function frame(title, ...links) {
  const main = html("main");
  const nav = html("nav", { "aria-label": "Sections" }, links);
  const bar = html("header.bar", html("div", html("div.brand", title), nav, themeSwitch()));
  document.body.append(bar, main, followPointer());
  return main;
}

/** Returns `show(data)`, to be called whenever there is news. */
function mount(host, title, sections = SECTIONS) {
  page.host = host;
  const parts = sections.map((section) => ({
    ...section,
    element: html("section", { id: section.id, "aria-label": section.name, hidden: "" }),
    link: html("a", { href: `#${section.id}` }, section.name),
  }));
  put(
    frame(
      title,
      parts.map((part) => part.link),
    ),
    parts.map((part) => part.element),
  );
  return (data) => {
    for (const part of parts) {
      const read = JSON.stringify(part.reads.map((name) => data[name]));
      if (read !== part.read) redraw(part, data);
      part.read = read;
    }
  };
}

function redraw({ element, link, view, name, bare }, data) {
  keepingPlace(element, () => {
    const content = view(data);
    element.hidden = link.hidden = !content;
    put(element, !bare && html("h2", name), content);
  });
}
