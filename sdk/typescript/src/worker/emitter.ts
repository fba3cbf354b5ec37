import { checkSize, checkString } from "../check.js";
import { endsWithFirstHalf } from "../text.js";
import { Serial } from "./stage.js";

const MAX_EVENT_BYTES = 4 << 20;
// A batch is full at either of these. With one more event of the largest size, it still fits in a request.
const MAX_BATCH_EVENTS = 10_000;
const MAX_BATCH_BYTES = 4 << 20;

interface Batch {
  events: string[];
  bytes: number;
  /** Resolves when the batches before it are over. */
  due: Promise<void>;
}

/** Sends a turn's events one batch at a time, which keeps their order. What is emitted meanwhile becomes the next. */
export class Emitter {
  readonly #sending = new Serial();
  #filling: Batch | undefined;
  #seq = 0;
  /** The first half of a surrogate pair that ended the last event, or "". */
  #heldBack = "";
  #failure: { error: unknown } | undefined;

  constructor(private readonly send: (seq: bigint, events: string[]) => Promise<unknown>) {}

  /** The event takes its place before the first await, so the order holds even if nobody awaits the result. */
  async emit(event: string): Promise<void> {
    checkString("the event", event);
    const joined = this.#heldBack + event;
    const heldBack = endsWithFirstHalf(joined) ? joined.slice(-1) : "";
    const whole = joined.slice(0, joined.length - heldBack.length).toWellFormed();
    checkSize("the event", Buffer.byteLength(whole), MAX_EVENT_BYTES);
    this.#throwIfFailed();
    this.#heldBack = heldBack;
    if (whole || !heldBack) {
      await this.#enqueue(whole);
    }
  }

  /** Ends the events, and resolves once all are acknowledged. */
  async flush(): Promise<void> {
    if (this.#heldBack) {
      void this.#enqueue(this.#heldBack.toWellFormed());
      this.#heldBack = "";
    }
    await this.#sending.idle();
    this.#throwIfFailed();
  }

  async #enqueue(event: string): Promise<void> {
    const batch = (this.#filling ??= this.#newBatch());
    batch.events.push(event);
    batch.bytes += Buffer.byteLength(event);
    if (batch.events.length >= MAX_BATCH_EVENTS || batch.bytes >= MAX_BATCH_BYTES) {
      this.#filling = undefined;
      await batch.due;
    }
  }

  #newBatch(): Batch {
    const batch: Batch = { events: [], bytes: 0, due: this.#sending.idle() };
    void this.#sending.run(async () => {
      if (this.#filling === batch) {
        this.#filling = undefined;
      }
      if (!this.#failure) {
        await this.send(BigInt(this.#seq), batch.events).catch((error: unknown) => (this.#failure = { error }));
        this.#seq += batch.events.length;
      }
    });
    return batch;
  }

  #throwIfFailed(): void {
    if (this.#failure) {
      throw this.#failure.error;
    }
  }
}
