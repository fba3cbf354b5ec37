// Makes stored messages fit for a model.

import { type ModelMessage, type ToolSet, type UIMessage, convertToModelMessages, isToolUIPart } from "ai";

import { type Entry, isOpen, reveal } from "./calls.js";
import { withFiles } from "./files.js";
import type { ChatOptions, Turn } from "./options.js";

type Part = UIMessage["parts"][number];

/** The calls of the worker and the page must have been closed. */
export async function toPrompt(
  turn: Turn,
  entries: Entry[],
  tools: ToolSet | undefined,
  options: ChatOptions,
): Promise<ModelMessage[]> {
  const messages = await withFiles(turn, entries.map(reveal).map(repair), options);
  return (await convertToModelMessages(messages, { tools })).filter(({ content }) => content.length > 0);
}

function repair(message: UIMessage): UIMessage {
  const steps: Part[][] = [[]];
  for (const part of message.parts) {
    if (part.type === "step-start") {
      steps.push([]);
    }
    steps.at(-1)!.push(part);
  }
  return { ...message, parts: steps.flatMap(repairStep) };
}

function repairStep(all: Part[]): Part[] {
  const parts = all.filter((part) => !isUnusable(part));
  if (all.some((part) => "state" in part && part.state === "streaming")) {
    // The metadata of a response that was cut names items that its provider has not kept.
    return parts
      .filter((part) => !isReasoning(part))
      .map((part) => ({ ...part, providerMetadata: undefined, callProviderMetadata: undefined }));
  }
  const last = parts.findLastIndex((part) => part.type === "text" || part.type === "file" || isToolUIPart(part));
  return parts.filter((part, index) => index < last || !isReasoning(part));
}

function isUnusable(part: Part): boolean {
  if (part.type === "text") {
    return !part.text.trim() && (part.state === "streaming" || !part.providerMetadata);
  }
  return isToolUIPart(part) && isOpen({ step: 0, part });
}

function isReasoning(part: Part): boolean {
  return part.type.startsWith("reasoning");
}
