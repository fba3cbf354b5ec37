// Keeps a long history bounded. A message holds its tools' results, so a cut before a user's message leaves it valid.

import { createHash } from "node:crypto";

import type { UIMessage } from "ai";

import { checkString } from "../../check.js";
import { View } from "../../gen/aimon/session/v1/record_pb.js";
import { readTranscript } from "../../transcript.js";
import type { Turn } from "./options.js";

/** A summary lists the questions that it stands for, so that an edit of one is told from a new question. */
type Summary = UIMessage<{ questions?: string[] } | undefined>;

/** Returns how many of the first messages to compact. */
export function countToCompact(messages: UIMessage[], most: number): number {
  if (messages.length <= most) {
    return 0;
  }
  const from = messages.length - Math.floor(most / 2);
  return messages.findIndex((message, index) => index >= from && message.role === "user");
}

/** Returns the summary that takes the place of some messages and of the summary before them. */
export function newSummary(earlier: UIMessage | undefined, messages: UIMessage[], text: string): UIMessage {
  checkString("the result of summarize", text);
  const questions = questionsOf(earlier).concat(messages.filter(({ role }) => role === "user").map(hashOf));
  const parts = text ? [{ type: "text" as const, text: `A summary of the conversation so far:\n${text}` }] : [];
  return { id: "summary", role: "user", parts, metadata: { questions } };
}

/** Whether one of the messages is an edit of a question that the summary stands for. */
export function editsSummary(summary: UIMessage | undefined, messages: UIMessage[]): boolean {
  const questions = new Set(questionsOf(summary));
  return questions.size > 0 && messages.some((message) => message.role === "user" && questions.has(hashOf(message)));
}

/** Reads every message that the session has stored, with those that are compacted. */
export async function readOriginals({ claim, sessionId, signal }: Turn): Promise<string[]> {
  const request = { sessionId, view: View.ALL };
  const entries = await readTranscript(claim.host.connection, request, { signal, windowMs: Infinity });
  return entries.map((entry) => entry.message);
}

function questionsOf(summary: UIMessage | undefined): string[] {
  return (summary as Summary | undefined)?.metadata?.questions ?? [];
}

function hashOf({ id }: UIMessage): string {
  return createHash("sha256").update(id).digest("base64url").slice(0, 8);
}
