import { durationFromMs, durationMs } from "@bufbuild/protobuf/wkt";
import { Code } from "@connectrpc/connect";

import type { CallSettings } from "../connection.js";
import { SessiondError, cancellation, hasReason, ignoring, isRefusal, isTransient } from "../errors.js";
import { type HeartbeatResponse, WorkerService } from "../gen/aimon/session/v1/worker_pb.js";
import { MIN_POLL_MS, Retries, pace, since, sleep } from "../retry.js";
import { Claim, type ClaimOwner, type Claimed } from "./claim.js";
import { MAX_CLAIMS } from "./config.js";
import { Hints } from "./hints.js";
import type { Host } from "./host.js";
import { Stage, unlessAborted } from "./stage.js";
import { outsideSpan } from "./trace.js";

const { register, heartbeat } = WorkerService.method;

// The time between heartbeats while no stream brings hints.
const POLL_MS = 1000;
const MAX_BACKOFF_MS = 500;
// A lease that nothing has used for this long is stopped, so that its stream lets the process exit.
const UNUSED_MS = 500;
// How long a gateway that hangs may delay a shutdown that has nothing left to release.
const LEAVING_TIMEOUT_MS = 1000;
// So many unanswered claims are repeated after the gateway has checked them, since a stalled call may win late.
const KEPT_UNANSWERED = 64;
const MAX_UNANSWERED = 10_000;
const UNCONFIRMED = cancellation("LEASE_UNCONFIRMED", "the lease could not be renewed in time");

/** The lease under which a worker holds all its claims. It is renewed, and replaced if it runs out, until it stops. */
export class Lease implements ClaimOwner {
  readonly running = new Stage();
  readonly hints: Hints;
  confirmed = new Stage();
  /** Whether the last heartbeat said that no slot is free. */
  reportedFull = false;
  /** Undefined unless the worker is registered. */
  #current: { worker: string; intervalMs: number; pageToken?: string } | undefined;
  #lastNumber = 0n;
  readonly #asking = new Set<bigint>();
  /** Undefined until a claim has been disowned. */
  #unanswered: bigint[] | undefined;
  /** Counts the reasons to check all claims that no heartbeat has carried yet. */
  #doubts = 0;
  readonly #toReclaim = new Set<Claim>();
  /** The renewal that is under way, or else the next. It resolves with its failure, if any. */
  #renewal: Promise<unknown>;
  /** Until the next renewal is wanted early. */
  #resting = new Stage();
  /** Is set while renewals fail. */
  #retries: Retries | undefined;
  #expiry: NodeJS.Timeout | undefined;
  readonly #unused = setTimeout(() => this.#isUsed || void this.stop(), UNUSED_MS);

  constructor(readonly host: Host) {
    const { claims } = (this.hints = new Hints(host.connection, this.running.signal, () => void this.renew()));
    const [retire, end] = [(claim: Claim) => claim.retire(), (claim: Claim) => claim.held.end(host.alive.cause)];
    host.accepting.onEnd(() => claims.forEach(retire), this.running);
    host.alive.onEnd(() => claims.forEach(end), this.running);
    // It waits for `setPool`, so as to register with the slots.
    this.#renewal = outsideSpan(() => Promise.resolve().then(() => this.#renewAndSchedule()));
  }

  setPool(pool: Hints["pool"]): void {
    this.hints.pool = pool;
    void (this.#current && this.hints.attach(this.#current));
    if (pool && this.#current) {
      void this.renew(); // so that the slots are listed
    }
    pool?.offer(1); // That claim shows whether the URL and the token are right.
  }

  renew(): Promise<unknown> {
    this.#resting.end();
    return this.#renewal;
  }

  async ready(signal: AbortSignal): Promise<string> {
    const retries = new Retries(register.name, this.host.settings.logger, this.host.connection.retryWindowMs, signal);
    while (!this.#current || this.#retries || this.confirmed.ended || this.#toReclaim.size > 0) {
      await unlessAborted(this.renew(), signal).then((failure) => failure && retries.after(failure));
    }
    return this.#current.worker;
  }

  /** Makes a call for a claim under a current lease and a new number. The signal bounds the wait for that lease. */
  async claim<Reply extends Claimed>(
    signal: AbortSignal,
    call: (worker: { worker: string; number: bigint }) => Promise<Reply>,
  ): Promise<[Claim | undefined, Reply]> {
    if (this.hints.claims.size + this.#asking.size >= MAX_CLAIMS) {
      const message = `the worker is at its limit of ${MAX_CLAIMS} sessions; close one, or use another worker`;
      throw new SessiondError("TOO_LARGE", message, { code: Code.ResourceExhausted });
    }
    const number = ++this.#lastNumber;
    let worker = "";
    this.#asking.add(number);
    try {
      worker = await this.ready(signal);
      const reply = await call({ worker, number });
      const claim = reply.claim ? this.hints.add(new Claim(this, number, reply)) : undefined;
      if (this.host.accepting.ended || worker !== this.#current?.worker) {
        claim?.retire();
      }
      return [claim, reply];
    } catch (error) {
      if (worker && (signal.aborted || !isRefusal(error))) {
        this.#disown([number]);
      }
      if (!hasReason(error, "LEASE_LOST")) {
        throw error;
      }
      return await unlessAborted(this.renew(), signal).then(() => this.claim(signal, call));
    } finally {
      this.#asking.delete(number);
      this.#unused.refresh();
    }
  }

  async reclaim(claim: Claim): Promise<SessiondError | undefined> {
    if (!claim.turn) {
      claim.end();
      return undefined;
    }
    this.#toReclaim.add(claim);
    while (this.#toReclaim.has(claim)) {
      const failure = await this.renew();
      if (this.#toReclaim.has(claim) && isRefusal(failure)) {
        return failure as SessiondError;
      }
    }
    return undefined;
  }

  forget(claim: Claim, released: boolean): void {
    this.hints.claims.delete(claim.id);
    this.#toReclaim.delete(claim);
    this.#unused.refresh();
    if (!released) {
      this.#disown(claim.handBack.requeue ? [claim.number] : []);
    }
  }

  /**
   * Leaves the lease to expire, after a last heartbeat that takes the worker off the list of agents.
   * That is repeated only if a disowned claim may still be under the lease.
   */
  async stop(): Promise<void> {
    const isFirstStop = !this.running.ended;
    this.running.end();
    this.#resting.end();
    [this.#expiry, this.#unused].forEach(clearTimeout);
    if (this.#current && this.#unanswered) {
      this.#doubts++;
      const settings = { signal: AbortSignal.timeout(Math.ceil(this.#timeoutMs)), windowMs: Infinity };
      try {
        while ((await this.#heartbeat(settings))?.checked === false) {
          await sleep(MIN_POLL_MS, settings.signal);
        }
      } catch (error) {
        this.host.warn("cannot release a claim; it will expire", { error });
      }
    } else if (this.#current && isFirstStop) {
      // If this fails, the worker leaves the list when its lease runs out.
      await this.#heartbeat({ windowMs: 0, timeoutMs: LEAVING_TIMEOUT_MS }).catch(() => {});
    }
  }

  /** Has a heartbeat release the claims that it does not list, and hand back the turns of these numbers. */
  #disown(unanswered: bigint[]): void {
    this.#unanswered = (this.#unanswered ?? []).concat(unanswered).slice(0, MAX_UNANSWERED);
    this.#doubts++;
    void this.renew();
  }

  get #isUsed(): boolean {
    return this.hints.pool !== undefined || this.hints.claims.size + this.#asking.size > 0;
  }

  /** Leaves time for other tries before the lease runs out. A gateway may look for hints for a second. */
  get #timeoutMs(): number {
    const share = this.#current ? Math.max(this.#current.intervalMs / 2, 2000) : Infinity;
    return Math.max(Math.min(share, this.host.settings.leaseMs / 3, this.host.connection.callTimeoutMs), 1000);
  }

  async #renewAndSchedule(): Promise<unknown> {
    const { signal } = this.running;
    const sent = performance.now();
    const polls = this.#current && !this.hints.attached;
    const failure = await this.#extend().catch((error: unknown) => error);
    if (signal.aborted) {
      return failure;
    }
    this.#retries ??= new Retries(heartbeat.name, this.host.settings.logger, Infinity, signal, MAX_BACKOFF_MS);
    this.#retries = failure ? this.#retries : undefined;
    const pause = this.#retries?.after(failure).catch(() => sleep(MAX_BACKOFF_MS, signal)) ?? pace(sent, signal);
    const intervalMs = Math.min(this.#current?.intervalMs ?? 0, this.hints.attached ? Infinity : POLL_MS);
    this.#resting = new Stage();
    const rest = sleep(failure || this.#doubts > 0 ? 0 : intervalMs - since(sent), this.#resting.signal);
    this.#renewal = Promise.all([pause, rest]).then(() => this.#renewAndSchedule());
    // A claim finds the sessions that no stream has offered, and ends the run if the token is no longer good.
    if (failure ? !isTransient(failure) : polls) {
      this.hints.pool?.offer(1);
    }
    return failure;
  }

  /** Sends a heartbeat or, if the lease has run out, registers again. Then it reclaims the turns that need it. */
  async #extend(): Promise<void> {
    const { agent, holder, leaseMs } = this.host.settings;
    const settings = { signal: this.running.signal, windowMs: 0, timeoutMs: this.#timeoutMs };
    const sent = performance.now();
    if (!this.#current) {
      const request = { agent, holder, lease: durationFromMs(leaseMs), freeSlots: this.hints.pool?.unusedSlots };
      const reply = await this.host.call(register, request, settings);
      this.#current = { worker: reply.worker, intervalMs: durationMs(reply.heartbeatInterval!) };
      this.hints.claims.forEach((claim) => void this.reclaim(claim));
      void this.hints.attach(this.#current);
    } else if (!(await this.#heartbeat(settings))) {
      this.host.warn("lost the lease; registering again", {});
      this.#current = undefined;
      return this.#extend();
    }
    // The gateway may have extended the lease at any time after the sending, so it counts from then.
    this.confirmed = this.confirmed.ended ? new Stage() : this.confirmed;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.confirmed.end(UNCONFIRMED), Math.max(leaseMs - since(sent), 0)).unref();
    const { worker } = this.#current;
    const reclaim = (claim: Claim): Promise<unknown> =>
      claim.tryReclaim(worker, this.#timeoutMs).then(() => this.#toReclaim.delete(claim));
    await Promise.all([...this.#toReclaim].map(reclaim));
  }

  /** Resolves with no reply if the lease has run out. */
  async #heartbeat(settings: CallSettings): Promise<HeartbeatResponse | undefined> {
    const { claims, early, pool } = this.hints;
    const current = this.#current!;
    const doubts = (this.#doubts += early.splice(0).length);
    const request = {
      ...current,
      freeSlots: pool?.freeSlots ?? 0,
      claims: [...claims.keys(), ...this.#asking],
      lastClaimNumber: this.#lastNumber,
      unansweredClaims: this.#unanswered,
      runningSessionIds: [...claims.values()].filter(({ turn }) => turn).map(({ sessionId }) => sessionId),
      checkAll: doubts > 0,
      leaving: this.host.accepting.ended || this.running.ended,
    };
    this.reportedFull = request.freeSlots === 0;
    const reply = await this.host.call(heartbeat, request, settings).catch(ignoring("LEASE_LOST"));
    current.pageToken = reply?.pageToken;
    this.#doubts -= doubts;
    if (reply?.checked && this.#doubts === 0) {
      this.#unanswered = this.#unanswered?.slice(-KEPT_UNANSWERED);
    }
    this.hints.apply(reply?.hints ?? []);
    return reply;
  }
}
