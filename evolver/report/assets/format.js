// Numbers and names as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })
  .format;
const words = (name) => name.replaceAll("_", " ");
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${+(100 * share).toFixed(1)}%`;
const signed = (value, text) => (value > 0 ? "+" : value < 0 ? "−" : "") + text;

const startTime = ({ began }) =>
  began && new Date(1000 * began).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function plain(value) {
  const size = Math.abs(value);
  const far = size >= 1e7 || (size > 0 && size < 1e-4);
  return (far ? value.toExponential(3) : `${+value.toPrecision(6)}`).replace(/^-/, "−");
}

/**
 * The ticks of an axis of scores. Every other figure comes as text, in the terminal's own form.
 * A run that minimizes stores the negative, so that up is better on every chart.
 */
function scoreTicks({ bounded, minimize }, objective = 0) {
  if (objective) return plain;
  return (value) => (bounded ? percent : plain)(minimize ? 0 - value : value);
}

const gainTicks = ({ bounded }) => (value) =>
  signed(value, plain(Math.abs(value) * (bounded ? 100 : 1)));

/** From objective 1 on, the search's scores are that objective's values, so their name says so. */
const under = (objective, name) => (objective ? `${name}, objective ${objective}` : name);
