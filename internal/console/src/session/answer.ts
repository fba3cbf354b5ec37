import { timestampDate } from "@bufbuild/protobuf/wkt";
import { type Client, type Scope, type Turn, hasReason } from "sessiond";

import type { Asked } from "./asked.js";
import { headingOf, isScheduled } from "./turns.js";

/** Answers exactly what was asked. If that is no longer open, the error says what came first. */
export async function sendAnswer(
  client: Client,
  { turn, wait }: Asked,
  answer: string,
  remember: Scope,
): Promise<void> {
  const { sessionId, turnId } = turn;
  if (wait) {
    await client.answer(sessionId, turnId, wait.name, answer, { remember });
    return;
  }
  const { agent } = await client.getRecord(sessionId);
  try {
    await client.submit({ sessionId, agent, input: answer, resumes: turnId, mustExist: true });
  } catch (error) {
    const first = hasReason(error, "NOT_RESUMABLE") && (await firstAfter(client, turn));
    if (!first) throw error;
    // A turn does not record who submitted it.
    const what = first.resumes === turnId ? "another caller answered" : "other input ended the suspension";
    const at = timestampDate(first.createdAt!).toISOString();
    throw new Error(`${what} at ${at}, with “${headingOf(first)}”`, { cause: error });
  }
}

/** The first later turn that counts: one that was cancelled in the queue, or whose time has not come, does not. */
async function firstAfter(client: Client, { sessionId, turnId }: Turn): Promise<Turn | undefined> {
  let first;
  for await (const later of client.listTurns(sessionId, { reverse: true })) {
    if (later.turnId === turnId) break;
    if (later.endedAt ? later.attempt > 0 : !isScheduled(later)) first = later;
  }
  return first;
}
