import { createHash } from "node:crypto";

import type { SerializerProtocol } from "@langchain/langgraph-checkpoint";

import { toBuffer } from "./pieces.js";

/** A value in a step's result, as the checkpoints' serializer has written it. */
export type Dumped = { type: string; text: string };

export async function dump(serde: SerializerProtocol, value: unknown): Promise<Dumped> {
  const [type, bytes] = await serde.dumpsTyped(value);
  return { type, text: toBuffer(bytes).toString(encodingOf(type)) };
}

export function load<T>(serde: SerializerProtocol, { type, text }: Dumped): Promise<T> {
  return serde.loadsTyped(type, new Uint8Array(Buffer.from(text, encodingOf(type)))) as Promise<T>;
}

const encodingOf = (type: string): BufferEncoding => (type === "json" ? "utf8" : "base64");

/** It has the form of an interrupt's id. */
export function digest(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}
