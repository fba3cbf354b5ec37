import { setMaxListeners } from "node:events";

/**
 * A span of time that ends once, with a cause: when it is told to, or when any of its parents ends.
 * Unlike `AbortSignal.any`, it lets go of its parents then, so a long-lived parent collects nothing.
 */
export class Stage {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;

  constructor(...parents: (AbortSignal | undefined)[]) {
    setMaxListeners(0, this.signal);
    for (const parent of parents) {
      if (parent) {
        this.onEnd(onAbort(parent, () => this.end(parent.reason)));
      }
    }
  }

  get ended(): boolean {
    return this.signal.aborted;
  }

  get cause(): unknown {
    return this.signal.reason as unknown;
  }

  end(cause?: unknown): void {
    this.#controller.abort(cause);
  }

  /** With `during`, the listener is removed when that stage ends. */
  onEnd(listener: () => void, during?: Stage): void {
    const remove = onAbort(this.signal, listener);
    during?.onEnd(remove);
  }
}

/** Calls the listener when the signal is aborted, or now if it has been. Returns what removes the listener. */
function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) {
    listener();
  } else {
    signal.addEventListener("abort", listener, { once: true });
  }
  return () => signal.removeEventListener("abort", listener);
}

/** Settles as the promise does, unless the signal is aborted first. The work behind the promise goes on. */
export function unlessAborted<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = signal && onAbort(signal, () => reject(signal.reason as Error));
    void promise.then(resolve, reject).finally(stop);
  });
}
