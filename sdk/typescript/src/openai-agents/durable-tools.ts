// Function tools as steps. They include MCP servers' tools and agents that are used as tools.

import { AsyncLocalStorage } from "node:async_hooks";

import { type FunctionTool, invokeFunctionTool, tool as newTool } from "@openai/agents";
import { getToolCallDisplayName } from "@openai/agents/utils";

import { IN_DOUBT, callTool, hasEnded, toolStep } from "../adapters/agent-steps.js";
import { DurableRun } from "./durable-run.js";
import { TOOL_ERROR, approvalNeeded } from "./internals.js";
import { type StoredOutput, fromStored, toStored } from "./outputs.js";

/** The run that an agent is about to have, while it is being called as a tool. */
export const nestedRun = new AsyncLocalStorage<DurableRun | undefined>();

// The runner would ask for an approval of arguments that it cannot parse, unless `tool` itself has made this function.
const { needsApproval: never } = newTool({
  name: "never",
  description: "",
  parameters: { type: "object", properties: {}, required: [], additionalProperties: false },
  execute: () => "",
});

/** A copy with some fields changed. The framework keeps more under symbols that a spread would miss. */
export function copyWith<T extends object>(original: T, changes: Partial<T>): T {
  const fields = { ...Object.getOwnPropertyDescriptors(original), ...Object.getOwnPropertyDescriptors(changes) };
  return Object.create(Object.getPrototypeOf(original) as object, fields) as T;
}

/** Runs a tool as a step, once its call is in the history. `inDoubt` makes its output from what the model is to be told. */
export function runStep(
  run: DurableRun,
  { step, repeatable, unchecked }: { step: string; repeatable: boolean; unchecked?: true },
  work: () => unknown,
  inDoubt: (text: string) => unknown,
): Promise<unknown> {
  return run.durably(async () => {
    await run.draft?.save();
    const call = async (): Promise<StoredOutput> => ({ ...toStored(await work()), unchecked });
    return fromStored(await callTool(run.turn, step, call, (text) => toStored(inDoubt(text)), { repeatable }));
  });
}

/** The approval and the time limit are inside the copy's `invoke`, so that a nested run can wait and a replay is the same. */
export function durableFunction(tool: FunctionTool): FunctionTool {
  const invoke: FunctionTool["invoke"] = async (runContext, input, details) => {
    const run = DurableRun.current;
    const call = details!.toolCall!;
    const name = getToolCallDisplayName(call) ?? tool.name;
    const step = toolStep(run.number, call.callId);
    const args = parseJson(input);
    const decide = (): Promise<boolean> => approvalNeeded(tool, runContext, { input, json: args, callId: call.callId });
    const rejection = (await run.needsApproval(call.callId, step, decide)) && (await run.ask(call.callId, name, args));
    if (rejection) {
      return rejection;
    }
    const work = (): Promise<unknown> => invokeFunctionTool({ tool, runContext, input, details });
    const unchecked = tool.outputGuardrails?.length ? true : undefined;
    if (!("on" in tool)) {
      const repeatable = run.terms.repeatable.has(name) || run.terms.repeatable.has(tool.name);
      return runStep(
        run,
        { step, repeatable, unchecked },
        () => unlessCutShort(run, work(), details?.signal),
        (text) => text,
      );
    }
    // Only an agent's tool has `on`. That agent's calls are steps, and its answer is one too, so that a retry gets the same.
    await run.draft?.save();
    const answer = hasEnded(run.turn, step) ? undefined : await nestedRun.run(run.nested(call.callId), work);
    return runStep(
      run,
      { step, repeatable: true, unchecked },
      () => answer,
      (text) => text,
    );
  };
  return copyWith(tool, { invoke, needsApproval: never as never, timeoutMs: undefined });
}

/** A tool that throws after its signal may have had its effect, so the model must not be told to try again. */
async function unlessCutShort(run: DurableRun, work: Promise<unknown>, signal?: AbortSignal): Promise<unknown> {
  try {
    const output = await work;
    if (output !== TOOL_ERROR || !signal?.aborted) {
      return output;
    }
  } catch (error) {
    if (!signal?.aborted) {
      throw error;
    }
  }
  run.turn.signal.throwIfAborted(); // which leaves the step in doubt
  return IN_DOUBT; // The runner has cancelled it, because another tool has failed.
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
