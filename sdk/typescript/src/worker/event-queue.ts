import { checkSize, checkString } from "../check.js";
import { hasReason } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { sleep } from "../retry.js";
import { endsWithFirstHalf } from "../text.js";
import type { Claim } from "./claim.js";

const MAX_EVENT_BYTES = 4 << 20;
// A batch is full at either of these. With one more event of the largest size, it still fits in a request.
const FULL = { events: 10_000, bytes: 4 << 20 };
// A batch waits for the tick only while it is below both of these.
const URGENT = { events: 32, bytes: 32 << 10 };
// A turn's last batch goes with its commit if it is below both of these.
const SMALL = { events: 32, bytes: 8 << 10 };
const TICK_MS = 65;
const GAP_WARNING = "some of the turn's events were lost; dropping the rest";

/** `seq` is the number of the first event. */
export type Events = { seq: bigint; events: string[] };
type Batch = Events & { bytes: number };

function reaches({ events, bytes }: Batch, limit: typeof FULL): boolean {
  return events.length >= limit.events || bytes >= limit.bytes;
}

/** All turns wait for the same tick, so that their events go in the same instant, and so in one call. */
let tick: Promise<void> | undefined;

/** Sends a turn's events one batch at a time, which keeps their order. What is emitted meanwhile becomes the next. */
export class EventQueue {
  /** `due` resolves when the batches before it are over. */
  #filling: (Batch & { due: Promise<unknown>; hurry: () => void }) | undefined;
  #sent: Promise<Events | void> = Promise.resolve();
  #count = 0;
  /** The first half of a surrogate pair that ended the last event, or "". */
  #heldBack = "";
  readonly #refused = new AbortController();
  /** sessiond has lost earlier events, which must not cost the turn its result. */
  #dropping = false;
  #finished = false;

  constructor(
    private readonly claim: Claim,
    private readonly turnId: string,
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

  /** Ends the events, and returns those that the commit is to carry once all others are acknowledged. */
  async finish(): Promise<Events | void> {
    this.#finished = true;
    if (this.#heldBack) {
      void this.#append(this.#heldBack.toWellFormed());
    }
    this.#filling?.hurry();
    return this.#sent.finally(() => this.#refused.signal.throwIfAborted());
  }

  #append(event: string): Promise<unknown> | undefined {
    if (!this.#filling) {
      const due = this.#sent;
      this.#sent = new Promise<Batch>((resolve) => {
        const batch = { seq: BigInt(this.#count), events: [], bytes: 0, due, hurry: () => resolve(batch) };
        this.#filling = batch;
        void (tick ??= sleep(TICK_MS).then(() => (tick = undefined))).then(batch.hurry);
      }).then((batch) => due.then(() => this.#send(batch)));
    }
    const batch = this.#filling!;
    batch.events.push(event);
    batch.bytes += Buffer.byteLength(event);
    if (this.#count++ === 0 || reaches(batch, URGENT)) {
      batch.hurry();
    }
    if (reaches(batch, FULL)) {
      this.#filling = undefined;
      return batch.due;
    }
  }

  async #send(batch: Batch): Promise<Events | void> {
    const { seq, events } = batch;
    if (this.#filling === batch) {
      this.#filling = undefined;
    }
    if (this.#refused.signal.aborted || this.#dropping) {
      return;
    }
    if (this.#finished && !reaches(batch, SMALL)) {
      return { seq, events };
    }
    await this.claim.call(HolderService.method.emit, { turnId: this.turnId, seq, events }).catch((error: unknown) => {
      this.#dropping = hasReason(error, "SEQ_GAP");
      return this.#dropping ? this.claim.warn(GAP_WARNING) : this.#refused.abort(error);
    });
  }
}
