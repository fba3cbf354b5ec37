import { invalid } from "./check.js";
import { messageOf, unavailable } from "./errors.js";
import type { ClientOptions, ExpiringToken } from "./types.js";

// A token is renewed this long before its end, so that it does not expire on its way.
const EARLY_MS = 5000;

/** Gives each request its token, and keeps one that came with its expiry. */
export class TokenSource {
  #kept: { token: string; renewAt: number } | undefined;

  constructor(private readonly source: ClientOptions["token"]) {}

  async get(timeoutMs: number, signal?: AbortSignal): Promise<string | undefined> {
    if (this.#kept && Date.now() < this.#kept.renewAt) {
      return this.#kept.token;
    }
    const given = typeof this.source === "function" ? await ask(this.source, timeoutMs, signal) : this.source;
    const token = (typeof given === "object" ? given?.token : given)?.trim();
    if (token && !/^[\x21-\x7e]+$/.test(token)) {
      throw invalid("the token holds a character that no token has"); // fetch would quote the token in its error
    }
    if (typeof given === "object" && token) {
      this.#kept = { token, renewAt: new Date(given.expiresAt).getTime() - EARLY_MS };
    }
    return token;
  }

  /** Whether {@link forget} may bring another token. */
  get renewable(): boolean {
    return this.#kept !== undefined;
  }

  /** For a token that sessiond has refused before its time, as when this clock is slow. */
  forget(token: string | undefined): void {
    if (this.#kept && this.#kept.token === token) {
      this.#kept.renewAt = 0;
    }
  }
}

async function ask(
  source: () => string | ExpiringToken | Promise<string | ExpiringToken>,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<string | ExpiringToken> {
  let giveUp!: () => void;
  const late = new Promise<never>((_, reject) => (giveUp = () => reject(new Error("its source did not answer"))));
  const timer = setTimeout(giveUp, timeoutMs);
  signal?.addEventListener("abort", giveUp);
  try {
    return await Promise.race([source(), late]);
  } catch (error) {
    signal?.throwIfAborted();
    throw unavailable(`cannot get a token: ${messageOf(error)}`, error);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", giveUp);
  }
}
