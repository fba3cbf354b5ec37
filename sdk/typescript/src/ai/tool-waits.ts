// Matches the parts of an assistant's message with the waits of its turn.

import type { DynamicToolUIPart, ToolUIPart, UIMessage } from "ai";

import type { Wait } from "../gen/aimon/session/v1/turn_pb.js";
import { callIdOf, formatApproval, parseApproval, parseToolOutput } from "./wire.js";

type Part = UIMessage["parts"][number];
type ToolPart = ToolUIPart | DynamicToolUIPart;

export function isToolPart(part: Part): part is ToolPart {
  return "toolCallId" in part;
}

/** Only a call of the last step can be waited for. Earlier steps may have used the same ids. */
export function partFor({ parts }: UIMessage, wait: Wait): ToolPart | undefined {
  const callId = callIdOf(wait);
  return parts
    .slice(parts.findLastIndex((part) => part.type === "step-start") + 1)
    .filter(isToolPart)
    .find((part) => part.toolCallId === callId || part.approval?.id === wait.name);
}

/** Returns the answers that a message holds to those waits, by name. */
export function answersIn(message: UIMessage, waits: Wait[]): [string, string][] {
  return waits.flatMap((wait): [string, string][] => {
    const part = partFor(message, wait);
    if (callIdOf(wait) === undefined) {
      return part?.state === "approval-responded" ? [[wait.name, formatApproval(part.approval)]] : [];
    }
    if (part?.state === "output-available") {
      return [[wait.name, JSON.stringify({ output: part.output ?? null })]];
    }
    return part?.state === "output-error" ? [[wait.name, JSON.stringify({ errorText: part.errorText ?? "" })]] : [];
  });
}

/** Puts into a stored message the answers that have been given since. */
export function addAnswers(message: UIMessage, waits: Wait[]): void {
  for (const wait of waits) {
    const part = wait.answer ? partFor(message, wait) : undefined;
    if (part && callIdOf(wait) === undefined) {
      const approval = { ...part.approval, ...parseApproval(wait.answer) };
      Object.assign(part, { state: "approval-responded", approval });
    } else if (part) {
      const result = parseToolOutput(wait.answer);
      Object.assign(part, result, { state: "output" in result ? "output-available" : "output-error" });
    }
  }
}

/** Takes out the requests for approval that the user cannot answer: those for staff, and those that were cancelled. */
export function withRequestsOnly(message: UIMessage, open: ReadonlySet<string>): UIMessage {
  const parts = message.parts.map((part) =>
    isToolPart(part) && part.state === "approval-requested" && !open.has(part.approval.id)
      ? { ...part, state: "input-available", approval: undefined }
      : part,
  );
  return { ...message, parts } as UIMessage;
}
