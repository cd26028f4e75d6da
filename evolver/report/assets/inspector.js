// One candidate: its diff, its code and its trials.

function listing(label, lines) {
  const row = ([kind, gutter, text]) =>
    html(`div.${kind}`, html("span.gutter", { "aria-hidden": true }, gutter), html("span", text));
  return scroller(label, html("div.listing", lines.map(row)));
}

const numbered = (text) => text.split("\n").map((line, i) => ["same", i + 1, line]);
const code = (text) => listing("Code", numbered(text));

function filesListing(files) {
  const lines = ([path, text]) => [["file", "", path], ...numbered(text)];
  return listing("Code", files.flatMap(lines));
}

function diffListing(lines) {
  const kinds = { "+": "added", "-": "removed" };
  const side = (i, mark) => lines[i]?.match(`^${mark}{3} (?:[ab]/(.*?)\t?|/dev/null)$`);
  const isHeader = (i) => side(i, "-") && side(i + 1, "\\+") && lines[i + 2]?.startsWith("@@");
  const rows = (text, i) => {
    if (isHeader(i)) {
      const [was, now] = [side(i, "-")[1], side(i + 1, "\\+")[1]];
      return [["file", "", was && now ? now : now ? `${now} (new)` : `${was} (deleted)`]];
    }
    if (isHeader(i - 1)) return [];
    if (text.startsWith("@@")) return [["hunk", "", text]];
    return [[kinds[text[0]] ?? "same", text[0], text.slice(1)]];
  };
  return listing("Diff", lines.flatMap(rows));
}

const PANES = {
  Diff: ({ diffs }) =>
    diffs.length
      ? diffs.map(({ against, lines }) => [
          html("p.note", "Against ", shaLink(against)),
          diffListing(lines),
        ])
      : nothing("It has no parent in this run."),
  "Since the seed": ({ since_seed }) => diffListing(since_seed),
  Code: ({ source, files }) => (files ? filesListing(files) : code(source)),
  Turns: ({ turns }) => turnsList(turns),
  Trials: trialsPane,
};

const OUTCOME_TONES = { promoted: "good", kept: "quiet", dropped: "warn" };

function tabs(names, chosen, choose) {
  const onkeydown = ({ key }) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (move) choose(names.at((names.indexOf(chosen) + move) % names.length));
  };
  const tab = (name) =>
    button(name, () => choose(name), {
      id: name === chosen ? "chosen-tab" : null,
      role: "tab",
      "aria-selected": name === chosen,
      tabindex: name === chosen ? 0 : -1,
    });
  return html("div.tabs", { role: "tablist", onkeydown }, names.map(tab));
}

function panes(detail, run) {
  const absent = { "Since the seed": !detail.since_seed, Turns: !detail.turns.length };
  const names = Object.keys(PANES).filter((name) => !absent[name]);
  const box = html("div");
  const draw = () => {
    const fallback = detail.diffs.length ? "Diff" : "Code";
    const chosen = names.includes(page.pane) ? page.pane : fallback;
    const choose = (name) => {
      page.pane = name;
      draw();
      box.querySelector("#chosen-tab").focus();
    };
    const panel = { role: "tabpanel", "aria-label": chosen };
    put(box, tabs(names, chosen, choose), html("div.pane", panel, PANES[chosen](detail, run)));
  };
  draw();
  return box;
}

async function inspect(box, data, candidate) {
  const { run, candidates, steering, over } = data;
  const showing = JSON.stringify([candidate, run.best, run.leader, steering, over]);
  if (page.showing === showing) return;
  page.showing = showing;
  const { sha, intent, score, tasks, tokens, parents, flags } = candidate;
  const detail = await page.host.detail(candidate);
  if (page.showing !== showing) return; // another was chosen meanwhile
  const badges = [
    [OUTCOME_TONES[candidate.outcome] ?? "quiet", candidate.outcome],
    sha === run.best && ["accent", "champion"],
    sha === run.leader && sha !== run.best && ["accent", "leads the search now"],
    ...(decisionMarks(data).get(sha) ?? []),
    !candidate.feasible && ["bad", "breaks a requirement"],
    ...flags.map((flag) => ["warn", flag]),
  ];
  const absent = [
    "Its code and trials were left out to keep this file small. ",
    html("code", `evolver archive show DIR ${sha}`),
    " prints them.",
  ];
  const basis = Math.min(tasks, run.common || tasks);
  const parts = [
    html(
      "header",
      html("h3", html("code", sha)),
      badges.filter(Boolean).map(([tone, text]) => html(`span.badge.${tone}`, text)),
      page.host.actions?.(candidate),
    ),
    intent && html("p.intent", intent),
    facts([
      [
        under(run.objective, "Train score"),
        score == null && candidate.race
          ? "none: it was dropped early"
          : candidate.shown + (basis > 1 ? `, on ${count(basis, "task")}` : ""),
      ],
      candidate.reason ? ["Why it was dropped", candidate.reason] : ["Its race", candidate.race],
      [under(run.objective, "Validation"), candidate.validation],
      ["Tokens a task", tokens && whole(tokens)],
      ["Generation", `${candidate.generation}`],
      ["Made by", candidate.generator],
      ["From", parents.length && parents.map((i) => [shaLink(candidates[i].sha), " "])],
    ]),
    detail && !detail.error ? panes(detail, run) : nothing(detail?.error ?? absent),
  ];
  keepingPlace(box, () => put(box, parts));
}
