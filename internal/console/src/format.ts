import type { SessionRecord } from "sessiond";

export function number(n: number | bigint): string {
  return n.toLocaleString("en");
}

export function count(n: number | bigint, noun: string): string {
  return `${number(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;
}

/** Gives an error's message a capital and a full stop. */
export function sentence(text: string): string {
  return text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");
}

export function duration(ms: number): string {
  if (ms < 1000) {
    return `${Math.max(Math.round(ms), 0)} ms`;
  }
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)} s` : roughly(ms);
}

const UNITS = [
  [86_400_000, "d"],
  [3_600_000, "h"],
  [60_000, "min"],
] as const;

function roughly(ms: number): string {
  const [size, unit] = UNITS.find(([size]) => ms >= 2 * size) ?? [1000, "s"];
  return `${Math.floor(ms / size)} ${unit}`;
}

export function relative(time: Date, now: number): string {
  const ago = now - time.getTime();
  if (ago <= -1000) {
    return `in ${roughly(-ago)}`;
  }
  return ago < 5000 ? "just now" : `${roughly(ago)} ago`;
}

/** The whole conversation's length. A record's own count is that of the model's context. */
export function conversationLength(record: SessionRecord): number {
  return Number(record.messageCount) - Number(record.summaryCount) + Number(record.compactedCount);
}
