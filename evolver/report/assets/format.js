// Numbers and names as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })
  .format;
const words = (name) => name.replaceAll("_", " ");
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${+(100 * share).toFixed(1)}%`;
const signed = (value, text) => (value > 0 ? "+" : value < 0 ? "−" : "") + text;

function plain(value) {
  const size = Math.abs(value);
  const far = size >= 1e7 || (size > 0 && size < 1e-4);
  return (far ? value.toExponential(3) : `${+value.toPrecision(6)}`).replace(/^-/, "−");
}

const dollars = (usd) => `$${usd.toFixed(usd >= 1 ? 2 : 4)}`;

function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** How to write scores: as percentages where they lie between 0 and 1, else as they are. */
function scoring(bounded) {
  const score = bounded ? (value) => `${(100 * value).toFixed(1)}%` : plain;
  const size = bounded ? (value) => (100 * value).toFixed(1) : plain;
  const gain = (value) => signed(value, size(Math.abs(value)));
  return {
    noun: bounded ? "accuracy" : "score",
    unit: bounded ? " points" : "",
    score: (value) => (value == null ? "no score" : score(value)),
    tick: bounded ? percent : plain,
    gain,
    gainTick: (value) => signed(value, plain(Math.abs(value) * (bounded ? 100 : 1))),
    interval: (low, high) => `${gain(low)} to ${gain(high)}`,
  };
}

/** Never percentages, so that nobody takes a train score for the test's accuracy. */
function trainScoring({ bounded }) {
  const format = scoring(false);
  const score = (value) => (value == null ? "no score" : value.toFixed(3).replace("-", "−"));
  return bounded ? { ...format, score } : format;
}

/** From objective 1 on, the search's scores are that objective's values, so their name says so. */
const under = (objective, name) => (objective ? `${name}, objective ${objective}` : name);
