import type { ModelMessage, ToolSet, UIMessage, UIMessageStreamOptions, streamText } from "ai";

import { checkCount, invalid } from "../../check.js";
import type { RunningTurn } from "../../worker/running-turn.js";

export type Turn = RunningTurn<unknown>;

/** A summary holds at most this many messages. */
export const MOST_MESSAGES = 1000;

const REFUSED = {
  prompt: "the session has the messages",
  messages: "the session has the messages",
  experimental_steering: "a replay would lack its messages",
  experimental_toolCallers: "a replay would run the calling tool again",
};

export type ChatSettings<Tools extends ToolSet = ToolSet> = Omit<
  Parameters<typeof streamText<Tools>>[0],
  keyof typeof REFUSED | "tools"
> & { tools?: Tools };

export interface ChatOptions<ToolName extends string = string> extends Pick<
  UIMessageStreamOptions<UIMessage>,
  "sendReasoning" | "sendSources" | "messageMetadata"
> {
  /** Tools that run again after a crash. Of any other, the model is told that the call is in doubt. */
  repeatable?: readonly ToolName[];
  /** Tools whose approvals a user token cannot answer. Each needs an approval by the AI SDK's own rules. */
  staffOnly?: readonly ToolName[];
  /** Returns what the user is shown of a tool's error or a failed turn. By default that is no detail. */
  onError?: (error: unknown) => string;
  /** When the history has more messages, the older ones are compacted, which leaves half as many. From 2 to 1,000. */
  maxMessages?: number;
  /** Returns what the model is to know of the messages that are compacted. It runs in a step. */
  summarize?: (messages: ModelMessage[], turn: Turn) => PromiseLike<string> | string;
  /** The most bytes of the session's files that a model call gets. The oldest are left out first. 64 MiB by default. */
  maxFileBytes?: number;
  /** Whether a user may attach a file by this URL, which the worker or the provider then fetches. By default none. */
  allowFileUrl?: (url: URL) => boolean;
}

export function checkOptions({ maxMessages, summarize, maxFileBytes = 0 }: ChatOptions): void {
  checkCount("maxFileBytes", maxFileBytes);
  if (maxMessages !== undefined) {
    checkCount("maxMessages", maxMessages, 2, MOST_MESSAGES);
  } else if (summarize) {
    throw invalid("summarize needs maxMessages, which says when to call it");
  }
}

export function checkSettings<Tools extends ToolSet>(given: ChatSettings<Tools>, options: ChatOptions): ChatSettings {
  const settings = given as unknown as ChatSettings & Record<string, unknown>;
  if (!settings?.model) {
    throw invalid("the settings of durableChat need a model");
  }
  for (const [name, why] of Object.entries(REFUSED)) {
    if (settings[name] !== undefined) {
      throw invalid(`durableChat takes no ${name}, since ${why}`);
    }
  }
  // With a misspelt name, users could approve what only staff may.
  const unknown = options.staffOnly?.find((name) => !Object.hasOwn(settings.tools ?? {}, name));
  if (unknown !== undefined) {
    throw invalid(`staffOnly names "${unknown}", which is none of the tools`);
  }
  return settings;
}
