// One run of a chain, from the question to the commit.

import { type FinishReason, type ToolSet, convertToModelMessages } from "ai";

import { NOT_RUN } from "../../adapters/agent-steps.js";
import { hasReason } from "../../errors.js";
import type { ChatInput } from "../wire.js";
import { finalText } from "./answer.js";
import { type Entry, closeCalls, outcomeIn, reveal, stepOf, told } from "./calls.js";
import { Conversation } from "./conversation.js";
import { withFiles } from "./files.js";
import type { ChatOptions, ChatSettings, Turn } from "./options.js";
import { readInput } from "./question.js";
import { Run } from "./run.js";
import { durableSettings } from "./settings.js";
import { streamAnswer } from "./stream.js";
import { keepArguments, waitFor, waitingCalls } from "./waits.js";

export async function runChat(
  turn: Turn,
  options: ChatOptions,
  settingsFor: (input: ChatInput) => Promise<ChatSettings>,
): Promise<string> {
  const conversation = new Conversation(turn, options);
  const run = new Run(turn, conversation, options);
  let settings: ChatSettings | undefined;
  try {
    const input = readInput(turn.input, turn.chainId, options);
    await conversation.addQuestions(input);
    await run.answer.add({ type: "start", messageId: run.answer.id });
    settings = await settingsFor(input);
    const { entry, finishReason } = await answer(run, settings);
    await closeCalls(entry, () => told(NOT_RUN)); // as when the response reached its limit of tokens
    await conversation.setAnswer(entry);
    await conversation.tidy(run.answer.id);
    await run.answer.add({ type: "finish", finishReason });
    return finalText(entry.message);
  } catch (error) {
    run.going.end(error);
    if (hasReason(error, "SUSPENDED")) {
      throw error;
    }
    const text = run.live ? await keepPartial(run, settings?.tools) : undefined;
    // A handler that throws commits nothing, so what an earlier run has stored stays.
    if (turn.signal.aborted && text !== undefined) {
      return text;
    }
    if (options.onError && !turn.signal.aborted) {
      await run.answer.add({ type: "error", errorText: run.shown(run.going.cause) });
    }
    throw run.going.cause;
  } finally {
    run.going.end(new Error("the model's response was not read to its end"));
  }
}

/** Calls `streamText` as a route would be called: at first, and again whenever the waiting calls have their answers. */
async function answer(run: Run, given: ChatSettings): Promise<{ entry: Entry; finishReason?: FinishReason }> {
  const { turn, conversation, options } = run;
  const { tools, abortSignal } = given;
  abortSignal?.throwIfAborted();
  abortSignal?.addEventListener("abort", () => run.going.end(abortSignal.reason), { signal: run.going.signal });
  const settings = durableSettings(run, given);
  const history = await conversation.read(tools);

  for (let messages = history; ;) {
    const finishReason = await streamAnswer(run, settings, messages);
    const entry = await run.answer.snapshot();
    let calls = waitingCalls(entry, tools);
    if (calls.length === 0) {
      return { entry, finishReason };
    }
    await keepArguments(run, calls);
    for (; calls.length > 0; calls = waitingCalls(entry, tools)) {
      await conversation.setAnswer(entry);
      await Promise.all(calls.map((call) => waitFor(run, call, tools)));
    }
    run.answer.continueFrom(entry);
    const answered = await withFiles(turn, [reveal(entry)], options);
    messages = history.concat(await convertToModelMessages(answered, { tools }));
  }
}

/** Stores what a run that was stopped or has failed had done, and returns its text. */
async function keepPartial(run: Run, tools: ToolSet | undefined): Promise<string> {
  // A tool that ignores the signal may outlast the handler, and the next turn then closes its call.
  await run.checkpoint();
  await run.settled();
  const entry = await run.answer.snapshot();
  const journal = [...run.turn.journal.stored.values()];
  await closeCalls(entry, (call) => run.outcomes.get(stepOf(call)) ?? outcomeIn(journal, call, tools));
  await run.conversation.setAnswer(entry);
  await run.turn.checkpoint();
  return finalText(entry.message);
}
