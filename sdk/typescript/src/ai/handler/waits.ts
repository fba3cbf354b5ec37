// Approvals and the page's tools as waits. Their answers change the message as `useChat` would.

import { type ToolSet, getToolName } from "ai";

import { approvalWait, askApproval, outputWait } from "../../adapters/agent-steps.js";
import { formatCall, parseApproval } from "../wire.js";
import { type Call, type Entry, callsOf, checkOutput, hide, stepOf } from "./calls.js";
import type { Run } from "./run.js";

/** Returns the calls that the model cannot go on without, and that the worker cannot end by itself. */
export function waitingCalls({ message }: Entry, tools: ToolSet | undefined): Call[] {
  return callsOf(message).filter(
    (call) =>
      call.part.state === "approval-requested" ||
      (isForPage(call, tools) && (call.part.state === "input-available" || isApproved(call))),
  );
}

/**
 * Gives the calls that need an approval the arguments that they had when it was first asked for. A schema may give a
 * replay others, and the AI SDK then refuses the call.
 */
export async function keepArguments({ turn, modelCalls }: Run, calls: Call[]): Promise<void> {
  const parts = calls.map(({ part }) => part).filter(({ state }) => state === "approval-requested");
  if (parts.length === 0) {
    return;
  }
  const inputs = (): [string, string][] => parts.map(({ toolCallId, input }) => [toolCallId, JSON.stringify(input)]);
  const asked = new Map(await turn.step(`arguments:${modelCalls}`, inputs, { repeatable: true }));
  for (const part of parts) {
    const text = asked.get(part.toolCallId);
    if (text && text !== JSON.stringify(part.input)) {
      part.input = JSON.parse(text);
    }
  }
}

/** Suspends the turn, or puts the answer in the call's part. A tool of the page may need two answers. */
export async function waitFor(run: Run, call: Call, tools: ToolSet | undefined): Promise<void> {
  await (call.part.state === "approval-requested" ? waitForApproval(run, call) : waitForOutput(run, call, tools));
}

async function waitForApproval({ turn, options, answer }: Run, call: Call): Promise<void> {
  const { step, part } = call;
  const [name, tool] = [approvalWait(step, part.toolCallId), getToolName(part)];
  const forOwner = !options.staffOnly?.includes(tool);
  answer.noteWait(name);
  const refusal = await askApproval(turn, name, { tool, arguments: part.input }, { forOwner });
  // The reason that staff give is for the model, and not for the user.
  const reason = forOwner ? parseApproval(turn.answered(name)!.answer).reason : undefined;
  const approval = { ...part.approval, approved: !refusal, reason };
  Object.assign(part, { state: "approval-responded", approval });
  if (refusal || part.providerExecuted) {
    const forModel = { ...approval, ...answer.hidden[stepOf(call)]?.approval, reason: refusal };
    hide(answer.hidden, stepOf(call), { approval: forModel as typeof part.approval });
  }
}

async function waitForOutput(run: Run, { step, part }: Call, tools: ToolSet | undefined): Promise<void> {
  const { toolCallId, input } = part;
  const tool = getToolName(part);
  const name = outputWait(step, toolCallId);
  run.answer.noteWait(name);
  const answer = await run.turn.ask(name, formatCall(tool, input, toolCallId), { forOwner: true });
  const given = await checkOutput(answer, tools?.[tool]);
  const failed = "errorText" in given;
  Object.assign(part, given, { state: failed ? "output-error" : "output-available" });
  await run.answer.add(
    failed
      ? { type: "tool-output-error", toolCallId, ...given }
      : { type: "tool-output-available", toolCallId, ...given },
  );
}

function isForPage({ part }: Call, tools: ToolSet | undefined): boolean {
  return !part.providerExecuted && !tools?.[getToolName(part)]?.execute;
}

function isApproved({ part }: Call): boolean {
  return part.state === "approval-responded" && part.approval.approved;
}
