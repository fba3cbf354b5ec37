import type { AIMessage, ToolMessage } from "@langchain/core/messages";
import type { Interrupt, StateSnapshot } from "@langchain/langgraph";

import { approvalWait, askApproval, rejection } from "../adapters/agent-steps.js";
import { invalid } from "../check.js";
import type { RunningTurn } from "../worker/running-turn.js";
import { asText, errorResult, fieldOf, messagesIn } from "./messages.js";

const DECISIONS: unknown[] = ["approve", "edit", "reject", "respond"];

/** No checkpoint shows such a pause, so a second attempt would pass it. */
export const unseenBreakpoint = (): Error =>
  invalid(
    "a durable graph can stop only at the interruptBefore that it was compiled with; call interrupt() in the node",
  );

/** A call that `humanInTheLoopMiddleware` wants approved. */
type Action = { name: string; args: unknown };

/** The waits that stand for an interrupt, and what their answers make it return. */
interface Question {
  waits: { name: string; ask: () => Promise<unknown> }[];
  resume: (answers: string[]) => unknown;
}

/** Turns a graph's interrupts into a turn's waits. */
export class Interrupts {
  constructor(
    private readonly turn: RunningTurn<unknown>,
    private readonly forOwner: boolean | undefined,
  ) {}

  /** Returns what each is resumed with, by its id, or undefined if one lacks an answer. */
  answered(interrupts: Interrupt[]): Record<string, unknown> | undefined {
    const resumed: Record<string, unknown> = {};
    for (const interrupt of interrupts) {
      const { waits, resume } = this.#question(interrupt);
      const answers = waits.map(({ name }) => this.turn.answered(name)?.answer);
      if (!answers.every((answer) => answer !== undefined)) {
        return undefined;
      }
      resumed[interrupt.id!] = resume(answers);
    }
    return resumed;
  }

  /** As {@link answered}, but it suspends the turn for all the answers that are lacking. */
  async ask(interrupts: Interrupt[]): Promise<Record<string, unknown>> {
    const waits = new Map(interrupts.flatMap((each) => this.#question(each).waits).map((wait) => [wait.name, wait]));
    await Promise.all([...waits.values()].filter(({ name }) => !this.turn.answered(name)).map(({ ask }) => ask()));
    return this.answered(interrupts)!;
  }

  /**
   * Waits for the approval of the nodes that the graph names in `interruptBefore`. It returns undefined if they may run,
   * or else a result for each call that they would have made.
   */
  async askBefore(next: string[], { values, metadata }: StateSnapshot): Promise<ToolMessage[] | undefined> {
    const { turn, forOwner } = this;
    const name = approvalWait(metadata!.step, "next");
    const calls = (messagesIn(fieldOf(values, "messages")).at(-1) as AIMessage | undefined)?.tool_calls ?? [];
    const question = asText({ next, calls: calls.map(({ name: tool, args }) => ({ tool, arguments: args })) });
    const refusal = rejection(turn.answered(name)?.answer ?? (await turn.ask(name, question, { forOwner })));
    return refusal === undefined ? undefined : calls.map((call) => errorResult(call, refusal));
  }

  #question({ id = "", value, response_schema: schema }: Interrupt<unknown>): Question {
    const { turn, forOwner } = this;
    const approvals = (actions: Action[]): Question["waits"] =>
      actions.map(({ name: tool, args }, index) => {
        const name = approvalWait(id, `${index}`);
        return { name, ask: () => askApproval(turn, name, { tool, arguments: args }, { forOwner }) };
      });
    const actions = fieldOf(value, "actionRequests");
    if (Array.isArray(actions) && fieldOf(value, "reviewConfigs")) {
      return { waits: approvals(actions as Action[]), resume: (answers) => ({ decisions: answers.map(toDecision) }) };
    }
    if (fieldOf(value, "type") === "tool_approval" && fieldOf(value, "tool_call_id")) {
      return { waits: approvals([value as Action]), resume: ([answer]) => toDecision(answer!) };
    }
    const name = `interrupt:${id}`;
    return {
      waits: [{ name, ask: () => turn.ask(name, asText(value), { forOwner }) }],
      resume: ([answer]) => toResume(answer!, schema),
    };
  }
}

function toDecision(answer: string): object {
  const given = jsonOrText(answer);
  if (DECISIONS.includes(fieldOf(given, "type"))) {
    return given as object;
  }
  const message = rejection(answer);
  return message === undefined ? { type: "approve" } : { type: "reject", message };
}

/** Without a schema digits stay text, since a person who types a postcode has not written JSON. */
function toResume(answer: string, schema: unknown): unknown {
  const value = jsonOrText(answer);
  if (schema) {
    return fieldOf(schema, "type") === "string" ? answer : value;
  }
  return typeof value === "boolean" || (typeof value === "object" && value !== null) ? value : answer;
}

function jsonOrText(answer: string): unknown {
  try {
    return JSON.parse(answer);
  } catch {
    return answer;
  }
}
