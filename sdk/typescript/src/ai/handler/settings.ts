// The author's settings for `streamText`, with each effect in a step.

import { createHash } from "node:crypto";

import { turnError } from "../../worker/turn-error.js";
import { durableModel } from "./model.js";
import type { ChatSettings } from "./options.js";
import type { Run } from "./run.js";
import { durableTool } from "./tools.js";

type Callback = (...args: unknown[]) => unknown;

const CALLED_ONCE = ["onFinish", "onEnd", "onStepFinish", "onStepEnd"];
const REPAIRS = ["repairToolCall", "experimental_repairToolCall"];

export function durableSettings(run: Run, given: ChatSettings): ChatSettings {
  const settings: ChatSettings & Record<string, unknown> = {
    onError: () => {}, // The worker logs the error that fails a turn.
    ...given,
    abortSignal: run.going.signal,
    // No approval comes back from the page in a message, so none needs a signature.
    experimental_toolApprovalSecret: undefined,
    prepareStep: async (step) => {
      const prepared = await given.prepareStep?.(step);
      run.going.signal.throwIfAborted();
      return { ...prepared, model: durableModel(run, prepared?.model ?? step.model) };
    },
  };
  const decide = decisions(run, "needs-approval");
  if (given.tools) {
    settings.tools = mapValues(given.tools, (tool, name) => ({
      ...durableTool(run, name, tool),
      needsApproval: decide(tool.needsApproval, (input, options) => [input, (options as Call).toolCallId]),
    }));
  }
  const { toolApproval } = given;
  if (typeof toolApproval === "function") {
    settings.toolApproval = decide(toolApproval, (options) => {
      const { input, toolCallId } = (options as { toolCall: Call }).toolCall;
      return [input, toolCallId];
    });
  } else if (toolApproval) {
    settings.toolApproval = mapValues(toolApproval, (rule) =>
      decide(rule, (input, options) => [input, (options as Call).toolCallId]),
    );
  }
  for (const name of REPAIRS.filter((each) => settings[each])) {
    settings[name] = durableRepair(run, settings[name] as Callback);
  }
  for (const name of CALLED_ONCE) {
    const callback = settings[name] as Callback | undefined;
    if (callback) {
      settings[name] = (event: unknown) =>
        run.turn.step(`${name}:${run.modelCalls}`, async () => void (await callback(event)), { repeatable: true });
    }
  }
  return settings;
}

type Call = { toolCallId: string; input: unknown };

/** A repair often asks a model, which would give a replay other arguments than those that were approved or used. */
function durableRepair(run: Run, repair: Callback): Callback {
  const attempt = async (options: unknown): Promise<{ call?: unknown; error?: string }> => {
    try {
      return { call: await repair(options) };
    } catch (error) {
      run.going.signal.throwIfAborted();
      return { error: turnError(error).message };
    }
  };
  const step = decisions(run, "repair")(attempt, (options) => (options as { toolCall: Call }).toolCall);
  return async (options) => {
    const { call, error } = await step(options);
    if (error !== undefined) {
      throw new Error(error);
    }
    return call;
  };
}

/**
 * Returns what makes a step of a function that decides about a call, such as whether it needs an approval. That may
 * depend on what the tool then changes, and a replay must not decide anew about a call that has run.
 */
function decisions(run: Run, kind: string): <Rule>(rule: Rule, identify: Callback) => Rule {
  const counts = new Map<string, number>();
  return <Rule>(rule: Rule, identify: Callback) => {
    if (typeof rule !== "function") {
      return rule;
    }
    return (async (...args: unknown[]) => {
      // The name has the arguments, since the model call is not stored yet and may come again with others.
      const hash = createHash("sha256").update(JSON.stringify(identify(...args)));
      const name = `${kind}:${run.modelCalls}:${hash.digest("base64url")}`;
      // The AI SDK asks again after the answer.
      counts.set(name, (counts.get(name) ?? 0) + 1);
      const step = run.turn.step(`${name}:${counts.get(name)}`, () => (rule as Callback)(...args), {
        repeatable: true,
      });
      return (await run.vital(step)) ?? undefined;
    }) as Rule;
  };
}

function mapValues<From, To>(object: Record<string, From>, map: (value: From, key: string) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}
