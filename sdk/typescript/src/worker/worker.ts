import { durationFromMs } from "@bufbuild/protobuf/wkt";

import { checkRange } from "../check.js";
import type { Client } from "../client.js";
import { randomId } from "../connection.js";
import { hasReason } from "../errors.js";
import { type ClaimResponse, HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import { pace, since } from "../retry.js";
import { type WorkerConfig, withDefaults } from "./config.js";
import { Host } from "./host.js";
import { LiveSession, type TurnInput } from "./live-session.js";
import { Pool } from "./pool.js";
import type { Handler } from "./running-turn.js";
import { claimSessions } from "./serve.js";
import { Stage, onAbort } from "./stage.js";
import { outsideSpan } from "./trace.js";

export interface OpenOptions {
  /**
   * How long to wait for another holder to give the session up. The default is not at all.
   * A worker in `run` keeps an idle session until `Client.requestYield` asks for it.
   */
  waitMs?: number;
  /** Set on the session. Its other labels stay. */
  labels?: Record<string, string>;
  signal?: AbortSignal;
  /**
   * Fails with `SESSION_NOT_FOUND` unless the session exists with this generation.
   * @internal
   */
  ifGeneration?: bigint;
}

/**
 * Runs one agent's turns: those that callers submit, in {@link run}, and those that its own process begins, in
 * {@link runTurn}. It owns the agent's runtimes and background tasks.
 */
export class Worker<Runtime = undefined> {
  readonly #host: Host;
  readonly #pool: Pool;
  #closed: Promise<void> | undefined;

  constructor(client: Client, config: WorkerConfig<Runtime>) {
    const settings = withDefaults(config, client.connection.logger);
    this.#host = new Host(client.connection, settings);
    this.#pool = new Pool(settings.concurrency, settings.maxLiveSessions);
  }

  /**
   * Claims the agent's sessions that have input and runs their turns, until the signal is aborted or the worker is
   * closed. Then it settles as {@link close} does. It outlasts any outage once a gateway has answered. It closes the
   * worker and rejects if none ever does, or if claiming is refused.
   */
  async run(handler: Handler<Runtime>, { signal }: { signal?: AbortSignal } = {}): Promise<void> {
    this.#host.enter();
    // The close is awaited below.
    const stop = signal && onAbort(signal, () => void this.close().catch(() => {}));
    try {
      await outsideSpan(() => claimSessions(this.#host, this.#pool, handler));
    } finally {
      stop?.();
      this.#host.leave();
      await this.close();
    }
  }

  /**
   * Runs one turn in this process, as inside a web request's handler: it claims the session, begins the turn, runs the
   * handler, commits and releases. See {@link open} and {@link LiveSession.runTurn}.
   */
  async runTurn(sessionId: string, options: TurnInput & OpenOptions, handler: Handler<Runtime>): Promise<Turn> {
    const session = await this.open(sessionId, options);
    try {
      return await session.runTurn(options, handler);
    } finally {
      await session.close();
    }
  }

  /**
   * Claims one session, creating it if need be, or fails with `HELD`. The signal bounds the call alone, and the caller
   * closes the result. Sessions opened this way do not count towards `concurrency` and `maxLiveSessions`.
   */
  async open(sessionId: string, options: OpenOptions = {}): Promise<LiveSession<Runtime>> {
    const { waitMs = 0, labels, signal, ifGeneration } = options;
    const host = this.#host;
    const { connection, settings } = host;
    checkRange("waitMs", waitMs, 0, Infinity);
    signal?.throwIfAborted();
    host.accepting.signal.throwIfAborted();
    const request = {
      sessionId,
      agent: settings.agent,
      holder: settings.holder,
      labels,
      ifGeneration,
      lease: durationFromMs(settings.leaseMs),
      requestId: randomId(),
    };
    const claim = (signal: AbortSignal, waitMs = 0): Promise<ClaimResponse> =>
      host.call(HolderService.method.claim, request, { signal, waitMs });

    host.enter();
    const opening = new Stage(host.accepting.signal, signal);
    try {
      for (const started = performance.now(); ;) {
        const sent = performance.now();
        try {
          const reply = await claim(
            opening.signal,
            Math.min(Math.max(waitMs - since(started), 0), connection.callTimeoutMs),
          );
          return new LiveSession(host, reply, sent, false);
        } catch (error) {
          if (!hasReason(error, "HELD") || since(started) >= waitMs || opening.ended) {
            throw error;
          }
        }
        await pace(sent, opening.signal);
      }
    } catch (error) {
      if (opening.ended) {
        host.enter();
        void host.undoClaim(claim).finally(() => host.leave());
      }
      throw error;
    } finally {
      opening.end();
      host.leave();
    }
  }

  /**
   * Stops claiming, releases the idle sessions, and lets running turns and tasks finish for `shutdownGraceMs`. It aborts
   * the rest with `SHUTDOWN` and gives their sessions up. A turn whose handler has been called runs again only if it has
   * an attempt left. Last it closes the runtimes.
   *
   * A handler or task that ignores its signal for 5 seconds is left behind, and the result rejects.
   *
   * It may be called again, but not awaited in a handler or a task, which it waits for.
   */
  close(): Promise<void> {
    return (this.#closed ??= this.#host.shutDown());
  }
}
