import { Code } from "@connectrpc/connect";

import { checkRange } from "../check.js";
import type { Client } from "../client.js";
import { SessiondError, hasReason, ignoring } from "../errors.js";
import type { View } from "../gen/aimon/session/v1/record_pb.js";
import { since } from "../retry.js";
import type { LiveSession } from "../worker/live-session.js";
import type { Replica } from "../worker/replica.js";
import { Serial } from "../worker/stage.js";
import { Worker } from "../worker/worker.js";

// A yield reaches one holder, and a worker may claim the session next, so it is asked for again this often.
const YIELD_INTERVAL_MS = 1000;

/** The generation of the session that a writer has read or written. It is undefined while the writer has found none. */
export interface Seen {
  generation?: bigint;
}

/** Drops up to so many messages from the end and adds others, in one step. */
type Write = (drop: number, messages: string[]) => Promise<void>;
type Job<T> = (write: Write, replica: Replica) => Promise<T> | T;

/** Reads and writes one session's transcript outside a turn. */
export class Store {
  readonly #worker: Worker;
  readonly #claims = new Serial();

  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    agent: string,
    private readonly owner: string | undefined,
    private readonly waitMs: number,
  ) {
    checkRange("waitMs", waitMs, 0, Infinity);
    this.#worker = new Worker(client, { agent });
  }

  /** Undefined if the session does not exist. */
  async generation(): Promise<bigint | undefined> {
    return (await unlessMissing(this.client.getRecord(this.sessionId)))?.generation;
  }

  async read(last = 0, view?: View): Promise<string[]> {
    const entries = await unlessMissing(this.client.readTranscript(this.sessionId, { last, view }));
    return entries?.map((entry) => entry.message) ?? [];
  }

  /** Runs a job under a claim on the generation that was seen. Without one, it creates the session if need be. */
  hold<T>(seen: Seen, job: Job<T>): Promise<T> {
    return this.#claims.run(() => this.#hold(seen, job));
  }

  /**
   * Puts a summary in place of the `covered` messages, by default all. What others have added meanwhile stays, after it.
   * The later messages are stored first, so a failure between the two writes loses none.
   */
  compact(seen: Seen, summary: string, later: string[], covered?: string[]): Promise<void> {
    return this.hold(seen, async (write, replica) => {
      const stored = await this.read();
      if (stored.length === 0) {
        return write(0, [summary, ...later]);
      }
      if (later.length > 0) {
        await write(0, later);
      }
      const isCovered = listedIn(stored, covered ?? stored);
      const throughSeq = Math.max(isCovered.lastIndexOf(true) + 1, 1);
      const others = stored.slice(0, throughSeq).filter((_, index) => !isCovered[index]);
      await replica.compact({ throughSeq, messages: [summary, ...others] });
    });
  }

  pop(seen: Seen): Promise<string | undefined> {
    return this.#holdIfExists(seen, async (write, { record }) => {
      if (record.messageCount === record.summaryCount) {
        return undefined;
      }
      const [last] = await this.read(1);
      await write(1, []);
      return last;
    });
  }

  async clear(seen: Seen): Promise<void> {
    await this.#holdIfExists(seen, (write) => write(Infinity, []));
  }

  deleted(cause?: unknown): SessiondError {
    const message = `session ${this.sessionId} has been deleted since it was read; nothing is stored until a new run reads it`;
    return new SessiondError("SESSION_NOT_FOUND", message, { code: Code.NotFound, cause });
  }

  #holdIfExists<T>(seen: Seen, job: Job<T>): Promise<T | undefined> {
    return this.#claims.run(async () => {
      const generation = await this.generation();
      seen.generation ??= generation;
      return generation === undefined ? undefined : this.#hold(seen, job);
    });
  }

  async #hold<T>(seen: Seen, job: Job<T>): Promise<T> {
    const live = await this.#open(seen.generation);
    const { replica } = live.claim;
    seen.generation = replica.record.generation;
    const write: Write = (drop, messages) =>
      replica.checkpoint({ keep: Math.max(replica.record.messageCount - drop, 0), messages }, "");
    return live.claim.work(async () => job(write, replica)).finally(() => live.close());
  }

  async #open(ifGeneration: bigint | undefined): Promise<LiveSession> {
    const started = performance.now();
    for (let asked = false; ; asked = true) {
      const waitMs = asked ? Math.min(Math.max(this.waitMs - since(started), 0), YIELD_INTERVAL_MS) : 0;
      try {
        return await this.#worker.open(this.sessionId, { owner: this.owner, ifGeneration, waitMs });
      } catch (error) {
        if (hasReason(error, "SESSION_NOT_FOUND")) {
          throw this.deleted(error);
        }
        if (!hasReason(error, "HELD") || (asked && since(started) >= this.waitMs)) {
          throw error;
        }
      }
      // A worker would keep the session while it is idle. The first holder of a new one may not have created it yet.
      await unlessMissing(this.client.requestYield(this.sessionId));
    }
  }
}

/** Says of each message whether it is listed. A text that is stored more often than it is listed counts only so often. */
function listedIn(messages: string[], listed: string[]): boolean[] {
  const counts = new Map<string, number>();
  for (const message of listed) {
    counts.set(message, (counts.get(message) ?? 0) + 1);
  }
  return messages.map((message) => {
    const count = counts.get(message) ?? 0;
    counts.set(message, count - 1);
    return count > 0;
  });
}

function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch(ignoring("SESSION_NOT_FOUND"));
}
