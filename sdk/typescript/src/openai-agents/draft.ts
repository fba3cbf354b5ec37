import {
  type AgentInputItem,
  InputGuardrailTripwireTriggered,
  GuardrailExecutionError,
  OutputGuardrailTripwireTriggered,
} from "@openai/agents";

import { IN_DOUBT } from "../adapters/agent-steps.js";
import { type Call, answers, asks, isInput, openCalls, resultOf, toDataUrl, withoutId } from "./calls.js";
import { TOOL_ERROR } from "./internals.js";
import { decode, listedIn } from "./items.js";
import type { TurnItems } from "./turn-items.js";

/**
 * What a run inside a turn has done and not yet added to its session. The runner adds its items only when it ends well,
 * so the draft is checkpointed as the run goes, and stays in the history if the runner's items never come.
 */
export class Draft {
  #question: AgentInputItem[];
  /** The items that have followed the question and reached the model. */
  #sent: AgentInputItem[] = [];
  /** Since the last model call: its output, and the results so far. */
  #output: AgentInputItem[] = [];
  #results: AgentInputItem[] = [];
  #lastInput: string[] | undefined;
  readonly #started = new Set<string>();
  readonly #ended = new Set<string>();

  constructor(
    private readonly items: TurnItems,
    question: AgentInputItem[],
    private readonly run: {
      /** Input guardrails run beside the first model call, and a question that they refuse is not to be stored. */
      guarded: boolean;
      /** Its tools are steps, which keep their results. */
      durable: boolean;
      /** It goes on from a saved state, whose calls are in the session. */
      resumed: boolean;
    },
  ) {
    this.#question = question;
  }

  /** Before each model call. `question` comes with the first, as the author's filters have left it. */
  async modelStarts(input: AgentInputItem[], question?: AgentInputItem[]): Promise<void> {
    const messages = input.map(toMessage);
    if (this.#lastInput) {
      const known = listedIn(messages, this.#lastInput);
      // A handoff's filter may have dropped the latest items from the input.
      const added = input.filter((item, index) => !known[index] && !isInput(item));
      this.#sent.push(...(added.length > 0 ? structuredClone(added) : [...this.#output, ...this.#results]));
      [this.#output, this.#results, this.run.guarded] = [[], [], false];
    } else if (this.run.resumed) {
      // No listener hears of a call that was rejected.
      const open = new Set<string | undefined>(
        openCalls([...this.items.read(0).map(decode), ...this.#results]).map(asks),
      );
      this.#sent = [...this.#results, ...structuredClone(input.filter((item) => open.has(answers(item))))];
      this.#results = [];
    }
    this.#lastInput = messages;
    this.#question = question ?? this.#question;
    if (!this.run.guarded) {
      await this.save();
    }
  }

  /** With a reply that calls tools, or the text of one that broke off. */
  modelEnds(output: AgentInputItem[]): void {
    this.#output = output;
  }

  toolStarts(call: Call): void {
    this.#started.add(call.callId);
    this.run.guarded = false;
    // The calls of a run that resumes are in the session already.
    if (this.#lastInput && !this.#output.some((item) => asks(item) === call.callId)) {
      this.#output.push(withoutId(call));
    }
    this.#saveInBackground();
  }

  toolEnds(call: Call, output: unknown): void {
    this.#ended.add(call.callId);
    this.#results.push(...resultOf(call, output));
    this.#saveInBackground();
  }

  /** Takes out of the draft what the runner is about to add, and returns the items to add. */
  runnerAdds(added: AgentInputItem[]): AgentInputItem[] {
    // A stream that fails or is stopped adds only its input.
    if (added.length > this.#question.length && !added.every(isInput)) {
      [this.#sent, this.#output, this.#results] = [[], [], []];
    }
    this.#question = [];
    this.#show();
    const calls = new Map(added.map((item) => [asks(item), item as Call]));
    // The runner reports a tool that was cut short as one that failed, or that it never started.
    return added.flatMap((item) => {
      if (item.type !== "function_call_result" || !this.#started.has(item.callId) || !calls.has(item.callId)) {
        return item;
      }
      const failed = !this.#ended.has(item.callId) && (item.output as { text?: string }).text === TOOL_ERROR;
      return failed || item.status === "incomplete" ? resultOf(calls.get(item.callId)!, IN_DOUBT) : item;
    });
  }

  /** Empties the draft, and returns its messages from before the model's compaction, which the runner leaves out. */
  runnerCompacts(): string[] {
    const all = this.#all();
    const end = all.findLastIndex(({ type }) => type === "compaction");
    [this.#question, this.#sent, this.#output, this.#results] = [[], [], [], []];
    this.#show();
    return (end < 0 ? all : all.slice(0, end)).map(toMessage);
  }

  async save(): Promise<void> {
    this.#show();
    await this.items.turn.checkpoint();
  }

  /** After a write of the runner's. A durable handler's commit follows at once. */
  async runnerWrote(): Promise<void> {
    if (!this.run.durable) {
      await this.save();
    }
  }

  /** Leaves what the runner has not added in the history. */
  async end(error?: unknown): Promise<void> {
    const { turn } = this.items;
    if (turn.active.ended) {
      return;
    }
    const isRefused =
      error instanceof InputGuardrailTripwireTriggered ||
      (error instanceof GuardrailExecutionError && this.#started.size + this.#sent.length === 0);
    if (error instanceof OutputGuardrailTripwireTriggered) {
      this.#results = []; // One of them may be the output that was blocked.
    }
    const left = isRefused ? [] : this.#all();
    // The next turn closes a durable run's calls from its steps.
    const closing = this.run.durable ? [] : openCalls(left).filter(({ callId }) => this.#started.has(callId));
    this.items.endDraft(this, [...left, ...closing.flatMap((call) => resultOf(call, IN_DOUBT))].map(toMessage));
    if (left.length > 0 || error !== undefined) {
      await turn.checkpoint();
    }
  }

  /** The runner does not wait for its listeners. The next checkpoint stores the same, or reports the failure. */
  #saveInBackground(): void {
    if (!this.run.durable) {
      this.save().catch(() => {});
    }
  }

  #show(): void {
    this.items.setDraft(this, this.#all().map(toMessage));
  }

  #all(): AgentInputItem[] {
    return [...this.#question, ...this.#sent, ...this.#output, ...this.#results];
  }
}

/** As the runner will store the item, so that its write need not replace the draft's. */
export function toMessage(item: AgentInputItem): string {
  const stored = item.type === "function_call" || item.type === "function_call_result" ? withoutId(item) : item;
  return JSON.stringify(stored, function (this: Record<string, unknown>, key, value: unknown) {
    const raw = this[key];
    return raw instanceof Uint8Array ? toDataUrl(raw, this.mediaType as string | undefined) : value;
  });
}
