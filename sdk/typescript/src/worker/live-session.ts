import { clone } from "@bufbuild/protobuf";

import { randomId } from "../connection.js";
import { SessiondError, hasReason, isRefusal } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { type SessionRecord, SessionRecordSchema } from "../gen/aimon/session/v1/record_pb.js";
import { type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import { hasEnded } from "../messages.js";
import { wellFormed } from "../text.js";
import { currentTurn } from "./current-turn.js";
import { type Ending, complete, turnError } from "./ending.js";
import type { Host } from "./host.js";
import { Lease } from "./lease.js";
import { Replica } from "./replica.js";
import { type Handler, RunningTurn, turnOver } from "./running-turn.js";
import { Serial, Stage, unlessAborted } from "./stage.js";
import { outsideSpan, traceTurn } from "./trace.js";

/** Begins a turn in this process. Its fields mean what they do in a submission. */
export interface TurnInput {
  input: string;
  idempotencyKey?: string;
  resumes?: string;
  /** Interrupts the turn. That outcome is still committed and returned. */
  signal?: AbortSignal;
}

/**
 * One worker's hold on a session. It renews the lease and keeps the transcript between turns, which it runs one at a
 * time. It lets go when it is closed, asked to yield or idle for too long, and when its worker closes.
 */
export class LiveSession<Runtime = undefined> {
  /** @internal */
  readonly lease: Lease;
  /** @internal */
  readonly replica: Replica;

  /** Its turns come from the queue, and so can be handed back to it. */
  readonly #queued: boolean;
  /** The turns, and last the release. */
  readonly #work = new Serial();
  readonly #released: Promise<void>;
  #idle: NodeJS.Timeout | undefined;
  /** The turn whose handler has been called and whose commit is not confirmed, if any. */
  #begunTurnId: string | undefined;
  /** The shutdown stopped a turn before its commit was confirmed. */
  #stopped = false;

  /**
   * Takes over a claim whose request was sent at that moment.
   * @internal
   */
  constructor(host: Host, claimed: { claim: string; record?: SessionRecord }, sent: number, queued: boolean) {
    host.enter();
    this.lease = new Lease(host, claimed.record!.sessionId, claimed.claim);
    this.replica = new Replica(this.lease, claimed.record!);
    this.#queued = queued;
    this.#rest();
    this.#released = new Promise((resolve) => {
      this.lease.open.onEnd(() => resolve(this.#work.run(() => this.#release()).finally(() => host.leave())));
    });
    void outsideSpan(() => this.lease.keep(sent));
  }

  /** A copy of the session's record as this worker last saw it, with its totals, budget override and state. */
  get record(): SessionRecord {
    return clone(SessionRecordSchema, this.replica.record);
  }

  /**
   * Begins a turn, runs the handler on it, commits it and returns it as it ended. A handler's failure is in that turn.
   * A rejection means that the turn could not be begun, as with `BUSY` when others are queued, or that its commit was
   * not confirmed. If the idempotency key names a turn that has ended, the handler is not called.
   */
  runTurn({ input, idempotencyKey, resumes, signal }: TurnInput, handler: Handler<Runtime>): Promise<Turn> {
    return this.work(async () => {
      signal?.throwIfAborted();
      // Not under the signal: a cancelled call could leave a running turn that nobody knows of.
      const request = { input: wellFormed(input), resumes, idempotencyKey: idempotencyKey || randomId() };
      const { turn } = await this.lease
        .call(HolderService.method.beginTurn, request, { windowMs: this.lease.host.connection.retryWindowMs })
        .catch((error: unknown) => {
          if (!isRefusal(error)) {
            this.lease.retire(); // so that sessiond ends the turn, if it did begin
          }
          throw error;
        });
      return hasEnded(turn!) ? turn! : this.execute(turn!, handler, signal);
    });
  }

  /** Waits for the running turn, if any, and gives the session up. It may be called again, but not awaited in a handler. */
  close(): Promise<void> {
    this.lease.retire();
    return this.#released;
  }

  /**
   * Runs a job that the release has to wait for, unless the session is retired.
   * @internal
   */
  work<T>(job: () => Promise<T>): Promise<T> {
    return this.#work.run(async () => {
      this.lease.open.signal.throwIfAborted();
      clearTimeout(this.#idle);
      return job().finally(() => this.#rest());
    });
  }

  /**
   * Takes a turn that runs under this claim to its end, as part of a job of {@link work}.
   * After a failure the session is retired, which leaves the turn to sessiond.
   * @internal
   */
  async execute(turn: Turn, handler: Handler<Runtime>, signal?: AbortSignal): Promise<Turn> {
    try {
      return await traceTurn(turn, async () => {
        const ending = await this.#handle(turn, handler, signal);
        const ended = await complete(this.lease, this.replica, turn.turnId, ending);
        this.#begunTurnId = undefined;
        return ended;
      });
    } catch (error) {
      this.#stopped = hasReason(error, "SHUTDOWN");
      this.lease.retire();
      throw error;
    }
  }

  /** Runs the handler and applies the rules that {@link Handler} documents. It throws if nothing is to be committed. */
  async #handle(turn: Turn, handler: Handler<Runtime>, signal?: AbortSignal): Promise<Ending> {
    const { host, held } = this.lease;
    const running = new Stage(held.signal, host.working.signal, signal);
    this.lease.watchInterrupts(turn.turnId, running);

    let given: RunningTurn<Runtime> | undefined;
    let answer: string | undefined;
    let failure: { error: unknown } | undefined;
    try {
      const prepared = (given = await this.#prepare(turn, running.signal));
      // Nothing is awaited from this check to the handler's call, so a turn that is handed back has not begun.
      running.signal.throwIfAborted();
      this.#begunTurnId = turn.turnId;
      answer = (await host.guard(async () => currentTurn.run(prepared, handler, prepared))) ?? undefined;
    } catch (error) {
      failure = { error };
    }
    const { ended: cancelled, cause } = running;
    running.end(turnOver());
    const edit = await given?.finish();

    if (this.#queued && hasReason(cause, "SHUTDOWN")) {
      throw cause;
    }
    if (this.lease.lost) {
      throw held.cause;
    }
    await given?.flushEvents().catch((error: unknown) => (failure ??= { error }));
    const ending = { answer: wellFormed(answer), edit: failure ? undefined : edit, usage: given?.budget.usage };
    if (cancelled) {
      return { ...ending, outcome: TurnState.INTERRUPTED, error: { ...turnError(cause), reason: "INTERRUPTED" } };
    }
    if (failure) {
      if (!(failure.error instanceof SessiondError)) {
        host.warn("a turn failed", { session: this.lease.sessionId, turn: turn.turnId, ...failure }); // for its stack
      }
      return { ...ending, outcome: TurnState.FAILED, error: turnError(failure.error) };
    }
    return { ...ending, outcome: given?.suspended ? TurnState.SUSPENDED : TurnState.SUCCEEDED };
  }

  async #prepare(turn: Turn, signal: AbortSignal): Promise<RunningTurn<Runtime>> {
    const messages = await this.replica.load(signal);
    const record = this.replica.recordFor(turn);
    const runtime = (await unlessAborted(this.lease.host.runtimes.for(record), signal)) as Runtime;
    return new RunningTurn(turn, this.lease, this.replica, messages, runtime, signal);
  }

  #rest(): void {
    this.#idle = setTimeout(() => this.lease.retire(), this.lease.host.settings.idleReleaseMs);
  }

  async #release(): Promise<void> {
    const { host, held, open, claim } = this.lease;
    clearTimeout(this.#idle);
    const takenAway = hasReason(held.cause, "LEASE_LOST");
    held.end(open.cause);
    if (this.#queued && !this.#begunTurnId) {
      // A NextTurn that was cancelled, or whose reply was lost, may have started a turn that nobody saw.
      // Requeueing keeps that turn from ending HOLDER_LOST.
      await host.release(claim, { requeue: true });
    } else if (this.#queued && this.#stopped) {
      // The handler may have acted, so its attempt counts. If its commit did land, sessiond sees that first.
      await host.release(claim, { begunTurnId: this.#begunTurnId });
    } else if (!takenAway) {
      await host.release(claim);
    }
  }
}
