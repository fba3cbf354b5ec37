import { type BaseMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { ToolInputParsingException } from "@langchain/core/tools";
import {
  Command,
  GraphInterrupt,
  type Interrupt,
  ParentCommand,
  Send,
  getConfig,
  isCommand,
  isGraphInterrupt,
  isParentCommand,
} from "@langchain/langgraph";
import type { SerializerProtocol } from "@langchain/langgraph-checkpoint";

import { IN_DOUBT, NOT_RUN, callTool, storedResult, toolStep } from "../adapters/agent-steps.js";
import { SessiondError } from "../errors.js";
import type { Step } from "../gen/aimon/session/v1/turn_pb.js";
import { StepFailedError } from "../worker/journal.js";
import type { RunningTurn } from "../worker/running-turn.js";
import { type InvokeTool, type Scope, type ToolAnswers, isolate, runIn, taskInput } from "./internals.js";
import type { Interrupts } from "./interrupts.js";
import { errorResult, fieldOf, messagesIn } from "./messages.js";
import type { ModelResult } from "./model-steps.js";
import { type Dumped, digest, dump, load } from "./results.js";
import type { Watcher } from "./watcher.js";

const BAD_INPUT = "ToolInputParsingException";

/** How one go at a tool call has ended. `own` and `nested` are interrupts: the tool's, or those of a graph that it runs. */
type Outcome = { kind: "output" | "command" | "parentCommand" | "own" | "nested" | "inDoubt"; value: unknown };
type ToolResult = { kind: Outcome["kind"]; value?: Dumped };

/** `index` is its position in the reply of the model call `number`. It has none if no model has asked for it. */
type Call = { number: number | string; id: string; name: string; index?: number };

/** A call has further steps if it is answered after an interrupt, or made again after an error. */
const stepOf = ({ number, id }: Pick<Call, "number" | "id">, go: number): string =>
  toolStep(go === 0 ? number : `${number}.${go}`, id);

export interface ToolSettings {
  serde: SerializerProtocol;
  watcher: Watcher;
  interrupts: Interrupts;
  models: ReadonlyMap<string, ModelResult>;
  repeatable: readonly string[];
}

/** Makes the tool calls of one run of a handler, or replays them. */
export class ToolSteps {
  readonly #outcomes = new Map<string, Promise<Outcome | { kind: "error"; value: unknown }>>();
  readonly #running = new Set<Promise<unknown>>();
  #raised: Interrupt[] = [];

  constructor(
    private readonly turn: RunningTurn<unknown>,
    private readonly settings: ToolSettings,
  ) {}

  call(name: string, input: unknown, config: RunnableConfig, invoke: InvokeTool, scope: Scope): Promise<unknown> {
    const calling = this.#call(name, input, config, invoke, scope).finally(() => this.#running.delete(calling));
    this.#running.add(calling);
    return calling;
  }

  /** A node gives up at the first interrupt of its tools. This waits for the others, and returns all that they raised. */
  async takeInterrupts(): Promise<Interrupt[]> {
    while (this.#running.size > 0) {
      await Promise.allSettled(this.#running);
    }
    return this.#raised.splice(0);
  }

  async #call(
    name: string,
    input: unknown,
    config: RunnableConfig,
    invoke: InvokeTool,
    scope: Scope,
  ): Promise<unknown> {
    const asked = fieldOf(input, "type") === "tool_call" ? (input as ToolCall) : undefined;
    const call = this.#identify(name, asked, input, scope);
    const answers: ToolAnswers = { own: [], nested: {} };
    for (let go = 0; ; go++) {
      const step = stepOf(call, go);
      if (!this.#outcomes.has(step)) {
        const run = (given: ToolAnswers): Promise<Outcome> => {
          const inside = { ...scope, within: stepOf(call, 0), served: new Set<string>(), stream: undefined };
          return runIn(inside, () => this.#invoke(step, call, config, invoke, given));
        };
        const mayRepeat = this.settings.repeatable.includes(name);
        this.#outcomes.set(
          step,
          this.#step(step, name, () => (mayRepeat ? withOpenAnswers(run, answers) : run(answers))),
        );
      }
      const { kind, value } = await this.#outcomes.get(step)!;
      answers.nested = {}; // A graph would take a repeated answer for that to its next interrupt.
      if (kind === "own" || kind === "nested") {
        this.#answer(kind, value as Interrupt[], answers);
      } else if (kind === "error" && !scope.served.has(step)) {
        scope.served.add(step);
        throw value;
      } else if (kind === "parentCommand") {
        throw new ParentCommand(value as Command);
      } else if (kind === "inDoubt") {
        return reportDoubt(call, asked);
      } else if (kind !== "error") {
        return value;
      }
    }
  }

  #identify(name: string, asked: ToolCall | undefined, input: unknown, scope: Scope): Call {
    const args = digest(asked ? asked.args : input);
    const place = digest(scope.within, this.settings.watcher.place(), name, args);
    const inState = new Set(messagesIn(fieldOf(taskInput(), "messages")).map(({ id }) => id));
    const candidates = [...this.settings.models.values()]
      .filter(({ within }) => within === scope.within)
      .flatMap(({ number, calls }) => calls.map((call, index) => ({ ...call, number, index })))
      .filter((call) => call.name === name && (asked?.id ? call.id === asked.id : call.args === args));
    // Parallel branches may have got the same id. If that leaves several, only the task tells them apart.
    const own = candidates.filter(({ messageId }) => inState.has(messageId));
    const [only, other] = own.length > 0 ? own : candidates;
    if (only && !other && asked?.id) {
      // A middleware may make the call again with other arguments, which is a new one.
      const made = `${stepOf(only, 0)} with `;
      if (!scope.served.has(made) || scope.served.has(made + args)) {
        scope.served.add(made).add(made + args);
        return only;
      }
    }
    let id = asked?.id ?? name;
    for (let repeat = 1; !asked?.id && scope.served.has(place + id); repeat++) {
      id = `${name}.${repeat}`;
    }
    scope.served.add(place + id);
    return { number: place, id, name, index: only?.index };
  }

  async #step(
    step: string,
    name: string,
    run: () => Promise<Outcome>,
  ): Promise<Outcome | { kind: "error"; value: unknown }> {
    const { turn, settings } = this;
    let fresh: Outcome | undefined;
    let thrown: unknown;
    const work = async (): Promise<ToolResult> => {
      fresh = await run().catch((error: unknown) => {
        thrown = error;
        const kind = error instanceof ToolInputParsingException ? BAD_INPUT : (fieldOf(error, "name") ?? "Error");
        throw new Error(`${kind as string}: ${(fieldOf(error, "message") as string) ?? String(error)}`);
      });
      const { kind, value } = fresh;
      return { kind, value: await dump(settings.serde, isCommand(value) ? { ...value } : value) };
    };
    try {
      const options = { repeatable: settings.repeatable.includes(name) };
      const result = await callTool(turn, step, work, () => ({ kind: "inDoubt" as const }), options);
      return fresh ?? (await revive(settings.serde, result));
    } catch (error) {
      if (error instanceof StepFailedError) {
        return { kind: "error", value: thrown ?? toError(error.message) };
      }
      // A tool node would store any other error as the call's result.
      throw turn.journal.open.ended ? new GraphInterrupt([]) : error;
    }
  }

  async #invoke(
    step: string,
    call: Call,
    config: RunnableConfig,
    invoke: InvokeTool,
    answers: ToolAnswers,
  ): Promise<Outcome> {
    // The first call of a tool node keeps LangGraph's namespace, in which a subgraph may have a memory of its own.
    const isFirst = call.index === 0 && "toolCallId" in config;
    const isolated = isolate(config, answers, isFirst ? 0 : parseInt(digest(stepOf(call, 0)).slice(0, 12), 16));
    const signal = config.signal ?? getConfig()?.signal;
    try {
      const value = await isolated.run(invoke);
      return { kind: isCommand(value) ? "command" : "output", value };
    } catch (error) {
      if (isGraphInterrupt(error) && error.interrupts.length > 0) {
        // The tools of one task would all get the same id.
        const own = [{ ...error.interrupts[0], id: digest(step) }];
        return isolated.hasAsked() ? { kind: "own", value: own } : { kind: "nested", value: error.interrupts };
      }
      if (isParentCommand(error)) {
        return { kind: "parentCommand", value: error.command };
      }
      // Another task's failure or a timeout abandons the tool, which may still have its effect.
      if (signal?.aborted && !this.turn.signal.aborted && !this.settings.repeatable.includes(call.name)) {
        return { kind: "inDoubt", value: null };
      }
      throw error;
    }
  }

  #answer(kind: "own" | "nested", raised: Interrupt[], answers: ToolAnswers): void {
    const given = this.settings.interrupts.answered(raised);
    if (!given) {
      this.#raised.push(...raised);
      throw new GraphInterrupt(raised);
    }
    answers.own.push(...(kind === "own" ? Object.values(given) : []));
    answers.nested = given;
  }
}

/** An earlier run of a repeatable step may have used its answers, so the tool's graphs first show which are still open. */
async function withOpenAnswers(
  run: (answers: ToolAnswers) => Promise<Outcome>,
  { own, nested }: ToolAnswers,
): Promise<Outcome> {
  const outcome = await run({ own, nested: {} });
  const raised = outcome.kind === "nested" ? (outcome.value as Interrupt[]) : [];
  const open = Object.entries(nested).filter(([answered]) => raised.some(({ id }) => id === answered));
  return open.length > 0 ? run({ own, nested: Object.fromEntries(open) }) : outcome;
}

function reportDoubt(call: Call, asked: ToolCall | undefined): unknown {
  if (asked?.id) {
    return errorResult(asked, IN_DOUBT);
  }
  if (call.index !== undefined) {
    return IN_DOUBT; // The node has passed on a model's arguments, and makes the message itself.
  }
  throw new SessiondError("STEP_IN_DOUBT", `a call of the tool "${call.name}" began and did not end`);
}

function toError(text: string): Error {
  const [, name = "Error", message = text] = /^(\w+): (.*)$/s.exec(text) ?? [];
  return name === BAD_INPUT ? new ToolInputParsingException(message) : Object.assign(new Error(message), { name });
}

async function revive(serde: SerializerProtocol, { kind, value: dumped }: ToolResult): Promise<Outcome> {
  const value = dumped && (await load<unknown>(serde, dumped));
  if (kind !== "command" && kind !== "parentCommand") {
    return { kind, value };
  }
  // The serializer restores neither a command nor a send.
  const { graph, update, resume, goto = [] } = value as Command;
  const targets = [goto].flat().map((to) => (typeof to === "string" ? to : new Send(to.node, to.args, to)));
  return { kind, value: new Command({ graph, update, resume, goto: targets }) };
}

/** Returns what the model is to be told of a call that it made in an earlier chain. */
export async function recordedResult(
  serde: SerializerProtocol,
  steps: Step[],
  number: number,
  call: ToolCall,
): Promise<ToolMessage> {
  const name = (go: number): string => stepOf({ number, id: call.id ?? "" }, go);
  let go = 0;
  while (steps.some((step) => step.name === name(go + 1))) {
    go++;
  }
  const stored = storedResult(steps, name(go));
  if ("text" in stored) {
    return errorResult(call, stored.text);
  }
  const { kind, value } = await revive(serde, stored.result as ToolResult);
  const messages: unknown[] = isCommand(value) ? messagesIn(fieldOf(value.update, "messages")) : [value];
  const isResult = (each: unknown): each is ToolMessage =>
    ToolMessage.isInstance(each as BaseMessage) && fieldOf(each, "tool_call_id") === call.id;
  return messages.find(isResult) ?? errorResult(call, kind === "own" ? NOT_RUN : IN_DOUBT);
}
