import type { UIMessage } from "ai";

import type { Client } from "../client.js";
import { type Chain, hasFailed, openWaits, unfinishedChains } from "../chains.js";
import { View } from "../gen/aimon/session/v1/record_pb.js";
import { type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import { hasEnded } from "../messages.js";
import { addAnswers, withRequestsOnly } from "./tool-waits.js";
import { type ChatInput, currentMessages, parseInput, parseMessage, questionsOf } from "./wire.js";

export interface StoredChat {
  /** With the questions that no worker has stored yet, and without an answer that is being written. */
  messages: UIMessage[];
  /** The turn that is under way, waits or has failed. */
  turn?: Turn;
  /** Other chains come after that turn's. */
  more: boolean;
}

export async function readChat(client: Client, sessionId: string): Promise<StoredChat> {
  // The turns come first, so that one that ends meanwhile is followed, and not missed.
  const unfinished = await unfinishedChains(client, sessionId);
  const entries = await client.readTranscript(sessionId, { view: View.ALL });
  const firstOpen = unfinished.findIndex(({ last }) => !hasEnded(last) || openWaits(last).length > 0);
  const chains = firstOpen < 0 ? unfinished : unfinished.slice(0, firstOpen + 1);

  let messages = currentMessages(entries.map(({ message }) => parseMessage(message)));
  const writers = new Set(entries.map(({ turnId }) => turnId));
  const unwritten = chains.slice(chains.findLastIndex(({ turnIds }) => turnIds.some((id) => writers.has(id))) + 1);
  for (const input of unwritten.flatMap((chain) => inputOf(chain) ?? [])) {
    messages = currentMessages([...messages, ...questionsOf(input, messages)]);
  }

  const last = chains.at(-1)?.last;
  const turn = last && (!hasEnded(last) || hasFailed(last) || last.state === TurnState.SUSPENDED) ? last : undefined;
  if (turn && messages.at(-1)?.role === "assistant") {
    const answer = messages.pop()!;
    // A turn that is queued to resume a wait may have no worker for a while, and its message so far is whole.
    if (hasEnded(turn) || (turn.resumes && !turn.retries && turn.attempt === 0)) {
      const { waits } = hasEnded(turn) ? turn : await client.getTurn(sessionId, turn.resumes);
      addAnswers(answer, waits);
      messages.push(answer);
    }
  }
  const open = new Set(turn && openWaits(turn).map(({ name }) => name));
  return {
    messages: messages.map((message) => withRequestsOnly(message, message === messages.at(-1) ? open : new Set())),
    turn,
    more: chains.length < unfinished.length,
  };
}

/** An input that the worker refuses has no question to show. */
export function inputOf({ input, id }: Chain): ChatInput | undefined {
  try {
    return parseInput(input, id);
  } catch {
    return undefined;
  }
}
