import { AIMessage, type BaseMessage, type BaseMessageLike, ToolMessage } from "@langchain/core/messages";
import type { ChatGeneration, LLMResult } from "@langchain/core/outputs";
import type { SerializerProtocol } from "@langchain/langgraph-checkpoint";

import { callModel, modelStep, recordUsage } from "../adapters/agent-steps.js";
import type { Step } from "../gen/aimon/session/v1/turn_pb.js";
import { StepFailedError } from "../worker/journal.js";
import type { RunningTurn } from "../worker/running-turn.js";
import { type Scope, runIn, taskInput } from "./internals.js";
import { fieldOf, messagesIn } from "./messages.js";
import { type Dumped, digest, dump, load } from "./results.js";
import type { Watcher } from "./watcher.js";

/** The result of a model's step. */
export interface ModelResult {
  number: number;
  /** Tells which call this was, since the numbers of calls in parallel branches may come in any order. */
  key: string;
  /** Names its task and its whole prompt. */
  exact: string;
  within: string;
  emitted: string;
  calls: { id: string; name: string; args: string; messageId?: string }[];
  result: Dumped;
}

const numberOf = ({ name }: Step): number => Number(/^model:(\d+)$/.exec(name)?.[1] ?? 0);

export function modelResults(steps: Iterable<Step>): (ModelResult & { turnId: string })[] {
  return [...steps]
    .filter((step) => numberOf(step) > 0 && step.result)
    .map((step) => ({ ...(JSON.parse(step.result) as ModelResult), turnId: step.turnId }));
}

/** Makes the model calls of one run of a handler, or replays them. */
export class ModelSteps {
  /** The chain's finished calls, by their key. */
  readonly results = new Map<string, ModelResult>();
  /** What the last call to emit has emitted, if it has not finished. */
  partial = "";
  /** The keys of `results`, by their `exact`. */
  readonly #byPrompt = new Map<string, string[]>();
  #count: number;

  constructor(
    private readonly turn: RunningTurn<unknown>,
    private readonly serde: SerializerProtocol,
    private readonly watcher: Watcher,
  ) {
    this.#count = [...turn.journal.stored.values()].reduce((last, step) => Math.max(last, numberOf(step)), 0);
  }

  /** The graph goes on from its checkpoint, so it does not ask for most of the earlier runs' calls. */
  async replay(): Promise<void> {
    for (const stored of modelResults(this.turn.journal.stored.values())) {
      this.#keep(stored);
      const emit = (): unknown => stored.emitted && this.turn.emit(stored.emitted);
      await callModel(this.turn, modelStep(stored.number), () => Promise.resolve(stored), emit);
    }
  }

  async call(prompts: BaseMessageLike[][], generate: () => Promise<LLMResult>, scope: Scope): Promise<LLMResult> {
    const prompt = prompts.flatMap(messagesIn);
    // System messages often have the time of day, so a call that differs only there takes the next key in order.
    const asked = prompt.flatMap(({ type, content }) => (type === "system" ? [] : [[type, content]]));
    const identity = digest(scope.within, this.watcher.place(), asked);
    const exact = digest(identity, ...prompt.flatMap(({ type, content }) => (type === "system" ? [content] : [])));
    let key = this.#byPrompt.get(exact)?.find((each) => !scope.served.has(each)) ?? identity;
    for (let repeat = 1; scope.served.has(key); repeat++) {
      key = digest(identity, repeat);
    }
    scope.served.add(key);
    const stored = this.results.get(key);
    if (stored) {
      return load(this.serde, stored.result);
    }
    try {
      return await this.#step({ key, exact }, prompt, generate, scope);
    } catch (error) {
      scope.served.delete(key);
      throw error instanceof StepFailedError ? (error.cause ?? error) : error;
    }
  }

  #keep(result: ModelResult): void {
    this.results.set(result.key, result);
    this.#byPrompt.set(result.exact, [...(this.#byPrompt.get(result.exact) ?? []), result.key]);
  }

  async #step(
    names: Pick<ModelResult, "key" | "exact">,
    prompt: BaseMessage[],
    generate: () => Promise<LLMResult>,
    scope: Scope,
  ): Promise<LLMResult> {
    const [{ turn }, { within }, number] = [this, scope, ++this.#count];
    let [emitted, result] = ["", undefined as LLMResult | undefined];
    const stream = {
      // What a model says inside a tool is that tool's business.
      quiet: within !== "",
      emit: async (text: string): Promise<void> => {
        if (text && !stream.quiet) {
          this.partial = emitted += text;
          await turn.emit(text);
        }
      },
    };
    const call = async (): Promise<ModelResult> => {
      result = await runIn({ ...scope, stream }, generate);
      const replies = (result.generations as ChatGeneration[][]).map((choices) => choices[0]!.message as AIMessage);
      replies.forEach(({ usage_metadata: used }) =>
        recordUsage(turn, used?.input_tokens ?? 0, used?.output_tokens ?? 0),
      );
      await stream.emit(emitted ? "" : replies.map(({ text }) => text).join(""));
      renameUsedIds(replies, [...prompt, ...messagesIn(fieldOf(taskInput(), "messages"))]);
      const calls = replies.flatMap(({ id: messageId, tool_calls: asked = [] }) =>
        asked.map(({ id = "", name, args }) => ({ id, name, args: digest(args), messageId })),
      );
      // A chunk's own fields are left out: the serializer would not restore its class.
      const generations = (result.generations as ChatGeneration[][]).map((choices) =>
        choices.map(({ text, message, generationInfo }) => ({ text, message, generationInfo })),
      );
      return { number, ...names, within, emitted, calls, result: await dump(this.serde, { ...result, generations }) };
    };
    this.#keep(await callModel(turn, modelStep(number), call, () => {}));
    this.partial = emitted ? "" : this.partial;
    return result!;
  }
}

/** Some providers number each reply's calls from 0, and LangGraph skips a call whose id already has a result. */
function renameUsedIds(replies: AIMessage[], history: BaseMessage[]): void {
  const used = new Set(history.flatMap((message) => (ToolMessage.isInstance(message) ? message.tool_call_id : [])));
  for (const reply of replies.filter((each) => AIMessage.isInstance(each))) {
    const forms = [
      reply.tool_calls,
      fieldOf(reply, "tool_call_chunks"),
      reply.additional_kwargs.tool_calls,
      reply.content,
    ].flatMap((form) => (Array.isArray(form) ? (form as { id?: string }[]) : []));
    for (const { id } of reply.tool_calls ?? []) {
      let unused = id;
      for (let suffix = used.size; unused && used.has(unused); suffix++) {
        unused = `${id}_${suffix}`;
      }
      forms.filter((form) => id && form.id === id).forEach((form) => (form.id = unused));
    }
  }
}
