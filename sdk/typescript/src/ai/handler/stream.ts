// One call of `streamText`, whose chunks become the answer's.

import { type FinishReason, type ModelMessage, type UIMessageChunk, streamText } from "ai";

import { approvalWait, toolStep } from "../../adapters/agent-steps.js";
import { turnError } from "../../worker/turn-error.js";
import type { ChatEvent } from "../wire.js";
import { hide } from "./calls.js";
import { keepFile } from "./files.js";
import type { ChatSettings } from "./options.js";
import type { Run } from "./run.js";

/** Streams until the model has finished, or a call needs an approval or the page. */
export async function streamAnswer(
  run: Run,
  settings: ChatSettings,
  messages: ModelMessage[],
): Promise<FinishReason | undefined> {
  const { sendReasoning, sendSources, messageMetadata } = run.options;
  const errors = new Map<string, unknown>();
  // The chunks have the texts that the model is told, and are masked below.
  const onError = (error: unknown): string => {
    const { message } = turnError(error);
    errors.set(message, error);
    return message;
  };
  const chunks = streamText({ ...settings, messages })
    .toUIMessageStream({ sendReasoning, sendSources, messageMetadata, onError, redactToolErrors: false })
    .getReader();
  const forUser = chunksForUser(run, settings);

  let finishReason: FinishReason | undefined;
  for (;;) {
    const { value: chunk } = await run.unlessEnded(chunks.read());
    if (!chunk) {
      return finishReason;
    } else if (chunk.type === "error") {
      throw errors.get(chunk.errorText);
    } else if (chunk.type === "abort") {
      run.going.signal.throwIfAborted();
      throw new Error(`streamText was aborted: ${chunk.reason}`);
    } else if (chunk.type === "start" || chunk.type === "finish") {
      // A chain has one start and one finish, and may have several of these calls.
      finishReason = chunk.type === "finish" ? chunk.finishReason : undefined;
      if (chunk.messageMetadata !== undefined) {
        await run.answer.add({ type: "message-metadata", messageMetadata: chunk.messageMetadata });
      }
    } else {
      await run.answer.add(await forUser(chunk));
    }
  }
}

function chunksForUser(run: Run, { tools }: ChatSettings): (chunk: UIMessageChunk) => Promise<ChatEvent> {
  const { answer } = run;
  const byProvider = new Set<string>();
  const approvalIds = new Map<string, string>();
  return async (chunk) => {
    const name = "toolCallId" in chunk ? toolStep(answer.steps, chunk.toolCallId) : "";
    switch (chunk.type) {
      case "tool-input-available":
        if (chunk.providerExecuted) {
          byProvider.add(name);
          return chunk;
        }
        return tools?.[chunk.toolName]?.execute ? chunk : { ...chunk, forPage: true };
      case "tool-approval-request": {
        const approvalId = approvalWait(answer.steps, chunk.toolCallId);
        approvalIds.set(chunk.approvalId, approvalId);
        if (byProvider.has(name)) {
          hide(answer.hidden, name, { approval: { id: chunk.approvalId } });
        }
        return { ...chunk, approvalId };
      }
      case "tool-approval-response":
        return { ...chunk, approvalId: approvalIds.get(chunk.approvalId) ?? chunk.approvalId };
      case "tool-input-error":
      case "tool-output-error": {
        if (chunk.providerExecuted && chunk.type === "tool-output-error") {
          return chunk; // The provider's own code, which it needs back.
        }
        if (chunk.type === "tool-input-error" && typeof chunk.input !== "object") {
          hide(answer.hidden, name, { input: {} }); // Model APIs refuse a call whose arguments are no object.
        }
        const outcome = run.outcomes.get(name);
        const errorText = outcome && "shown" in outcome ? outcome.shown : run.shown(new Error(chunk.errorText));
        if (errorText !== chunk.errorText) {
          hide(answer.hidden, name, { errorText: turnError(chunk.errorText).message });
        }
        return { ...chunk, errorText };
      }
      case "file":
        return { ...chunk, url: await keepFile(run.turn, chunk) };
      default:
        return chunk;
    }
  };
}
