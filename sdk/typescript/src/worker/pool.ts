import { Code } from "@connectrpc/connect";

import { SessiondError, hasReason } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { Retries, sleep } from "../retry.js";
import type { Claim } from "./claim.js";
import { execute } from "./execute.js";
import { type Handler, termsOf } from "./handler.js";
import type { Lease } from "./lease.js";
import type { Start } from "./replica.js";

const { claimNext, nextTurn } = HolderService.method;

// How long a session with input waits for a slot before it is given up. A slot that frees
// this soon is cheaper than another worker loading the transcript.
const SLOT_PATIENCE_MS = 100;
const FAILURE_PAUSE_MS = 1000;
const MAX_OFFERS = 64;
const MISCONFIGURATIONS = [Code.InvalidArgument, Code.Unauthenticated, Code.PermissionDenied, Code.Unimplemented];

/** Serves the sessions of `Worker.run` within its bounds: `concurrency` slots for turns, and `maxLiveSessions`. */
export class Pool<Runtime> {
  freeSlots: number;
  /** Each offer is a ClaimNext that is worth making. */
  #offers = 0;
  #offersFirst = false;
  readonly #held = new Map<Claim, Handler<Runtime>>();
  // The sessions that have no slot, and those of them that have input. Both are in order of arrival.
  readonly #idle = new Set<Claim>();
  readonly #ready = new Map<Claim, NodeJS.Timeout>();
  #retries: Retries | undefined;

  /** `fail` is called if no gateway has ever answered, or if claiming is refused. */
  constructor(
    private readonly lease: Lease,
    /** One for each call of `Worker.run`. They take new sessions in turn. */
    private readonly handlers: Handler<Runtime>[],
    private readonly fail: (error: unknown) => void,
  ) {
    this.freeSlots = lease.host.settings.concurrency;
  }

  /** Includes the slots of the claims that are under way, such as the one that waits for a lease. */
  get unusedSlots(): number {
    return this.lease.host.settings.concurrency - (this.#held.size - this.#idle.size);
  }

  /** Gives out the free slots. New sessions and held ones take turns, so that neither starves the other. */
  offer(sessions: number): void {
    const { host } = this.lease;
    this.#offers = Math.min(this.#offers + sessions, MAX_OFFERS);
    while (this.freeSlots > 0 && this.#offers + this.#ready.size > 0 && !host.accepting.ended) {
      const [claim] = this.#ready.keys();
      this.freeSlots--;
      this.#offersFirst = !this.#offersFirst;
      const serves = claim && !(this.#offers > 0 && this.#offersFirst);
      void (serves ? this.#serve(claim) : host.track(() => this.#claim())).finally(() => {
        this.freeSlots++;
        this.offer(0);
      });
    }
    if (sessions > 0 && this.#offers > 0 && !this.lease.reportedFull) {
      void this.lease.renew(); // so that the gateway asks another worker
    }
  }

  async #claim(): Promise<void> {
    const { host } = this.lease;
    const { agent, logger } = host.settings;
    const handler = this.handlers[0]!;
    const request = { agent, start: true, ...termsOf(handler, host.settings) };
    this.#offers--;
    try {
      // A shutdown waits for the reply, so as to hand its turn back. A retry needs a new number.
      const [claim, start] = await this.lease.claim(host.accepting.signal, (worker) =>
        host.call(claimNext, { ...request, worker }, { signal: host.alive.signal, windowMs: 0 }),
      );
      this.#retries = undefined;
      return claim && this.#hold(claim, start, handler);
    } catch (error) {
      if (!host.connection.reached || (error instanceof SessiondError && MISCONFIGURATIONS.includes(error.code))) {
        return this.fail(error);
      }
      if (hasReason(error, "TOO_LARGE")) {
        this.#idle.values().next().value?.retire(); // At the lease's limit, room has to be made before the claim.
      }
      this.#retries ??= new Retries(claimNext.name, logger, Infinity, host.accepting.signal);
      const pause = this.#retries.after(error).catch(() => sleep(FAILURE_PAUSE_MS, host.accepting.signal));
      void pause.then(() => this.offer(1));
    }
  }

  /** Evicts the longest idle session if there is no room. There is one, since the slots are no more than the room. */
  #hold(claim: Claim, start: Start, handler: Handler<Runtime>): Promise<void> {
    const { maxLiveSessions } = claim.host.settings;
    if (this.#held.set(claim, handler).size > maxLiveSessions) {
      this.#idle.values().next().value?.retire();
    }
    this.handlers.push(this.handlers.shift()!);
    claim.isLastTurn = () => this.#offers > 0 && this.#held.size === maxLiveSessions && this.#idle.size === 0;
    claim.onInput = () => this.#wake(claim);
    claim.open.onEnd(() => this.#held.delete(claim) && this.#dequeue(claim));
    this.offer(1);
    return this.#serve(claim, start);
  }

  /** Runs the turn that came with the claim, or else the next in the queue, if there is one. */
  async #serve(claim: Claim, start?: Start): Promise<void> {
    const handler = this.#held.get(claim)!;
    this.#dequeue(claim);
    try {
      await claim.work(async () => {
        if (!start) {
          await this.lease.ready(claim.open.signal);
          claim.inputWaiting = false;
          claim.handBack = { requeue: true };
          const { knownVersion } = claim.replica;
          // Not cancelled by retirement: the gateway could then start the turn after the release.
          start = await claim.call(nextTurn, { knownVersion, ...termsOf(handler, claim.host.settings) });
          claim.handBack = { requeue: start.turn !== undefined };
        }
        return start.turn && execute(claim, start, handler);
      });
    } catch (error) {
      if (!claim.open.ended) {
        claim.warn("giving up the session", { error });
        await sleep(FAILURE_PAUSE_MS, claim.open.signal); // or it would be claimed again at once
        claim.retire();
      }
    }
    if (!claim.open.ended) {
      this.#idle.add(claim);
      this.#wake(claim);
    }
  }

  #wake(claim: Claim): void {
    if (claim.inputWaiting && this.#idle.has(claim) && !this.#ready.has(claim)) {
      const patience = setTimeout(() => claim.retire(), SLOT_PATIENCE_MS);
      this.#ready.set(claim, patience);
      this.offer(0);
    }
  }

  #dequeue(claim: Claim): void {
    clearTimeout(this.#ready.get(claim));
    this.#ready.delete(claim);
    this.#idle.delete(claim);
  }
}
