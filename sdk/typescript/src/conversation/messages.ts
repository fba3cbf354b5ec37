import type { CallSettings, Connection } from "../connection.js";
import { type TranscriptEntry, View } from "../gen/aimon/session/v1/record_pb.js";
import { readTranscript } from "../transcript.js";

const PAGE = 50;

/**
 * A copy of the end of a transcript, with no gap. A write keeps some leading messages and gives all later ones new ids,
 * so two reads that agree on one message agree on all before it.
 */
export class LatestMessages {
  entries: readonly TranscriptEntry[] = [];
  #version: bigint | undefined;

  constructor(
    private readonly connection: Connection,
    private readonly sessionId: string,
    private readonly settings: CallSettings,
  ) {}

  get hasEarlier(): boolean {
    return (this.entries[0]?.seq ?? 1) > 1;
  }

  /** Catches up with at least that version of the record. */
  async refresh(version: bigint): Promise<void> {
    const [first, last] = [this.entries[0], this.entries.at(-1)];
    if (this.#version === undefined) {
      this.entries = await this.#read({ last: PAGE });
    } else if (version !== this.#version) {
      const read = await this.#read({ fromSeq: last?.seq });
      if (!first || read[0]?.id === last!.id) {
        this.entries = this.entries.concat(first ? read.slice(1) : read);
      } else {
        await this.#readAgain(first.seq);
      }
    }
    this.#version = version;
  }

  async loadEarlier(): Promise<void> {
    const first = this.entries[0]!;
    const fromSeq = Math.max(first.seq - PAGE, 1);
    const count = first.seq - fromSeq;
    const read = await this.#read({ fromSeq, throughSeq: first.seq });
    if (read[count]?.id === first.id) {
      this.entries = read.slice(0, count).concat(this.entries);
    } else {
      await this.#readAgain(fromSeq);
    }
  }

  async #readAgain(fromSeq: number): Promise<void> {
    let read = await this.#read({ fromSeq });
    if (read.length < PAGE && fromSeq > 1) {
      read = await this.#read({ last: PAGE });
    }
    const known = new Map(this.entries.map((entry) => [entry.id, entry]));
    this.entries = read.map((entry) => known.get(entry.id) ?? entry);
  }

  #read(range: { last?: number; fromSeq?: number; throughSeq?: number }): Promise<TranscriptEntry[]> {
    const request = { ...range, sessionId: this.sessionId, view: View.ALL };
    return readTranscript(this.connection, request, this.settings);
  }
}
