import { timestampDate } from "@bufbuild/protobuf/wkt";
import { type Client, type Scope, hasReason } from "sessiond";

import type { Asked } from "./drafts.js";
import { headingOf } from "./turns.js";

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
    const { continuedBy } = hasReason(error, "NOT_RESUMABLE") ? await client.getTurn(sessionId, turnId) : {};
    if (!continuedBy) throw error;
    // A turn does not record who submitted it.
    const first = await client.getTurn(sessionId, continuedBy);
    const at = timestampDate(first.createdAt!).toISOString();
    throw new Error(`another caller answered at ${at}, with “${headingOf(first)}”`, { cause: error });
  }
}
