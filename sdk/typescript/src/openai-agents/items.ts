import type { AgentInputItem } from "@openai/agents";

import { invalid } from "../check.js";

/** Where a session's items are kept, each as one message. */
export interface Items {
  /** Returns the last so many, or all for 0. */
  read(last: number): Promise<string[]> | string[];
  add(messages: string[]): Promise<void> | void;
  /** Puts a summary in place of the items, and adds the later ones. */
  compact(summary: string, later: string[]): Promise<void> | void;
  pop(): Promise<string | undefined> | string | undefined;
  clear(): Promise<void> | void;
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
