import { sleep } from "../retry.js";
import { Stage } from "./stage.js";

// How long a session with input waits for a slot before it is given up. A slot that frees
// this soon is cheaper than another worker loading the transcript.
const SLOT_PATIENCE_MS = 100;

interface Seated {
  retire(): void;
}

/** Enforces the bounds of `Worker.run`: a turn needs a slot, and a session a seat. */
export class Pool {
  #freeSlots: number;
  // These two are in order of arrival.
  readonly #waiters = new Set<Stage>();
  readonly #idle = new Set<Seated>();
  readonly #seated = new Set<Seated>();

  constructor(
    private readonly slots: number,
    private readonly seats: number,
  ) {
    this.#freeSlots = slots;
  }

  get hasFreeSlot(): boolean {
    return this.#freeSlots > 0;
  }

  /** Whether a session that gets input might find no slot. */
  get crowded(): boolean {
    return this.#seated.size > this.slots;
  }

  /** Takes a slot, unless the signal is aborted first. */
  async awaitSlot(signal: AbortSignal): Promise<boolean> {
    if (this.hasFreeSlot) {
      this.#freeSlots--;
      return true;
    }
    const waiter = new Stage(signal);
    this.#waiters.add(waiter);
    // Only freeSlot takes a waiter out before it ends.
    return new Promise((resolve) => waiter.onEnd(() => resolve(!this.#waiters.delete(waiter))));
  }

  /** Takes a slot if one is free, or about to be. */
  async trySlot(signal: AbortSignal): Promise<boolean> {
    const patience = new Stage(signal);
    void sleep(SLOT_PATIENCE_MS, patience.signal).then(() => patience.end());
    return this.awaitSlot(patience.signal).finally(() => patience.end());
  }

  freeSlot(): void {
    const [first] = this.#waiters;
    if (first) {
      this.#waiters.delete(first);
      first.end();
    } else {
      this.#freeSlots++;
    }
  }

  /**
   * Seats a session for which a slot has been taken, evicting the longest idle one if there is no room.
   * There is always one: every session that is not idle has a slot, and there are no more slots than seats.
   */
  admit(session: Seated): void {
    const [oldest] = this.#idle;
    if (oldest && this.#seated.size >= this.seats) {
      this.vacate(oldest);
      oldest.retire();
    }
    this.#seated.add(session);
  }

  /** Marks a session idle and frees its slot. */
  rest(session: Seated): void {
    this.#idle.add(session);
    this.freeSlot();
  }

  /** Gets an idle session a slot, unless there is none or it has been evicted. */
  async wake(session: Seated, signal: AbortSignal): Promise<boolean> {
    if (!(await this.trySlot(signal))) {
      return false;
    }
    const seated = this.#idle.delete(session);
    if (!seated) {
      this.freeSlot();
    }
    return seated;
  }

  /** Gives up an idle session's seat. */
  vacate(session: Seated): void {
    this.#seated.delete(session);
    this.#idle.delete(session);
  }
}
