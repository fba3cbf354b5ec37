import { Readable } from "node:stream";

import {
  type Agent,
  type AgentOutputType,
  type NonStreamRunOptions,
  type RunConfig,
  RunContext,
  Runner,
  type Session,
} from "@openai/agents";

import { recordUsage } from "../adapters/agent-steps.js";
import { type PerTurn, forTurn } from "../adapters/turns.js";
import { invalid } from "../check.js";
import { type Handler, durable } from "../worker/handler.js";
import type { RunningTurn } from "../worker/running-turn.js";
import { asks, isCall } from "./calls.js";
import { durableTools } from "./durable-builtins.js";
import { DurableModel } from "./durable-model.js";
import { DurableRun } from "./durable-run.js";
import { nestedRun } from "./durable-tools.js";
import { type AnyAgent, interceptRuns } from "./intercept.js";
import { decode } from "./items.js";
import { durableRunners } from "./session-run.js";
import { SessiondSession, findSession } from "./session.js";

const NOT_FOR_HANDLERS = ["stream", "signal", "conversationId", "previousResponseId"] as const;

/** The options of the framework's `run`, and these. */
export interface DurableAgentOptions<Context = unknown, Runtime = undefined> extends Omit<
  NonStreamRunOptions<Context>,
  (typeof NOT_FOR_HANDLERS)[number] | "context" | "maxTurns" | "session"
> {
  context?: PerTurn<Context | RunContext<Context>, Runtime>;
  maxTurns?: PerTurn<number | null, Runtime>;
  /** What `new Runner` takes. */
  runConfig?: PerTurn<Partial<RunConfig>, Runtime>;
  /** Returns an `OpenAIResponsesCompactionSession` around the turn's session. */
  session?: (session: SessiondSession) => Session;
  /** The names of the tools that run again if they are in doubt. */
  repeatable?: readonly string[];
  /** The session's end user may answer the approvals. */
  forOwner?: boolean;
}

// An agent that is used as a tool makes a runner of its own.
interceptRuns((call, next) => {
  const nested = nestedRun.getStore();
  const run = nested?.run;
  // The tool's other functions may make runs too, but none is given the context before the agent's run has begun.
  if (!run || !(call.options.context instanceof RunContext)) {
    return durableRunners.has(call.runner) ? next(call) : DurableRun.outside(() => next(call));
  }
  nested.run = undefined;
  useDurableModels(call.runner);
  return run.within(() => next({ ...call, agent: durableViews()(call.agent) }));
});

/**
 * Returns a durable handler that runs the agent on the turn's input, with the session's history. Model calls and tools
 * are steps, approvals are waits, the model's text is emitted, and its usage is counted. The agent is not changed.
 */
export function durableAgent<Context, Output extends AgentOutputType, Runtime = undefined>(
  agent: PerTurn<Agent<Context, Output>, Runtime>,
  options: DurableAgentOptions<NoInfer<Context>, Runtime> = {},
): Handler<Runtime> {
  const { context, maxTurns, runConfig, session: wrap, repeatable = [], forOwner = false, ...runOptions } = options;
  if (typeof agent !== "function") {
    checkAgent(agent);
  }
  const refused = NOT_FOR_HANDLERS.find((name) => name in options);
  if (refused) {
    throw invalid(`durableAgent takes no ${refused}, since the turn has the history, the events and the signal`);
  }
  if (!Array.isArray(repeatable) || repeatable.some((name) => typeof name !== "string")) {
    throw invalid("repeatable is not an array of tools' names");
  }
  if (wrap !== undefined && typeof wrap !== "function") {
    throw invalid("session is not a function that wraps the turn's session");
  }
  const terms = { repeatable: new Set<string>(repeatable), forOwner };

  return durable(async (turn: RunningTurn<Runtime>) => {
    const own = new SessiondSession(turn);
    const session = wrap ? wrap(own) : own;
    if (findSession(session) !== own) {
      throw invalid("session must return its argument, or an OpenAIResponsesCompactionSession around it");
    }
    const runner = new Runner(await forTurn(runConfig, turn));
    useDurableModels(runner);
    durableRunners.add(runner);
    const callIds = turn.history.messages().flatMap((message) => asks(decode(message)) ?? []);
    const perTurn = { context: await forTurn(context, turn), maxTurns: await forTurn(maxTurns, turn) };
    const view = durableViews()(await forTurn(agent, turn));
    const run = new DurableRun(turn, terms, new Set(callIds));
    const result = await run.within(() =>
      runner.run(view, turn.input, { ...runOptions, ...perTurn, session, stream: true }),
    );
    // The steps have emitted the text, and unread events would pile up. `completed` reports the stream's error too.
    Readable.from(result)
      .on("error", () => {})
      .resume();
    await result.completed;
    turn.signal.throwIfAborted();
    if (result.interruptions.length > 0) {
      throw invalid(`the onApproval of ${result.interruptions[0]!.name} has neither approved nor rejected its call`);
    }
    for (const { endpoint, inputTokens, outputTokens } of result.state.usage.requestUsageEntries ?? []) {
      if (endpoint === "responses.compact") {
        recordUsage(turn, inputTokens, outputTokens); // The wrapper's call is no step.
      }
    }
    const answer: unknown = result.finalOutput;
    return result.lastAgent?.outputType === "text" ? String(answer) : JSON.stringify(answer);
  });
}

function checkAgent(agent: AnyAgent): void {
  if (typeof (agent as AnyAgent | undefined)?.getAllTools !== "function") {
    throw invalid("durableAgent needs an Agent of @openai/agents, or a function that returns one");
  }
  if ("capabilities" in agent) {
    throw invalid(`${agent.name} is a SandboxAgent, whose workspace no step can restore`);
  }
}

/** The runner is the run's own, so it may be changed. */
function useDurableModels(runner: Runner): void {
  const { config } = runner;
  const { modelProvider } = config;
  config.model = DurableModel.of(config.model);
  config.modelProvider = { getModel: async (name) => DurableModel.of<never>(await modelProvider.getModel(name)) };
  runner.on("agent_tool_start", (_context, _agent, _tool, { toolCall }) => {
    if (isCall(toolCall)) {
      DurableRun.current.working.set(toolCall.type, toolCall);
    }
  });
}

/** Returns a function that shows an agent with a durable model, tools and handoffs. All else is the agent's own. */
function durableViews(): (agent: AnyAgent) => AnyAgent {
  const views = new Map<AnyAgent, AnyAgent>();
  return function viewOf(agent) {
    const known = views.get(agent);
    if (known) {
      return known;
    }
    checkAgent(agent);
    const own: Partial<AnyAgent> = {
      model: DurableModel.of(agent.model),
      getAllTools: async (...args) => (await agent.getAllTools(...args)).map(toolOf),
      getEnabledHandoffs: async (context) =>
        (await agent.getEnabledHandoffs(context)).map((handoff) =>
          handoff.clone({ onInvokeHandoff: async (...args) => viewOf(await handoff.onInvokeHandoff(...args)) }),
        ),
    };
    const view = new Proxy(agent, {
      get(target, key) {
        const value: unknown = Reflect.get(Object.hasOwn(own, key) ? own : target, key);
        // A subclass may have private fields, which only the agent itself can reach.
        const isMethod = typeof value === "function" && !Object.hasOwn(target, key) && key !== "constructor";
        return isMethod ? (value.bind(target) as unknown) : value;
      },
    });
    const toolOf = durableTools(view);
    views.set(agent, view);
    return view;
  };
}
