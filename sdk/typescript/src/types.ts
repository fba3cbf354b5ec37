import type { Order, View } from "./gen/aimon/session/v1/record_pb.js";
import type { TaskState, PrincipalType } from "./gen/aimon/session/v1/task_pb.js";
import type { Follow, OnBusy, Priority, Scope, TurnState } from "./gen/aimon/session/v1/turn_pb.js";

export interface Logger {
  warn(message: string, details: Record<string, unknown>): void;
}

/** What `createUserToken` returns, also after it has been through JSON. */
export interface ExpiringToken {
  token: string;
  expiresAt: Date | string;
}

export interface ClientOptions {
  /**
   * An API key, or a function for tokens that expire. If it returns an {@link ExpiringToken}, it is called again when
   * that is about to expire or is refused. If it returns a string, it is called before every request.
   * When it fails, the call is retried as in an outage.
   * The default is `SESSIOND_TOKEN`. An empty token sends none.
   */
  token?: string | (() => string | ExpiringToken | Promise<string | ExpiringToken>);
  /** Sends the requests in place of the global `fetch`, for example through a proxy. */
  fetch?: typeof fetch;
  /**
   * How long a gateway has to answer before the call is tried again, on another gateway if there is one.
   * The default is 15 seconds. A call that waits for something parks for as long again.
   */
  callTimeoutMs?: number;
  /**
   * How long after its first failure a call is still retried. The default is 3 seconds until a gateway has answered
   * once, so that a wrong URL fails quickly, and 30 seconds from then on, so that a restart goes unnoticed.
   */
  retryTimeoutMs?: number;
  /** Is told of a call that has failed for 5 seconds, and then every 30 seconds. The default is `console`. */
  logger?: Logger;
}

export interface CallOptions {
  /** Gives the call up, which then rejects with the signal's reason. That stops no turn. */
  signal?: AbortSignal;
}

/** Names a session, and describes it if the call creates it. */
export interface NewRecord {
  /** Left out, it derives from the owner and the idempotency key. A user token creates a session only in that way. */
  sessionId?: string;
  /** Names the workers that serve the session. The call that creates it binds it. */
  agent: string;
  /** The end user, who never changes: naming another fails with `OWNER_MISMATCH`. A user token's is its own. */
  owner?: string;
  /** For a session that this call creates. */
  title?: string;
  /** Set on the session. Its other labels stay. */
  labels?: Record<string, string>;
  /**
   * Makes the same call, sent again, return the same session and turn. Without one the client makes up a key, which
   * covers its own retries but not yours.
   */
  idempotencyKey?: string;
}

/** Input for a session. */
export interface Submission extends NewRecord {
  input: string;
  priority?: Priority;
  onBusy?: OnBusy;
  /** How many times the turn may be started if its workers die or shut down. The default is 1, or 3 if durable. */
  maxAttempts?: number;
  /** Fails with `SESSION_NOT_FOUND` instead of creating the session. */
  mustExist?: boolean;
  /** The id of the turn that this input answers, whose handler called `suspend`. */
  resumes?: string;
  /** When the turn joins the queue. Until then it does not make the session busy. */
  notBefore?: Date;
  /** Once the turn has run for this long, it fails with `DEADLINE_EXCEEDED`. Time in the queue or in a wait is free. */
  timeoutMs?: number;
}

export interface FollowOptions extends CallOptions {
  /** Goes on with the turns that resume, retry or take in this one: to the end, or until a person has to answer. */
  follow?: Follow;
}

export interface AnswerOptions extends CallOptions {
  /** Also answers the later waits that have this one's `grant`. */
  remember?: Scope;
  /** Who has answered, where one token serves many people. */
  onBehalfOf?: string;
}

/** Whose remembered answers are meant. */
export type GrantOwner = { sessionId: string } | { agent: string };

export interface EventFilter extends FollowOptions {
  /** Selects one turn, and ends the sequence with its result, or with that of the last turn that is followed. */
  turnId?: string;
  /** That of the last event already seen. Without it the events start at the oldest that is kept. */
  cursor?: string;
  /** Without `turnId`: also yields `CHANGED` and `KEEP_ALIVE`, and starts at the running turn's first event or the end. */
  changes?: boolean;
}

export interface TurnFilter extends CallOptions {
  state?: TurnState;
}

export interface SessionTurnFilter extends TurnFilter {
  /** Newest first. */
  reverse?: boolean;
  /** How many are fetched at a time. The default is 100. */
  pageSize?: number;
}

export interface TenantTurnFilter extends TurnFilter {
  agent?: string;
  /** With the turns of that owner's sub-agents. */
  owner?: string;
  /** Only the turns that have an open wait. */
  waiting?: boolean;
  /** Only the turns created at or after this time. */
  since?: Date;
  /** Only the turns created before this time. */
  until?: Date;
  /** Leaves out their input, answer, error, partial output and waits. */
  brief?: boolean;
  pageSize?: number;
}

export interface TranscriptFilter extends CallOptions {
  /** The default is the model's context. `View.ALL` has every original message, and no summary. */
  view?: View;
  /** Only the last so many messages. 0 means all. */
  last?: number;
  /** Only the messages from this position on. The first is 1. */
  fromSeq?: number;
  /** Only the messages through this position. */
  throughSeq?: number;
}

export interface RecordFilter extends CallOptions {
  agent?: string;
  /** Selects the sessions that have all of these. */
  labels?: Record<string, string>;
  /** Only this owner's, without their sub-agents' sessions. A user token's is its own. */
  owner?: string;
  /** The default is by id. */
  order?: Order;
  /** How many are fetched at a time. The default is 100. */
  pageSize?: number;
}

/** What is left out stays as it is. */
export interface RecordUpdate {
  title?: string;
  labels?: Record<string, string>;
  removeLabels?: string[];
}

export interface ForkOptions extends CallOptions, Pick<NewRecord, "idempotencyKey"> {
  /** Left out, as it must be with a user token, it derives from the idempotency key. */
  newSessionId?: string;
  /** Copies only so many leading messages of `view`, and neither the state nor the values. 0 copies none. */
  throughSeq?: number;
  view?: View;
  /** The default is the session's. */
  title?: string;
}

export interface ValueFilter extends CallOptions {
  prefix?: string;
  /** Only the keys that come after this one, in the order of the listing. */
  after?: string;
  reverse?: boolean;
  /** How many are fetched at a time. The default is 1,000. */
  pageSize?: number;
}

/** A stream is read to its end before it is sent, so that the upload can be retried. */
export type FileBody = Blob | ArrayBuffer | ArrayBufferView | ReadableStream<Uint8Array>;

export interface PutFileOptions extends CallOptions {
  /** The default is the blob's type, or else `application/octet-stream`. */
  contentType?: string;
}

/** The signal also stops the reading of the content. */
export interface GetFileOptions extends CallOptions {
  /** The first byte to read, from 0. One that the file lacks fails with `INVALID_FIELD`. */
  offset?: number;
  /** Reads at most so many bytes. */
  length?: number;
}

/**
 * A file that is being downloaded. Read it once, in one of the three ways, or cancel its stream. It resumes by itself
 * after a disconnect, and fails with `VERSION_MISMATCH` if the file has been replaced by then.
 */
export interface FileContent {
  /** As it is served: `application/octet-stream` in place of any type that a browser might run. */
  contentType: string;
  /** Of the whole file, as is the hash. */
  size: number;
  sha256: string;
  stream: ReadableStream<Uint8Array>;
  /** Has `contentType`, and so is safe to open with `URL.createObjectURL`. Given the type it was uploaded with, it is not. */
  blob(): Promise<Blob>;
  bytes(): Promise<Uint8Array>;
}

export interface YieldOptions extends CallOptions {
  /** Takes the session at once from a worker that hangs yet still renews. That worker's running turn cannot commit. */
  force?: boolean;
  /** Does nothing unless this is still the status's `fence`. The default is the fence at the time of the call. */
  ifFence?: bigint;
}

/** The party that owns a task. */
export interface Principal {
  type: PrincipalType;
  id: string;
  displayName?: string;
}

export interface TaskFilter extends CallOptions {
  /** Selects the tasks that a session invoked, directly or through other tasks. */
  sessionId?: string;
  state?: TaskState;
  owner?: Principal;
  contextId?: string;
}

/** The changes apply in this order: `keep`, `messages`, `compaction`. With no change, the session is only created. */
export interface RecordWrite extends CallOptions {
  /** For a session that has none yet. */
  agent: string;
  /** As in a submission. */
  owner?: string;
  /** Erases all but so many leading messages. */
  keep?: number;
  /** Each is one JSON value, as text. */
  messages?: string[];
  /** Puts a summary in place of the first `throughSeq` messages, which stay readable in `View.ALL`. */
  compaction?: { throughSeq: number; messages: string[] };
  values?: Record<string, Uint8Array>;
  /** The keys of the values to remove. */
  remove?: string[];
  /** Fails the call with `VERSION_MISMATCH` unless this is still the record's. */
  ifVersion?: bigint;
  /** Fails the call with `SESSION_NOT_FOUND` if the session has been deleted since it had this one. */
  ifGeneration?: bigint;
  /** The default is a minute. */
  waitMs?: number;
}
