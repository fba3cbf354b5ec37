// Function tools as steps. They include MCP servers' tools and agents that are used as tools.

import { AsyncLocalStorage } from "node:async_hooks";

import {
  type FunctionTool,
  type ToolGuardrailFunctionOutput,
  invokeFunctionTool,
  tool as newTool,
} from "@openai/agents";
import { getToolCallDisplayName } from "@openai/agents/utils";

import { IN_DOUBT, callTool, hasEnded, storedResult, toolStep } from "../adapters/agent-steps.js";
import { DurableRun } from "./durable-run.js";
import { TOOL_ERROR, approvalNeeded } from "./internals.js";
import { type StoredOutput, fromStored, toStored } from "./outputs.js";

type InputGuardrail = NonNullable<FunctionTool["inputGuardrails"]>[number];

/** The run that an agent is about to have, while it is being called as a tool. It is taken once. */
export const nestedRun = new AsyncLocalStorage<{ run?: DurableRun }>();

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
  { step, repeatable, ...marks }: { step: string; repeatable: boolean } & Omit<StoredOutput, "output">,
  work: () => unknown,
  inDoubt: (text: string) => unknown,
): Promise<unknown> {
  return run.durably(async () => {
    await run.draft?.save();
    const call = async (): Promise<StoredOutput> => ({ ...toStored(await work()), ...marks });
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
    const answer = hasEnded(run.turn, step) ? undefined : await nestedRun.run({ run: run.nested(call.callId) }, work);
    return runStep(
      run,
      { step, repeatable: true, unchecked },
      () => answer,
      (text) => text,
    );
  };
  const inputGuardrails = tool.inputGuardrails?.map(settled);
  return copyWith(tool, { invoke, inputGuardrails, needsApproval: never as never, timeoutMs: undefined });
}

/** A refusal is the call's step, so that no replay runs a call that was refused, or refuses one that has run. */
function settled(guardrail: InputGuardrail): InputGuardrail {
  const check: InputGuardrail["run"] = async (data) => {
    const run = DurableRun.current;
    const step = toolStep(run.number, data.toolCall.callId);
    const verdict = hasEnded(run.turn, step) ? storedVerdict(run, step) : await guardrail.run(data);
    const { behavior } = verdict;
    if (behavior?.type !== "rejectContent") {
      return verdict;
    }
    const terms = { step, repeatable: false, refused: true } as const;
    const message = (await runStep(run, terms, () => behavior.message, String)) as string;
    return { ...verdict, behavior: { ...behavior, message } };
  };
  return { ...guardrail, run: check };
}

function storedVerdict(run: DurableRun, step: string): ToolGuardrailFunctionOutput {
  const found = storedResult([run.turn.journal.stored.get(step)!], step);
  const { refused, output } = ("result" in found ? found.result : {}) as StoredOutput;
  return { behavior: refused ? { type: "rejectContent", message: output as string } : { type: "allow" } };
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
