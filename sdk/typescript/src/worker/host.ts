import type { Call, Connection } from "../connection.js";
import { cancellation } from "../errors.js";
import { sleep } from "../retry.js";
import { batchCalls } from "./batcher.js";
import type { Settings } from "./config.js";
import { Runtimes } from "./runtimes.js";
import { Stage, unlessAborted } from "./stage.js";

// How long cancelled turns and tasks have to return before the worker leaves them behind.
const STOP_TIMEOUT_MS = 5000;
const SHUTDOWN = cancellation("SHUTDOWN", "the worker is shutting down");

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
  /** Makes a call, in a batch if it can go in one. Its warnings go to the worker's logger. */
  readonly call: Call;

  #tracked = 0;
  readonly #drained = new Stage();
  #guarded = 0;

  constructor(
    readonly connection: Connection,
    readonly settings: Settings,
  ) {
    this.runtimes = new Runtimes(settings, this.alive.signal);
    const own = { logger: settings.logger, batch: batchCalls(connection, this.#drained.signal) };
    this.call = (method, request, options) => connection.call(method, request, { ...options, ...own });
  }

  warn(message: string, details: Record<string, unknown>): void {
    this.settings.logger.warn(`sessiond: ${message}`, { agent: this.settings.agent, ...details });
  }

  /** Runs work that the shutdown has to wait for, unless it is too late. */
  async track<T>(work: () => T | Promise<T>): Promise<T> {
    this.#drained.signal.throwIfAborted();
    this.#tracked++;
    try {
      return await work();
    } finally {
      if (--this.#tracked === 0 && this.accepting.ended) {
        this.#drained.end(SHUTDOWN);
      }
    }
  }

  /** Runs the user's code so that its refusal to return cannot hold the shutdown up. */
  async guard<T>(run: () => Promise<T>): Promise<T> {
    this.#guarded++;
    return unlessAborted(run(), this.alive.signal).finally(() => this.#guarded--);
  }

  /** `last` runs when no session or task is left. */
  async shutDown(last: () => Promise<void>): Promise<void> {
    await this.track(() => this.accepting.end(SHUTDOWN));
    await sleep(this.settings.shutdownGraceMs, this.#drained.signal);
    this.working.end(SHUTDOWN);
    await sleep(STOP_TIMEOUT_MS, this.#drained.signal);
    const abandoned = this.#guarded;
    this.alive.end(SHUTDOWN);
    await new Promise<void>((resolve) => this.#drained.onEnd(resolve)).then(last);

    const failures = await this.runtimes.close();
    if (abandoned > 0) {
      failures.push(new Error(`${abandoned} of the handlers and tasks ignored their signal and still run`));
    }
    if (failures.length > 0) {
      throw failures.length === 1 ? failures[0] : new AggregateError(failures, "the worker did not close cleanly");
    }
  }
}
