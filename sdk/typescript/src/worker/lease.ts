import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { durationFromMs } from "@bufbuild/protobuf/wkt";

import type { CallSettings } from "../connection.js";
import { cancellation, hasReason, isRefusal } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { MIN_POLL_MS, Retries, pace, since, sleep } from "../retry.js";
import type { Host } from "./host.js";
import { Stage } from "./stage.js";

// An interrupt is heard this late at worst, when renewals cannot park.
const MAX_RENEWAL_PAUSE_MS = 1000;

/** A claim on one session: it is renewed, brings the news for its holder, and carries the holder's calls. */
export class Lease {
  /** Until the lease is lost or released. */
  readonly held: Stage;
  /** Until no further turn may start. */
  readonly open: Stage;
  // An interrupt may be heard before its turn has reached the worker, or after it has ended, so ids match them up.
  #interruptedTurnId = "";
  #running: { turnId: string; stage: Stage } | undefined;

  constructor(
    readonly host: Host,
    readonly sessionId: string,
    readonly claim: string,
  ) {
    this.held = new Stage(host.alive.signal);
    this.open = new Stage(this.held.signal, host.accepting.signal);
  }

  /** Whether the worker can no longer commit. */
  get lost(): boolean {
    return hasReason(this.held.cause, "LEASE_LOST", "LEASE_UNCONFIRMED");
  }

  /** Has the session released as soon as no turn runs. */
  retire(): void {
    this.open.end(cancellation("LEASE_LOST", "the session has been released"));
  }

  /** Makes a call, by default retrying for as long as the lease lives, and notes if the lease turns out to be lost. */
  async call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I>,
    settings: CallSettings = {},
  ): Promise<MessageShape<O>> {
    const { signal = this.held.signal } = settings;
    try {
      return await this.host.call(
        method,
        { ...request, claim: this.claim },
        { windowMs: Infinity, ...settings, signal },
      );
    } catch (error) {
      if (!signal.aborted) {
        this.#observe(error);
      }
      throw error;
    }
  }

  /** Ends the stage if that turn is interrupted. */
  watchInterrupts(turnId: string, stage: Stage): void {
    this.#running = { turnId, stage };
    this.#deliverInterrupt();
  }

  #deliverInterrupt(): void {
    if (this.#running?.turnId === this.#interruptedTurnId) {
      this.#running.stage.end(cancellation("INTERRUPTED", "the turn was interrupted"));
    }
  }

  /**
   * Renews the lease every third of its length, until it is lost or released. Each renewal parks until the next is
   * due, and so brings interrupts and yields as they happen.
   */
  async keep(claimSent: number): Promise<void> {
    const { signal } = this.held;
    const { leaseMs, logger } = this.host.settings;
    const third = leaseMs / 3;
    const expire = (): void => this.#lose(cancellation("LEASE_UNCONFIRMED", "the lease could not be renewed in time"));

    // A claim that was parked for long does not say when its lease began. That lease is renewed at once,
    // and has the time of any other renewal to be confirmed.
    let confirmed = claimSent;
    let expiry = setTimeout(expire, Math.max(leaseMs - since(claimSent), 2 * third));
    let retries: Retries | undefined;
    for (let heard = "", pauseMs = 0; !signal.aborted;) {
      // The reply is due with a third of the confirmed lease left, for retries. Those have no time to park.
      const waitMs = retries ? 0 : Math.floor(Math.min(Math.max(2 * third - since(confirmed), 0), third));
      const sent = performance.now();
      try {
        const request = { claim: this.claim, heard, wait: durationFromMs(waitMs) };
        const timeoutMs = waitMs + Math.max(third / 2, 1000);
        const reply = await this.host.connection.attempt(HolderService.method.renew, request, timeoutMs, signal);
        retries = undefined;
        // The gateway extends before it parks, so the lease counts from the sending.
        confirmed = sent;
        clearTimeout(expiry);
        expiry = setTimeout(expire, Math.max(leaseMs - since(confirmed), 0));

        this.#interruptedTurnId = reply.interruptTurnId || this.#interruptedTurnId;
        this.#deliverInterrupt();
        if (reply.yield) {
          this.retire();
        }
        // A gateway that drains, or is at the tenant's limit of parked calls, answers without waiting.
        const unparked = reply.news === heard && since(sent) < waitMs;
        pauseMs = unparked ? Math.min(Math.max(2 * pauseMs, MIN_POLL_MS), MAX_RENEWAL_PAUSE_MS, waitMs) : 0;
        heard = reply.news;
        await sleep(pauseMs - since(sent), signal);
      } catch (error) {
        this.#observe(error);
        retries ??= new Retries(HolderService.method.renew.name, logger, Infinity, signal);
        await retries.after(error).catch(() => pace(sent, signal));
      }
    }
    clearTimeout(expiry);
  }

  #observe(error: unknown): void {
    if (isRefusal(error) && hasReason(error, "LEASE_LOST")) {
      this.#lose(error);
    }
  }

  #lose(cause: unknown): void {
    if (!this.held.ended) {
      this.held.end(cause);
      this.host.warn("lost the session", { session: this.sessionId, error: cause });
    }
  }
}
