import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";

import type { CallSettings, Connection } from "../connection.js";
import { type SessiondError, cancellation } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { sleep } from "../retry.js";
import type { Settings } from "./config.js";
import { Runtimes } from "./runtimes.js";
import { Stage, unlessAborted } from "./stage.js";

// How long cancelled turns and tasks have to return before the worker leaves them behind.
const STOP_TIMEOUT_MS = 5000;
// How long a worker tries to undo a claim. The lease's expiry does it otherwise.
const RELEASE_TIMEOUT_MS = 3000;

export function shutdown(): SessiondError {
  return cancellation("SHUTDOWN", "the worker is shutting down");
}

/** What a worker's sessions and tasks share: its settings, its runtimes and its lifetime. */
export class Host {
  // The stages of a shutdown, last to first.
  /** Turns and tasks are waited for, and commits are retried. */
  readonly alive = new Stage();
  /** Turns and tasks may run. */
  readonly working = new Stage(this.alive.signal);
  /** Sessions are claimed and turns started. */
  readonly accepting = new Stage(this.working.signal);
  readonly runtimes: Runtimes;

  /** Sessions, tasks and claims under way, plus one until the shutdown. */
  #active = 1;
  readonly #drained = new Stage();
  #abandoned = 0;

  constructor(
    readonly connection: Connection,
    readonly settings: Settings,
  ) {
    this.runtimes = new Runtimes(settings, this.alive.signal);
  }

  warn(message: string, details: Record<string, unknown>): void {
    this.settings.logger.warn(`sessiond: ${message}`, { agent: this.settings.agent, ...details });
  }

  /** Makes a call whose warnings go to the worker's logger. */
  call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I>,
    settings: CallSettings,
  ): Promise<MessageShape<O>> {
    return this.connection.call(method, request, { ...settings, logger: this.settings.logger });
  }

  /** Registers work that the shutdown has to wait for, unless it is too late. */
  enter(): void {
    if (this.#drained.ended) {
      throw shutdown();
    }
    this.#active++;
  }

  leave(): void {
    if (--this.#active === 0) {
      this.#drained.end();
    }
  }

  /** Runs the user's code so that its refusal to return cannot hold the shutdown up. */
  async guard<T>(run: () => Promise<T>): Promise<T> {
    let returned = false;
    try {
      return await unlessAborted(
        run().finally(() => (returned = true)),
        this.alive.signal,
      );
    } finally {
      this.#abandoned += returned ? 0 : 1;
    }
  }

  /** It never rejects, since the lease's expiry releases the session too. */
  async release(claim: string, handBack: { requeue?: boolean; begunTurnId?: string } = {}): Promise<void> {
    try {
      await this.call(
        HolderService.method.release,
        { claim, ...handBack },
        {
          signal: AbortSignal.timeout(RELEASE_TIMEOUT_MS),
          windowMs: Infinity,
          timeoutMs: RELEASE_TIMEOUT_MS / 2,
        },
      );
    } catch (error) {
      this.warn("cannot release a session; its lease will expire", { error });
    }
  }

  /** Releases the claim that a cancelled call may have won unseen. Repeating the call with its request id reveals it. */
  async undoClaim(repeat: (signal: AbortSignal) => Promise<{ claim: string }>): Promise<void> {
    const reply = await repeat(AbortSignal.timeout(RELEASE_TIMEOUT_MS)).catch(() => undefined);
    if (reply?.claim) {
      await this.release(reply.claim);
    }
  }

  async shutDown(): Promise<void> {
    this.accepting.end(shutdown());
    this.leave();
    await sleep(this.settings.shutdownGraceMs, this.#drained.signal);
    this.working.end(shutdown());
    await sleep(STOP_TIMEOUT_MS, this.#drained.signal);
    this.alive.end(shutdown());
    await new Promise<void>((resolve) => this.#drained.onEnd(resolve));

    const failures = await this.runtimes.close();
    if (this.#abandoned > 0) {
      failures.push(new Error(`${this.#abandoned} of the handlers and tasks ignored their signal and still run`));
    }
    if (failures.length > 0) {
      throw failures.length === 1 ? failures[0] : new AggregateError(failures, "the worker did not close cleanly");
    }
  }
}
