import type { TaskState, PrincipalType } from "./gen/aimon/session/v1/task_pb.js";
import type { Follow, OnBusy, Priority, Scope, TurnState } from "./gen/aimon/session/v1/turn_pb.js";

export interface Logger {
  warn(message: string, details: Record<string, unknown>): void;
}

export interface ClientOptions {
  /**
   * An API key, or a function for tokens that expire. The function is called before every request, so it should keep
   * a token until shortly before its end. When it fails, the call is retried as in an outage.
   * The default is `SESSIOND_TOKEN`. An empty token sends none.
   */
  token?: string | (() => string | Promise<string>);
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

/** Input for a session. */
export interface Submission {
  sessionId: string;
  /** Names the workers that serve the session. The first submission binds it. */
  agent: string;
  input: string;
  /**
   * Makes the same submission, sent again, the same turn. Without one the client makes up a key, which covers its
   * own retries but not yours.
   */
  idempotencyKey?: string;
  priority?: Priority;
  onBusy?: OnBusy;
  /** How many times the turn may be started if its workers die or shut down. The default is 1, or 3 if durable. */
  maxAttempts?: number;
  /** Set on the session. Its other labels stay. */
  labels?: Record<string, string>;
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
}

export interface TurnFilter extends CallOptions {
  state?: TurnState;
}

export interface TranscriptFilter extends CallOptions {
  /** Only the last so many messages. 0 means all. */
  last?: number;
  /** Only the messages from this position on. The first is 1. */
  fromSeq?: number;
}

export interface RecordFilter extends CallOptions {
  agent?: string;
  /** Selects the sessions that have all of these. */
  labels?: Record<string, string>;
}

export interface YieldOptions extends CallOptions {
  /** Takes the session at once from a worker that hangs yet still renews. That worker's running turn cannot commit. */
  force?: boolean;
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
