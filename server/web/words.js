// Numbers and names as the page writes them.

export const NONE_OF_THESE = { id: "none", label: "none of these" };

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

/** Never rounds up to a certainty. */
export const percent = (share) => (share >= 0.995 && share < 1 ? ">99%" : `${Math.round(share * 100)}%`);

export const quoted = (label) => `“${label}”`;

export const duration = (seconds) => (seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`);
