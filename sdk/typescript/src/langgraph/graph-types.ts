import type { RunnableConfig } from "@langchain/core/runnables";
import type { LangGraphRunnableConfig, StateSnapshot } from "@langchain/langgraph";
import type { BaseCheckpointSaver } from "@langchain/langgraph-checkpoint";

import type { PerTurn } from "../adapters/turns.js";
import type { RunningTurn } from "../worker/running-turn.js";

/** A compiled graph, an `entrypoint`, or an agent from LangChain's `createAgent`. */
export interface Graph<Output> {
  invoke(input: never, config?: never): Promise<Output>;
  withConfig(config: never): unknown;
}

export interface DurableGraphOptions<Output = unknown, Runtime = undefined> {
  /** Makes the graph's input. The default is the turn's input as a user's message in `messages`. */
  input?: (turn: RunningTurn<Runtime>) => unknown;
  /**
   * Makes the answer, which becomes JSON unless it is a string. The default is the `structuredResponse`, or else the
   * text of the last message, or else the whole output.
   */
  output?: (output: Output) => unknown;
  /** What you would pass to `invoke`, such as `recursionLimit`. The thread is the turn's session. */
  config?: PerTurn<Partial<LangGraphRunnableConfig>, Runtime>;
  /** The run's context, which nodes and tools can read. */
  context?: PerTurn<Record<string, unknown>, Runtime>;
  /** The names of the tools that run again if they were cut short, instead of being reported as in doubt. */
  repeatable?: readonly string[];
  /** The session's end user may see and answer the interrupts. */
  forOwner?: boolean;
}

/** What a graph and an agent have in common. */
export interface Runnable {
  checkpointer?: BaseCheckpointSaver | boolean;
  store?: unknown;
  /** An agent's. */
  graph?: Compiled;
  stream(input: unknown, config: RunnableConfig): Promise<AsyncIterable<unknown>>;
  withConfig(config: RunnableConfig): Runnable;
}

export interface Compiled extends Runnable {
  channels?: object;
  interruptBefore?: "*" | string[];
  interruptAfter?: "*" | string[];
  getState(config: RunnableConfig): Promise<StateSnapshot>;
  getSubgraphs(namespace: undefined, recurse: boolean): Iterable<[string, Compiled]>;
}

export const compiledOf = (runnable: Runnable): Compiled => runnable.graph ?? (runnable as Compiled);
