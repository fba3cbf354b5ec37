import type { Items, Plan } from "./items.js";
import { compacting } from "./plans.js";
import type { Seen, Store } from "./store.js";

/**
 * The stored items for calls that are no run's.
 * Each write goes to the generation that the object saw last, so only a read starts afresh after a delete.
 */
export class DirectItems implements Items {
  #seen: Seen = {};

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
    return this.store.add(this.#seen, messages);
  }

  compact(summary: string, later: string[]): Promise<void> {
    return this.change(compacting([summary], later));
  }

  change(plan: Plan): Promise<void> {
    return this.store.change(this.#seen, plan);
  }
}
