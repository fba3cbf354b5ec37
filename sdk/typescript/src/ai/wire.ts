// What the page's transport and the worker's handler agree on. Both import it, so it may not need Node.
//
// - A turn's input is the user's message. Its events are UIMessageChunks, and the transcript holds UIMessages, as JSON.
// - A chain makes one assistant message. Every attempt of each of its turns emits that message from its `start` chunk,
//   under the same id, so a page that is loaded anew needs only the events of the latest.
// - Approvals and the calls of the page's tools are waits for the owner. An approval's id is the name of its wait.

import type { UIMessage, UIMessageChunk } from "ai";

import { invalid } from "../check.js";
import { ignoring } from "../errors.js";

/** All of it comes from the user. */
export interface ChatInput {
  message: UIMessage;
  /** The user's messages just before it that the page has no answer to. They may never have reached a worker. */
  unanswered?: UIMessage[];
  /** What the page gave `sendMessage` or `regenerate` under that name. */
  body?: object;
}

export type ChatEvent = UIMessageChunk & {
  /** An earlier turn emitted it before a wait, so a reader who has followed the chain skips it. */
  repeated?: true;
  /** On `tool-input-available`: the page is to run the tool. */
  forPage?: true;
  /** On `tool-output-available`: the output is too large for an event, and only the stored message has it. */
  omitted?: true;
};

/** The answer to the call of a page's tool, as JSON. */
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
    ...(Array.isArray(unanswered) && { unanswered: withoutRefused(unanswered, checkQuestion) }),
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
  return { id, role, parts: parts as UIMessage["parts"], ...(metadata !== undefined && { metadata }) };
}

export function parseMessage(stored: string): UIMessage {
  const message = parseObject(stored);
  if (typeof message?.id !== "string" || !Array.isArray(message.parts)) {
    throw invalid("the session has a message that is no UIMessage; durableChat needs sessions of its own");
  }
  return message as unknown as UIMessage;
}

/** Leaves out the earlier questions that `check` refuses. One bad message must not fail every turn after it. */
export function withoutRefused<From, To>(questions: readonly From[], check: (question: From) => To): To[] {
  return questions.flatMap((question) => {
    try {
      return [check(question)];
    } catch (error) {
      return ignoring("INVALID_FIELD")(error) ?? [];
    }
  });
}

/** Returns the messages that a chain appends for its input, given the conversation before it. */
export function questionsOf({ message, unanswered = [] }: ChatInput, before: readonly UIMessage[]): UIMessage[] {
  const known = new Map(unanswered.length > 0 ? before.map((each) => [each.id, each]) : []);
  // One that has changed replaces those after it, so they are appended again too.
  const firstNew = unanswered.findIndex((each) => !isSameQuestion(each, known.get(each.id)));
  return firstNew < 0 ? [message] : [...unanswered.slice(firstNew), message];
}

/** It compares only what the parts say, since the worker stores them without their other fields. */
export function isSameQuestion(first: UIMessage, second: UIMessage | undefined): boolean {
  const contentOf = ({ parts }: UIMessage): string =>
    JSON.stringify(parts.map((part) => (part.type === "text" ? part.text : part.type === "file" ? [part.url] : part)));
  return first.id === second?.id && contentOf(first) === contentOf(second);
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

/** Returns the question of the wait for a page's tool. It has the call's id, which may be too long for a name. */
export function formatCall(tool: string, input: unknown, toolCallId: string): string {
  return JSON.stringify({ tool, arguments: input, toolCallId });
}

/** Returns the id of the call whose output a wait is for. That of an approval has none. */
export function callIdOf({ question }: { question: string }): string | undefined {
  return parseObject(question)?.toolCallId as string | undefined;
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
