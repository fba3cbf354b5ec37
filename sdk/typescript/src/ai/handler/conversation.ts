import type { ModelMessage, ToolSet, UIMessage } from "ai";

import { IN_DOUBT, modelStep, unfinishedSteps } from "../../adapters/agent-steps.js";
import type { Step } from "../../gen/aimon/session/v1/turn_pb.js";
import { sharedPrefix } from "../../worker/transcript-buffer.js";
import { type ChatInput, currentMessages, parseMessage, questionsOf, withoutRefused } from "../wire.js";
import { type Entry, callsOf, closeCalls, isOpen, outcomeIn, told } from "./calls.js";
import { HiddenFields } from "./hidden.js";
import type { ModelResult } from "./model-result.js";
import { type ChatOptions, MOST_MESSAGES, type Turn } from "./options.js";
import { toPrompt } from "./prompt.js";
import { readInput } from "./question.js";
import { countToCompact, editsSummary, newSummary, readOriginals } from "./summary.js";

/** Half of what a commit may hold. */
const MAX_REWRITE_BYTES = 8 << 20;

/**
 * The session's messages, as one run reads and writes them. A chain that changes earlier messages stores nothing until
 * it succeeds. So the run only appends, repairs what it reads, and stores those repairs last of all.
 */
export class Conversation {
  readonly #hidden: HiddenFields;
  /** The place of this chain's answer in the history. */
  #answerAt = 0;
  /** The messages after the stored summary, through the question. */
  #entries: Entry[] = [];
  /** How many of those a new summary stands for. */
  #compacted = 0;
  #summary: UIMessage | undefined;
  /** The entries come from the originals, since an edit has made the stored summary wrong. */
  #fromOriginals = false;
  /** The stored text of each message that is unchanged. */
  readonly #texts = new Map<UIMessage, string>();

  constructor(
    private readonly turn: Turn,
    private readonly options: ChatOptions,
  ) {
    this.#hidden = new HiddenFields(turn);
  }

  async addQuestions(input: ChatInput): Promise<void> {
    const { history } = this.turn;
    // Another framework's session is refused before anything is added to it.
    history.messages(Math.max(history.length - 1, 0)).forEach(parseMessage);
    for (const lost of this.#lostInputs()) {
      this.#append(lost);
    }
    this.#append(input);
    this.#answerAt = history.length;
    await this.turn.checkpoint();
  }

  /** Returns the messages for the model, through the question. */
  async read(tools: ToolSet | undefined): Promise<ModelMessage[]> {
    const { turn, options } = this;
    let messages = turn.history.messages().map((text) => this.#parse(text));
    this.#summary = turn.history.summaryCount > 0 ? messages.shift() : undefined;
    this.#fromOriginals = editsSummary(this.#summary, messages);
    if (this.#fromOriginals) {
      // The question comes again, to drop what an earlier run has stored of its answer.
      messages = (await readOriginals(turn)).map((text) => this.#parse(text)).concat(messages.slice(-1));
      this.#summary = undefined;
    }
    messages = currentMessages(messages);
    this.#entries = await this.#hidden.load(messages);
    await this.#closeCalls(tools);

    const promptOf = (entries: Entry[]): Promise<ModelMessage[]> =>
      toPrompt(turn, this.#summary ? [{ message: this.#summary, hidden: {} }, ...entries] : entries, tools, options);
    const most = options.maxMessages ?? (this.#fromOriginals ? MOST_MESSAGES : Infinity);
    this.#compacted = countToCompact(messages, Math.min(most, this.#fromOriginals ? MOST_MESSAGES - 1 : Infinity));
    if (this.#compacted > 0) {
      const summarize = async (): Promise<string> =>
        options.summarize!(await promptOf(this.#entries.slice(0, this.#compacted)), turn);
      const text = options.summarize ? await turn.step("summary", summarize, { repeatable: true }) : "";
      this.#summary = newSummary(this.#summary, messages.slice(0, this.#compacted), text);
    }
    return promptOf(this.#entries.slice(this.#compacted));
  }

  /** Makes this the chain's answer, for the next checkpoint or the commit. */
  async setAnswer(answer: Entry): Promise<void> {
    await this.#hidden.save(answer);
    const isEmpty = answer.message.parts.every((part) => part.type === "step-start");
    this.turn.history.replace(this.#answerAt, ...(isEmpty ? [] : [JSON.stringify(answer.message)]));
  }

  /** Makes the history what the model has read. Nothing may be added afterwards. */
  async tidy(answerId: string): Promise<void> {
    const { turn } = this;
    const { history } = turn;
    const first = Math.min(history.summaryCount, 1);
    const stored = history.messages(first);
    const answer = history.messages(this.#answerAt);
    const texts = this.#entries.map(({ message }) => this.#texts.get(message) ?? JSON.stringify(message));
    const same = sharedPrefix(texts, stored);
    const rewrites = same < texts.length || texts.length + answer.length < stored.length;
    if (!rewrites && !this.#fromOriginals && this.#compacted === 0) {
      return;
    }
    // If the turn is stopped from here on, its commit holds nothing.
    await turn.checkpoint();
    const kept = this.#entries.slice(this.#compacted);
    await Promise.all(kept.map((entry) => this.#hidden.save(entry)));
    const size = texts.slice(this.#fromOriginals ? this.#compacted : same).reduce(addSize, answer.reduce(addSize, 0));
    if (size > MAX_REWRITE_BYTES && (rewrites || this.#fromOriginals)) {
      return; // The next turn repairs it on reading, as this one has.
    }
    const summary = JSON.stringify(this.#summary ?? newSummary(undefined, [], ""));
    if (this.#fromOriginals) {
      turn.compact(this.#answerAt, [summary, ...texts.slice(this.#compacted)]);
    } else {
      history.replace(first + same, ...texts.slice(same), ...answer);
      if (this.#compacted > 0) {
        turn.compact(first + this.#compacted, [summary]);
      }
    }
    this.#hidden.keepOnly([answerId, ...kept.map(({ message }) => message.id)]);
  }

  #append(input: ChatInput): void {
    const { history } = this.turn;
    const before = input.unanswered?.length ? currentMessages(history.messages().map(parseMessage)) : [];
    questionsOf(input, before).forEach((question) => history.append(JSON.stringify(question)));
  }

  /** Returns the inputs of the turns that ended before they could store them. */
  #lostInputs(): ChatInput[] {
    const { unfinished, history } = this.turn;
    const silent = unfinished.filter(({ steps, partial, truncated }) => !steps.length && !partial.length && !truncated);
    const stored = new Set(silent.length > 0 ? history : []);
    return withoutRefused(silent, ({ input, turnId }) => readInput(input, turnId, this.options)).filter(
      ({ message }) => !stored.has(JSON.stringify(message)),
    );
  }

  async #closeCalls(tools: ToolSet | undefined): Promise<void> {
    const open = this.#entries.filter(({ message }) => callsOf(message).some((call) => isOpen(call)));
    const chains = open.length > 0 ? await unfinishedSteps(this.turn) : [];
    const journals = new Map(chains.map((steps) => [answerIdOf(steps), steps]));
    for (const entry of open) {
      const steps = journals.get(entry.message.id);
      await closeCalls(entry, (call) => (steps ? outcomeIn(steps, call, tools) : told(IN_DOUBT)));
      if (steps) {
        this.#texts.delete(entry.message);
      }
    }
  }

  #parse(text: string): UIMessage {
    const message = parseMessage(text);
    this.#texts.set(message, text);
    return message;
  }
}

function answerIdOf(steps: Step[]): string | undefined {
  const result = steps.find(({ name }) => name === modelStep(1))?.result;
  return result ? (JSON.parse(result) as ModelResult).messageId : undefined;
}

function addSize(bytes: number, text: string): number {
  return bytes + Buffer.byteLength(text);
}
