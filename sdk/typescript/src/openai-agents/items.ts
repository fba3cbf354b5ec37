import type { AgentInputItem } from "@openai/agents";

import { invalid } from "../check.js";
import type { RecordWrite } from "../types.js";

type Maybe<T> = T | Promise<T>;

/** A session as one change finds it. */
export interface Snapshot {
  count: number;
  /** How many leading messages are a summary. */
  summaryCount: number;
  /** Returns the last so many messages, or all for 0. */
  read(last: number): Maybe<string[]>;
  value(key: string): Maybe<Uint8Array | undefined>;
  keys(prefix: string): Maybe<string[]>;
}

export type Edit = Pick<RecordWrite, "keep" | "messages" | "compaction" | "values" | "remove">;

/** Works out an edit, or that none is needed. It is asked again if another writer comes between. */
export type Plan = (found: Snapshot) => Promise<Edit | undefined>;

/** Where a session's items are kept, each as one message. */
export interface Items {
  /** Returns the last so many, or all for 0. */
  read(last: number): Maybe<string[]>;
  add(messages: string[]): Maybe<void>;
  /** Puts a summary in place of the items, and adds the later ones. */
  compact(summary: string, later: string[]): Promise<void>;
  /** Makes the plan's edit, all of it or none. */
  change(plan: Plan): Promise<void>;
}

export function encode(item: AgentInputItem): string {
  return JSON.stringify(item, function (this: Record<string, unknown>, key, value: unknown) {
    // The runner turns bytes into text before it adds an item. JSON would turn them into something else.
    if (ArrayBuffer.isView(this[key]) || this[key] instanceof ArrayBuffer) {
      throw invalid(`the item's ${key} holds raw bytes; give them as base64 text`);
    }
    return value;
  });
}

export function decode(message: string): AgentInputItem {
  return JSON.parse(message) as AgentInputItem;
}

/** Says of each message whether it is listed. A text that occurs more often than it is listed counts only so often. */
export function listedIn(messages: string[], listed: string[]): boolean[] {
  const counts = new Map<string, number>();
  for (const message of listed) {
    counts.set(message, (counts.get(message) ?? 0) + 1);
  }
  return messages.map((message) => {
    const count = counts.get(message) ?? 0;
    counts.set(message, count - 1);
    return count > 0;
  });
}

export async function keysOf(values: AsyncIterable<{ key: string }>): Promise<string[]> {
  const keys = [];
  for await (const { key } of values) {
    keys.push(key);
  }
  return keys;
}
