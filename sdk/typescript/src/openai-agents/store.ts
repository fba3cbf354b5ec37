import { Code } from "@connectrpc/connect";

import { checkRange } from "../check.js";
import type { Client } from "../client.js";
import { SessiondError, hasReason, ignoring } from "../errors.js";
import type { SessionRecord, Value, View } from "../gen/aimon/session/v1/record_pb.js";
import { since, sleep } from "../retry.js";
import type { RecordWrite } from "../types.js";
import { Serial } from "../serial.js";
import { type Plan, type Snapshot, keysOf } from "./items.js";

const MAX_PAUSE_MS = 250;
const MIN_TRIES = 10;

const EMPTY: Snapshot = { count: 0, summaryCount: 0, read: () => [], value: () => undefined, keys: () => [] };

/** The generation of the session that a writer has read or written. It is undefined while the writer has found none. */
export interface Seen {
  generation?: bigint;
}

/** Reads and writes one session outside a turn. */
export class Store {
  /** Writes are stored in the order of their calls. */
  readonly #writes = new Serial();

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    private readonly terms: { agent: string; owner?: string; waitMs: number },
  ) {
    checkRange("waitMs", terms.waitMs, 0, Infinity);
  }

  /** Undefined if the session does not exist. */
  async generation(): Promise<bigint | undefined> {
    return (await this.#record())?.generation;
  }

  async read(last = 0, view?: View): Promise<string[]> {
    const entries = await unlessMissing(this.client.readTranscript(this.sessionId, { last, view }));
    return entries?.map((entry) => entry.message) ?? [];
  }

  /** Adds to the generation that was seen. Without one, it creates the session if need be. */
  add(seen: Seen, messages: string[]): Promise<void> {
    return this.#writes.run(() => this.#write(seen, { messages }));
  }

  /** Makes the plan's edit on the version that the plan has read. */
  change(seen: Seen, plan: Plan): Promise<void> {
    return this.#writes.run(async () => {
      const started = performance.now();
      for (let tries = 1; ; tries++) {
        try {
          return await this.#change(seen, plan);
        } catch (error) {
          if (!hasReason(error, "VERSION_MISMATCH") || (tries >= MIN_TRIES && since(started) >= this.terms.waitMs)) {
            throw error;
          }
        }
        await sleep(Math.random() * Math.min(2 ** tries, MAX_PAUSE_MS));
      }
    });
  }

  deleted(cause?: unknown): SessiondError {
    const message = `session ${this.sessionId} has been deleted since it was read; nothing is stored until a new run reads it`;
    return new SessiondError("SESSION_NOT_FOUND", message, { code: Code.NotFound, cause });
  }

  async #change(seen: Seen, plan: Plan): Promise<void> {
    const record = await this.#record();
    if (!record) {
      if (await plan(EMPTY)) {
        await this.#write(seen, {});
        await this.#change(seen, plan);
      }
      return;
    }
    seen.generation ??= record.generation;
    const edit = await plan(this.#snapshot(record));
    if (edit) {
      await this.#write(seen, { ...edit, ifVersion: record.version });
    }
  }

  #snapshot({ messageCount, summaryCount }: SessionRecord): Snapshot {
    const list = (prefix: string): AsyncGenerator<Value, void> => this.client.listValues(this.sessionId, { prefix });
    return {
      count: messageCount,
      summaryCount,
      read: (last) => this.read(last),
      value: async (key) => (await list(key).next()).value?.value,
      keys: (prefix) => keysOf(list(prefix)),
    };
  }

  async #write(seen: Seen, write: Omit<RecordWrite, "agent">): Promise<void> {
    try {
      const request = { ...this.terms, ...write, ifGeneration: seen.generation };
      seen.generation = (await this.client.writeRecord(this.sessionId, request)).generation;
    } catch (error) {
      throw hasReason(error, "SESSION_NOT_FOUND") ? this.deleted(error) : error;
    }
  }

  #record(): Promise<SessionRecord | undefined> {
    return unlessMissing(this.client.getRecord(this.sessionId));
  }
}

function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch(ignoring("SESSION_NOT_FOUND"));
}
