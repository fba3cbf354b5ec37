import { durationFromMs, timestampDate } from "@bufbuild/protobuf/wkt";

import { checkRange, invalid, toTimeout, toTimestamp } from "./check.js";
import { Connection, randomId } from "./connection.js";
import { hasReason } from "./errors.js";
import { followEvents } from "./events.js";
import { getFile, putFile } from "./files.js";
import { AccessService, type GetIdentityResponse as Identity } from "./gen/aimon/session/v1/access_pb.js";
import { HolderService } from "./gen/aimon/session/v1/holder_pb.js";
import {
  type File as FileInfo,
  type GetStatusResponse as Status,
  RecordService,
  type SessionRecord,
  type TranscriptEntry,
  type Value,
} from "./gen/aimon/session/v1/record_pb.js";
import { type Task, TaskService, TaskState } from "./gen/aimon/session/v1/task_pb.js";
import {
  type EventsResponse as Event,
  type Grant,
  type Step,
  type Turn,
  TurnService,
} from "./gen/aimon/session/v1/turn_pb.js";
import { type Agent, WorkerService } from "./gen/aimon/session/v1/worker_pb.js";
import { listFiles, listValues, paged } from "./listing.js";
import { hasEnded } from "./messages.js";
import { pace } from "./retry.js";
import { wellFormed, wellFormedJson } from "./text.js";
import { readTranscript } from "./transcript.js";
import type {
  AnswerOptions,
  CallOptions,
  ClientOptions,
  EventFilter,
  FileBody,
  FileContent,
  FollowOptions,
  ForkOptions,
  GetFileOptions,
  GrantOwner,
  NewRecord,
  PutFileOptions,
  RecordFilter,
  RecordUpdate,
  RecordWrite,
  SessionTurnFilter,
  Submission,
  TaskFilter,
  TenantTurnFilter,
  TranscriptFilter,
  ValueFilter,
  YieldOptions,
} from "./types.js";

const access = AccessService.method;
const holders = HolderService.method;
const turns = TurnService.method;
const records = RecordService.method;
const tasks = TaskService.method;
const workers = WorkerService.method;

// A delete first gives the session's holder time to yield.
const DELETE_ALLOWANCE_MS = 30_000;
// A fork copies the session's files.
const FORK_ALLOWANCE_MS = 120_000;

/**
 * Calls one sessiond deployment. It retries through broken connections and restarts, and a retry never repeats an
 * effect. A refused call rejects with a `SessiondError`. A client holds nothing that needs closing.
 */
export class Client {
  /** @internal */
  readonly connection: Connection;

  /** `url` is one gateway, or several with commas between them. The default is `SESSIOND_URL`, or 127.0.0.1:7420. */
  constructor(url = "", options: ClientOptions = {}) {
    this.connection = new Connection(url, options);
  }

  /** Queues a turn. From then on it reaches exactly one final state, whatever becomes of this process. */
  submit(submission: Submission, { signal }: CallOptions = {}): Promise<Turn> {
    return this.#submit(submission, 0, signal);
  }

  /** {@link submit} and then {@link wait}, in one round trip if the turn is short. */
  async submitAndWait(submission: Submission, { signal, follow }: FollowOptions = {}): Promise<Turn> {
    const turn = await this.#submit(submission, this.connection.callTimeoutMs, signal);
    return hasEnded(turn) && !follow ? turn : this.wait(turn.sessionId, turn.turnId, { signal, follow });
  }

  async #submit(
    { notBefore, timeoutMs, ...submission }: Submission,
    waitMs: number,
    signal?: AbortSignal,
  ): Promise<Turn> {
    const request = {
      ...submission,
      notBefore: toTimestamp("notBefore", notBefore),
      timeout: toTimeout("timeoutMs", timeoutMs),
      input: wellFormed(submission.input),
      title: wellFormed(submission.title),
      idempotencyKey: submission.idempotencyKey || randomId(),
    };
    return (await this.connection.call(turns.submit, request, { signal, waitMs })).turn!;
  }

  /** Returns the turn once it has ended. A failed turn is not an exception: read its `state` and `error`. */
  async wait(sessionId: string, turnId: string, { signal, follow }: FollowOptions = {}): Promise<Turn> {
    const waitMs = this.connection.callTimeoutMs;
    for (;;) {
      const sent = performance.now();
      const reply = await this.connection.call(turns.getTurn, { sessionId, turnId, follow }, { signal, waitMs });
      const turn = reply.turn!;
      if (follow ? reply.followed : hasEnded(turn)) {
        return turn;
      }
      turnId = turn.turnId;
      await pace(sent, signal);
    }
  }

  /**
   * Runs a turn that failed, was interrupted or lost its worker again, with its input and the steps that it has done.
   * It fails with `NOT_RETRYABLE` once another turn has started, or after a retry with another key.
   */
  async retry(
    sessionId: string,
    turnId: string,
    { signal, idempotencyKey }: CallOptions & Pick<Submission, "idempotencyKey"> = {},
  ): Promise<Turn> {
    const request = { sessionId, retries: turnId, idempotencyKey: idempotencyKey || randomId() };
    return (await this.connection.call(turns.submit, request, { signal })).turn!;
  }

  /**
   * Answers one of a suspended turn's `waits`. If that was the last one open, it returns the turn that resumes it.
   * The same answer may be sent again. Another fails with `ALREADY_ANSWERED`, or else `WAIT_CANCELLED`.
   */
  async answer(
    sessionId: string,
    turnId: string,
    name: string,
    answer: string,
    { signal, ...options }: AnswerOptions = {},
  ): Promise<Turn | undefined> {
    const request = { ...options, sessionId, turnId, name, answer: wellFormed(answer) };
    return (await this.connection.call(turns.answer, request, { signal })).turn;
  }

  /** Yields the steps and ended waits of a turn's chain, in the order in which they were first stored. */
  listSteps(sessionId: string, turnId: string, { signal }: CallOptions = {}): AsyncGenerator<Step, void> {
    return paged(
      (pageToken) => this.listStepsPage(sessionId, turnId, { pageToken, signal }),
      (page) => page.steps,
    );
  }

  /** One page of {@link listSteps}, for a reader who comes back to a journal that grows. */
  listStepsPage(
    sessionId: string,
    turnId: string,
    { signal, pageToken }: CallOptions & { pageToken?: string } = {},
  ): Promise<{ steps: Step[]; nextPageToken: string }> {
    return this.connection.call(turns.listSteps, { sessionId, turnId, pageToken }, { signal });
  }

  /** Yields the remembered answers of a session or of an agent. */
  listGrants(owner: GrantOwner, { signal }: CallOptions = {}): AsyncGenerator<Grant, void> {
    return paged(
      (pageToken) => this.connection.call(turns.listGrants, { ...owner, pageToken }, { signal }),
      (page) => page.grants,
    );
  }

  /** Forgets a remembered answer. One that does not exist is no error. */
  async revokeGrant(owner: GrantOwner, grant: string, { signal }: CallOptions = {}): Promise<void> {
    await this.connection.call(turns.revokeGrant, { ...owner, grant }, { signal });
  }

  /** Returns the turn as it is now. */
  async getTurn(sessionId: string, turnId: string, { signal }: CallOptions = {}): Promise<Turn> {
    return (await this.connection.call(turns.getTurn, { sessionId, turnId }, { signal })).turn!;
  }

  /** Yields the session's turns, oldest first unless `reverse`. */
  async *listTurns(sessionId: string, { signal, ...filter }: SessionTurnFilter = {}): AsyncGenerator<Turn, void> {
    if (!sessionId) {
      throw invalid("sessionId is empty; listTenantTurns lists the tenant's turns");
    }
    yield* paged(
      (pageToken) => this.connection.call(turns.listTurns, { ...filter, sessionId, pageToken }, { signal }),
      (page) => page.turns,
    );
  }

  /** Yields the turns of all the tenant's sessions, newest first, each with its session's `agent` and `owner`. */
  async *listTenantTurns({ signal, since, until, ...filter }: TenantTurnFilter = {}): AsyncGenerator<Turn, void> {
    checkOwner(filter);
    const request = { ...filter, since: toTimestamp("since", since), until: toTimestamp("until", until) };
    yield* paged(
      (pageToken) => this.connection.call(turns.listTurns, { ...request, pageToken }, { signal }),
      (page) => page.turns,
    );
  }

  /**
   * Yields a session's events in order, each once, as they happen. It resumes by itself after a disconnect, on any
   * gateway. If events expired before they were read, it fails with `CURSOR_EXPIRED`. Leaving the loop stops no turn.
   */
  events(sessionId: string, filter: EventFilter = {}): AsyncGenerator<Event, void> {
    return followEvents(this.connection, sessionId, filter);
  }

  /**
   * Stops a turn's chain: it ends a queued turn, cancels open waits, or asks the worker of a running turn to stop.
   * It returns the chain's latest turn without waiting for that. No `turnId` means the chain that is running or waiting
   * now; if there is none, the result is undefined.
   */
  async interrupt(sessionId: string, turnId?: string, { signal }: CallOptions = {}): Promise<Turn | undefined> {
    // Resolved once, so that a retry cannot hit the turn that runs next.
    if (!turnId) {
      const { runningTurn, waitingTurn, queueDepth } = await this.getStatus(sessionId, { signal });
      turnId = (runningTurn ?? waitingTurn)?.turnId;
      if (!turnId && queueDepth === 0) {
        return undefined;
      }
    }
    // The status does not name a chain that is about to resume, so for that one the call is made only once.
    const windowMs = turnId ? undefined : 0;
    return (await this.connection.call(turns.interrupt, { sessionId, turnId }, { signal, windowMs })).turn;
  }

  /** {@link interrupt}, which also ends the queued turns whose time has come. It returns those too, with their input. */
  async interruptAll(sessionId: string, { signal }: CallOptions = {}): Promise<{ stopped?: Turn; queued: Turn[] }> {
    const request = { sessionId, queued: true, requestId: randomId() };
    const reply = await this.connection.call(turns.interrupt, request, { signal });
    return { stopped: reply.turn, queued: reply.turns };
  }

  /**
   * Takes back the answers that a queued turn would resume with. That turn ends SUSPENDED without running, and is returned
   * with the same questions open again. It fails with `NOT_REOPENABLE` if the turn has started.
   */
  async reopen(sessionId: string, turnId: string, { signal }: CallOptions = {}): Promise<Turn> {
    return (await this.connection.call(turns.interrupt, { sessionId, turnId, reopen: true }, { signal })).turn!;
  }

  /** Returns a token that can only read one session's events. It lasts from 1 second to 1 hour, by default 10 minutes. */
  async createEventsToken(
    sessionId: string,
    { signal, ttlMs = 0 }: CallOptions & { ttlMs?: number } = {},
  ): Promise<{ token: string; expiresAt: Date }> {
    const ttl = durationFromMs(checkRange("ttlMs", ttlMs, 0));
    const { token, expiresAt } = await this.connection.call(turns.createEventsToken, { sessionId, ttl }, { signal });
    return { token, expiresAt: timestampDate(expiresAt!) };
  }

  /**
   * Returns a token for a browser or a phone, which reaches only one owner's sessions with those agents.
   * It lasts from 1 second to 24 hours, by default 1 hour.
   */
  async createUserToken(
    owner: string,
    agents: string[],
    { signal, ttlMs = 0 }: CallOptions & { ttlMs?: number } = {},
  ): Promise<{ token: string; expiresAt: Date }> {
    if (!Array.isArray(agents)) {
      throw invalid("agents is not an array");
    }
    const request = { owner, agents, ttl: durationFromMs(checkRange("ttlMs", ttlMs, 0)) };
    const { token, expiresAt } = await this.connection.call(access.createUserToken, request, { signal });
    return { token, expiresAt: timestampDate(expiresAt!) };
  }

  /** Says what this client's token gives: its tenant, roles, agents and owner. */
  getIdentity({ signal }: CallOptions = {}): Promise<Identity> {
    return this.connection.call(access.getIdentity, {}, { signal });
  }

  /**
   * Makes a session that has no turn yet, so that files can be attached to it. One that exists stays as it is,
   * and with `ifAbsent` the call then fails with `SESSION_EXISTS`.
   */
  async createRecord(record: NewRecord & { ifAbsent?: boolean }, { signal }: CallOptions = {}): Promise<SessionRecord> {
    const request = { ...record, title: wellFormed(record.title), idempotencyKey: record.idempotencyKey || randomId() };
    return (await this.connection.call(records.createRecord, request, { signal })).record!;
  }

  /** Changes a session's title or labels. That disturbs no turn, and leaves its place by recency as it is. */
  async updateRecord(sessionId: string, update: RecordUpdate, { signal }: CallOptions = {}): Promise<SessionRecord> {
    const request = { ...update, sessionId, title: wellFormed(update.title) };
    return (await this.connection.call(records.updateRecord, request, { signal })).record!;
  }

  /**
   * Changes a session's messages and values between turns, all or none, and creates it if need be. It needs a worker's
   * token. A holder is asked to yield, and after `waitMs` the call fails with `HELD`.
   */
  async writeRecord(sessionId: string, { signal, waitMs = 60_000, ...write }: RecordWrite): Promise<SessionRecord> {
    const deadline = performance.now() + checkRange("waitMs", waitMs, 0, Infinity);
    const request = {
      ...write,
      sessionId,
      writeId: randomId(),
      messages: write.messages?.map(wellFormedJson),
      compaction: write.compaction && { ...write.compaction, messages: write.compaction.messages.map(wellFormedJson) },
    };
    // The first try does not park, since a tenant's calls that may are limited.
    for (let parkMs = 0; ;) {
      const sent = performance.now();
      try {
        return (await this.connection.call(holders.writeRecord, request, { signal, waitMs: parkMs })).record!;
      } catch (error) {
        if (!hasReason(error, "HELD") || performance.now() >= deadline) {
          throw error;
        }
      }
      if (parkMs > 0) {
        await pace(sent, signal);
      }
      parkMs = Math.min(deadline - performance.now(), this.connection.callTimeoutMs);
    }
  }

  /** Copies a session with its messages and files, but not its turns, and returns the copy. Either can be deleted. */
  async forkRecord(sessionId: string, { signal, ...fork }: ForkOptions = {}): Promise<SessionRecord> {
    const idempotencyKey = fork.idempotencyKey || randomId();
    const request = { ...fork, sessionId, title: wellFormed(fork.title), idempotencyKey };
    const timeoutMs = this.connection.callTimeoutMs + FORK_ALLOWANCE_MS;
    return (await this.connection.call(records.forkRecord, request, { signal, timeoutMs })).record!;
  }

  /** Returns what is durable about a session, apart from its messages. */
  async getRecord(sessionId: string, { signal }: CallOptions = {}): Promise<SessionRecord> {
    return (await this.connection.call(records.getRecord, { sessionId }, { signal })).record!;
  }

  /** Returns a session's messages as they were at one moment, oldest first. Each is JSON text, exactly as written. */
  async readTranscript(
    sessionId: string,
    { signal, last, fromSeq, throughSeq, view }: TranscriptFilter = {},
  ): Promise<TranscriptEntry[]> {
    return readTranscript(this.connection, { sessionId, last, fromSeq, throughSeq, view }, { signal });
  }

  /** Yields sessions' records, with their `activity` and without their system prompt and state. */
  listRecords(filter: RecordFilter = {}): AsyncGenerator<SessionRecord, void> {
    return paged(
      (pageToken) => this.listRecordsPage({ ...filter, pageToken }),
      (page) => page.records,
    );
  }

  /** One page of {@link listRecords}, for a list that goes on in a later request. Only an empty token ends the list. */
  async listRecordsPage({ signal, ...filter }: RecordFilter & { pageToken?: string } = {}): Promise<{
    records: SessionRecord[];
    nextPageToken: string;
  }> {
    checkOwner(filter);
    const page = await this.connection.call(records.listRecords, filter, { signal });
    return { records: page.records, nextPageToken: page.nextPageToken };
  }

  /** Yields the values that workers have stored with a session, in the byte order of their keys. */
  listValues(sessionId: string, filter: ValueFilter = {}): AsyncGenerator<Value, void> {
    return listValues(this.connection, sessionId, filter);
  }

  /**
   * Attaches a file of up to 32 MiB to a session that exists, in place of any of that name.
   * It fails with `TOO_LARGE` or `QUOTA_EXCEEDED`. An upload that fails leaves no part of the file.
   */
  putFile(sessionId: string, name: string, content: FileBody, options: PutFileOptions = {}): Promise<FileInfo> {
    return putFile(this.connection, sessionId, name, content, options);
  }

  /** Begins to download a file or a range of it, or fails with `FILE_NOT_FOUND`. */
  getFile(sessionId: string, name: string, options: GetFileOptions = {}): Promise<FileContent> {
    return getFile(this.connection, sessionId, name, options);
  }

  /** Yields a session's files in the byte order of their names. */
  listFiles(sessionId: string, { signal }: CallOptions = {}): AsyncGenerator<FileInfo, void> {
    return listFiles(this.connection, sessionId, { signal });
  }

  /** Erases a file. One that does not exist is no error. */
  async deleteFile(sessionId: string, name: string, { signal }: CallOptions = {}): Promise<void> {
    await this.connection.call(records.deleteFile, { sessionId, name }, { signal });
  }

  /** Says who holds a session and what it is doing. It may be stale on arrival, so show it, but decide nothing by it. */
  getStatus(sessionId: string, { signal }: CallOptions = {}): Promise<Status> {
    return this.connection.call(records.getStatus, { sessionId }, { signal });
  }

  /** Asks the session's holder to finish its running turn and then give the session up. It does not wait for that. */
  async requestYield(sessionId: string, { force, ifFence, signal }: YieldOptions = {}): Promise<void> {
    // The fence is resolved once, so that a retry spares the next holder.
    ifFence ??= (await this.getStatus(sessionId, { signal })).fence;
    await this.connection.call(records.requestYield, { sessionId, force, ifFence }, { signal });
  }

  /** Erases a session with its turns, events, values, files and tasks. A session that does not exist is no error. */
  async deleteRecord(sessionId: string, { signal }: CallOptions = {}): Promise<void> {
    // The generation is resolved once, so that a retry spares a new session with the same id.
    let ifGeneration: bigint | undefined;
    try {
      ifGeneration = (await this.getRecord(sessionId, { signal })).generation;
    } catch (error) {
      if (!hasReason(error, "SESSION_NOT_FOUND", "IMPORTING", "UNKNOWN_FORMAT")) {
        throw error;
      }
    }
    // If the record does not tell its generation, the call is made only once.
    const windowMs = ifGeneration === undefined ? 0 : undefined;
    const timeoutMs = this.connection.callTimeoutMs + DELETE_ALLOWANCE_MS;
    await this.connection.call(records.deleteRecord, { sessionId, ifGeneration }, { signal, windowMs, timeoutMs });
  }

  /** Erases all of an owner's sessions, and returns how many that was, apart from those of a call whose reply was lost. */
  async deleteOwner(owner: string, { signal }: CallOptions = {}): Promise<number> {
    const timeoutMs = this.connection.callTimeoutMs + DELETE_ALLOWANCE_MS;
    for (let total = 0; ;) {
      const sent = performance.now();
      const { deleted, done } = await this.connection.call(records.deleteOwner, { owner }, { signal, timeoutMs });
      total += deleted;
      if (done) {
        return total;
      }
      await pace(sent, signal);
    }
  }

  /** Yields the agents that have a worker or a backlog, by name. With `agent` it yields at most that one. */
  listAgents({ signal, agent }: CallOptions & { agent?: string } = {}): AsyncGenerator<Agent, void> {
    return paged(
      (pageToken) => this.connection.call(workers.listAgents, { agent, pageToken }, { signal }),
      (page) => page.agents,
    );
  }

  async getTask(taskId: string, { signal }: CallOptions = {}): Promise<Task> {
    return (await this.connection.call(tasks.getTask, { taskId }, { signal })).task!;
  }

  /** Yields background tasks. Every field of the filter that is set applies. */
  listTasks({ signal, ...filter }: TaskFilter = {}): AsyncGenerator<Task, void> {
    return paged(
      (pageToken) => this.connection.call(tasks.listTasks, { ...filter, pageToken }, { signal }),
      (page) => page.tasks,
    );
  }

  /** Ends a task as killed. Its worker aborts it at the next heartbeat. One that ended otherwise gives `TASK_ENDED`. */
  async killTask(taskId: string, { signal }: CallOptions = {}): Promise<Task> {
    return (await this.connection.call(tasks.transitionTask, { taskId, state: TaskState.KILLED }, { signal })).task!;
  }

  /** Forgets a task, and so stops it if it still runs. A task that does not exist is no error. */
  async deleteTask(taskId: string, { signal }: CallOptions = {}): Promise<void> {
    await this.connection.call(tasks.deleteTask, { taskId }, { signal });
  }
}

/** The API takes an empty owner for everyone, so a backend that has lost its user's name would show other users' data. */
function checkOwner({ owner }: { owner?: string }): void {
  if (owner !== undefined && !owner) {
    throw invalid("owner is empty; leave it out to list everyone's");
  }
}
