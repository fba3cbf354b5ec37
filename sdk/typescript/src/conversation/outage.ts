import { Code } from "@connectrpc/connect";

import type { Connection } from "../connection.js";
import { SessiondError, hasReason, isRefusal, isTransient, messageOf, unavailable } from "../errors.js";
import { Retries } from "../retry.js";

// A break that heals within this time is not worth showing.
const UNNOTICED_MS = 1000;

/** Retries one activity for as long as it takes, and says while it has been failing. */
export class Outage {
  error: SessiondError | undefined;
  #retries: Retries | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #latest: SessiondError | undefined;

  constructor(
    private readonly activity: string,
    private readonly connection: Connection,
    private readonly signal: AbortSignal,
    private readonly onChange: () => void,
  ) {
    signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  /** Waits until the next try is due, or throws if no try could do better. */
  async after(failure: unknown): Promise<void> {
    this.signal.throwIfAborted();
    if (!(failure instanceof SessiondError) || isFinal(failure)) {
      throw failure;
    }
    this.#latest = failure;
    this.#timer ??= setTimeout(() => {
      this.error = this.#latest;
      this.onChange();
    }, UNNOTICED_MS);
    this.#retries ??= new Retries(this.activity, this.connection.logger, Infinity, this.signal);
    await this.#retries.after(isTransient(failure) ? failure : unavailable(messageOf(failure), failure));
  }

  end(): void {
    clearTimeout(this.#timer);
    this.error = this.#retries = this.#timer = undefined;
  }
}

/** A proxy that has no gateway behind it may answer anything, so only its refusal of the caller counts. */
function isFinal(error: SessiondError): boolean {
  return hasReason(error, "") ? [Code.Unauthenticated, Code.PermissionDenied].includes(error.code) : isRefusal(error);
}
