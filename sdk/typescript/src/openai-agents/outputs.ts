// A tool's output as its step stores it. JSON alone would lose the bytes of an image or a file.

import { toSmartString } from "@openai/agents/utils";

const BYTES = "sessiond:bytes";

export interface StoredOutput {
  output?: unknown;
  /** The tool has output guardrails, which run after its step. */
  unchecked?: true;
  /** The tool has not run, and the output is the message of its input guardrail. */
  refused?: true;
}

export function toStored(output: unknown): StoredOutput {
  try {
    const text = JSON.stringify({ output }, function (this: Record<string, unknown>, key, value: unknown) {
      const raw = this[key];
      return raw instanceof Uint8Array ? { [BYTES]: Buffer.from(raw).toString("base64") } : value;
    });
    return JSON.parse(text) as StoredOutput;
  } catch {
    return { output: toSmartString(output) }; // what the runner would tell the model of it
  }
}

export function fromStored(stored: StoredOutput): unknown {
  const revive = (_: string, value: unknown): unknown => {
    const bytes = (Object(value) as Record<string, unknown>)[BYTES];
    return typeof bytes === "string" ? new Uint8Array(Buffer.from(bytes, "base64")) : value;
  };
  return (JSON.parse(JSON.stringify(stored), revive) as StoredOutput).output;
}
