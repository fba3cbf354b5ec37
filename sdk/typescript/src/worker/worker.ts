import { checkRange } from "../check.js";
import type { Client } from "../client.js";
import { hasReason } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import { pace, since } from "../retry.js";
import { type WorkerConfig, withDefaults } from "./config.js";
import type { Handler } from "./handler.js";
import { Host } from "./host.js";
import { Lease } from "./lease.js";
import { LiveSession, type TurnInput } from "./live-session.js";
import { Pool } from "./pool.js";
import { Stage } from "./stage.js";
import { outsideSpan } from "./trace.js";

export interface OpenOptions {
  /**
   * How long to wait for another holder to give the session up. The default is not at all.
   * A worker in `run` keeps an idle session until `Client.requestYield` asks for it.
   */
  waitMs?: number;
  /** Set on the session. Its other labels stay. */
  labels?: Record<string, string>;
  /** The end user, as in a submission. */
  owner?: string;
  signal?: AbortSignal;
  /** @internal Fails with `SESSION_NOT_FOUND` unless the session exists with this generation. */
  ifGeneration?: bigint;
}

/**
 * Runs one agent's turns: those that callers submit, in {@link run}, and those that its own process begins, in
 * {@link runTurn}. It owns the agent's runtimes and background tasks.
 */
export class Worker<Runtime = undefined> {
  readonly #host: Host;
  readonly #handlers: Handler<Runtime>[] = [];
  #lease: Lease | undefined;
  #closed: Promise<void> | undefined;

  constructor(client: Client, config: WorkerConfig<Runtime>) {
    this.#host = new Host(client.connection, withDefaults(config, client.connection.logger));
  }

  /**
   * Claims the agent's sessions that have input and runs their turns, until the signal is aborted or the worker is
   * closed. Then it settles as {@link close} does. It outlasts any outage once a gateway has answered. It closes the
   * worker and rejects if none ever does, or if claiming is refused.
   *
   * Concurrent calls share the worker's bounds, and each session is served by the handler of one of them.
   */
  async run(handler: Handler<Runtime>, { signal }: { signal?: AbortSignal } = {}): Promise<void> {
    this.#host.accepting.signal.throwIfAborted();
    const running = new Stage(this.#host.accepting.signal, signal);
    try {
      await new Promise<void>((resolve, reject) => {
        running.onEnd(resolve);
        if (!running.ended && this.#handlers.push(handler) === 1) {
          const lease = this.#useLease();
          outsideSpan(() => lease.setPool(new Pool(lease, this.#handlers, reject)));
        }
      });
    } finally {
      this.#lease?.setPool(undefined);
      await this.close();
    }
  }

  /**
   * Runs one turn in this process, as inside a web request's handler: it claims the session, begins the turn, runs the
   * handler, commits and releases. See {@link open} and {@link LiveSession.runTurn}.
   */
  async runTurn(sessionId: string, options: TurnInput & OpenOptions, handler: Handler<Runtime>): Promise<Turn> {
    const session = await this.open(sessionId, options);
    session.claim.isLastTurn = () => true;
    return session.runTurn(options, handler).finally(() => session.close());
  }

  /**
   * Claims one session, creating it if need be, or fails with `HELD`. The signal bounds the call alone, and the caller
   * closes the result. Sessions opened this way do not count towards `concurrency` and `maxLiveSessions`.
   * It fails with `TOO_LARGE` if the worker already holds or is claiming 100,000 sessions, those of `run` included.
   */
  async open(sessionId: string, options: OpenOptions = {}): Promise<LiveSession<Runtime>> {
    const { waitMs = 0, labels, owner, signal, ifGeneration } = options;
    const host = this.#host;
    checkRange("waitMs", waitMs, 0, Infinity);
    const request = { sessionId, agent: host.settings.agent, labels, owner, ifGeneration };
    const opening = new Stage(host.accepting.signal, signal);
    opening.signal.throwIfAborted();
    const started = performance.now();
    const claimOrWait = async (): Promise<LiveSession<Runtime>> => {
      const sent = performance.now();
      const parkMs = Math.min(Math.max(waitMs - since(started), 0), host.connection.callTimeoutMs);
      try {
        const [claim] = await this.#useLease().claim(opening.signal, (worker) =>
          host.call(HolderService.method.claim, { ...request, worker }, { signal: opening.signal, waitMs: parkMs }),
        );
        return new LiveSession(claim!);
      } catch (error) {
        if (!hasReason(error, "HELD") || since(started) >= waitMs || opening.ended) {
          throw error;
        }
        return pace(sent, opening.signal).then(claimOrWait);
      }
    };
    return host.track(claimOrWait).finally(() => opening.end());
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
    return (this.#closed ??= this.#host.shutDown(async () => this.#lease?.stop()));
  }

  #useLease(): Lease {
    return this.#lease?.running.ended === false ? this.#lease : (this.#lease = new Lease(this.#host));
  }
}
