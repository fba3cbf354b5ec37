import type { Items } from "./items.js";
import type { Seen, Store } from "./store.js";

/**
 * The stored items for calls that name no run: those of a program, and those of a session that wraps this one.
 * Each write goes to the generation that the object saw last, so only a read starts afresh after a delete.
 */
export class DirectItems implements Items {
  #seen: Seen = {};
  /** What the last addition was made under. */
  #written: Seen | undefined;

  constructor(private readonly store: Store) {}

  /** Takes note of the session's current generation, or that it has none. */
  see(generation: bigint | undefined): void {
    if (generation !== this.#seen.generation) {
      this.#seen = { generation };
    }
  }

  async read(last: number): Promise<string[]> {
    this.see(await this.store.generation()); // first, so that the items are of no older generation
    return this.store.read(last);
  }

  add(messages: string[]): Promise<void> {
    this.#written = this.#seen;
    return this.store.hold(this.#seen, (write) => write(0, messages));
  }

  compact(summary: string, later: string[]): Promise<void> {
    return this.store.compact(this.#seen, summary, later);
  }

  pop(): Promise<string | undefined> {
    return this.store.pop(this.#seen);
  }

  clear(): Promise<void> {
    // OpenAIResponsesCompactionSession ends a run with a read, a clear and the addition of a summary. That read must
    // not let the summary of a deleted session through.
    this.#seen = this.#written ?? this.#seen;
    this.#written = undefined;
    return this.store.clear(this.#seen);
  }
}
