import type { Call } from "../connection.js";
import { type SessiondError, cancellation, hasReason, isRefusal } from "../errors.js";
import { type ClaimResponse, HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { Host } from "./host.js";
import { Replica, type Start } from "./replica.js";
import { Serial } from "../serial.js";
import { Stage, unlessAborted } from "./stage.js";

const { reclaim, release } = HolderService.method;

// How long a worker tries to release a session. A heartbeat or the lease's expiry does it otherwise.
const RELEASE_TIMEOUT_MS = 3000;
const ENDED = cancellation("LEASE_LOST", "the claim on the session has ended");

export type Claimed = Pick<ClaimResponse, "claim" | "claimId" | "record"> & Partial<Start>;

/** What a claim needs of the worker's lease. */
export interface ClaimOwner {
  readonly host: Host;
  /** Ends when the lease may have run out. */
  readonly confirmed: Stage;
  /** Resolves with the id of a lease under which sessions may be claimed and turns started. */
  ready(signal: AbortSignal): Promise<string>;
  /** Puts the claim under a current lease, or else ends it. If a renewal is refused first, it resolves with that error. */
  reclaim(claim: Claim): Promise<SessiondError | undefined>;
  /** Stops listing the claim in heartbeats. Unless it is released, the next one releases it. */
  forget(claim: Claim, released: boolean): void;
}

/** A claim on one session. It carries the holder's calls, and is released once it is retired and its work is over. */
export class Claim {
  readonly host: Host;
  readonly id: bigint;
  readonly sessionId: string;
  readonly replica: Replica;
  /** Until the claim is lost or released. */
  readonly held = new Stage();
  /** Until no further turn may start. */
  readonly open = new Stage(this.held.signal);
  readonly released: Promise<void>;
  /** From the start of a turn until its commit. The stage is the handler's. */
  turn: { id: string; running: Stage } | undefined;
  /** What a release says of the running turn. `requeue` is set while there may be one that no handler has had. */
  handBack: { requeue?: boolean; begunTurnId?: string };
  inputWaiting = false;
  /** Is set if the session's turns come from the queue. */
  onInput: (() => void) | undefined;
  /** Whether a commit is to release the session, though nothing has retired it. */
  isLastTurn = (): boolean => false;

  readonly #secret: string;
  readonly #work = new Serial();
  readonly #idle: NodeJS.Timeout;
  #interrupted = { turnId: "", reason: "" };

  constructor(
    readonly lease: ClaimOwner,
    readonly number: bigint,
    reply: Claimed,
  ) {
    this.host = lease.host;
    this.id = reply.claimId;
    this.#secret = reply.claim;
    this.sessionId = reply.record!.sessionId;
    this.replica = new Replica(this.call, reply.record!);
    this.handBack = { requeue: reply.turn !== undefined };
    this.#idle = setTimeout(() => this.turn ?? this.retire(), this.host.settings.idleReleaseMs);
    const retired = new Promise<void>((resolve) => this.open.onEnd(resolve));
    this.released = this.host.track(() => retired.then(() => this.#work.run(() => this.#release())));
  }

  warn(message: string, details?: { error: unknown } | { steps: string[] }): void {
    this.host.warn(message, { session: this.sessionId, ...(this.turn && { turn: this.turn.id }), ...details });
  }

  /** Has the session released as soon as no turn runs. */
  retire(): void {
    this.open.end(this.host.accepting.cause ?? ENDED);
  }

  /** Runs a job that the release has to wait for, unless the session is retired. */
  work<T>(job: () => Promise<T>): Promise<T> {
    return this.#work.run(async () => {
      this.open.signal.throwIfAborted();
      this.#idle.refresh();
      return job().finally(() => this.#idle.refresh());
    });
  }

  /** By default it retries for as long as the claim lasts. It reclaims if the lease has run out. */
  readonly call: Call = async (method, request, { signal = this.held.signal, windowMs = Infinity } = {}) => {
    try {
      return await this.host.call(method, { ...request, claim: this.#secret }, { signal, windowMs });
    } catch (error) {
      if (signal.aborted || !hasReason(error, "LEASE_LOST")) {
        throw error;
      }
      const refusal = await unlessAborted(this.lease.reclaim(this), signal);
      this.held.signal.throwIfAborted();
      if (refusal) {
        throw refusal;
      }
      return this.call(method, request, { signal, windowMs });
    }
  };

  /** Ends the claim if sessiond refuses. Any other failure is thrown. */
  async tryReclaim(worker: string, timeoutMs: number): Promise<void> {
    const { turn } = this;
    const settings = { signal: this.held.signal, windowMs: 0, timeoutMs };
    await this.host.call(reclaim, { claim: this.#secret, worker }, settings).catch((error: unknown) => {
      if (!isRefusal(error) && !this.held.ended) {
        throw error;
      }
      // If the turn has been committed meanwhile, the refusal says no more than that.
      return turn && this.turn === turn ? this.end() : this.retire();
    });
  }

  /** The hint is kept, since it may overtake its turn. Without a hint, that one is checked again. */
  interrupt(hint = this.#interrupted): void {
    this.#interrupted = hint;
    if (this.turn?.id === hint.turnId) {
      const message = hint.reason ? "the turn's time is up" : "the turn was interrupted";
      this.turn.running.end(cancellation(hint.reason || "INTERRUPTED", message));
    }
  }

  /** Ends the claim. With `LEASE_LOST`, the default, sessiond has ended it already. */
  end(cause: unknown = ENDED): void {
    if (this.turn && !this.held.ended) {
      this.warn("lost the session", { error: cause });
    }
    this.held.end(cause);
    if (hasReason(cause, "LEASE_UNCONFIRMED")) {
      this.lease.forget(this, false); // The handler may never return, and a release would wait for it.
    }
  }

  async #release(): Promise<void> {
    clearTimeout(this.#idle);
    if (hasReason(this.held.cause, "LEASE_LOST") && !this.handBack.requeue) {
      return this.lease.forget(this, true);
    }
    this.held.end(this.open.cause);
    const signal = AbortSignal.timeout(RELEASE_TIMEOUT_MS);
    const settings = { signal, windowMs: Infinity, timeoutMs: RELEASE_TIMEOUT_MS / 2 };
    const reply = await this.host
      .call(release, { claim: this.#secret, ...this.handBack }, settings)
      .catch((error: unknown) => this.warn("cannot release a session yet", { error }));
    this.lease.forget(this, reply !== undefined);
  }
}
