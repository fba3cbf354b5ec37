// The caller's side. It runs in a browser too, so nothing that it imports may need Node.

export { Code } from "@connectrpc/connect";

export { Client } from "./client.js";
export { Conversation } from "./conversation/conversation.js";
export type { ConversationState, Exchange } from "./conversation/types.js";
export { type Reason, SessiondError, hasReason } from "./errors.js";
export type { GetIdentityResponse as Identity } from "./gen/aimon/session/v1/access_pb.js";
export {
  Activity,
  type File as FileInfo,
  type GetStatusResponse as Status,
  Order,
  type SessionRecord,
  type SessionTotals,
  type TranscriptEntry,
  type Value,
  View,
} from "./gen/aimon/session/v1/record_pb.js";
export { PrincipalType, type Task, TaskState } from "./gen/aimon/session/v1/task_pb.js";
export {
  type Attempt,
  EventKind,
  type EventsResponse as Event,
  Follow,
  type Grant,
  OnBusy,
  Priority,
  Scope,
  type Step,
  StepState,
  type Turn,
  type TurnError,
  TurnState,
  type UnfinishedTurn,
  type Wait,
  WaitState,
} from "./gen/aimon/session/v1/turn_pb.js";
export type { Agent, AgentWorker } from "./gen/aimon/session/v1/worker_pb.js";
export { assistantMessage, toJson, userMessage } from "./messages.js";
export type * from "./types.js";
