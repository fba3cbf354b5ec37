// A model call as its step stores it.

import type { LanguageModel } from "ai";

export type Model = Extract<LanguageModel, { specificationVersion: "v4" }>;
type Response = Awaited<ReturnType<Model["doStream"]>>;
export type Part = Response["stream"] extends ReadableStream<infer Each> ? Each : never;

export interface ModelResult {
  /** Tells a later turn which message this journal belongs to. */
  messageId: string;
  parts: Part[];
}

/** JSON has no bytes. A file's data may be base64 as well, and in version 7 it is wrapped in an object. */
export function encode(part: Part): Part {
  const inBase64 = (data: unknown): unknown => {
    if (data instanceof Uint8Array) {
      return Buffer.from(data).toString("base64");
    }
    return typeof data === "object" && data && "data" in data ? { ...data, data: inBase64(data.data) } : data;
  };
  return inBase64(part) as Part;
}

export function decode(part: Part): Part {
  if (part.type === "response-metadata" && part.timestamp) {
    return { ...part, timestamp: new Date(part.timestamp) };
  }
  if ("data" in part && part.data.type === "url") {
    return { ...part, data: { ...part.data, url: new URL(part.data.url) } };
  }
  return part;
}
