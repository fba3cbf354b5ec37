// Keeps the hidden fields of each message in a value, which no user token can read.

import type { UIMessage } from "ai";

import { type Entry, type Hidden, mayHide } from "./calls.js";
import type { Turn } from "./options.js";

const PREFIX = "ai/hidden/";
/** A commit takes 1,000 keys, and the author may need some. */
const MOST_REMOVED = 500;

export class HiddenFields {
  /** JSON text, by the message's id. */
  readonly #stored = new Map<string, string>();

  constructor(private readonly turn: Turn) {}

  async load(messages: UIMessage[]): Promise<Entry[]> {
    if (messages.some(mayHide)) {
      for await (const { key, value } of this.turn.listValues({ prefix: PREFIX })) {
        this.#stored.set(key.slice(PREFIX.length), new TextDecoder().decode(value));
      }
    }
    return messages.map((message) => ({ message, hidden: JSON.parse(this.#stored.get(message.id) ?? "{}") as Hidden }));
  }

  /** It stores them at once, since the message outlasts a chain that fails. */
  async save({ message: { id }, hidden }: Entry): Promise<void> {
    const text = JSON.stringify(hidden);
    if (text !== (this.#stored.get(id) ?? "{}")) {
      await this.turn.putValues({ [PREFIX + id]: new TextEncoder().encode(text) });
      this.#stored.set(id, text);
    }
  }

  /** Removes those of all other messages, when the chain succeeds. */
  keepOnly(ids: string[]): void {
    const kept = new Set(ids);
    const unused = [...this.#stored.keys()].filter((id) => !kept.has(id));
    unused.slice(0, MOST_REMOVED).forEach((id) => this.turn.removeValue(PREFIX + id));
  }
}
