// The page: its sections in order, each drawn again only when the data that it reads has changed.

/**
 * What outlives a redraw. `host` is the file or the server: `detail(candidate)` gives code and
 * trials. One that is `live` also has `trial(trial)` for a whole trial, and `actions(candidate)`.
 */
const page = { host: null, wanted: location.hash.slice(1), chosen: "", pane: "" };

const SECTIONS = [
  { id: "standing", name: "State", view: stateView, reads: ["state"], bare: true },
  { id: "verdict", name: "Verdict", view: verdictView, reads: ["run"], bare: true },
  { id: "progress", name: "Progress", view: progressView, reads: ["progress", "candidates"] },
  { id: "objectives", name: "Objectives", view: objectivesView, reads: ["objectives", "outcome"] },
  {
    id: "lineage",
    name: "Lineage",
    view: lineageView,
    reads: ["candidates", "champions", "steering", "over", "width"],
  },
  { id: "decisions", name: "Decisions", view: decisionsView, reads: ["steering", "state"] },
  {
    id: "health",
    name: "Search",
    view: healthView,
    reads: ["failures", "heat", "rejections", "dead_ends"],
  },
  { id: "tasks", name: "Tasks", view: tasksView, reads: ["comparison"] },
  { id: "ablation", name: "Ablation", view: ablationView, reads: ["ablation"] },
  { id: "about", name: "About", view: aboutView, reads: ["run", "state", "left_out"] },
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

/** Without following the link, since the address names the chosen candidate. */
const jumpTo = (id) => (event) => {
  event.preventDefault();
  document.getElementById(id).scrollIntoView();
};

function revealWanted() {
  const sha = location.hash.slice(1);
  queueMicrotask(() => page.candidates?.some((c) => c.sha === sha) && reveal(sha));
}

/** Returns `show(data)`, to be called whenever there is news. */
function mount(host, title, sections = SECTIONS) {
  page.host = host;
  const parts = sections.map((section) => ({
    ...section,
    element: html("section", { id: section.id, "aria-label": section.name, hidden: "" }),
    link: html("a", { href: `#${section.id}`, onclick: jumpTo(section.id) }, section.name),
  }));
  const links = parts.map((part) => part.link);
  const main = put(frame(title, links), ...parts.map((part) => part.element));
  let latest;
  const show = (news) => {
    latest = news;
    const data = { ...news, champions: [news.run.best, news.run.leader], width: main.clientWidth };
    for (const part of parts) {
      const read = JSON.stringify(part.reads.map((name) => data[name]));
      if (read !== part.read) redraw(part, data);
      part.read = read;
    }
  };
  addEventListener("hashchange", revealWanted);
  addEventListener("resize", () => latest && show(latest));
  return show;
}

function redraw({ element, link, view, name, bare }, data) {
  keepingPlace(element, () => {
    const content = view(data);
    element.hidden = link.hidden = !content;
    put(element, !bare && html("h2", name), content);
  });
}
