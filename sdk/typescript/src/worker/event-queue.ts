import { checkSize, checkString } from "../check.js";
import { hasReason } from "../errors.js";
import { sleep } from "../retry.js";
import { endsWithFirstHalf } from "../text.js";

const MAX_EVENT_BYTES = 4 << 20;
// A batch is full at either of these. With one more event of the largest size, it still fits in a request.
const FULL = { events: 10_000, bytes: 4 << 20 };
// A batch waits for the tick only while it is below both of these.
const URGENT = { events: 32, bytes: 32 << 10 };
const TICK_MS = 50;

/** All turns wait for the same tick, so that their events go in the same instant, and so in one call. */
let tick: Promise<void> | undefined;

/** Sends a turn's events one batch at a time, which keeps their order. What is emitted meanwhile becomes the next. */
export class EventQueue {
  /** `due` resolves when the batches before it are over. */
  #filling: { events: string[]; bytes: number; due: Promise<unknown>; hurry: () => void } | undefined;
  #sent: Promise<unknown> = Promise.resolve();
  #count = 0;
  /** The first half of a surrogate pair that ended the last event, or "". */
  #heldBack = "";
  readonly #refused = new AbortController();
  /** sessiond has lost earlier events, which must not cost the turn its result. */
  #dropping = false;

  constructor(
    private readonly send: (seq: bigint, events: string[]) => Promise<unknown>,
    private readonly onGap: () => void,
  ) {}

  /** The event takes its place at once, so the order holds even if nobody awaits the result. */
  emit(event: string): Promise<unknown> | undefined {
    checkString("the event", event);
    const joined = this.#heldBack + event;
    const heldBack = endsWithFirstHalf(joined) ? joined.slice(-1) : "";
    const whole = joined.slice(0, joined.length - heldBack.length).toWellFormed();
    checkSize("the event", Buffer.byteLength(whole), MAX_EVENT_BYTES);
    this.#refused.signal.throwIfAborted();
    this.#heldBack = heldBack;
    return whole || !heldBack ? this.#append(whole) : undefined;
  }

  /** Ends the events, and resolves once all are acknowledged. */
  async flush(): Promise<void> {
    if (this.#heldBack) {
      void this.#append(this.#heldBack.toWellFormed());
    }
    this.#filling?.hurry();
    await this.#sent;
    this.#refused.signal.throwIfAborted();
  }

  #append(event: string): Promise<unknown> | undefined {
    if (!this.#filling) {
      const [seq, events, due] = [BigInt(this.#count), [] as string[], this.#sent];
      this.#sent = new Promise<void>((hurry) => {
        this.#filling = { events, bytes: 0, due, hurry };
        void (tick ??= sleep(TICK_MS).then(() => (tick = undefined))).then(hurry);
      }).then(() => due.then(() => this.#send(seq, events)));
    }
    const batch = this.#filling!;
    batch.events.push(event);
    batch.bytes += Buffer.byteLength(event);
    if (this.#count++ === 0 || batch.events.length >= URGENT.events || batch.bytes >= URGENT.bytes) {
      batch.hurry();
    }
    if (batch.events.length >= FULL.events || batch.bytes >= FULL.bytes) {
      this.#filling = undefined;
      return batch.due;
    }
  }

  async #send(seq: bigint, events: string[]): Promise<void> {
    if (this.#filling?.events === events) {
      this.#filling = undefined;
    }
    if (!this.#refused.signal.aborted && !this.#dropping) {
      await this.send(seq, events).catch((error: unknown) => {
        this.#dropping = hasReason(error, "SEQ_GAP");
        return this.#dropping ? this.onGap() : this.#refused.abort(error);
      });
    }
  }
}
