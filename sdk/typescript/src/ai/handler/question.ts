// Reads a turn's input. A user token can submit any text, so only what is checked here is stored.

import type { UIMessage } from "ai";

import { invalid } from "../../check.js";
import { type ChatInput, fileNameOf, parseInput, withoutRefused } from "../wire.js";
import type { ChatOptions } from "./options.js";

type Part = UIMessage["parts"][number];

const MAX_ID_LENGTH = 256;

export function readInput(text: string, chainId: string, options: ChatOptions): ChatInput {
  const { message, unanswered = [], body } = parseInput(text, chainId);
  const check = (question: UIMessage): UIMessage => checkQuestion(question, options);
  return { message: check(message), unanswered: withoutRefused(unanswered, check), body };
}

function checkQuestion(question: UIMessage, options: ChatOptions): UIMessage {
  if (question.id.length > MAX_ID_LENGTH) {
    throw invalid(`the message's id has more than ${MAX_ID_LENGTH} characters`);
  }
  const parts = question.parts.map((part) => checkPart(part, options));
  if (!parts.some((part) => part.type === "file" || (part.type === "text" && part.text.trim()))) {
    throw invalid("the message has no text and no file");
  }
  return { ...question, parts };
}

/** The part is built anew, since its other fields would set a provider's options or name a file that it holds. */
function checkPart(part: Part, options: ChatOptions): Part {
  if (part.type === "text" && typeof part.text === "string") {
    return { type: "text", text: part.text };
  }
  if (part.type === "file") {
    const { url, mediaType, filename } = part;
    if ([url, mediaType, filename ?? ""].every((field) => typeof field === "string")) {
      checkUrl(url, options);
      return { type: "file", mediaType, url, filename: filename ?? undefined };
    }
  }
  // The model never gets these.
  if (typeof part.type === "string" && part.type.startsWith("data-")) {
    return part;
  }
  throw invalid("a part of the message lacks its type, text, url or mediaType, or has one that is no string");
}

function checkUrl(url: string, { allowFileUrl }: ChatOptions): void {
  let allowed: unknown;
  try {
    allowed = fileNameOf(url) || /^data:[^,]*;base64,[A-Za-z0-9+/]*={0,2}$/.test(url) || allowFileUrl?.(new URL(url));
  } catch (error) {
    if (URL.canParse(url) && !(error instanceof URIError)) {
      throw error;
    }
  }
  if (!allowed) {
    throw invalid("a file in the message must be one of the session's files, or a data URL in base64");
  }
}
