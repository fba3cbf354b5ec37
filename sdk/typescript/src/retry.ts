import { isTransient, messageOf, retryDelayMsOf } from "./errors.js";
import type { Logger } from "./types.js";

// A draining gateway answers parked calls at once. This keeps their loops from spinning.
export const MIN_POLL_MS = 100;
const FIRST_WARNING_MS = 5000;
const WARNING_INTERVAL_MS = 30_000;

export function since(moment: number): number {
  return performance.now() - moment;
}

/** Waits for that long, or until the signal is aborted. It never rejects. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : Math.max(ms, 0));
    signal?.addEventListener("abort", wake);
  });
}

/** Delays the repeat of a parked call that was sent at that moment and brought nothing. */
export function pace(sent: number, signal?: AbortSignal): Promise<void> {
  return sleep(MIN_POLL_MS - since(sent), signal);
}

/** How long a call is retried. A function is asked after each failure, which may be a gateway's first answer. */
export type RetryWindow = number | (() => number);

/** Spaces the repeats of one call, and logs a long run of them. */
export class Retries {
  #failingSince: number | undefined;
  #delayMs = 25;
  #warnAfterMs = FIRST_WARNING_MS;

  constructor(
    private readonly method: string,
    private readonly logger: Logger,
    private readonly windowMs: RetryWindow,
    private readonly signal?: AbortSignal,
    private readonly maxPauseMs = 1500,
  ) {}

  /**
   * Waits until the next attempt is due, or throws if there is to be none. The window opens at the first
   * failure, or else a call that had been parked for long would get no retry.
   */
  async after(error: unknown): Promise<void> {
    this.signal?.throwIfAborted();
    this.#failingSince ??= performance.now();
    const failingMs = Math.floor(since(this.#failingSince));
    if (failingMs >= this.#warnAfterMs) {
      this.#warnAfterMs = failingMs + WARNING_INTERVAL_MS;
      this.logger.warn("sessiond: a call keeps failing", { method: this.method, failingMs, error: messageOf(error) });
    }
    const windowMs = typeof this.windowMs === "number" ? this.windowMs : this.windowMs();
    if (!isTransient(error) || failingMs >= windowMs) {
      throw error;
    }
    // The jitter keeps calls that were refused together from coming back together.
    await sleep(retryDelayMsOf(error) * (1 + Math.random() / 2) + this.#delayMs * (0.5 + Math.random()), this.signal);
    this.#delayMs = Math.min(2 * this.#delayMs, this.maxPauseMs / 1.5);
    this.signal?.throwIfAborted();
  }
}
