// What the model must hear of the turns that did not succeed, before the new question.

import { AIMessage, type BaseMessage, HumanMessage, type ToolMessage } from "@langchain/core/messages";
import type { SerializerProtocol } from "@langchain/langgraph-checkpoint";

import type { Step, UnfinishedTurn } from "../gen/aimon/session/v1/turn_pb.js";
import { type CutRun, ending, inDoubt } from "./cut-runs.js";
import { hasTasks } from "./internals.js";
import { modelResults } from "./model-steps.js";
import { recordedResult } from "./tool-steps.js";

/** The step that stores the id of the checkpoint from which a chain starts. */
export const START_STEP = "start";

export type Chain = { turn: UnfinishedTurn; steps: Step[] };

function startOf({ steps }: Chain): string | undefined {
  const result = steps.find(({ name }) => name === START_STEP)?.result;
  return result ? (JSON.parse(result) as string) : undefined;
}

/** The inputs of the last chains, whose handler ended before its first step. */
export function neverStarted(chains: Chain[]): string[] {
  return chains.slice(chains.findLastIndex((chain) => startOf(chain) !== undefined) + 1).map(({ turn }) => turn.input);
}

/** Returns the messages that the graph's `history` lacks. */
export async function missedMessages(
  serde: SerializerProtocol,
  chains: Chain[],
  latest: CutRun | undefined,
  history: unknown[],
): Promise<BaseMessage[]> {
  // The chains after the last that stored a checkpoint have not told the graph anything.
  const latestId = latest?.tuple.checkpoint.id ?? "";
  const last = chains.findLastIndex((chain) => (startOf(chain) ?? latestId) !== latestId);
  const questions = chains.slice(last + 1).map(({ turn }) => new HumanMessage(turn.input));
  if (!latest || !hasTasks(latest.tuple)) {
    return questions;
  }
  const steps = chains[last]?.steps ?? [];
  const results = modelResults(steps);
  const recorded = new Map<BaseMessage, Promise<ToolMessage>>();
  const ended = ending(latest, "messages", history, (call, asked) => {
    const makers = results.filter(({ calls }) => calls.some(({ id }) => id === call.id));
    const maker = makers.find(({ calls }) => calls[0]!.messageId === asked.id) ?? makers.at(-1);
    const standIn = inDoubt(call);
    // A call that no single reply could be matched to has its step under another number.
    const elsewhere = steps.some(({ name }) => /^tool:[\da-f]{32}[:.]/.test(name) && isFor(name, call));
    if (maker && !elsewhere) {
      recorded.set(standIn, recordedResult(serde, steps, maker.number, call));
    }
    return standIn;
  });
  const closed = await Promise.all(ended.map(async (message) => (await recorded.get(message)) ?? message));
  const partial = chains[last] && partialText(chains[last]);
  return [...closed, ...(partial ? [new AIMessage(partial)] : []), ...questions];
}

function isFor(step: string, { id, name }: { id?: string; name: string }): boolean {
  return step.endsWith(`:${id}`) || step.includes(`:${name}`);
}

/** What a turn emitted after its last finished model call. Calls that streamed at the same time leave no such text. */
function partialText({ turn, steps }: Chain): string {
  let text = turn.partial.join("");
  for (const { emitted, turnId } of modelResults(steps)) {
    if (text.startsWith(emitted)) {
      text = text.slice(emitted.length);
    } else if (turnId === turn.turnId) {
      return "";
    }
  }
  return text.trim() && text;
}
