// Numbers and times as text.

const NOTHING = "–";

function formatter(options) {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? NOTHING : format.format(value));
}

export const count = formatter({ maximumFractionDigits: 0 });
export const number = formatter({ maximumSignificantDigits: 3 });

const large = formatter({ style: "percent", minimumFractionDigits: 1 });
const small = formatter({ style: "percent", maximumSignificantDigits: 2 });
export function percent(share) {
  if (share > 0 && share < 1e-6) return `< ${small(1e-6)}`;
  return share < 0.01 ? small(share) : large(share);
}

/** A count that may be an estimate, or a sum of weights. */
export const amount = (value) => (Math.abs(value) < 100 ? number(value) : count(value));

/** As the service words it, made a sentence. */
export const sentence = (detail) =>
  `${detail.replace(/^(?:\w+: )?(.)/, (_, first) => first.toUpperCase())}.`;

/** In UTC, so that a shared link reads the same everywhere. */
export function time(seconds) {
  if (seconds == null) return NOTHING;
  return new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
}
