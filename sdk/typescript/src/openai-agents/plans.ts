// The changes to a session that depend on what it holds. They are the same inside a turn and outside one.

import { createHash } from "node:crypto";

import {
  type SessionHistoryMutation,
  type SessionHistoryTransactionArgs,
  UserError,
  applySessionHistoryMutations,
  protocol,
} from "@openai/agents";

import { sharedPrefix } from "../worker/transcript-buffer.js";
import { type Edit, type Plan, type Snapshot, decode, encode, listedIn } from "./items.js";

/** The values under this prefix are the transactions that have been applied. */
const APPLIED = "openai-agents/transactions/";
/** Of one write. */
export const MAX_KEYS = 1000;
const MAX_SUMMARY = 1000;

/** Also forgets the transactions, or as many as one write can. */
export async function clearing(found: Snapshot): Promise<Edit | undefined> {
  const remove = (await found.keys(APPLIED)).slice(0, MAX_KEYS);
  return found.count + remove.length > 0 ? { keep: 0, remove } : undefined;
}

/** Puts a summary in place of the `covered` messages, by default all. What others have added meanwhile stays, after it. */
export function compacting(summary: string[], later: string[], covered?: string[]): Plan {
  return async (found) => {
    if (found.count === 0) {
      return { messages: [...summary, ...later] };
    }
    const stored = await found.read(0);
    const isCovered = listedIn(stored, covered ?? stored);
    const throughSeq = Math.max(isCovered.lastIndexOf(true) + 1, 1);
    const all = summary.concat(stored.slice(0, throughSeq).filter((_, index) => !isCovered[index]));
    const compaction = { throughSeq, messages: all.slice(0, MAX_SUMMARY) };
    return all.length <= MAX_SUMMARY
      ? { messages: later, compaction }
      : { keep: throughSeq, messages: all.slice(MAX_SUMMARY).concat(stored.slice(throughSeq), later), compaction };
  };
}

export function mutating(mutations: SessionHistoryMutation[]): Plan {
  return async (found) => {
    const stored = await found.read(0);
    const items = stored.map(decode);
    const mutate = (count: number): string[] =>
      applySessionHistoryMutations(items.slice(0, count), mutations).map(encode);
    return rewriting(found, items.map(encode), mutate(items.length), mutate(found.summaryCount).length);
  };
}

export function transacting(args: SessionHistoryTransactionArgs): Plan {
  const { operationId, expected, added } = checkTransaction(args);
  const key = APPLIED + digest(operationId);
  const content = digest([args.transaction.type, expected.map(decode), added.map(decode)]);
  return async (found) => {
    // In this order, or a repeat that comes between the two reads would look like a suffix that does not match.
    const suffix = expected.length > 0 ? await found.read(expected.length) : [];
    const applied = await found.value(key);
    if (applied) {
      if (Buffer.from(applied).toString() !== content) {
        throw new UserError(`the operation ${operationId} has been applied with another transaction`);
      }
      return undefined;
    }
    if (digest(suffix.map(decode)) !== digest(expected.map(decode))) {
      throw new UserError("the session does not end with the items that the transaction expects");
    }
    const values = { [key]: Buffer.from(content) };
    const keep = found.count - expected.length;
    if (keep >= found.summaryCount) {
      return { keep, messages: added, values };
    }
    const stored = await found.read(0);
    return { ...rewriting(found, stored, stored.slice(0, keep).concat(added), Math.max(keep, 1)), values };
  };
}

/** A summary that changes is replaced by a compaction, since to erase it would erase its originals. */
function rewriting(found: Snapshot, before: string[], after: string[], summaryCount: number): Edit | undefined {
  const keep = sharedPrefix(before, after);
  if (keep === before.length && keep === after.length) {
    return undefined;
  }
  if (keep >= found.summaryCount || after.length === 0) {
    return { keep, messages: after.slice(keep) };
  }
  const compaction = { throughSeq: found.summaryCount, messages: after.slice(0, summaryCount) };
  return { keep: found.summaryCount, messages: after.slice(summaryCount), compaction };
}

function checkTransaction(args: SessionHistoryTransactionArgs | undefined): {
  operationId: string;
  expected: string[];
  added: string[];
} {
  const { operationId, transaction } = args ?? {};
  if (typeof operationId !== "string" || operationId.trim() === "") {
    throw new UserError("a transaction needs an operationId");
  }
  const lists =
    transaction?.type === "append_items"
      ? [[], transaction.items]
      : transaction?.type === "replace_suffix"
        ? [transaction.expectedSuffix, transaction.replacement]
        : undefined;
  if (!lists || Object.keys(transaction!).length !== (transaction!.type === "append_items" ? 2 : 3)) {
    throw new UserError(
      "a transaction is append_items with items, or replace_suffix with expectedSuffix and replacement",
    );
  }
  if (!lists.every((list) => Array.isArray(list) && list.every((item) => protocol.ModelItem.safeParse(item).success))) {
    throw new UserError("a transaction holds something that is no list of items");
  }
  return { operationId, expected: lists[0]!.map(encode), added: lists[1]!.map(encode) };
}

/** The order of an object's keys makes no difference. */
function digest(value: unknown): string {
  const sorted = (_: string, part: unknown): unknown =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex");
}
