import { checkCount } from "../check.js";
import { randomId } from "../connection.js";
import { isRefusal } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import { hasEnded } from "../messages.js";
import { wellFormed } from "../text.js";
import type { Claim } from "./claim.js";
import { execute } from "./execute.js";
import { type Handler, termsOf } from "./handler.js";
import { checkSummary } from "./transcript-buffer.js";

/** Begins a turn in this process. Its fields mean what they do in a submission. */
export interface TurnInput {
  input: string;
  idempotencyKey?: string;
  resumes?: string;
  /** Interrupts the turn. That outcome is still committed and returned. */
  signal?: AbortSignal;
}

/**
 * One worker's hold on a session. It keeps the transcript between turns, which it runs one at a time.
 * It lets go when it is closed, asked to yield or idle for too long, and when its worker closes.
 */
export class LiveSession<Runtime = undefined> {
  /** @internal */
  constructor(/** @internal */ readonly claim: Claim) {}

  /** A copy of the session's record as this worker last saw it, with its totals, budget override and state. */
  get record(): SessionRecord {
    return this.claim.replica.copyRecord();
  }

  /**
   * Begins a turn, runs the handler on it, commits it and returns it as it ended. A handler's failure is in that turn.
   * A rejection means that the turn could not be begun, as with `BUSY` when others are queued, or that its commit was
   * not confirmed. If the idempotency key names a turn that has ended, the handler is not called.
   */
  runTurn({ input, idempotencyKey, resumes, signal }: TurnInput, handler: Handler<Runtime>): Promise<Turn> {
    const { claim } = this;
    return claim.work(async () => {
      await claim.lease.ready(claim.open.signal);
      signal?.throwIfAborted();
      // Not under the signal: a cancelled call could leave a running turn that nobody knows of.
      const { knownVersion } = claim.replica;
      const request = { input: wellFormed(input), resumes, idempotencyKey: idempotencyKey || randomId(), knownVersion };
      const terms = termsOf(handler, claim.host.settings);
      const start = await claim
        .call(
          HolderService.method.beginTurn,
          { ...request, ...terms },
          { windowMs: claim.host.connection.retryWindowMs },
        )
        .catch((error: unknown) => {
          if (!isRefusal(error)) {
            claim.retire(); // so that sessiond ends the turn, if it did begin
          }
          throw error;
        });
      return hasEnded(start.turn!) ? start.turn! : execute(claim, start, handler, signal);
    });
  }

  /** As `turn.compact`, but it is stored at once. It waits for the running turn, so a handler must not await it. */
  async compact(throughSeq: number, messages: string[]): Promise<void> {
    const compaction = { throughSeq: checkCount("throughSeq", throughSeq, 1), messages: checkSummary(messages) };
    await this.claim.work(() => this.claim.replica.compact(compaction));
  }

  /** Waits for the running turn, if any, and gives the session up. It may be called again, but not awaited in a handler. */
  close(): Promise<void> {
    this.claim.retire();
    return this.claim.released;
  }
}
