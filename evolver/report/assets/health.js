// How the search itself went: failures, temperature and duplicates, rejections.

function healthView(data) {
  const cards = [failureCard(data), heatCard(data), rejectionCard(data)].filter(Boolean);
  return cards.length ? [html("div.pair", cards), deadEndCard(data)] : null;
}

function deadEndCard({ dead_ends: { count: total, shown } }) {
  if (!total) return null;
  const entry = ({ proposal, outcome, intent, reason, turns }) =>
    html(
      "details",
      { id: `proposal-${proposal}` },
      html("summary", `Proposal ${proposal} `, html("span.badge.warn", outcome), " ", intent),
      html("div.opened", quoted("Why", reason), turns.length > 0 && turnsList(turns)),
    );
  return card(
    `${count(total, "proposal")} gave no candidate`,
    shown.length < total && `These are the last ${shown.length}.`,
    html("div.entries", { id: "dead-ends" }, shown.map(entry)),
  );
}

function generationAxis(values) {
  return { label: "Generation", values, tick: whole, integers: true, exact: true };
}

function failureCard({ failures: { modes, bins } }) {
  if (!bins.length) return null;
  const title = "Failure modes over time";
  if (!modes.length) return card(title, null, nothing("No train trial failed."));
  const sum = (counts) => counts.reduce((a, b) => a + b, 0);
  const [from, to] = [bins[0].first, bins.at(-1).last];
  const x = generationAxis([from - 0.5, to + 0.5]);
  const heights = bins.map((bin) => sum(bin.counts) / bin.trials);
  const y = { label: "Share of train trials", values: [0, ...heights], tick: percent };
  const draw = (toX, toY) =>
    bins.map(({ first, last, trials, counts }) =>
      counts.map((failed, i) => {
        const below = sum(counts.slice(0, i)) / trials;
        const [left, top] = [toX(first - 0.38), toY(below + failed / trials)];
        const size = { width: toX(last + 0.38) - left, height: toY(below) - top };
        const when = first === last ? `Generation ${first}` : `Generations ${first} to ${last}`;
        const text = `${when}: ${words(modes[i])} in ${whole(failed)} of ${count(trials, "trial")}`;
        return withTip(svg(`rect.bar.series-${i}`, { x: left, y: top, ...size }), () => text);
      }),
    );
  return card(
    title,
    "By the generation in which a candidate was made, dropped ones included. " +
      "Generations may have met different tasks, and the cause of a wrong answer is a guess.",
    chart({ label: title, x, y }, draw),
    legend(modes.map((mode, i) => [`series-${i}`, words(mode)])),
  );
}

function heatCard({ run, heat: { points: generations, width } }) {
  if (generations.length < 2) return null;
  const tempered = !run.outside && run.models.architect !== "offline"; // or none is ever used
  const title = tempered ? "Temperature and duplicate rate" : "Duplicate rate";
  const series = [
    ...(tempered ? [["series-0", "Temperature", "temperature"]] : []),
    ["series-1", "Duplicate rate", "duplicate_share"],
  ];
  const x = generationAxis(generations.map((g) => g.number));
  const y = {
    label: tempered ? "Temperature, or share of proposals" : "Share of proposals",
    values: [0, ...generations.flatMap((g) => series.map(([, , name]) => g[name]))],
    tick: plain,
  };
  const draw = (toX, toY) =>
    series.map(([kind, , name]) => {
      const points = generations.map((g) => [toX(g.number), toY(g[name])]);
      const dot = ([cx, cy]) => svg(`circle.dot.${kind}`, { cx, cy, r: 3 });
      return [line(kind, points), points.map(dot)];
    });
  return card(
    title,
    (tempered
      ? "The architect's temperature rises when it repeats itself, and falls on a novel child."
      : "A duplicate has the same code as an earlier candidate.") +
      (width > 1 ? ` Each point is the mean of ${width} generations.` : ""),
    chart({ label: title, x, y }, draw),
    legend(series),
  );
}

function rejectionCard({ run, rejections }) {
  if (run.imported || !run.proposals) return null;
  const title = "Rejections by stage";
  if (!rejections.length) {
    return card(title, null, nothing("No proposal was rejected."));
  }
  const row = ({ stage, rejected, repaired, example }) => ({
    label: [stage, html("small", example)],
    value: [whole(rejected), repaired > 0 && html("small", `${whole(repaired)} repaired`)],
    draw: (at) => svg("rect.bar.quiet", { y: "30%", height: "40%", width: at(rejected) }),
  });
  return card(
    title,
    `Of ${count(run.proposals, "proposal")}, with the commonest reason at each stage. ` +
      "A repaired proposal failed there at first, and passed when the architect tried again.",
    strips({
      label: "Proposals lost",
      values: [0, ...rejections.map((stage) => stage.rejected)],
      tick: whole,
      integers: true,
      rows: rejections.map(row),
    }),
  );
}
