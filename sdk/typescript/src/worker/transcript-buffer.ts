import { checkCount, checkString } from "../check.js";
import { wellFormedJson } from "../text.js";

const MAX_SUMMARY_MESSAGES = 1000;

/** Puts `messages` in place of the first `throughSeq` of the context. */
export type Compaction = { throughSeq: number; messages: string[] };

/** A turn's working copy of the transcript. A message is one JSON value as text, and is stored byte for byte. */
export class TranscriptBuffer implements Iterable<string> {
  /** @internal The history without this turn's compactions, which is what checkpoints and the commit store. */
  readonly originals: string[];
  // All of this turn's compactions as one: the summary stands for so many originals.
  #summary: string[] = [];
  #compacted = 0;
  /** The summary before any of it was dropped. */
  #wholeSummary: string[] = [];
  /** That of an earlier turn, with which the originals begin. */
  readonly #storedSummary: string[];

  /** @internal */
  constructor(stored: readonly string[], count: number, summaryCount: number) {
    this.#storedSummary = stored.slice(0, summaryCount);
    this.originals = stored.slice(0, count);
  }

  get length(): number {
    return this.#summary.length + this.originals.length - this.#compacted;
  }

  /** Returns a copy of the messages, from that index on. A negative index counts from the end. */
  messages(start = 0): string[] {
    return this.#compacted === 0
      ? this.originals.slice(start)
      : this.#summary.concat(this.originals.slice(this.#compacted)).slice(start);
  }

  [Symbol.iterator](): Iterator<string> {
    return this.messages().values();
  }

  append(...messages: string[]): void {
    this.replace(this.length, ...messages);
  }

  /**
   * Keeps the first `keep` messages, erases the rest and adds the given ones. If that drops the whole summary of
   * an earlier turn, its originals go too. To shorten the history and keep it readable, use `turn.compact`.
   */
  replace(keep: number, ...messages: string[]): void {
    checkCount("keep", keep, 0, this.length);
    const added = checkMessages(messages);
    this.originals.length = this.#originalsThrough(keep);
    // A summary that is put back does not become an original.
    const putBack = keep <= this.#summary.length ? sharedPrefix(added, this.#wholeSummary.slice(keep)) : 0;
    this.#summary = this.#summary.slice(0, keep).concat(added.slice(0, putBack));
    added.slice(putBack).forEach((message) => this.originals.push(message));
  }

  /** Drops all but the first `keep` messages. */
  truncate(keep: number): void {
    this.replace(keep);
  }

  /** @internal */
  compact(throughSeq: number, messages: string[]): void {
    checkCount("throughSeq", throughSeq, 1, this.length);
    const summary = checkSummary(messages).concat(this.#summary.slice(throughSeq));
    this.#compacted = this.#originalsThrough(throughSeq);
    this.#summary = this.#wholeSummary = summary;
  }

  /** @internal How many leading messages are a summary. */
  get summaryCount(): number {
    return this.#summary.length + Math.max(sharedPrefix(this.#storedSummary, this.originals) - this.#compacted, 0);
  }

  /** @internal Returns the compaction that turns the originals into the history, if that takes one. */
  finish(): Compaction | undefined {
    if (this.#compacted > 0 && this.length === 0) {
      this.#compacted = 0;
      this.truncate(0);
    } else if (this.#compacted > 0 && this.#summary.length === 0) {
      // The handler has dropped the summary, and one is required. The next message stands for itself too.
      this.compact(1, this.messages().slice(0, 1));
    }
    return this.#compacted === 0 ? undefined : { throughSeq: this.#compacted, messages: this.#summary };
  }

  /** Returns how many originals the first `count` messages stand for. */
  #originalsThrough(count: number): number {
    return this.#compacted + Math.max(count - this.#summary.length, 0);
  }
}

/** Returns how many leading messages are the same. */
export function sharedPrefix(first: readonly string[], second: readonly string[]): number {
  const differs = first.findIndex((message, index) => message !== second[index]);
  return differs < 0 ? first.length : differs;
}

export function checkSummary(messages: string[]): string[] {
  checkCount(
    "the number of messages in the summary",
    Array.isArray(messages) ? messages.length : NaN,
    1,
    MAX_SUMMARY_MESSAGES,
  );
  return checkMessages(messages);
}

function checkMessages(messages: string[]): string[] {
  messages.forEach((message) => checkString("a message, which is JSON text,", message));
  return messages.map(wellFormedJson);
}
