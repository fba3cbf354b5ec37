// The tool calls in an assistant's message, and what its user may not read of them.

import {
  type DynamicToolUIPart,
  type ToolSet,
  type ToolUIPart,
  type UIMessage,
  asSchema,
  getToolName,
  isToolUIPart,
} from "ai";

import { outputWait, storedResult, toolStep } from "../../adapters/agent-steps.js";
import type { Step } from "../../gen/aimon/session/v1/turn_pb.js";
import { type ToolOutput, parseToolOutput } from "../wire.js";

export type ToolPart = ToolUIPart | DynamicToolUIPart;

/** `step` is the number of the model call that asked. */
export interface Call {
  step: number;
  part: ToolPart;
}

/** The result of a tool's step. An error is kept as the tool threw it, with the text for the user. */
export type Outcome = { output: unknown } | { error: { name?: string; message: string }; shown: string };

/** The fields of tool parts as the model is to have them, where the user has others, by the name of the tool's step. */
export type Hidden = Record<string, Partial<Pick<ToolPart, "input" | "errorText" | "approval">>>;

/** The message is as its user reads it. */
export interface Entry {
  message: UIMessage;
  hidden: Hidden;
}

export const MASKED = "An error occurred.";

export function callsOf(message: UIMessage): Call[] {
  let step = 0;
  return message.parts.flatMap((part) => {
    step += Number(part.type === "step-start");
    return isToolUIPart(part) ? [{ step, part }] : [];
  });
}

export function stepOf({ step, part }: Call): string {
  return toolStep(step, part.toolCallId);
}

export function isOpen({ part }: Call): boolean {
  return !part.state.startsWith("output-") || (part.state === "output-available" && part.preliminary === true);
}

/** Whether a message can have hidden fields. */
export function mayHide(message: UIMessage): boolean {
  return callsOf(message).some(({ part }) => part.state === "output-error" || part.approval);
}

export function hide(hidden: Hidden, name: string, fields: Hidden[string]): void {
  hidden[name] = { ...hidden[name], ...fields };
}

/** Returns the message as the model is to have it. */
export function reveal({ message, hidden }: Entry): UIMessage {
  const fields = new Map<unknown, Hidden[string]>(callsOf(message).map((call) => [call.part, hidden[stepOf(call)]!]));
  return { ...message, parts: message.parts.map((part) => ({ ...part, ...fields.get(part) }) as typeof part) };
}

/** Gives each of the worker's and the page's calls that has no result the one from `outcomeOf`. */
export async function closeCalls(entry: Entry, outcomeOf: (call: Call) => Outcome | Promise<Outcome>): Promise<void> {
  for (const call of callsOf(entry.message).filter((each) => isOpen(each) && !each.part.providerExecuted)) {
    const outcome = await outcomeOf(call);
    const ending =
      "error" in outcome
        ? { state: "output-error", errorText: outcome.shown, output: undefined }
        : { state: "output-available", output: outcome.output ?? null };
    Object.assign(call.part, ending, { approval: undefined, preliminary: undefined });
    if ("error" in outcome && outcome.error.message !== outcome.shown) {
      hide(entry.hidden, stepOf(call), { errorText: outcome.error.message });
    }
  }
}

/** Returns an error whose text anyone may read. */
export function told(text: string): Outcome {
  return { error: { message: text }, shown: text };
}

/** Returns what a chain's journal knows of a call. */
export async function outcomeIn(steps: readonly Step[], call: Call, tools: ToolSet | undefined): Promise<Outcome> {
  const wait = outputWait(call.step, call.part.toolCallId);
  const answer = steps.find(({ name }) => name === wait)?.result;
  if (answer) {
    const given = await checkOutput(answer, tools?.[getToolName(call.part)]);
    return "errorText" in given ? told(given.errorText) : given;
  }
  const stored = storedResult(steps, stepOf(call));
  if ("result" in stored) {
    return stored.result as Outcome;
  }
  const failed = steps.some(({ name, error }) => error && name === stepOf(call));
  return failed ? { error: { message: stored.text }, shown: MASKED } : told(stored.text);
}

/** A page's output comes from the user, so it is held to the tool's `outputSchema`. */
export async function checkOutput(answer: string, tool: ToolSet[string] | undefined): Promise<ToolOutput> {
  const given = parseToolOutput(answer);
  if ("output" in given && tool?.outputSchema) {
    const checked = await asSchema<unknown>(tool.outputSchema).validate?.(given.output);
    if (checked) {
      return checked.success ? { output: checked.value } : { errorText: "The output does not fit the tool's schema." };
    }
  }
  return given;
}
