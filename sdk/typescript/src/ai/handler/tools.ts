// Tools as steps.

import { setImmediate } from "node:timers/promises";
import { isGeneratorFunction } from "node:util/types";

import type { ToolSet } from "ai";

import { IN_DOUBT, NOT_RUN, approvalWait, callTool, rejection, toolStep } from "../../adapters/agent-steps.js";
import { StepFailedError } from "../../worker/journal.js";
import { turnError } from "../../worker/turn-error.js";
import { type Outcome, told } from "./calls.js";
import type { Run } from "./run.js";

type Tool = ToolSet[string];
type CallOptions = { toolCallId: string };
type Execute = (input: unknown, options: CallOptions) => unknown;

/** Returns a copy of a tool whose `execute` is a step. */
export function durableTool(run: Run, toolName: string, tool: Tool): Tool {
  const original = tool.execute?.bind(tool) as Execute | undefined;
  if (!original) {
    return tool;
  }
  const execute = async (
    input: unknown,
    options: CallOptions,
    report?: (output: unknown) => void,
  ): Promise<unknown> => {
    const call = { toolCallId: options.toolCallId, toolName, input, dynamic: tool.type === "dynamic" };
    let thrown: { error: unknown } | undefined;
    const work = async (): Promise<unknown> => lastOutput(await original(input, options), report);
    const outcome = await run.vital(
      outcomeOf(run, call, () =>
        work().catch((error: unknown) => {
          thrown = { error };
          throw error;
        }),
      ),
    );
    if ("error" in outcome) {
      const { name, message } = outcome.error;
      throw thrown ? thrown.error : name ? Object.assign(new Error(message), { name }) : message;
    }
    return outcome.output;
  };
  return { ...tool, execute: isGeneratorFunction(tool.execute) ? streaming(execute) : execute };
}

async function outcomeOf(
  run: Run,
  call: { toolCallId: string; toolName: string; input: unknown },
  work: () => Promise<unknown>,
): Promise<Outcome> {
  const { turn, going, modelCalls } = run;
  const name = toolStep(modelCalls, call.toolCallId);
  const known = (outcome: Outcome): Outcome => (run.outcomes.set(name, outcome), outcome);
  await run.modelStep;
  // A refusal holds even if the tool has since been changed to need no approval.
  const answered = turn.answered(approvalWait(modelCalls, call.toolCallId));
  const refusal = answered && rejection(answered.answer);
  if (refusal) {
    return known({ error: { message: refusal }, shown: rejection("no")! });
  }
  run.answer.noteStart(modelCalls, call);
  if (!turn.journal.stored.has(name)) {
    run.endReplay();
    await setImmediate(); // for the chunks that are on their way
    await run.checkpoint();
  }
  going.signal.throwIfAborted();

  const step = async (): Promise<Outcome> => {
    if (going.ended) {
      return told(NOT_RUN);
    }
    known(told(IN_DOUBT));
    try {
      return { output: await work() };
    } catch (error) {
      if (going.ended) {
        turn.signal.throwIfAborted();
        return told(IN_DOUBT);
      }
      return failure(run, error);
    }
  };
  try {
    const repeatable = run.options.repeatable?.includes(call.toolName);
    return known(await callTool<Outcome>(turn, name, step, told, { repeatable }));
  } catch (error) {
    // The tool has run, and its output is too large or no JSON.
    if (error instanceof StepFailedError) {
      return known(failure(run, error.message));
    }
    throw error;
  }
}

function failure(run: Run, error: unknown): Outcome {
  const text = error instanceof Error || typeof error === "string" ? error : (JSON.stringify(error) ?? "unknown error");
  const name = error instanceof Error ? error.name : undefined;
  return { error: { name, message: turnError(text).message }, shown: run.shown(error) };
}

/** A tool may yield outputs as it works, of which the last is its result. */
async function lastOutput(result: unknown, report?: (output: unknown) => void): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) {
    return result;
  }
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>) {
    report?.(last);
  }
  return last;
}

function streaming(
  execute: (...call: [...Parameters<Execute>, (output: unknown) => void]) => Promise<unknown>,
): Execute {
  return (input, options) =>
    new ReadableStream({
      async start(outputs) {
        outputs.enqueue(await execute(input, options, (output) => outputs.enqueue(output)));
        outputs.close();
      },
    });
}
