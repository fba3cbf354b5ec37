// All that relies on the insides of LangChain and LangGraph.

import { AsyncLocalStorage } from "node:async_hooks";

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { BaseMessageLike } from "@langchain/core/messages";
import type { LLMResult } from "@langchain/core/outputs";
import { type RunnableConfig, RunnableToolLike } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { StructuredTool } from "@langchain/core/tools";
import { type Interrupt, START, getConfig } from "@langchain/langgraph";
import {
  type Checkpoint,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  INTERRUPT,
  RESUME,
  TASKS,
} from "@langchain/langgraph-checkpoint";

import { invalid } from "../check.js";
import { currentTurn } from "../worker/current-turn.js";
import { fieldOf } from "./messages.js";

export type InvokeTool = (config?: RunnableConfig) => Promise<unknown>;

/** One go through the graph, or through a tool that it calls. */
export interface Scope {
  turn: object;
  model: (prompts: BaseMessageLike[][], generate: () => Promise<LLMResult>, scope: Scope) => Promise<LLMResult>;
  tool: (name: string, input: unknown, config: RunnableConfig, invoke: InvokeTool, scope: Scope) => Promise<unknown>;
  /** The first step of the tool call that this is inside, or "". */
  within: string;
  /** The calls that it has been given an outcome for. Another such call is a new one. */
  served: Set<string>;
  /** Set inside a model call. */
  stream?: { runId?: string; quiet: boolean; emit: (text: string) => Promise<void> };
}

const scopes = new AsyncLocalStorage<Scope>();
let wrapped = false;

/** A background task that a tool starts is no part of the turn. */
export function currentScope(): Scope | undefined {
  const scope = scopes.getStore();
  return scope?.turn === currentTurn.getStore() ? scope : undefined;
}

/**
 * A node may call any model or tool that it can reach, and a callback can watch such a call but cannot answer it. So the
 * base classes' entry points are wrapped. Outside a scope they do what they did.
 */
export function runIn<T>(scope: Scope, run: () => T): T {
  if (!wrapped) {
    wrapped = true;
    wrapModels();
    wrapTools(StructuredTool.prototype);
    wrapTools(RunnableToolLike.prototype as RunnableToolLike);
  }
  return scopes.run(scope, run);
}

/* eslint-disable @typescript-eslint/unbound-method -- each is called on the object that its wrapper was called on */

function wrapModels(): void {
  const models = BaseChatModel.prototype as BaseChatModel;
  const { generate, _streamIterator: stream } = models;
  // A model that another one calls is part of that one's step.
  const outermost = (scope = currentScope()): Scope | undefined => (scope?.stream ? undefined : scope);
  models.generate = function (...args) {
    const [scope, call] = [outermost(), (): Promise<LLMResult> => generate.apply(this, args)];
    return scope ? scope.model(args[0], call, scope) : call();
  };
  // A step has a result only when it ends, so the node gets one chunk. The turn's readers still get each delta.
  async function* whole(model: BaseChatModel, ...args: Parameters<typeof stream>): ReturnType<typeof stream> {
    yield await model.invoke(...args);
  }
  models._streamIterator = function (...args) {
    return outermost() ? whole(this, ...args) : stream.apply(this, args);
  };
}

function wrapTools(tools: { name: string; invoke(input: unknown, config?: RunnableConfig): Promise<unknown> }): void {
  const { invoke } = tools;
  tools.invoke = function (input, config) {
    const scope = currentScope();
    const call: InvokeTool = (own) => invoke.call(this, input, own ?? config);
    return scope ? scope.tool(this.name, input, config ?? {}, call, scope) : call();
  };
}

/* eslint-enable @typescript-eslint/unbound-method */

/** What a tool call has been answered so far. */
export interface ToolAnswers {
  /** For its own `interrupt` calls, in order. */
  own: unknown[];
  /** For those of the graphs that it runs, by their id. */
  nested: Record<string, unknown>;
}

/**
 * Prepares a tool call that counts its interrupts and subgraphs by itself. LangGraph counts them by task, in the order
 * of the calls, so a tool that is replayed would pass its answer or its subgraph's state on to the next.
 */
export function isolate(
  config: RunnableConfig,
  answers: ToolAnswers,
  firstSubgraph: number,
): { run: (invoke: InvokeTool) => Promise<unknown>; hasAsked: () => boolean } {
  const around = getConfig() ?? {};
  const given: Record<string, unknown> = { ...around.configurable, ...config.configurable };
  const send = given.__pregel_send as ((writes: [string, unknown][]) => void) | undefined;
  if (!send || typeof fieldOf(given.__pregel_scratchpad, "interruptCounter") !== "number") {
    throw invalid("this version of @langchain/langgraph is not supported: its tasks have no scratchpad");
  }
  const scratchpad = {
    ...(given.__pregel_scratchpad as object),
    resume: [...answers.own],
    nullResume: undefined,
    interruptCounter: -1,
    subgraphCounter: firstSubgraph,
  };
  const configurable = {
    ...given,
    __pregel_scratchpad: scratchpad,
    __pregel_resume_map: answers.nested,
    __pregel_send: (writes: [string, unknown][]) => send(writes.filter(([channel]) => channel !== RESUME)),
  };
  return {
    run: (invoke) =>
      AsyncLocalStorageProviderSingleton.runWithConfig(
        { ...around, configurable },
        () => invoke({ ...config, configurable }),
        true,
      ),
    hasAsked: () => scratchpad.interruptCounter >= answers.own.length,
  };
}

/** The input of the task that the caller is inside, which is usually the graph's state. */
export function taskInput(): unknown {
  return (getConfig()?.configurable?.__pregel_scratchpad as { currentTaskInput?: unknown } | undefined)
    ?.currentTaskInput;
}

/** What tells a run's calls from those of other runs. Its subgraphs share it, and `getState` has none. */
export const runOf = (config: RunnableConfig): object | undefined => fieldOf(config, "control") as object | undefined;

/** Whether a checkpoint has nodes left to run. */
export function hasTasks({ checkpoint: { channel_values: values } }: CheckpointTuple): boolean {
  const sends = values[TASKS];
  const triggered = Object.keys(values).some((name) => name === START || name.startsWith("branch:to:"));
  return triggered || (Array.isArray(sends) && sends.length > 0);
}

/** Makes an agent's tool tasks look at the history, where their calls have results, and not at the call they were sent. */
export function dropSentCalls(values: Checkpoint["channel_values"]): void {
  for (const send of (values[TASKS] ?? []) as { args: unknown }[]) {
    if (fieldOf(send.args, "lg_tool_call")) {
      send.args = { messages: values.messages };
    }
  }
}

/**
 * Makes the next checkpoint hold the whole value of a delta channel, which it otherwise leaves out. LangGraph does that
 * when it drops a write to the channel, and this one belongs to no task.
 */
export function forceSnapshot(tuple: CheckpointTuple, channel: string): CheckpointTuple {
  return { ...tuple, pendingWrites: [...(tuple.pendingWrites ?? []), ["sessiond", channel, []]] };
}

/** Gives a run more signals. The config with which it reads its first checkpoint is the one that its loop goes on with. */
export function stopWith(config: RunnableConfig, signals: AbortSignal[]): void {
  config.signal = AbortSignal.any(config.signal ? [config.signal, ...signals] : signals);
}

/**
 * The stored interrupts that no run has been given an answer to. LangGraph takes a repeated answer to a task's first
 * interrupt for the answer to its next, so none may be given twice. It stores each under the interrupt's id.
 */
export function neverResumed(writes: CheckpointPendingWrite[]): Interrupt[] {
  const resumed = new Set(writes.flatMap(([id, channel]) => (channel === RESUME ? id : [])));
  const stored = writes.flatMap(([, channel, value]) => (channel === INTERRUPT ? (value as Interrupt[]) : []));
  return stored.filter(({ id = "" }) => !resumed.has(id));
}
