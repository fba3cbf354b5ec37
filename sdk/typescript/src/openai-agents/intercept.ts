// The framework tells a session nothing while a run goes on, gives no hook into the run of an agent that is used as a
// tool, and compacts with a clear and an add. So two of its public methods are wrapped here, and nowhere else.
// Both do what they did unless a `SessiondSession` or a durable agent takes part.

import { AsyncLocalStorage } from "node:async_hooks";

import {
  type Agent,
  type AgentInputItem,
  type NonStreamRunOptions,
  OpenAIResponsesCompactionSession,
  type RunResult,
  type RunState,
  Runner,
  type StreamedRunResult,
} from "@openai/agents";

/* eslint-disable @typescript-eslint/no-explicit-any -- The framework's types take no other bound. */
export type AnyAgent = Agent<any, any>;
export type Result = RunResult<any, any> | StreamedRunResult<any, any>;

/** The arguments of `Runner.run`. */
export interface RunCall {
  runner: Runner;
  agent: AnyAgent;
  input: string | AgentInputItem[] | RunState<any, any>;
  options: Omit<NonStreamRunOptions<any>, "stream"> & { stream?: boolean };
}
/* eslint-enable @typescript-eslint/no-explicit-any */

export type Run = (call: RunCall) => Promise<Result>;

/** Puts a function around each `Runner.run` of the process. */
export function interceptRuns(around: (call: RunCall, next: Run) => Promise<Result>): void {
  type Method = (
    this: Runner,
    agent: AnyAgent,
    input: RunCall["input"],
    options?: RunCall["options"],
  ) => Promise<Result>;
  const prototype = Runner.prototype as { run: Method };
  const { run } = prototype;
  const next: Run = ({ runner, agent, input, options }) => run.call(runner, agent, input, options);
  prototype.run = function (agent, input, options) {
    return around({ runner: this, agent, input, options: options ?? {} }, next);
  };
}

/** One call of `OpenAIResponsesCompactionSession.runCompaction`, and how far it has come with its session. */
export interface Compaction {
  /** The runner has asked for it, and the wrapper reads the history anew. Otherwise it may use what it read earlier. */
  readonly automatic: boolean;
  stage: "new" | "read" | "cleared" | "over";
}

export const currentCompaction = new AsyncLocalStorage<Compaction>();

export function interceptCompactions(): void {
  const { prototype } = OpenAIResponsesCompactionSession;
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is applied to its object.
  const { runCompaction } = prototype;
  prototype.runCompaction = function (...args) {
    const [, , ownership] = args;
    return currentCompaction.run({ automatic: ownership !== undefined, stage: "new" }, () =>
      runCompaction.apply(this, args),
    );
  };
}
