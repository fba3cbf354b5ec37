// New input makes LangGraph drop the tasks of a run that was cut short, with what they had written. The history would
// then lack results that tools have given, and have calls without a result, which a model's API refuses.

import { AIMessage, type BaseMessage, type ToolCall, ToolMessage, isBaseMessage } from "@langchain/core/messages";
import { START } from "@langchain/langgraph";
import { type Checkpoint, type CheckpointTuple, ERROR, isDeltaSnapshot } from "@langchain/langgraph-checkpoint";

import { IN_DOUBT } from "../adapters/agent-steps.js";
import { dropSentCalls } from "./internals.js";
import { errorResult, fieldOf, messagesIn } from "./messages.js";

/** A checkpoint, and the latest of each subgraph that its tasks have started. */
export interface CutRun {
  tuple: CheckpointTuple;
  subgraphs: CutRun[];
}

/** Gives the result for a call that has none, or undefined if it is to stay open. */
export type CloseCall = (call: ToolCall, asked: AIMessage) => ToolMessage | undefined;

export const inDoubt = (call: ToolCall): ToolMessage => errorResult(call, IN_DOUBT);

/** Returns what to add to a channel's history: what the run had not applied yet, and a result for each open call. */
export function ending(run: CutRun, channel: string, history: unknown[], close: CloseCall): BaseMessage[] {
  const ids = new Set(history.map((message) => fieldOf(message, "id")));
  const isNew = ({ id, type }: BaseMessage): boolean => type !== "remove" && (!id || (!ids.has(id) && !!ids.add(id)));
  const fresh = unapplied(run, channel, history).filter(isNew);
  const lastTurn = history.slice(
    Math.max(
      history.findLastIndex((each) => !ToolMessage.isInstance(each)),
      0,
    ),
  );
  const messages = [...lastTurn.filter(isBaseMessage), ...fresh];
  const stored = new Set(lastTurn);

  const added: BaseMessage[] = [];
  for (const [index, message] of messages.entries()) {
    if (!stored.has(message) && !ToolMessage.isInstance(message)) {
      added.push(message);
    }
    if (AIMessage.isInstance(message)) {
      for (const call of message.tool_calls ?? []) {
        const result = resultOf(call, messages.slice(index + 1)) ?? close(call, message);
        added.push(...(result && !stored.has(result) ? [result] : []));
      }
    }
  }
  return added;
}

/** A later call with the same id takes the results that follow it. */
function resultOf({ id }: ToolCall, later: BaseMessage[]): ToolMessage | undefined {
  const next = later.find((message) =>
    AIMessage.isInstance(message)
      ? message.tool_calls?.some((call) => call.id === id)
      : ToolMessage.isInstance(message) && message.tool_call_id === id,
  );
  return ToolMessage.isInstance(next) ? next : undefined;
}

function unapplied({ tuple, subgraphs }: CutRun, channel: string, history: unknown[]): BaseMessage[] {
  const { checkpoint, pendingWrites = [] } = tuple;
  const failed = new Set(pendingWrites.filter(([, name]) => name === ERROR).map(([task]) => task));
  if (START in checkpoint.channel_values) {
    return failed.size > 0 ? [] : messagesIn(fieldOf(checkpoint.channel_values[START], channel));
  }
  const written = pendingWrites
    .filter(([task, name]) => name === channel && !failed.has(task))
    .flatMap(([, , update]) => messagesIn(update));
  // A subgraph that goes on with this very conversation hands its messages over only when it ends.
  const lastId = fieldOf(history.at(-1), "id");
  const ended = new Set(pendingWrites.filter(([, name]) => name === channel).map(([task]) => task));
  const held = subgraphs.flatMap((subgraph) => {
    const namespace = String(subgraph.tuple.config.configurable?.checkpoint_ns);
    const own = messagesIn(subgraph.tuple.checkpoint.channel_values[channel]);
    const shared = lastId ? own.findIndex(({ id }) => id === lastId) : -1;
    const open = shared >= 0 && !ended.has(namespace.slice(namespace.lastIndexOf(":") + 1));
    return open ? [...own.slice(shared + 1), ...unapplied(subgraph, channel, own)] : [];
  });
  return [...written, ...held];
}

/**
 * Ends the histories in place, since the channels of the run that is under way hold those very lists.
 * `values` are those of the checkpoint that the run has made from the cut one.
 */
export function endInPlace(run: CutRun, values: Checkpoint["channel_values"], input: unknown, skipped?: string): void {
  for (const [channel, value] of Object.entries(values)) {
    const history = isDeltaSnapshot(value) ? value.value : value;
    if (channel !== skipped && Array.isArray(history) && (channel === "messages" || history.some(isBaseMessage))) {
      const given = messagesIn(fieldOf(input, channel));
      const ids = new Set(given.map(({ id }) => id));
      const close: CloseCall = (call) => (resultOf(call, given) ? undefined : inDoubt(call));
      history.push(...ending(run, channel, history, close).filter(({ id }) => !id || !ids.has(id)));
    }
  }
}

/** As {@link endInPlace} before the input is known. A run that resumes the checkpoint repeats no tool. */
export function endAhead(run: CutRun): void {
  const values = run.tuple.checkpoint.channel_values;
  endInPlace(run, values, undefined);
  run.tuple.pendingWrites = [];
  dropSentCalls(values);
}
