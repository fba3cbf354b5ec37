// The AI SDK's `streamText` as a durable handler, for versions 6 and 7. What it exchanges with a page is in wire.ts.

import type { ToolSet } from "ai";

import { type Handler, durable } from "../worker/handler.js";
import type { RunningTurn } from "../worker/running-turn.js";
import { runChat } from "./handler/chat.js";
import { type ChatOptions, type ChatSettings, checkOptions, checkSettings } from "./handler/options.js";
import type { ChatInput } from "./wire.js";

export type { ChatInput, ChatOptions, ChatSettings };

/**
 * Returns a durable handler that answers a user's message with `streamText`. Its model calls and tools are steps, and
 * its approvals and the calls of tools without `execute` are waits.
 *
 * `settings` is what a route passes to `streamText`, without the messages. A function is called in each run of a chain.
 */
export function durableChat<Tools extends ToolSet, Runtime = undefined>(
  settings:
    | ChatSettings<Tools>
    | ((turn: RunningTurn<Runtime>, input: ChatInput) => ChatSettings<Tools> | PromiseLike<ChatSettings<Tools>>),
  options: ChatOptions<Extract<keyof NoInfer<Tools>, string>> = {},
): Handler<Runtime> {
  checkOptions(options);
  if (typeof settings !== "function") {
    checkSettings(settings, options);
  }
  return durable((turn) =>
    runChat(turn, options, async (input) =>
      checkSettings(typeof settings === "function" ? await settings(turn, input) : settings, options),
    ),
  );
}
