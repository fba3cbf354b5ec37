import { type UIMessage, type UIMessageChunk, createUIMessageStream, isToolUIPart } from "ai";

import { toolStep } from "../../adapters/agent-steps.js";
import type { ChatEvent } from "../wire.js";
import { type Entry, type Hidden, callsOf, stepOf } from "./calls.js";
import { join } from "./join.js";
import type { Turn } from "./options.js";

const MAX_EVENT_BYTES = 4 << 20;

/** The assistant's message of one chain, which is emitted chunk by chunk and stored whole. */
export class Answer {
  readonly id: string;
  readonly hidden: Hidden = {};
  /** How many model calls the chunks so far have shown. */
  steps = 0;

  /** What the message was before the chunks. */
  #base: UIMessage;
  #chunks: UIMessageChunk[] = [];
  /** The calls that have started, by the name of their step. A transform may be holding back their chunks. */
  readonly #started = new Map<string, UIMessageChunk>();
  /** The answered waits that this run has yet to reach. An earlier turn has emitted all that comes before them. */
  readonly #waitsAhead: Set<string>;

  constructor(private readonly turn: Turn) {
    this.#waitsAhead = new Set([...turn.journal.stored.keys()].filter((name) => /^(approve|output):/.test(name)));
    this.id = `${turn.chainId}-answer`;
    this.#base = { id: this.id, role: "assistant", parts: [] };
  }

  async add(chunk: ChatEvent): Promise<void> {
    this.steps += Number(chunk.type === "start-step");
    if (chunk.type !== "tool-input-delta") {
      join(this.#chunks, chunk);
    }
    const repeated = this.#waitsAhead.size > 0 || undefined;
    let event = JSON.stringify({ ...chunk, repeated });
    if (chunk.type === "tool-output-available" && Buffer.byteLength(event) > MAX_EVENT_BYTES) {
      event = JSON.stringify({ ...chunk, repeated, output: null, omitted: true });
    }
    await this.turn.emit(event);
  }

  noteWait(name: string): void {
    this.#waitsAhead.delete(name);
  }

  /** A worker with other settings may pass by a wait that an earlier one made. */
  noteLive(): void {
    this.#waitsAhead.clear();
  }

  noteStart(step: number, call: { toolCallId: string; toolName: string; input: unknown; dynamic?: boolean }): void {
    this.#started.set(toolStep(step, call.toolCallId), { type: "tool-input-available", ...call });
  }

  /** Returns a copy of the message so far, without the calls that the model has yet to finish. */
  async snapshot(): Promise<Entry> {
    let message = await fold(this.#base, this.#chunks.map(copyOf));
    const whole = callsOf(message).filter(({ part }) => part.state !== "input-streaming");
    const shown = new Set(whole.map(stepOf));
    const heldBack = [...this.#started].flatMap(([name, chunk]) => (shown.has(name) ? [] : [copyOf(chunk)]));
    if (heldBack.length > 0) {
      message = await fold(message, heldBack);
    }
    const parts = message.parts.filter((part) => !isToolUIPart(part) || part.state !== "input-streaming");
    return { message: { ...message, parts }, hidden: this.hidden };
  }

  /** Goes on from a snapshot that has been changed, as `useChat` does after an approval. */
  continueFrom({ message }: Entry): void {
    [this.#base, this.#chunks] = [message, []];
  }
}

/** Returns the text of the last model call. */
export function finalText({ parts }: UIMessage): string {
  const last = parts.slice(parts.findLastIndex((part) => part.type === "step-start") + 1);
  return last.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** A schema may put into a tool's input what cannot be cloned, such as a URL. The message then has its JSON. */
function copyOf(chunk: UIMessageChunk): UIMessageChunk {
  try {
    return structuredClone(chunk);
  } catch {
    return JSON.parse(JSON.stringify(chunk)) as UIMessageChunk;
  }
}

/** `readUIMessageStream` would copy the whole message at each chunk. */
async function fold(base: UIMessage, chunks: UIMessageChunk[]): Promise<UIMessage> {
  let message = base;
  await createUIMessageStream({
    originalMessages: [base],
    execute: ({ writer }) => chunks.forEach((chunk) => writer.write(chunk)),
    onFinish: ({ responseMessage }) => void (message = responseMessage),
  }).pipeTo(new WritableStream());
  return message;
}
