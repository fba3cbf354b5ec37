// Reading a graph's state and updates, whose shape only its author knows.

import {
  type BaseMessage,
  type BaseMessageLike,
  type ToolCall,
  ToolMessage,
  coerceMessageLikeToMessage,
} from "@langchain/core/messages";

export function fieldOf(state: unknown, name: string): unknown {
  return (state as Record<string, unknown> | null | undefined)?.[name];
}

/** The messages that a channel, or an update to it, holds. */
export function messagesIn(update: unknown): BaseMessage[] {
  return [update ?? []].flat().flatMap((item) => {
    try {
      return coerceMessageLikeToMessage(item as BaseMessageLike);
    } catch {
      return [];
    }
  });
}

export function errorResult({ id = "", name }: Pick<ToolCall, "id" | "name">, content: string): ToolMessage {
  return new ToolMessage({ tool_call_id: id, name, content, status: "error" });
}

export const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value ?? null));
