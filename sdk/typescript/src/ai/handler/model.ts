// Model calls as steps. The step's result is the provider's stream, which a replay gives to `streamText` again.

import { type LanguageModel, gateway } from "ai";

import { callModel, hasEnded, modelStep, recordUsage } from "../../adapters/agent-steps.js";
import { join } from "./join.js";
import { type Model, type ModelResult, type Part, decode, encode } from "./model-result.js";
import type { Run } from "./run.js";

type Finish = Extract<Part, { type: "finish" }>;

/** Returns a model for one of `streamText`'s steps, which may try it several times. All the tries are one step. */
export function durableModel(run: Run, given: LanguageModel): LanguageModel {
  const model = (
    typeof given === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given
  ) as Model;
  const name = modelStep(++run.modelCalls);
  const replays = hasEnded(run.turn, name);

  let begin!: () => void;
  let complete!: (parts: Part[]) => void;
  const begun = new Promise<void>((resolve) => (begin = resolve));
  const record = async (): Promise<ModelResult> => {
    run.endReplay();
    begin();
    const parts = await run.unlessEnded(new Promise<Part[]>((resolve) => (complete = resolve)));
    const { inputTokens, outputTokens } = (parts.at(-1) as Finish).usage;
    recordUsage(run.turn, countOf(inputTokens), countOf(outputTokens));
    return { messageId: run.answer.id, parts: parts.map(encode) };
  };
  // Each run streams the whole message, so a replay needs no emitting of its own.
  const stored = run.vital(callModel(run.turn, name, record, () => {})) as Promise<ModelResult>;
  run.modelStep = stored;

  const doStream: Model["doStream"] = async (options) => {
    await Promise.race([begun, stored]);
    if (replays) {
      return { stream: streamOf((await stored).parts.map(decode)) };
    }
    const response = await model.doStream(options);
    const store = (parts: Part[]): Promise<unknown> => (complete(parts), stored);
    return { ...response, stream: response.stream.pipeThrough(recorder(store)) };
  };
  const { specificationVersion, provider, modelId, supportedUrls } = model;
  const doGenerate: Model["doGenerate"] = (options) => model.doGenerate(options);
  return { specificationVersion, provider, modelId, supportedUrls, doGenerate, doStream };
}

/** Passes a stream on, and holds back its end until the whole is stored. One that fails is not stored. */
function recorder(store: (parts: Part[]) => Promise<unknown>): TransformStream<Part, Part> {
  const parts: Part[] = [];
  let state: "streaming" | "failed" | "finished" = "streaming";
  return new TransformStream({
    async transform(part, stream) {
      if (state === "streaming" && part.type === "finish") {
        if (reasonOf(part) === "error") {
          stream.enqueue({ type: "error", error: new Error("the model's response ended with an error") });
        } else {
          await store([...parts, part]);
        }
        state = "finished";
      } else if (part.type === "error") {
        state = "failed";
      } else if (part.type !== "raw" && part.type !== "ping") {
        join(parts, part);
      }
      stream.enqueue(part);
    },
    flush(stream) {
      if (state === "streaming") {
        stream.enqueue({ type: "error", error: new Error("the model's response was cut short") });
      }
    },
  });
}

// Providers of the second specification give a string and numbers where later ones give objects.
function reasonOf({ finishReason }: Finish): string {
  return typeof finishReason === "string" ? finishReason : finishReason.unified;
}

function countOf(tokens: { total: number | undefined } | number | undefined): number {
  return (typeof tokens === "object" ? tokens.total : tokens) ?? 0;
}

function streamOf(parts: Part[]): ReadableStream<Part> {
  return new ReadableStream({
    start(stream) {
      parts.forEach((part) => stream.enqueue(part));
      stream.close();
    },
  });
}
