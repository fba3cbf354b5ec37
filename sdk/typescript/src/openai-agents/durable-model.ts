// A model whose calls are steps. In another run, as when a guardrail borrows it, it is the model as it was.

import { PassThrough } from "node:stream";

import {
  type AgentOutputItem,
  type Model,
  ModelBehaviorError,
  type ModelRequest,
  type ModelResponse,
  type StreamEvent,
  Usage,
} from "@openai/agents";

import { callModel, modelStep, recordUsage } from "../adapters/agent-steps.js";
import { Stage } from "../worker/stage.js";
import { asks, isCall } from "./calls.js";
import { DurableRun } from "./durable-run.js";

type Reply = Pick<ModelResponse, "output" | "responseId" | "requestId" | "rawUsage"> & {
  usage: ConstructorParameters<typeof Usage>[0];
};

/** The names that each run has tried, since the runner may repeat a model call that fails. */
const tried = new WeakMap<DurableRun, Set<string>>();

export class DurableModel implements Model {
  readonly supportsPromptModelSelection: boolean | undefined;
  readonly getRetryAdvice: Model["getRetryAdvice"];

  private constructor(private readonly model: Model) {
    this.supportsPromptModelSelection = model.supportsPromptModelSelection;
    this.getRetryAdvice = model.getRetryAdvice?.bind(model);
  }

  /** A name stays one, since the runner chooses settings by it. The run's provider then gives a durable model. */
  static of<T extends string | undefined>(model: Model | T): Model | T {
    return typeof model !== "object" || model instanceof DurableModel ? model : new DurableModel(model);
  }

  async getResponse(request: ModelRequest): Promise<ModelResponse> {
    if (!DurableRun.isUnderWay) {
      return this.model.getResponse(request);
    }
    const reply = await step(DurableRun.current, () => this.model.getResponse(request));
    return { ...reply, usage: new Usage(reply.usage) };
  }

  async *getStreamedResponse(request: ModelRequest): AsyncIterable<StreamEvent> {
    if (!DurableRun.isUnderWay) {
      yield* this.model.getStreamedResponse(request);
      return;
    }
    const run = DurableRun.current;
    const events = new PassThrough({ objectMode: true });
    const streaming = new Stage(request.signal);
    const replied = step(run, () => this.#stream(run, { ...request, signal: streaming.signal }, events));
    const over = replied
      .then(
        () => {},
        () => {},
      )
      .then(() => events.end());
    try {
      yield* events.iterator({ destroyOnReturn: false }) as AsyncIterable<StreamEvent>;
      // Only now is the reply stored, so that its tools may start.
      const { responseId = "", usage, ...reply } = await replied;
      const response = { ...reply, id: responseId, usage: { ...new Usage(usage) } };
      yield { type: "response_done", response } as StreamEvent;
    } finally {
      streaming.end(); // as when a guardrail has tripped
      await over;
    }
  }

  async #stream(run: DurableRun, request: ModelRequest, events: PassThrough): Promise<Reply> {
    let text = "";
    try {
      let reply: Reply | undefined;
      for await (const event of this.model.getStreamedResponse(request)) {
        if (event.type === "response_done") {
          const { id, output, usage, requestId, rawUsage } = event.response;
          reply = { responseId: id, output, usage, requestId, rawUsage };
          continue;
        }
        events.write(event);
        if (event.type === "output_text_delta" && event.delta && !run.path) {
          text += event.delta;
          await run.turn.emit(event.delta);
        }
      }
      // OpenAI's client ends a stream that is aborted as if it were whole.
      request.signal?.throwIfAborted();
      if (!reply) {
        throw new ModelBehaviorError("the model's stream ended without a response");
      }
      if (!text) {
        await emitText(run, reply);
      }
      return reply;
    } catch (error) {
      const content = [{ type: "output_text" as const, text }];
      run.draft?.modelEnds(text ? [{ type: "message", role: "assistant", status: "incomplete", content }] : []);
      throw error;
    }
  }
}

function step(run: DurableRun, call: () => Promise<Reply>): Promise<Reply> {
  return run.durably(async () => {
    const live = async (): Promise<Reply> => {
      const { output, usage, responseId, requestId, rawUsage } = await call();
      const { inputTokens, outputTokens } = new Usage(usage);
      recordUsage(run.turn, inputTokens, outputTokens);
      return { output: withNewIds(output, run.callIds), usage, responseId, requestId, rawUsage };
    };
    const reply = (await callModel(run.turn, nextName(run), live, (stored) => emitText(run, stored as Reply))) as Reply;
    const calls = reply.output.filter(isCall);
    run.replies++;
    run.calls = new Map(calls.map((call) => [call.callId, call]));
    calls.forEach(({ callId }) => run.callIds.add(callId));
    // A final answer is the runner's to add, once it has passed the guardrails.
    run.draft?.modelEnds(reply.output.some((item) => asks(item) !== undefined) ? structuredClone(reply.output) : []);
    return reply;
  });
}

/** A call that the runner repeats is a step of its own. A later run goes straight to the last try. */
function nextName(run: DurableRun): string {
  const used = tried.get(run) ?? new Set();
  tried.set(run, used);
  const nameOf = (tries: number): string => modelStep(`${run.path}${run.replies + 1}${tries > 1 ? `#${tries}` : ""}`);
  let tries = 1;
  while (used.has(nameOf(tries)) || run.turn.journal.stored.has(nameOf(tries + 1))) {
    tries++;
  }
  used.add(nameOf(tries));
  return nameOf(tries);
}

/** Some providers use a call's id again, and the runner would take the two calls for one. */
function withNewIds(output: AgentOutputItem[], used: Set<string>): AgentOutputItem[] {
  const ids = new Map<string, string>(); // A call that a reply repeats exactly is still one call.
  return output.map((item) => {
    if (item.type !== "function_call") {
      return item;
    }
    const call = JSON.stringify([item.callId, item.namespace, item.name, item.arguments]);
    if (!ids.has(call)) {
      let { callId } = item;
      for (let suffix = used.size; used.has(callId); suffix++) {
        callId = `${item.callId}_${suffix}`;
      }
      used.add(callId);
      ids.set(call, callId);
    }
    return { ...item, callId: ids.get(call)! };
  });
}

async function emitText(run: DurableRun, { output }: Reply): Promise<void> {
  for (const item of run.path ? [] : output) {
    for (const part of "role" in item && item.role === "assistant" ? item.content : []) {
      if (part.type === "output_text" && part.text) {
        await run.turn.emit(part.text);
      }
    }
  }
}
