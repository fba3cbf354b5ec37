// The worker's side, for Node.

export type { Logger } from "../types.js";
export { BudgetExceededError, BudgetTracker, type Cost, type ExecutionBudget, type Usage } from "./budget.js";
export type { AgentRuntimeId, WorkerConfig } from "./config.js";
export type { Execution, TaskFunc, TaskSpec } from "./execution.js";
export { type Handler, durable } from "./handler.js";
export { StepFailedError } from "./journal.js";
export type { LiveSession, TurnInput } from "./live-session.js";
export type { RunningTurn } from "./running-turn.js";
export type * from "./step-types.js";
export type { TranscriptBuffer } from "./transcript-buffer.js";
export { CallFailedError } from "./waits.js";
export { type OpenOptions, Worker } from "./worker.js";
