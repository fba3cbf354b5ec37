// A run that has a `SessiondSession`. What reaches its model is valid, and inside a turn it keeps a draft and stops with the turn.

import { AsyncLocalStorage } from "node:async_hooks";

import {
  type AgentInputItem,
  type CallModelInputFilter,
  RunState,
  type Runner,
  type Session,
  StreamedRunResult,
} from "@openai/agents";

import { Stage } from "../worker/stage.js";
import { isCall, isInput, withoutOrphans } from "./calls.js";
import { Draft } from "./draft.js";
import type { Result, Run, RunCall } from "./intercept.js";
import { TOOL_ERROR } from "./internals.js";
import type { TurnItems } from "./turn-items.js";
import { closeCalls, continuesQuestion } from "./unfinished.js";

export interface SessionRun {
  /** The `SessiondSession`, and whether the runner has it inside a wrapper. */
  readonly session: Session;
  readonly wrapped: boolean;
  readonly resumed: boolean;
  readonly runner: Runner;
  readonly signal?: AbortSignal;
  readonly draft?: Draft;
}

/** The run that the calling code descends from. It is undefined inside a run that has no such session. */
export const currentRun = new AsyncLocalStorage<SessionRun | undefined>();

/** The runners of durable agents. */
export const durableRunners = new WeakSet<Runner>();
const heard = new WeakSet<Runner>();

export async function runWithSession(call: RunCall, next: Run, session: Session, items?: TurnItems): Promise<Result> {
  const { runner, options } = call;
  const resumed = call.input instanceof RunState;
  const run = { session, wrapped: session !== options.session, resumed, runner };
  const state = call.input instanceof RunState ? call.input.toJSON() : undefined;
  // OpenAI then keeps the history, and the model is sent only what is new.
  const isRemote = Boolean(
    options.conversationId ?? options.previousResponseId ?? state?.conversationId ?? state?.previousResponseId,
  );
  const filter = options.callModelInputFilter ?? runner.config.callModelInputFilter;
  if (!items) {
    const callModelInputFilter = isRemote ? filter : repairing(filter);
    return currentRun.run(run, next, { ...call, options: { ...options, callModelInputFilter } });
  }

  const stop = new Stage(options.signal, items.turn.signal);
  const { signal } = stop;
  if (isRemote) {
    return currentRun.run(run, next, { ...call, options: { ...options, signal } });
  }
  const durable = durableRunners.has(runner);
  let { input } = call;
  let question: AgentInputItem[] = [];
  if (!(input instanceof RunState)) {
    question = typeof input === "string" ? [{ type: "message", role: "user", content: input }] : input;
    if (!durable && (await continuesQuestion(items, question))) {
      input = question = [];
    }
    await closeCalls(items, question);
  }
  items.hasRun = true;

  const guarded = call.agent.inputGuardrails.length + (runner.config.inputGuardrails?.length ?? 0) > 0 && !resumed;
  // The author's functions may redact the question, and the runner stores it as they leave it.
  const isFiltered = Boolean(filter ?? options.sessionInputCallback ?? runner.config.sessionInputCallback);
  const draft = new Draft(items, isFiltered ? [] : question, { guarded, durable, resumed });
  let isFirst = true;
  const callModelInputFilter = repairing(filter, (before, after) => {
    const asked = isFirst && isFiltered ? lastLike(question, after) : undefined;
    isFirst = false;
    return draft.modelStarts(before, asked);
  });
  listenTo(runner);
  const running = currentRun.run({ ...run, signal, draft }, next, {
    ...call,
    input,
    options: { ...options, signal, callModelInputFilter },
  });
  return endWith(running, draft);
}

/** Ends the draft before the caller hears that the run has ended. */
async function endWith(running: Promise<Result>, draft: Draft): Promise<Result> {
  const fail = async (error: unknown): Promise<never> => {
    await draft.end(error).catch(() => {}); // The run's own error says more.
    throw error;
  };
  const result = await running.catch(fail);
  if (result instanceof StreamedRunResult) {
    const completed = result.completed.then(() => draft.end(), fail);
    completed.catch(() => {}); // The stream reports it too.
    return Object.defineProperty(result, "completed", { value: completed });
  }
  await draft.end();
  return result;
}

/** Applies the author's filter, and then drops what a model API would refuse. */
function repairing(
  filter: CallModelInputFilter | undefined,
  observe?: (before: AgentInputItem[], after: AgentInputItem[]) => Promise<void>,
): CallModelInputFilter {
  const repair: CallModelInputFilter = async (args) => {
    // A filter may change its items in place.
    const before = filter && observe ? structuredClone(args.modelData.input) : args.modelData.input;
    const data = filter ? await filter(args) : args.modelData;
    if (!Array.isArray((data as typeof data | undefined)?.input)) {
      return data; // The runner says what is wrong with it.
    }
    await observe?.(before, data.input);
    return { ...data, input: withoutOrphans(data.input) };
  };
  repair.preserveInputIdentity = filter ? filter.preserveInputIdentity : true;
  return repair;
}

/** Returns the messages at the end of the input that have the roles of the question's. */
function lastLike(question: AgentInputItem[], input: AgentInputItem[]): AgentInputItem[] {
  const roleOf = (item: AgentInputItem): unknown => ("role" in item ? item.role : item.type);
  const roles = new Set(question.map(roleOf));
  const end = question.every(isInput) ? input.slice(input.findLastIndex((item) => !isInput(item)) + 1) : input;
  return question.length === 0
    ? []
    : structuredClone(end.filter((item) => roles.has(roleOf(item))).slice(-question.length));
}

/** Many runs share a runner, so it has one pair of listeners for all of them. */
function listenTo(runner: Runner): void {
  if (heard.has(runner)) {
    return;
  }
  heard.add(runner);
  const own = (): SessionRun | undefined => {
    const run = currentRun.getStore();
    return run?.runner === runner ? run : undefined;
  };
  runner.on("agent_tool_start", (_context, _agent, _tool, { toolCall }) => {
    if (isCall(toolCall)) {
      own()?.draft?.toolStarts(toolCall);
    }
  });
  runner.on("agent_tool_end", (_context, _agent, _tool, text, { toolCall }) => {
    const { draft, signal } = own() ?? {};
    // The runner also reports a tool that was cut short, with the error as its output.
    const isError = text === TOOL_ERROR || text === String(signal?.reason) || text.startsWith("AbortError");
    const isCutShort = text === "aborted" || (signal?.aborted && isError);
    if (isCall(toolCall) && !isCutShort) {
      const isPatch = toolCall.type === "apply_patch_call";
      draft?.toolEnds(toolCall, isPatch ? { status: "completed", output: text } : structureOf(text));
    }
  });
}

/** A listener is given a tool's output as text, which for images and files is their JSON. */
function structureOf(text: string): unknown {
  try {
    return /"type":"(image|file|text)"/.test(text) && !text.includes('"[byte array ') ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
