import { hostname } from "node:os";

import { checkCount, checkRange, invalid } from "../check.js";
import type { SessionRecord } from "../gen/aimon/session/v1/record_pb.js";
import type { Logger } from "../types.js";
import { type ExecutionBudget, checkBudget } from "./budget.js";

/** sessiond refuses a heartbeat that lists more claims, which would cost the worker its lease. */
export const MAX_CLAIMS = 100_000;

/** Names the runtime that an agent's live sessions share. */
export interface AgentRuntimeId {
  agent: string;
  /** Empty if the worker has no `discriminator`. */
  discriminator: string;
}

export interface WorkerConfig<Runtime = undefined> {
  /** The agent whose sessions the worker serves. */
  agent: string;
  /** Names the worker in a session's status. The default is HOST:PID. */
  holder?: string;
  /**
   * Bounds the turns that `run` runs at once. More than 100,000 counts as 100,000.
   * The default is 64, or `maxLiveSessions` if that is less.
   */
  concurrency?: number;
  /**
   * Bounds the sessions that `run` holds, each with its transcript: at most 100,000.
   * The default is 256, or `concurrency` if that is more.
   */
  maxLiveSessions?: number;
  /**
   * How long a dead worker's sessions stay blocked: from 1 second to 10 minutes, and 30 seconds by default.
   * It does not limit how long a turn runs.
   */
  leaseMs?: number;
  /** How long a session is kept after its last turn. The default is 10 minutes. */
  idleReleaseMs?: number;
  /** How long turns and tasks may run on once the worker is closing. The default is 20 seconds. */
  shutdownGraceMs?: number;
  /**
   * How long a handler may run on after an interrupt or a deadline. Then its turn ends without it, and it can store
   * nothing more. Steps that outlive their handler have as long. The default is 10 seconds.
   */
  interruptGraceMs?: number;
  /** How often a background task reports that it is alive, and learns whether it was killed. The default is 5 seconds. */
  taskHeartbeatMs?: number;
  /** Limits each turn of the sessions that have no override. The default is no limit. */
  budget?: ExecutionBudget;
  /**
   * Makes what the agent's sessions share, such as tools and their connections, when a turn first needs it. If it
   * fails, so does the turn, and the next one tries again. The signal lasts as long as the worker. A runtime that has
   * a `close` method is closed when the worker is, and no sooner.
   */
  newRuntime?: (id: AgentRuntimeId, signal: AbortSignal) => Runtime | Promise<Runtime>;
  /** Picks one of the agent's runtimes for a turn, for example by a label of `turn.record`. Without it all share one. */
  discriminator?: (record: SessionRecord) => string | undefined;
  /** Is told of handlers' exceptions, lost leases and outages. The default is the client's. */
  logger?: Logger;
}

type Hooks = "newRuntime" | "discriminator";
export type Settings = Required<Omit<WorkerConfig, Hooks>> & Pick<WorkerConfig<unknown>, Hooks>;

export function withDefaults(config: WorkerConfig<unknown>, logger: Logger): Settings {
  const slots = config.concurrency ?? Math.min(64, config.maxLiveSessions || 64);
  const concurrency = Math.min(checkCount("concurrency", slots, 1), MAX_CLAIMS);
  const maxLiveSessions = config.maxLiveSessions ?? Math.max(256, concurrency);
  return {
    ...config,
    agent: checkId("agent", config.agent),
    holder: checkId("holder", config.holder ?? `${hostname()}:${process.pid}`),
    concurrency,
    maxLiveSessions: checkCount("maxLiveSessions", maxLiveSessions, concurrency, MAX_CLAIMS),
    leaseMs: checkCount("leaseMs", config.leaseMs ?? 30_000, 1000, 600_000),
    idleReleaseMs: checkRange("idleReleaseMs", config.idleReleaseMs ?? 600_000, 1),
    shutdownGraceMs: checkRange("shutdownGraceMs", config.shutdownGraceMs ?? 20_000, 0),
    interruptGraceMs: checkRange("interruptGraceMs", config.interruptGraceMs ?? 10_000, 0),
    taskHeartbeatMs: checkRange("taskHeartbeatMs", config.taskHeartbeatMs ?? 5000, 1),
    budget: checkBudget(config.budget ?? {}),
    logger: config.logger ?? logger,
  };
}

export function isId(text: unknown): text is string {
  return typeof text === "string" && /^[^\p{Cc}\p{Cs}]+$/u.test(text) && Buffer.byteLength(text) <= 256;
}

export function checkId(name: string, text: string): string {
  if (!isId(text)) {
    throw invalid(`${name} is not 1 to 256 bytes of text without control characters`);
  }
  return text;
}
