import type { UIMessage, UIMessageChunk } from "ai";

import type { Wait } from "../gen/aimon/session/v1/turn_pb.js";
import { isToolPart, partFor } from "./tool-waits.js";
import { type ChatEvent, callIdOf } from "./wire.js";

type Call = Extract<UIMessageChunk, { type: "tool-input-available" }>;
type Request = Extract<UIMessageChunk, { type: "tool-approval-request" }>;

/**
 * Chooses which of a chain's events `useChat` gets. It acts on each call of its tools and each request for approval
 * that it is given, so those are held until their wait is open.
 */
export class AnswerChunks {
  messageId: string | undefined;
  /** What the worker has said that the user may be told, if the turn fails. */
  errorText: string | undefined;
  finished = false;
  /** The page has something of this attempt's, which another attempt may not repeat. */
  hasShown = false;
  /** The page lacks an output that only the stored message has. */
  lacksOutput = false;
  /** What the page has already: the events of the turns before this one, or those of this one too. */
  #has: "nothing" | "earlier" | "all";
  /** These two are of the current step, by the call's id. */
  readonly #calls = new Map<string, Call>();
  readonly #requests = new Map<string, Request>();
  /** The ids of the approvals that the page has. */
  readonly #requested: Set<string | undefined>;

  /** `shown` is the message that `useChat` goes on with. */
  constructor(shown?: UIMessage) {
    this.messageId = shown?.id;
    this.#has = shown ? "earlier" : "nothing";
    this.#requested = new Set(shown?.parts.filter(isToolPart).map(({ approval }) => approval?.id));
  }

  beginAttempt({ isShown, resumes }: { isShown: boolean; resumes: boolean }): void {
    this.#has = isShown ? "all" : resumes || this.#has !== "nothing" ? "earlier" : "nothing";
    [this.errorText, this.finished, this.hasShown] = [undefined, false, false];
  }

  take({ repeated, ...event }: ChatEvent): UIMessageChunk[] {
    this.#note(event);
    if (this.#has === "all" || (repeated && this.#has === "earlier")) {
      return [];
    }
    const chunks = this.#chunksFor(event);
    this.hasShown ||= event.type !== "start" && chunks.length > 0;
    return chunks;
  }

  /** Returns the chunks that put an open wait to the page. */
  ask(wait: Wait): UIMessageChunk[] {
    const call = this.#calls.get(callIdOf(wait)!);
    return call ? [call] : this.#request(wait.name);
  }

  #note({ forPage, ...event }: ChatEvent): void {
    if (event.type === "start") {
      this.messageId = event.messageId;
    } else if (event.type === "start-step") {
      this.#calls.clear();
      this.#requests.clear();
    } else if (event.type === "tool-input-available" && forPage) {
      this.#calls.set(event.toolCallId, event);
    } else if (event.type === "tool-approval-request") {
      this.#requests.set(event.toolCallId, event);
    } else if (event.type === "error") {
      this.errorText = event.errorText;
    }
    this.finished ||= event.type === "finish";
  }

  #chunksFor({ forPage, omitted, ...chunk }: ChatEvent): UIMessageChunk[] {
    this.lacksOutput ||= omitted === true;
    if (omitted || chunk.type === "error" || chunk.type === "tool-approval-request") {
      return [];
    }
    if (chunk.type === "tool-approval-response") {
      return [...this.#request(chunk.approvalId), chunk];
    }
    if (chunk.type === "tool-output-denied") {
      return [...this.#request(this.#requests.get(chunk.toolCallId)?.approvalId), chunk];
    }
    return chunk.type === "tool-input-available" && forPage ? inputOnly(chunk) : [chunk];
  }

  #request(approvalId: string | undefined): UIMessageChunk[] {
    const request = [...this.#requests.values()].find((each) => each.approvalId === approvalId);
    if (!request || this.#requested.has(request.approvalId)) {
      return [];
    }
    this.#requested.add(request.approvalId);
    return [request];
  }
}

/** Returns the chunk that has `useChat` run the tool of a message that it has loaded. */
export function storedCall(message: UIMessage, wait: Wait): UIMessageChunk[] {
  const part = partFor(message, wait);
  if (!part) {
    return [];
  }
  const dynamic = part.type === "dynamic-tool";
  const toolName = dynamic ? part.toolName : part.type.slice("tool-".length);
  return [{ type: "tool-input-available", toolCallId: part.toolCallId, toolName, input: part.input, dynamic }];
}

/** Gives a tool's part its input, without the chunk that would have `onToolCall` run the tool. */
function inputOnly({ input, ...call }: Call): UIMessageChunk[] {
  return [
    { ...call, type: "tool-input-start" },
    { type: "tool-input-delta", toolCallId: call.toolCallId, inputTextDelta: JSON.stringify(input ?? {}) },
  ];
}
