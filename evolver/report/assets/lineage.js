// The lineage section: the graph, the champion's line, and the candidate that is chosen.

const MOST_STEPS = 200;

function shaLink(sha) {
  const onclick = (event) => {
    event.preventDefault();
    reveal(sha);
  };
  return html("a.sha", { href: `#${sha}`, onclick }, sha);
}

/** Choose a candidate from anywhere in the page, and bring it into view. */
function reveal(sha) {
  page.choose?.(sha);
  document.getElementById("inspector")?.scrollIntoView({ block: "nearest" });
  document.getElementById("inspector")?.focus({ preventScroll: true });
}

function lineageView(data) {
  const { run, candidates } = data;
  if (!candidates.length) return nothing("No candidate is recorded yet.");
  const margins = data.width > 800 ? 106 : 70; // paddings and a scroll bar
  const room = Math.max(0, data.width - margins);
  const graph = lineageGraph(data, room, (index) => page.choose(candidates[index].sha));
  // These two outlive a redraw, so that news of the run disturbs neither reading nor typing.
  const inspector = (page.inspector ??= html("div.card.inspector", {
    id: "inspector",
    tabindex: -1,
  }));
  page.finder ??= finder();
  page.candidates = candidates;
  const steps = new Map();
  const ancestry = candidates.filter((c) => c.in_line);
  for (const { sha, intent, shown, parents } of ancestry.slice(-MOST_STEPS)) {
    const what = intent || (sha === run.seed ? "The seed" : parents.length ? sha : `Root ${sha}`);
    const label = [html("span", what), html("span.number", shown)];
    steps.set(
      sha,
      button(label, () => page.choose(sha), { id: `step-${sha}` }),
    );
  }
  const line = html(
    "ol.steps",
    { id: "steps" },
    [...steps.values()].map((s) => html("li", s)),
  );

  page.choose = (sha, byHand = true) => {
    const index = candidates.findIndex((candidate) => candidate.sha === sha);
    if (index < 0) return;
    const moved = page.chosen !== sha;
    page.chosen = sha;
    if (byHand) {
      page.wanted = sha;
      if (location.hash !== `#${sha}`) history.replaceState(null, "", `#${sha}`);
    }
    graph.mark(index, moved || byHand);
    steps.forEach((step, key) => step.setAttribute("aria-current", key === sha));
    if (moved && steps.has(sha)) scrollWithin(line, steps.get(sha));
    inspect(inspector, data, candidates[index]);
  };
  const known = candidates.some((candidate) => candidate.sha === page.wanted);
  // A new champion must not slide under the eyes or the pointer of someone at the inspector.
  const sha = known ? page.wanted : (isInView(inspector) && page.chosen) || run.leader;
  queueMicrotask(() => page.choose(sha, false)); // once it is in the page
  const marks = new Map([...decisionMarks(data).values()].flat().map((mark) => [mark[1], mark]));

  return [
    card(
      [count(candidates.length, "candidate"), page.finder],
      "Click a candidate, or use the keys: ← parent, → child, ↑ ↓ others at its depth, " +
        "Home the seed, End the champion.",
      graph.element,
      legend([
        ["accent.stroke", "The champion's line"],
        ["pale", "Worse train score"],
        ["accent", "Better"],
        candidates.some((c) => c.score == null) && ["unscored", "No score, or dropped early"],
      ]),
      marks.size > 0 &&
        html(
          "ul.legend",
          [...marks.values()].map(([tone, word, sign]) =>
            html("li", html(`span.sign.${tone}`, sign), word),
          ),
        ),
    ),
    html(
      "div.split",
      card(
        "How the champion came about",
        `Each edit's stated intent, and its ${under(run.objective, "train score")}.` +
          (ancestry.length > MOST_STEPS ? ` The last ${MOST_STEPS}; the graph has them all.` : ""),
        line,
      ),
      inspector,
    ),
  ];
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** Unlike `scrollIntoView`, this leaves the page itself where it is. */
function scrollWithin(list, { offsetTop, offsetHeight }) {
  const least = offsetTop + offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(offsetTop, Math.max(least, list.scrollTop));
}

function finder() {
  const oninput = ({ target }) => {
    const text = target.value.trim().toLowerCase();
    const found =
      page.candidates.find(({ sha }) => sha.startsWith(text.slice(0, sha.length))) ??
      page.candidates.find(({ intent }) => intent.toLowerCase().includes(text));
    target.setAttribute("aria-invalid", !found);
    if (text && found) page.choose(found.sha);
  };
  const label = "Find by hash or intent";
  const names = { id: "finder", placeholder: label, "aria-label": label };
  return html("input", { type: "search", oninput, ...names });
}
