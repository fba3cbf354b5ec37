import type { Edit } from "./replica.js";

/** A `final` commit is one with which the chain succeeds. */
export type WriteKind = "checkpoint" | "commit" | "final";

/** Works out a durable handler's writes. It builds its history anew in each run, over what earlier runs have stored. */
export class ChainMessages {
  constructor(
    /** How many messages the session had when the chain began. */
    private readonly base: number,
    /** The leading messages that are known to be stored. */
    private stored: readonly string[],
  ) {}

  /** `texts` describe the history, so they are held back whenever it is. */
  edit(history: string[], texts: Pick<Edit, "state" | "systemPrompt">, kind: WriteKind): Edit {
    const differs = history.findIndex((message, index) => message !== this.stored[index]);
    const keep = differs < 0 ? history.length : differs;
    // A later run needs the base as it was, and a replay that has not caught up takes nothing away.
    const behind = differs < 0 && keep < this.stored.length;
    const waits = (keep < this.base && kind !== "final") || (behind && kind === "checkpoint");
    return waits ? { keep: this.stored.length, messages: [] } : { keep, messages: history.slice(keep), ...texts };
  }

  /** Makes the write of an edit. If it fails, the edit may or may not be stored. */
  async write({ keep, messages }: Edit, send: () => Promise<void>): Promise<void> {
    this.stored = this.stored.slice(0, keep);
    await send();
    this.stored = this.stored.concat(messages);
  }
}
