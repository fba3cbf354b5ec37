import { HumanMessage } from "@langchain/core/messages";
import { type RunnableConfig, mergeConfigs } from "@langchain/core/runnables";
import { Command, type Interrupt } from "@langchain/langgraph";
import { INTERRUPT } from "@langchain/langgraph-checkpoint";

import { unfinishedSteps } from "../adapters/agent-steps.js";
import { forTurn } from "../adapters/turns.js";
import { invalid } from "../check.js";
import { SessiondError } from "../errors.js";
import { assistantMessage, userMessage } from "../messages.js";
import type { RunningTurn } from "../worker/running-turn.js";
import { type DurableGraphOptions, type Runnable, compiledOf } from "./graph-types.js";
import { hasTasks, neverResumed, runIn } from "./internals.js";
import { Interrupts, unseenBreakpoint } from "./interrupts.js";
import { asText, fieldOf, messagesIn } from "./messages.js";
import { ModelSteps } from "./model-steps.js";
import { ENDED_BY_INPUT, type SessiondSaver } from "./saver.js";
import { ToolSteps } from "./tool-steps.js";
import { type Chain, START_STEP, missedMessages, neverStarted } from "./unfinished.js";
import { Watcher } from "./watcher.js";

/** How a go through the graph has ended. `raised` is empty at a breakpoint, and undefined at the graph's end. */
type Progress = { output?: unknown; raised?: Interrupt[] };

/** One run of a durable graph's handler. */
export class GraphTurn<Output, Runtime> {
  readonly #watcher = new Watcher();
  readonly #thread: RunnableConfig;
  readonly #interrupts: Interrupts;
  readonly #models: ModelSteps;
  readonly #tools: ToolSteps;
  #config: RunnableConfig = {};

  constructor(
    private readonly graph: Runnable,
    private readonly saver: SessiondSaver,
    private readonly options: DurableGraphOptions<Output, Runtime>,
    private readonly turn: RunningTurn<Runtime>,
  ) {
    const [{ serde }, { repeatable = [], forOwner }, watcher] = [saver, options, this.#watcher];
    const interrupts = (this.#interrupts = new Interrupts(turn, forOwner));
    this.#thread = { configurable: { thread_id: turn.sessionId } };
    this.#models = new ModelSteps(turn, serde, watcher);
    this.#tools = new ToolSteps(turn, { serde, watcher, interrupts, models: this.#models.results, repeatable });
  }

  async run(): Promise<string> {
    const { turn } = this;
    const [latestId, journals] = await Promise.all([this.saver.getLatestId(this.#thread), unfinishedSteps(turn)]);
    const chains = turn.unfinished.map((each, index) => ({ turn: each, steps: journals[index]! }));
    turn.history.append(...[...neverStarted(chains), turn.input].map(userMessage));
    const [startId] = await Promise.all([
      turn.step(START_STEP, () => latestId, { repeatable: true }),
      turn.checkpoint(),
    ]);
    try {
      this.#config = await this.#makeConfig();
      await this.#models.replay();
      const output = await this.#finish(startId === latestId ? await this.#start(chains) : await this.#resume());
      const answer = asText(await (this.options.output ?? defaultAnswer)(output as Output));
      turn.history.append(assistantMessage(answer));
      return answer;
    } catch (error) {
      if (this.#models.partial && !turn.waits.cause) {
        turn.history.append(assistantMessage(this.#models.partial));
        await turn.checkpoint();
      }
      throw reasonOf(error);
    }
  }

  async #makeConfig(): Promise<RunnableConfig> {
    const { turn, options } = this;
    const [given = {}, context] = [await forTurn(options.config, turn), await forTurn(options.context, turn)];
    if (fieldOf(given, "interruptBefore") || fieldOf(given, "interruptAfter")) {
      throw unseenBreakpoint();
    }
    if (given.configurable?.checkpoint_id) {
      throw invalid("a durable graph goes on from the latest checkpoint; to go back, call updateState between turns");
    }
    const signal = given.signal ? AbortSignal.any([given.signal, turn.signal]) : turn.signal;
    // With "sync", a tool starts only when the checkpoint with its call is stored.
    const fixed = { signal, durability: "sync", streamMode: "values", ...(context && { context }) };
    return { ...mergeConfigs(given, { ...this.#thread, callbacks: [this.#watcher] }), ...fixed };
  }

  async #start(chains: Chain[]): Promise<Progress> {
    const { turn, saver, options } = this;
    const graph = compiledOf(this.graph);
    const input = options.input ? await options.input(turn) : { messages: [new HumanMessage(turn.input)] };
    if (input === undefined || input === null) {
      throw invalid("the input function has returned nothing, which LangGraph takes for a request to resume");
    }
    const messages = fieldOf(input, "messages");
    if (!messages || !fieldOf(graph.channels, "messages") || chains.length === 0) {
      return this.#advance(input);
    }
    const latest = await saver.getCutRun(this.#thread);
    // With the checkpoint's id, the state is without the pending writes.
    const state = latest && hasTasks(latest.tuple) ? await graph.getState(latest.tuple.config) : undefined;
    const missed = await missedMessages(saver.serde, chains, latest, messagesIn(fieldOf(state?.values, "messages")));
    const whole = { ...input, messages: [...missed, ...[messages].flat()] };
    return this.#advance(whole, { [ENDED_BY_INPUT]: "messages" });
  }

  async #resume(): Promise<Progress> {
    // One that was given its answer and has not kept it is raised again when the graph goes on.
    const raised = neverResumed((await this.saver.getTuple(this.#thread))?.pendingWrites ?? []);
    return raised.length > 0 ? { raised } : this.#goOn({ mustPause: false });
  }

  /** Returns the graph's output, unless an interrupt lacks an answer and so suspends the turn. */
  async #finish({ output, raised }: Progress): Promise<unknown> {
    const answered = new Set<string | undefined>();
    while (raised) {
      if (raised.length === 0) {
        ({ output, raised } = await this.#goOn({ mustPause: true }));
        continue;
      }
      if (raised.every(({ id }) => answered.has(id))) {
        throw invalid("the graph has raised an interrupt again that it was given the answer to");
      }
      raised.forEach(({ id }) => answered.add(id));
      ({ output, raised } = await this.#advance(new Command({ resume: await this.#interrupts.ask(raised) })));
    }
    return output;
  }

  /** LangGraph passes a breakpoint whenever it resumes, so the question is asked first. */
  async #goOn({ mustPause }: { mustPause: boolean }): Promise<Progress> {
    const graph = compiledOf(this.graph);
    const { interruptBefore: before = [] } = graph;
    const state = before.length > 0 ? await graph.getState(this.#thread) : undefined;
    const nodes = state?.next.filter((node) => (before === "*" ? !node.startsWith("__") : before.includes(node)));
    if (mustPause && !nodes?.length) {
      throw unseenBreakpoint();
    }
    const refusals = state && nodes?.length ? await this.#interrupts.askBefore(nodes, state) : undefined;
    if (!state || !refusals) {
      return this.#advance(null);
    }
    // The next input takes them into the history, as it does all that a cut run has written.
    await this.saver.putWrites(state.config, [["messages", refusals]], "refusal");
    return { output: state.values };
  }

  /** Runs the graph until it ends or pauses. `invoke` would drop the interrupts of a graph whose output is a string. */
  async #advance(input: unknown, configurable = {}): Promise<Progress> {
    const { turn } = this;
    const config = { ...this.#config, configurable: { ...this.#config.configurable, ...configurable } };
    const calls = { model: this.#models.call.bind(this.#models), tool: this.#tools.call.bind(this.#tools) };
    let { output, raised }: Progress = {};
    await runIn({ turn, ...calls, within: "", served: new Set() }, async () => {
      for await (const chunk of await this.graph.stream(input, config)) {
        const interrupts = fieldOf(chunk, INTERRUPT) as Interrupt[] | undefined;
        if (interrupts) {
          (raised ??= []).push(...interrupts);
        } else {
          output = chunk;
        }
      }
    });
    turn.journal.open.signal.throwIfAborted();
    return raised ? { raised: [...raised, ...(await this.#tools.takeInterrupts())] } : { output };
  }
}

function defaultAnswer(output: unknown): unknown {
  const structured = fieldOf(output, "structuredResponse");
  const messages = fieldOf(output, "messages");
  if (structured === undefined && Array.isArray(messages)) {
    const [last] = messagesIn(messages.slice(-1));
    return last && last.type !== "human" ? last.text : "";
  }
  return structured ?? output ?? "";
}

/** A middleware wraps the errors that pass through it, and the turn should fail with the reason of a spent budget. */
function reasonOf(error: unknown): unknown {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof SessiondError) {
      return cause;
    }
  }
  return error;
}
