import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import type { Settings } from "./config.js";

/** A worker's runtimes, one for each discriminator. */
export class Runtimes {
  readonly #entries = new Map<string, Promise<unknown>>();
  readonly #made: unknown[] = [];

  constructor(
    private readonly settings: Settings,
    private readonly alive: AbortSignal,
  ) {}

  /** Returns the runtime that serves a turn, making it if need be. */
  async for(record: SessionRecord): Promise<unknown> {
    const discriminator = this.settings.discriminator?.(record) ?? "";
    let entry = this.#entries.get(discriminator);
    if (!entry) {
      entry = this.#make(discriminator);
      this.#entries.set(discriminator, entry);
      entry.catch(() => this.#entries.delete(discriminator));
    }
    return entry;
  }

  async #make(discriminator: string): Promise<unknown> {
    const { agent, newRuntime } = this.settings;
    const runtime = await newRuntime?.({ agent, discriminator }, this.alive);
    if (this.alive.aborted) {
      await close(runtime);
      this.alive.throwIfAborted();
    }
    this.#made.push(runtime);
    return runtime;
  }

  /** Closes them all, and returns the failures. */
  async close(): Promise<unknown[]> {
    const results = await Promise.allSettled(this.#made.map(close));
    return results.flatMap((result) => (result.status === "rejected" ? [result.reason as unknown] : []));
  }
}

async function close(runtime: unknown): Promise<void> {
  await (runtime as { close?: () => unknown } | undefined)?.close?.();
}
