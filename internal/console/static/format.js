export const number = (n) => BigInt(n ?? 0).toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");

export function duration(ms) {
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)} ms`;
  if (ms < 10_000) return `${(ms / 1000).toFixed(1)} s`;
  return roughly(ms);
}

function roughly(ms) {
  const [size, unit] = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"]].find(([size]) => ms >= 2 * size) ?? [1000, "s"];
  return `${Math.floor(ms / size)} ${unit}`;
}

export function relative(time) {
  const ago = Date.now() - Date.parse(time);
  if (ago <= -1000) return `in ${roughly(-ago)}`;
  return ago < 5000 ? "just now" : `${roughly(ago)} ago`;
}

// The whole conversation's length. A record's own count is that of the model's context.
export const conversationLength = ({ messageCount = 0, summaryCount = 0, compactedCount = 0 }) => messageCount - summaryCount + compactedCount;
