import { durationFromMs, durationMs } from "@bufbuild/protobuf/wkt";

import { cancellation, hasReason, ignoring, isRefusal, isTransient } from "../errors.js";
import { WorkerService } from "../gen/aimon/session/v1/worker_pb.js";
import { MIN_POLL_MS, Retries, pace, since, sleep } from "../retry.js";
import { Claim, type ClaimOwner, type Claimed } from "./claim.js";
import { Hints } from "./hints.js";
import type { Host } from "./host.js";
import { Stage, unlessAborted } from "./stage.js";
import { outsideSpan } from "./trace.js";

const { register, heartbeat } = WorkerService.method;

// The time between heartbeats while no stream brings hints.
const POLL_MS = 1000;
const MAX_BACKOFF_MS = 500;
// A lease that nothing has used for this long is left to expire, so that its stream lets the process exit.
const UNUSED_MS = 500;
// So many unanswered claims are repeated after the gateway has checked them, since a stalled call may win late.
const KEPT_UNANSWERED = 64;
const MAX_UNANSWERED = 10_000;
const UNCONFIRMED = cancellation("LEASE_UNCONFIRMED", "the lease could not be renewed in time");

/** The worker's lease, under which it holds all its claims. */
export class Lease implements ClaimOwner {
  readonly hints: Hints;
  confirmed = new Stage();
  /** Undefined unless the worker is registered. `full` is what the last heartbeat said of its slots. */
  #current: { worker: string; intervalMs: number; pageToken?: string; full?: boolean } | undefined;
  #lastNumber = 0n;
  readonly #asking = new Set<bigint>();
  #unanswered: bigint[] = [];
  #checkAll = false;
  readonly #inDoubt = new Set<Claim>();
  #renewing = new Stage();
  #renewal: Promise<unknown> | undefined;
  /** Is set while renewals fail. */
  #retries: Retries | undefined;
  /** Keeps a renewal from following the last too closely. */
  #pause: Promise<void> | undefined;
  readonly #timers: Partial<Record<"renewal" | "expiry" | "unused", NodeJS.Timeout>> = {};

  constructor(readonly host: Host) {
    const { claims } = (this.hints = new Hints(host, () => this.renewSoon()));
    host.accepting.onEnd(() => claims.forEach((claim) => claim.retire()));
    host.alive.onEnd(() => claims.forEach((claim) => claim.held.end(host.alive.cause)));
  }

  setPool(pool: Hints["pool"]): void {
    this.hints.pool = pool;
    void this.hints.attach(this.#current);
    pool?.offer(1); // That claim shows whether the URL and the token are right.
  }

  /** Renews early, if the worker is registered. With `full`, only to say that its slots have filled. */
  renewSoon({ full = false } = {}): void {
    void (this.#current && !(full && this.#current.full) && this.#renew());
  }

  async ready(signal: AbortSignal): Promise<string> {
    const retries = new Retries(register.name, this.host.settings.logger, this.host.connection.retryWindowMs, signal);
    while (!this.#current || this.#retries || this.confirmed.ended || this.#inDoubt.size > 0) {
      await unlessAborted(this.#renew(), signal).then((failure) => failure && retries.after(failure));
    }
    return this.#current.worker;
  }

  /** Makes a call for a claim under a current lease and a new number. The signal bounds the wait for that lease. */
  async claim<Reply extends Claimed>(
    signal: AbortSignal,
    call: (worker: { worker: string; number: bigint }) => Promise<Reply>,
  ): Promise<[Claim | undefined, Reply]> {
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
        this.disown([number]);
      }
      if (!hasReason(error, "LEASE_LOST")) {
        throw error;
      }
      return await unlessAborted(this.#renew(), signal).then(() => this.claim(signal, call));
    } finally {
      this.#asking.delete(number);
      this.#stopIfUnused();
    }
  }

  async reclaim(claim: Claim): Promise<void> {
    if (!claim.turn) {
      return claim.end();
    }
    for (this.#inDoubt.add(claim); this.#inDoubt.has(claim);) {
      await this.#renew();
    }
  }

  disown(unanswered: bigint[]): void {
    this.#unanswered = [...this.#unanswered, ...unanswered].slice(0, MAX_UNANSWERED);
    this.#checkAll = true;
    this.renewSoon();
  }

  forget(claim: Claim): void {
    this.hints.claims.delete(claim.id);
    this.#inDoubt.delete(claim);
    this.#stopIfUnused();
  }

  /** Leaves the lease to expire, after a last heartbeat if a claim may still be under it. */
  async stop(): Promise<void> {
    const last = this.#current && (this.#checkAll || this.#unanswered.length > 0) ? this.#lastHeartbeat() : undefined;
    this.#checkAll = false;
    this.#renewing.end();
    [this.#renewing, this.#renewal, this.#current, this.#unanswered] = [new Stage(), undefined, undefined, []];
    Object.values(this.#timers).forEach(clearTimeout);
    void this.hints.attach(undefined);
    await last?.catch((error: unknown) => this.host.warn("cannot release a claim; it will expire", { error }));
  }

  /** Its request is made up at once, since the worker may register again while it is repeated. */
  async #lastHeartbeat(): Promise<void> {
    const { worker } = this.#current!;
    const request = { worker, lastClaimNumber: this.#lastNumber, unansweredClaims: this.#unanswered, checkAll: true };
    const settings = { signal: AbortSignal.timeout(Math.ceil(this.#timeoutMs)), windowMs: Infinity };
    while ((await this.host.call(heartbeat, request, settings).catch(ignoring("LEASE_LOST")))?.checked === false) {
      await sleep(MIN_POLL_MS, settings.signal);
    }
  }

  #stopIfUnused(): void {
    const unused = (): boolean => !this.hints.pool && this.hints.claims.size + this.#asking.size === 0;
    if (unused()) {
      this.#setTimer("unused", UNUSED_MS, () => unused() && this.stop());
    }
  }

  #setTimer(name: "renewal" | "expiry" | "unused", ms: number, run: () => unknown): void {
    clearTimeout(this.#timers[name]);
    this.#timers[name] = setTimeout(run, Math.max(ms, 0));
  }

  /** Joins or starts a renewal (a heartbeat, a new lease if need be, and due reclaims), and gives its failure. */
  #renew(): Promise<unknown> {
    const { signal } = this.#renewing;
    return (this.#renewal ??= outsideSpan(async () => {
      await this.#pause;
      const sent = performance.now();
      const polls = this.#current && !this.hints.attached;
      const failure = await this.#extend(signal).catch((error: unknown) => error);
      if (!signal.aborted) {
        this.#renewal = undefined;
        this.#retries ??= new Retries(heartbeat.name, this.host.settings.logger, Infinity, signal, MAX_BACKOFF_MS);
        this.#retries = failure ? this.#retries : undefined;
        this.#pause = this.#retries?.after(failure).catch(() => sleep(MAX_BACKOFF_MS, signal)) ?? pace(sent, signal);
        const intervalMs = Math.min(this.#current?.intervalMs ?? 0, this.hints.attached ? Infinity : POLL_MS);
        this.#setTimer("renewal", failure || this.#checkAll ? 0 : intervalMs - since(sent), () => this.#renew());
        // A claim finds the sessions that no stream has offered, and ends the run if the token is no longer good.
        this.hints.pool?.offer((failure ? !isTransient(failure) : polls) ? 1 : 0);
      }
      return failure;
    }));
  }

  async #extend(signal: AbortSignal): Promise<void> {
    const { agent, holder, leaseMs } = this.host.settings;
    const sent = performance.now();
    if (!this.#current) {
      const request = { agent, holder, lease: durationFromMs(leaseMs) };
      const reply = await this.host.connection.attempt(register, request, this.#timeoutMs, signal);
      signal.throwIfAborted();
      this.#current = { worker: reply.worker, intervalMs: durationMs(reply.heartbeatInterval!) };
      this.hints.claims.forEach((claim) => void this.reclaim(claim));
      void this.hints.attach(this.#current);
    } else if (!(await this.#heartbeat(signal))) {
      this.host.warn("lost the lease; registering again", {});
      this.#current = undefined;
      return this.#extend(signal);
    }
    // The gateway may have extended the lease at any time after the sending, so it counts from then.
    this.confirmed = this.confirmed.ended ? new Stage() : this.confirmed;
    this.#setTimer("expiry", leaseMs - since(sent), () => this.confirmed.end(UNCONFIRMED));
    const { worker } = this.#current;
    const reclaim = (claim: Claim): Promise<unknown> =>
      claim.tryReclaim(worker, this.#timeoutMs).then(() => this.#inDoubt.delete(claim));
    await Promise.all([...this.#inDoubt].map(reclaim));
  }

  get #timeoutMs(): number {
    return Math.max(Math.min((this.#current?.intervalMs ?? Infinity) / 2, this.host.settings.leaseMs / 3), 1000);
  }

  /** Resolves with no reply if the lease has run out. */
  async #heartbeat(signal: AbortSignal): Promise<unknown> {
    const { claims, early, pool } = this.hints;
    const [{ connection }, current] = [this.host, this.#current!];
    const request = {
      ...current,
      freeSlots: pool?.freeSlots,
      claims: [...claims.keys(), ...this.#asking],
      lastClaimNumber: this.#lastNumber,
      unansweredClaims: this.#unanswered,
      runningSessionIds: [...claims.values()].filter(({ turn }) => turn).map(({ sessionId }) => sessionId),
      checkAll: early.splice(0).length > 0 || this.#checkAll,
    };
    this.#checkAll = false;
    current.full = !request.freeSlots;
    try {
      const reply = await connection.attempt(heartbeat, request, this.#timeoutMs, signal).catch(ignoring("LEASE_LOST"));
      current.pageToken = reply?.pageToken;
      // Numbers are dropped only once sessiond has checked them all.
      this.#unanswered =
        reply?.checked && !this.#checkAll ? this.#unanswered.slice(-KEPT_UNANSWERED) : this.#unanswered;
      this.hints.apply(reply?.hints ?? []);
      return reply;
    } catch (error) {
      this.#checkAll ||= request.checkAll;
      throw error;
    }
  }
}
