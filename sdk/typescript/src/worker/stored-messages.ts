import type { Edit } from "./replica.js";
import { sharedPrefix } from "./transcript-buffer.js";

/** A `final` commit is one with which the chain succeeds. */
export type WriteKind = "checkpoint" | "commit" | "final";

/**
 * Works out a turn's writes. Messages that are put back stay as they are stored, so a summary keeps its originals,
 * and a durable handler can build its history anew in each run.
 */
export class StoredMessages {
  constructor(
    /** For a durable handler, how many messages the session had when the chain began. */
    private readonly base: number | undefined,
    /** The leading messages that are known to be stored. */
    private stored: readonly string[],
  ) {}

  /** `texts` describe the history, so they are held back whenever it is. */
  edit(history: string[], texts: Pick<Edit, "state" | "systemPrompt">, kind: WriteKind): Edit {
    const keep = sharedPrefix(history, this.stored);
    // A later run needs the base as it was, and a replay that has not caught up takes nothing away.
    const behind = keep === history.length && keep < this.stored.length;
    const waits =
      this.base !== undefined && ((keep < this.base && kind !== "final") || (behind && kind === "checkpoint"));
    return waits ? { keep: this.stored.length, messages: [] } : { keep, messages: history.slice(keep), ...texts };
  }

  /** Makes the write of an edit. If it fails, the edit may or may not be stored. */
  async write({ keep, messages }: Edit, send: () => Promise<void>): Promise<void> {
    this.stored = this.stored.slice(0, keep);
    await send();
    this.stored = this.stored.concat(messages);
  }
}
