// Pairs a model's calls with their results.

import type { AgentInputItem, protocol } from "@openai/agents";
import { toSmartString } from "@openai/agents/utils";

/** A call that a tool of this process answers. */
export type Call =
  protocol.FunctionCallItem | protocol.ShellCallItem | protocol.ApplyPatchCallItem | protocol.ComputerUseCallItem;

const CALLS = new Set(["function_call", "shell_call", "apply_patch_call", "computer_call"]);
const RESULTS = new Set([
  "function_call_result",
  "shell_call_output",
  "apply_patch_call_output",
  "computer_call_result",
]);

export function isCall(item: AgentInputItem): item is Call {
  return CALLS.has(item.type ?? "");
}

/** Whether the item is neither the model's nor a tool's. */
export function isInput(item: AgentInputItem): boolean {
  return "role" in item && item.role !== "assistant";
}

/** The id of the call or the request for an approval that the item is. */
export function asks(item: AgentInputItem): string | undefined {
  if (item.type === "hosted_tool_call" && [item.name, item.providerData?.type].includes("mcp_approval_request")) {
    return (item.providerData?.id as string | undefined) ?? item.id;
  }
  return isCall(item) ? item.callId : undefined;
}

/** The id of the call or the request for an approval that the item answers. */
export function answers(item: AgentInputItem): string | undefined {
  if (item.type === "hosted_tool_call" && item.name === "mcp_approval_response") {
    return item.providerData?.approval_request_id as string | undefined;
  }
  return RESULTS.has(item.type ?? "") ? (item as { callId: string }).callId : undefined;
}

export function openCalls(items: AgentInputItem[]): Call[] {
  const answered = new Set(items.map(answers));
  return items.filter(isCall).filter(({ callId }) => !answered.has(callId));
}

/** Returns the items that a model API accepts, after a cut or a turn that ended early. */
export function withoutOrphans(items: AgentInputItem[]): AgentInputItem[] {
  const answered = new Set(items.map(answers));
  const asked = new Set<string | undefined>();
  const stays = items.map((item) => {
    const [call, result] = [asks(item), answers(item)];
    asked.add(call);
    // A hosted shell may answer in a later response.
    const isHosted = item.type === "shell_call" && (item.status ?? "in_progress") === "in_progress";
    return call === undefined ? result === undefined || asked.has(result) : isHosted || answered.has(call);
  });
  for (let index = items.length - 2; index >= 0; index--) {
    const next = items[index + 1]!;
    if (items[index]!.type === "reasoning") {
      stays[index] = stays[index + 1]! && !isInput(next) && answers(next) === undefined;
    }
  }
  // Responses refuses an item with an id if the reasoning before it has been cut off.
  const start = items.findIndex((item) => isInput(item) || item.type === "reasoning" || item.type === "compaction");
  const isCutOff = (item: AgentInputItem, index: number): boolean =>
    index < start && "role" in item && item.id !== undefined;
  return besideCalls(
    items.map((item, index) => (isCutOff(item, index) ? withoutId(item) : item)).filter((_, index) => stays[index]),
  );
}

/** Moves a function's result ahead of any input that follows its call, as when its approval came after another run. */
function besideCalls(items: AgentInputItem[]): AgentInputItem[] {
  const parts: AgentInputItem[][] = [[]];
  const partOfCall = new Map<string, AgentInputItem[]>();
  for (const item of items) {
    if (isInput(item)) {
      parts.push([]);
    }
    const last = parts.at(-1)!;
    if (item.type === "function_call") {
      partOfCall.set(item.callId, last);
    }
    ((item.type === "function_call_result" && partOfCall.get(item.callId)) || last).push(item);
  }
  return parts.flat();
}

export function withoutId<T extends object>(item: T): T {
  return Object.fromEntries(Object.entries(item).filter(([key]) => key !== "id")) as T;
}

/** Returns the result for a tool's output, or for a text in its place. A computer's can only be a screenshot. */
export function resultOf(call: Call, output: unknown): AgentInputItem[] {
  const { type, callId } = call;
  const caller = "caller" in call && call.caller ? { caller: call.caller } : {};
  const text = toSmartString(output);
  switch (type) {
    case "function_call": {
      const names = { name: call.name, ...(call.namespace === undefined ? {} : { namespace: call.namespace }) };
      const content = contentOf(output) ?? { type: "text" as const, text };
      return [{ type: "function_call_result", ...names, callId, status: "completed", output: content, ...caller }];
    }
    case "shell_call": {
      const printed = { stdout: text, stderr: "", outcome: { type: "exit" as const, exitCode: null } };
      return [{ type: "shell_call_output", callId, output: [printed], ...caller }];
    }
    case "apply_patch_call": {
      const { status = "failed", output: told = text } = Object(output) as { status?: "completed"; output?: string };
      return [{ type: "apply_patch_call_output", callId, status, output: told, ...caller }];
    }
    case "computer_call":
      return [];
  }
}

type Source =
  | string
  | { url?: string; data?: string | Uint8Array; mediaType?: string; filename?: string; id?: string; fileId?: string };
type Part = { type?: string; text?: string; image?: Source; file?: Source; data?: string; mimeType?: string };

/** The texts, images and files of a structured output. As text, an image would fill the model's context. */
function contentOf(output: unknown): protocol.ToolCallStructuredOutput[] | undefined {
  const parts = [output].flat().map((part): protocol.ToolCallStructuredOutput | undefined => {
    const { type, text, image, file, data, mimeType } = Object(part) as Part;
    const source = image ?? file ?? (data === undefined ? undefined : { data, mediaType: mimeType });
    if (type === "image" && source) {
      return { type: "input_image", image: referenceTo(source) };
    }
    if (type === "file" && source) {
      return {
        type: "input_file",
        file: referenceTo(source),
        filename: (Object(source) as { filename?: string }).filename,
      };
    }
    return type === "text" && typeof text === "string" ? { type: "input_text", text } : undefined;
  });
  return parts.length > 0 && parts.every((part) => part !== undefined) ? parts : undefined;
}

function referenceTo(source: Source): string | { id: string } {
  if (typeof source === "string") {
    return source;
  }
  const { url, data, mediaType, id, fileId } = source;
  return url ?? (data === undefined ? { id: fileId ?? id ?? "" } : toDataUrl(data, mediaType));
}

export function toDataUrl(data: string | Uint8Array, mediaType = "application/octet-stream"): string {
  const text = typeof data === "string" ? data : Buffer.from(data).toString("base64");
  return text.startsWith("data:") ? text : `data:${mediaType};base64,${text}`;
}
