// Picks up what an earlier turn or attempt has left in the history, before a new run reads it.

import { isDeepStrictEqual } from "node:util";

import type { AgentInputItem } from "@openai/agents";

import { IN_DOUBT, storedResult, toolStep, unfinishedSteps } from "../adapters/agent-steps.js";
import type { Step } from "../gen/aimon/session/v1/turn_pb.js";
import { readTranscript } from "../transcript.js";
import { type Call, answers, asks, isInput, openCalls, resultOf } from "./calls.js";
import { toMessage } from "./draft.js";
import { decode, encode } from "./items.js";
import { type StoredOutput, fromStored } from "./outputs.js";
import type { TurnItems } from "./turn-items.js";

const WITHHELD = "This call has run, but its result has not passed the tool's guardrails.";

/** Gives a result to each of the history's last calls that has none, and that the new input does not answer. */
export async function closeCalls(items: TurnItems, input: AgentInputItem[]): Promise<void> {
  const { turn } = items;
  if (turn.unfinished.length === 0 && turn.attempt === 1 && turn.chainId === turn.id) {
    return;
  }
  const history = items.read(0).map(decode);
  const open = openCalls([...history.slice(history.findLastIndex(isInput) + 1), ...input]).filter(
    (call) => !input.includes(call),
  );
  if (open.length > 0) {
    const journals = await unfinishedSteps(turn);
    await items.add(open.flatMap((call) => resultOf(call, outputOf(call, journals))).map(encode));
  }
}

function outputOf({ callId }: Call, journals: Step[][]): unknown {
  for (const steps of journals.toReversed()) {
    const number = steps.findLast((step) => hasAsked(step, callId))?.name.match(/\d+/)?.[0];
    if (number !== undefined) {
      const name = toolStep(number, callId);
      const found = storedResult(steps, name);
      if ("result" in found) {
        const stored = found.result as StoredOutput;
        return stored.unchecked ? WITHHELD : fromStored(stored);
      }
      // An agent that is used as a tool has a step of its own only once it has answered.
      return steps.some((step) => step.name.startsWith(`model:${number}:${callId}:`)) ? IN_DOUBT : found.text;
    }
  }
  return IN_DOUBT; // A run without steps stores a call when its tool starts.
}

function hasAsked({ name, result }: Step, callId: string): boolean {
  if (!/^model:\d+(#\d+)?$/.test(name)) {
    return false;
  }
  const { output } = Object(JSON.parse(result || "null")) as { output?: unknown };
  return Array.isArray(output) && (output as AgentInputItem[]).some((item) => asks(item) === callId);
}

/**
 * Whether an earlier start of this turn has stored its question, in a handler that is not durable. If so, the history
 * is cut after that start's last result, and the run is to go on from there.
 */
export async function continuesQuestion(items: TurnItems, question: AgentInputItem[]): Promise<boolean> {
  const { turn } = items;
  const isRetry = turn.chainId !== turn.id && !turn.resumes;
  if (items.hasRun || question.length === 0 || (turn.attempt === 1 && !isRetry)) {
    return false;
  }
  const history = items.read(0).map(decode);
  const end = history.findLastIndex(isInput) + 1;
  const start = end - question.length;
  if (start < 0 || !isDeepStrictEqual(history.slice(start, end), question.map(toMessage).map(decode))) {
    return false;
  }
  const request = { sessionId: turn.sessionId, fromSeq: start + 1 };
  const [stored] = await readTranscript(turn.claim.host.connection, request, { signal: turn.active.signal });
  if (stored?.turnId !== turn.id && !(isRetry && stored?.turnId === turn.chainId)) {
    return false;
  }
  const keep = Math.max(history.findLastIndex((item) => (answers(item) ?? asks(item)) !== undefined) + 1, end);
  await items.change(() => Promise.resolve({ keep }));
  return true;
}
