import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import type { Settings } from "./config.js";

/** A worker's runtimes, one for each discriminator. */
export class Runtimes {
  readonly #entries = new Map<string, Promise<unknown>>();
  readonly #made: ({ close?: () => unknown } | undefined)[] = [];

  constructor(
    private readonly settings: Settings,
    private readonly alive: AbortSignal,
  ) {}

  /** Returns the runtime that serves a turn, making it if need be. */
  async for(record: SessionRecord): Promise<unknown> {
    const discriminator = this.settings.discriminator?.(record) ?? "";
    const entry = this.#entries.get(discriminator) ?? this.#make(discriminator);
    this.#entries.set(discriminator, entry);
    entry.catch(() => this.#entries.delete(discriminator));
    return entry;
  }

  async #make(discriminator: string): Promise<unknown> {
    const { agent, newRuntime } = this.settings;
    const runtime = await newRuntime?.({ agent, discriminator }, this.alive);
    this.#made.push(runtime as object | undefined);
    if (this.alive.aborted) {
      await this.close(); // The worker has closed meanwhile, and no turn waits for it.
    }
    return runtime;
  }

  /** Closes those that are open, and returns the failures. */
  async close(): Promise<unknown[]> {
    const results = await Promise.allSettled(this.#made.splice(0).map(async (runtime) => await runtime?.close?.()));
    return results.flatMap((result) => (result.status === "rejected" ? [result.reason as unknown] : []));
  }
}
