// What the page's transport and the worker's handler agree on. Both import it, so it may not need Node.
//
// - A turn's input is the user's message. Its events are UIMessageChunks, and the transcript holds UIMessages, as JSON.
// - A chain makes one assistant message. Every attempt of each of its turns emits that message from its `start` chunk,
//   under the same id, so a page needs only the events of the latest.
// - Approvals and the calls of the page's tools are waits for the owner.

import type { UIMessage, UIMessageChunk } from "ai";

import { invalid } from "../check.js";

/** All of it comes from the user. */
export interface ChatInput {
  message: UIMessage;
  /** The user's messages just before it that the page has no answer to. They may never have reached a worker. */
  unanswered?: UIMessage[];
  /** What the page gave `sendMessage` or `regenerate` under that name. */
  body?: object;
}

/** A `tool-input-available` chunk has `forPage` if the page is to run the tool. */
export type ChatEvent = UIMessageChunk & { forPage?: true };

/** An approval, or the call of a tool that the page runs. `step` counts the chain's model calls. */
export interface ToolWait {
  kind: "approve" | "output";
  step: number;
  toolCallId: string;
}

/** The answer to an `output` wait, as JSON. */
export type ToolOutput = { output: unknown } | { errorText: string };

const FILE_SCHEME = "sessiond-file:";

export function formatInput({ message, unanswered, body }: ChatInput): string {
  return JSON.stringify({ ...message, ...(unanswered?.length && { unanswered }), body });
}

/** Input that is no message is the text of one, which gets the id of the chain's first turn. */
export function parseInput(input: string, chainId: string): ChatInput {
  const value = parseObject(input);
  if (!value || !("role" in value) || !Array.isArray(value.parts)) {
    return { message: { id: chainId, role: "user", parts: [{ type: "text", text: input }] } };
  }
  const { unanswered, body } = value;
  return {
    message: checkQuestion({ id: chainId, ...value }),
    ...(Array.isArray(unanswered) && { unanswered: unanswered.map(checkQuestion) }),
    ...(typeof body === "object" && body && { body }),
  };
}

function checkQuestion(value: unknown): UIMessage {
  const { id, role, parts, metadata } = (value ?? {}) as Record<string, unknown>;
  if (role !== "user" || typeof id !== "string" || !id || !Array.isArray(parts)) {
    throw invalid('a message in the input needs the role "user", an id that is text, and parts');
  }
  // A user who could send a tool's part could make up its result.
  if (!(parts as ({ type?: unknown } | null)[]).every((part) => /^(text$|file$|data-)/.test(String(part?.type)))) {
    throw invalid("a message in the input may have only text, file and data parts");
  }
  return { id, role, parts, ...(metadata !== undefined && { metadata }) } as UIMessage;
}

/** Returns the messages that a chain appends for its input, given the conversation before it. */
export function questionsOf({ message, unanswered = [] }: ChatInput, before: readonly UIMessage[]): UIMessage[] {
  const known = new Map(unanswered.length > 0 ? before.map((each) => [each.id, each]) : []);
  return [...unanswered.filter((each) => !isSameQuestion(each, known.get(each.id))), message];
}

export function isSameQuestion(first: UIMessage, second: UIMessage | undefined): boolean {
  return first.id === second?.id && JSON.stringify(first.parts) === JSON.stringify(second.parts);
}

/**
 * Returns the conversation that stored messages stand for. A user's message with the id of an earlier one replaces that
 * and all after it. So an edit or a regeneration is only appended, and can be stored before its chain has succeeded.
 */
export function currentMessages<Message extends Pick<UIMessage, "id" | "role">>(stored: Iterable<Message>): Message[] {
  const current: Message[] = [];
  const positions = new Map<string, number>();
  for (const message of stored) {
    if (message.role === "user") {
      for (const replaced of current.splice(positions.get(message.id) ?? current.length)) {
        if (replaced.role === "user") {
          positions.delete(replaced.id);
        }
      }
      positions.set(message.id, current.length);
    }
    current.push(message);
  }
  return current;
}

/** An approval's id is the name of its wait. */
export function waitName({ kind, step, toolCallId }: ToolWait): string {
  return `${kind}:${step}:${toolCallId}`;
}

export function parseWaitName(name: string): ToolWait | undefined {
  const [, kind, step, toolCallId] = /^(approve|output):(\d+):(.*)$/s.exec(name) ?? [];
  return kind ? { kind: kind as ToolWait["kind"], step: Number(step), toolCallId: toolCallId! } : undefined;
}

/** The reason for a refusal has a prefix, so that it cannot be taken for a yes. */
export function formatApproval({ approved, reason }: { approved: boolean; reason?: string }): string {
  return approved ? "yes" : reason ? `no: ${reason}` : "no";
}

export function parseApproval(answer: string): { approved: boolean; reason?: string } {
  const approved = answer.trim().toLowerCase() === "yes";
  const reason = approved ? "" : answer.trim().replace(/^no(: |$)/i, "");
  return reason ? { approved, reason } : { approved };
}

/** An answer in another form, such as one typed in the console, is the output itself. */
export function parseToolOutput(answer: string): ToolOutput {
  const value = parseObject(answer);
  if (typeof value?.errorText === "string") {
    return { errorText: value.errorText };
  }
  return { output: value && "output" in value ? value.output : answer };
}

/** Returns the `url` of a file part that stands for one of the session's files. */
export function fileUrl(name: string): string {
  return FILE_SCHEME + encodeURIComponent(name);
}

export function fileNameOf(url: string): string | undefined {
  return url.startsWith(FILE_SCHEME) ? decodeURIComponent(url.slice(FILE_SCHEME.length)) : undefined;
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}
