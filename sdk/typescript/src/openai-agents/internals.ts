// All that the adapter uses of the framework beyond its public interface.

import type { FunctionTool, OpenAIResponsesCompactionSession, RunContext, Session } from "@openai/agents";

import { invalid } from "../check.js";

/** What the framework makes of any error that a tool throws, unless the tool has an `errorFunction`. */
export const TOOL_ERROR = "An error occurred while running the tool. Please try again.";

/** Returns the session that a wrapper compacts. */
export function underlyingOf(wrapper: OpenAIResponsesCompactionSession): Session {
  return need(wrapper as unknown as { underlyingSession?: Session }, "underlyingSession");
}

/**
 * Says whether a call needs an approval, as the runner would. The tool's function must judge the arguments that the tool
 * will get, with its schema's defaults and transforms, and only the framework's internals have that parser.
 */
export async function approvalNeeded(
  tool: FunctionTool,
  context: RunContext,
  { input, json, callId }: { input: string; json: unknown; callId: string },
): Promise<boolean> {
  const internals = await import("@openai/agents-core/utils/internal");
  const { result } = need(internals, "prepareFunctionToolInput")(tool, input) ?? {};
  const args: unknown = result?.success ? result.value : json;
  const isFunction = need(internals, "hasDynamicFunctionToolApprovalPolicy")(tool);
  const cannotJudge = isFunction && !need(internals, "hasInspectableFunctionToolArguments")(args);
  return (cannotJudge && result?.success !== false) || tool.needsApproval(context, args as never, callId);
}

function need<T, Name extends keyof T & string>(owner: T, name: Name): NonNullable<T[Name]> {
  const value = owner[name];
  if (!value) {
    throw invalid(`this version of @openai/agents has no ${name}, which sessiond needs; upgrade sessiond`);
  }
  return value;
}
