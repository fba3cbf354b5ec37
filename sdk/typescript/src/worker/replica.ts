import { type DescMessage, type DescMethodUnary, type Message, clone } from "@bufbuild/protobuf";
import type { GenMessage } from "@bufbuild/protobuf/codegenv2";

import { type Call, randomId } from "../connection.js";
import { hasReason } from "../errors.js";
import { HolderService, type NextTurnResponse } from "../gen/aimon/session/v1/holder_pb.js";
import { RecordService, type SessionRecord, SessionRecordSchema } from "../gen/aimon/session/v1/record_pb.js";
import type { Compaction } from "./transcript-buffer.js";

const { append, compact, rewrite } = HolderService.method;
const { getRecord, readTranscript } = RecordService.method;

/** The reply of a call that may have started a turn. */
export type Start = Pick<NextTurnResponse, "turn" | "run" | "record" | "transcript">;

/** Keeps the first `keep` stored messages and puts others after them. A text is absent if it is unchanged. */
export type Edit = {
  keep: number;
  messages: string[];
  state?: string;
  systemPrompt?: string;
  /** Comes after the rest. Only a commit carries one. */
  compaction?: Compaction;
};

/** An edit as it is sent. sessiond refuses it unless the messages that it keeps are as `afterWriteId` left them. */
type LinkedEdit = Edit & { writeId: string; afterWriteId: string };

type RecordWrite = DescMethodUnary<DescMessage, GenMessage<Message & { record?: SessionRecord }>>;

/**
 * A live session's copy of what is stored. Only the holder's writes raise the record's version, so the copy is right
 * for as long as each reply shows the version and the last write that were expected.
 * Its user makes one write at a time.
 */
export class Replica {
  /** Undefined unless it is known to be the transcript of the record's version. */
  #messages: string[] | undefined;
  /**
   * The last acknowledged edit, or else the record's last write when the transcript was read. It is never taken from a
   * later record, since a restored database may hold other messages than those that the running turn builds on.
   */
  #lastWriteId: string;

  constructor(
    private readonly call: Call,
    public record: SessionRecord,
  ) {
    this.#messages = record.messageCount === 0 ? [] : undefined;
    this.#lastWriteId = record.lastWriteId;
  }

  /** What a call that starts a turn sends, so that its reply brings what the copy lacks. */
  get knownVersion(): bigint {
    return this.#messages ? this.record.version : -1n;
  }

  /** A turn passes its own labels, since the holder is not told when a Submit changes the record's. */
  copyRecord(labels = this.record.labels): SessionRecord {
    return { ...clone(SessionRecordSchema, this.record), labels: { ...labels } };
  }

  /** Takes in the reply that started a turn, and returns the transcript. */
  async load({ record, transcript }: Start, signal: AbortSignal): Promise<readonly string[]> {
    if (record) {
      this.record = record;
      this.distrust();
      const entries = transcript?.entries ?? [];
      for (let pageToken = transcript?.nextPageToken; pageToken;) {
        const page = await this.call(readTranscript, { sessionId: record.sessionId, pageToken }, { signal });
        entries.push(...page.entries);
        pageToken = page.nextPageToken;
      }
      this.#messages = entries.map((entry) => entry.message);
      this.#lastWriteId = record.lastWriteId;
    }
    if (this.#messages?.length !== this.record.messageCount) {
      throw new Error("sessiond started the turn without the session's transcript");
    }
    return this.#messages;
  }

  distrust(): void {
    this.#messages = undefined;
  }

  /** An edit that got no reply is not named by the next one, which keeps no more than it did and so replaces it. */
  link(edit: Edit): LinkedEdit {
    return { ...edit, writeId: randomId(), afterWriteId: this.#lastWriteId };
  }

  /** Takes in the reply to a write, and the edit that it made to the transcript, if any. */
  advance(record: SessionRecord, edit?: LinkedEdit): void {
    this.#messages = edit ? this.#messages?.slice(0, edit.keep).concat(edit.messages) : this.#messages;
    if (edit?.compaction && this.#messages) {
      this.#messages = edit.compaction.messages.concat(this.#messages.slice(edit.compaction.throughSeq));
    }
    this.#lastWriteId = edit?.writeId ?? this.#lastWriteId;
    const expected = record.version === this.record.version + 1n && record.lastWriteId === this.#lastWriteId;
    if (!expected || record.messageCount !== this.#messages?.length) {
      this.distrust();
    }
    this.record = record;
  }

  /** Drops the parts of an edit that change nothing. Without a trusted copy it keeps them, which is always right. */
  trim({ keep, messages, state, systemPrompt, compaction }: Edit): Edit | undefined {
    const stored = this.#messages && this.record;
    state = state === stored?.state ? undefined : state;
    systemPrompt = systemPrompt === stored?.systemPrompt ? undefined : systemPrompt;
    const changes = keep !== stored?.messageCount || messages.length > 0 || (state ?? systemPrompt) !== undefined;
    return changes || compaction ? { keep, messages, state, systemPrompt, compaction } : undefined;
  }

  /** Stores an edit at once. */
  async checkpoint(edit: Edit, turnId: string, signal?: AbortSignal): Promise<void> {
    const appends = edit.keep === this.record.messageCount && edit.systemPrompt === undefined;
    await this.write(appends ? append : rewrite, { turnId }, signal, edit);
  }

  /** Stores a compaction between turns. */
  async compact(compaction: Compaction): Promise<void> {
    // No turn builds on the copy now. If the record itself lacks a write that has moved the messages, sessiond refuses.
    this.#lastWriteId = this.record.lastWriteId;
    await this.write(compact, compaction, undefined, { keep: this.record.messageCount, messages: [], compaction });
  }

  /** Makes one write, on condition that the record is still this one, and returns the new record. */
  async write(method: RecordWrite, fields: object, signal?: AbortSignal, edit?: Edit): Promise<SessionRecord> {
    const { sessionId, version } = this.record;
    try {
      const linked = edit && this.link(edit);
      const request = { ...(linked ?? { writeId: randomId() }), ...fields, ifVersion: version };
      this.advance((await this.call(method, request, { signal })).record!, linked);
      return this.record;
    } catch (error) {
      this.distrust(); // Even a refusal may answer the retry of a write that landed.
      if (hasReason(error, "VERSION_MISMATCH")) {
        // An earlier write whose reply never came may have been stored after all. If instead the database has lost
        // messages, the next try is refused for its `afterWriteId`.
        this.record = (await this.call(getRecord, { sessionId }, { signal })).record!;
      }
      if (this.record.version === version) {
        throw error;
      }
      return this.write(method === append ? rewrite : method, fields, signal, edit);
    }
  }
}
