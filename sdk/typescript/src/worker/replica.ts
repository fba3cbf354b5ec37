import { clone } from "@bufbuild/protobuf";

import { randomId } from "../connection.js";
import { hasReason } from "../errors.js";
import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import { RecordService, type SessionRecord, SessionRecordSchema } from "../gen/aimon/session/v1/record_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import { readTranscript } from "../transcript.js";
import type { Lease } from "./lease.js";

/** Keeps the first `keep` stored messages and puts others after them. */
export interface Edit {
  keep: number;
  messages: string[];
  /** Stored messages may have to go. */
  truncates: boolean;
  // These two are absent if unchanged.
  state?: string;
  systemPrompt?: string;
}

/** Sends one write, on condition that the record is still `base`. */
export type RecordWrite = (
  condition: { ifVersion: bigint; writeId: string },
  base: SessionRecord,
) => Promise<{ record?: SessionRecord }>;

/**
 * A live session's copy of what is stored. Only the holder's writes raise the record's version, so the copy is right
 * for as long as each reply shows the version that was expected. Its user makes one write at a time.
 */
export class Replica {
  #record: SessionRecord;
  /** Undefined unless it is known to be the transcript of the record's version. */
  #messages: string[] | undefined;

  constructor(
    private readonly lease: Lease,
    record: SessionRecord,
  ) {
    this.#record = record;
    this.#messages = record.messageCount === 0 ? [] : undefined;
  }

  get record(): SessionRecord {
    return clone(SessionRecordSchema, this.#record);
  }

  /** A copy of the record with the turn's labels, since the holder is not told when a Submit changes the record's. */
  recordFor({ labels }: Turn): SessionRecord {
    const { record } = this;
    record.labels = { ...labels };
    return record;
  }

  /** Returns the transcript, reading it and the record again unless the copy can be trusted. */
  async load(signal: AbortSignal): Promise<readonly string[]> {
    const { host, sessionId } = this.lease;
    while (!this.#messages) {
      const { entries, version } = await readTranscript(host, { sessionId }, { signal, windowMs: Infinity });
      if (version !== this.#record.version) {
        this.#record = await this.#fetchRecord(signal);
      }
      if (version === this.#record.version) {
        this.#messages = entries.map((entry) => entry.message);
      }
    }
    return this.#messages;
  }

  distrust(): void {
    this.#messages = undefined;
  }

  /** Takes in the reply to a write, and the edit that it made to the transcript, if any. */
  advance(record: SessionRecord, edit?: Edit): void {
    if (this.#messages && edit) {
      this.#messages.splice(edit.keep);
      for (const message of edit.messages) {
        this.#messages.push(message);
      }
    }
    if (record.version !== this.#record.version + 1n || record.messageCount !== this.#messages?.length) {
      this.distrust();
    }
    this.#record = record;
  }

  /** Stores an edit at once. */
  async checkpoint(edit: Edit, turnId: string, signal: AbortSignal): Promise<void> {
    const { keep, messages, state, systemPrompt } = edit;
    const { append, rewrite } = HolderService.method;
    const send: RecordWrite = (condition, base) =>
      !edit.truncates && systemPrompt === undefined && base.messageCount === keep
        ? this.lease.call(append, { ...condition, turnId, messages, state }, { signal })
        : this.lease.call(rewrite, { ...condition, turnId, keep, messages, state, systemPrompt }, { signal });
    await this.write(send, signal, edit);
  }

  async write(send: RecordWrite, signal: AbortSignal, edit?: Edit): Promise<SessionRecord> {
    for (let base = this.#record; ;) {
      try {
        const record = (await send({ ifVersion: base.version, writeId: randomId() }, base)).record!;
        this.advance(record, edit);
        return record;
      } catch (error) {
        const stale = hasReason(error, "VERSION_MISMATCH");
        this.distrust(); // Even a refusal may answer the retry of a write that landed.
        // If it is stale, an earlier write whose reply never came was stored after all.
        const latest = stale ? await this.#fetchRecord(signal) : base;
        if (latest.version === base.version) {
          throw error;
        }
        base = latest;
      }
    }
  }

  async #fetchRecord(signal: AbortSignal): Promise<SessionRecord> {
    const { host, sessionId } = this.lease;
    return (await host.call(RecordService.method.getRecord, { sessionId }, { signal, windowMs: Infinity })).record!;
  }
}
