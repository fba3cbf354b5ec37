import { checkCount, checkString } from "../check.js";
import { wellFormedJson } from "../text.js";

/** A turn's working copy of the transcript. A message is one JSON value as text, and is stored byte for byte. */
export class TranscriptBuffer implements Iterable<string> {
  readonly #messages: string[];
  /** @internal How many leading messages are stored as they are here, or on their way there. */
  unchanged: number;

  /** @internal */
  constructor(stored: readonly string[], count: number) {
    this.#messages = stored.slice(0, count);
    this.unchanged = this.#messages.length;
  }

  get length(): number {
    return this.#messages.length;
  }

  /** Returns a copy of the messages, from that index on. A negative index counts from the end. */
  messages(start = 0): string[] {
    return this.#messages.slice(start);
  }

  [Symbol.iterator](): Iterator<string> {
    return this.#messages.values();
  }

  append(...messages: string[]): void {
    this.replace(this.length, ...messages);
  }

  /** Keeps the first `keep` messages and puts the given ones in place of the rest, as compaction does. */
  replace(keep: number, ...messages: string[]): void {
    checkCount("keep", keep, 0, this.length);
    messages.forEach((message) => checkString("a message, which is JSON text,", message));
    this.#messages.length = keep;
    messages.forEach((message) => this.#messages.push(wellFormedJson(message)));
    this.unchanged = Math.min(this.unchanged, keep);
  }

  /** Drops all but the first `keep` messages. */
  truncate(keep: number): void {
    this.replace(keep);
  }
}
