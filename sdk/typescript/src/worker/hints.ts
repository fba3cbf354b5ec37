import type { Connection } from "../connection.js";
import { type Hint, HintKind, WorkerService } from "../gen/aimon/session/v1/worker_pb.js";
import { MIN_POLL_MS, sleep } from "../retry.js";
import type { Claim } from "./claim.js";
import { Stage } from "./stage.js";

/** Brings hints to a worker's claims, from one stream and from heartbeats. */
export class Hints {
  readonly claims = new Map<bigint, Claim>();
  /** Without the claims that are being released. */
  readonly #sessions = new Map<string, Claim>();
  /** Those since the last heartbeat that matched no claim. They may have overtaken the reply that brings it. */
  readonly early: Hint[] = [];
  /** Takes the sessions that need a worker, while the worker runs. */
  pool: { readonly freeSlots: number; readonly unusedSlots: number; offer(sessions: number): void } | undefined;
  attached = false;
  #attachment: Stage | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly running: AbortSignal,
    private readonly onDetach: () => void,
  ) {}

  add(claim: Claim): Claim {
    this.claims.set(claim.id, claim);
    this.#sessions.set(claim.sessionId, claim);
    claim.held.onEnd(() => this.#sessions.get(claim.sessionId) === claim && this.#sessions.delete(claim.sessionId));
    this.apply(this.early.splice(0));
    return claim;
  }

  apply(hints: Hint[]): void {
    for (const hint of hints) {
      const namesClaim = hint.kind === HintKind.YIELD || hint.kind === HintKind.LOST;
      const claim = namesClaim ? this.claims.get(hint.claimId) : this.#sessions.get(hint.sessionId);
      if (!claim) {
        this.early.push(hint);
      } else if (hint.kind === HintKind.INPUT_WAITING) {
        claim.inputWaiting = true;
        claim.onInput?.();
      } else if (hint.kind === HintKind.INTERRUPT) {
        claim.interrupt(hint);
      } else if (hint.kind === HintKind.YIELD) {
        claim.retire();
      } else if (hint.kind === HintKind.LOST) {
        void claim.lease.reclaim(claim);
      }
    }
  }

  /** Keeps a stream open in place of any other. */
  async attach({ worker, intervalMs }: { worker: string; intervalMs: number }): Promise<void> {
    this.#attachment?.end();
    const { signal } = (this.#attachment = new Stage(this.running));
    const request = { worker, takesSessions: this.pool !== undefined };
    for (let backoffMs = MIN_POLL_MS; !signal.aborted; backoffMs *= 2) {
      const stream = new Stage(signal);
      const silence = setTimeout(() => stream.end(), 3 * intervalMs);
      try {
        for await (const news of this.connection.stream(WorkerService.method.attach, request, stream.signal)) {
          silence.refresh();
          this.attached = true;
          backoffMs = MIN_POLL_MS;
          this.apply(news.hints);
          this.pool?.offer(news.sessionsWaiting);
        }
      } catch {
        // Heartbeats bring the hints meanwhile, and it is their failures that are logged.
      }
      clearTimeout(silence);
      stream.end();
      if (this.attached) {
        this.attached = false;
        this.onDetach();
      }
      await sleep(Math.min(backoffMs, intervalMs) * (0.5 + Math.random()), signal);
    }
  }
}
