// JSON in which the numbers of metadata stay as they were written: 2.0 is not 2, and a long code keeps its last digits.

/** A number that JavaScript would write differently becomes a value that only JSON.stringify can use. */
export function parseExactly(text) {
  const differs = (value, context) => typeof value === "number" && context && context.source !== String(value);
  return JSON.parse(text, (_, value, context) => (differs(value, context) ? JSON.rawJSON(context.source) : value));
}

export function parseReply(text) {
  return text.includes('"metadata":{"') ? withMetadata(JSON.parse(text), parseExactly(text)) : JSON.parse(text);
}

function withMetadata(reply, exact) {
  for (const name in reply) {
    if (name === "metadata") reply[name] = exact[name];
    else if (typeof reply[name] === "object") withMetadata(reply[name], exact[name]);
  }
  return reply;
}

export const same = (first, second) => JSON.stringify(first) === JSON.stringify(second);
