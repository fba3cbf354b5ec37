// Arranges turns and messages as exchanges, so that nothing is shown twice or left out.

import type { Timestamp } from "@bufbuild/protobuf/wkt";

import { hasFailed, isScheduled, openWaits } from "../chains.js";
import type { TranscriptEntry } from "../gen/aimon/session/v1/record_pb.js";
import { Priority, type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import { hasEnded } from "../messages.js";
import { predecessorOf } from "./turns.js";
import type { Exchange } from "./types.js";

interface Group {
  id: string;
  turns: Turn[];
  joined: Turn[];
  entries: TranscriptEntry[];
  /** When it began, or was cancelled. Infinity if it is still to come. */
  time: number;
}

/** In milliseconds, with their fraction. */
export function timeOf(time: Timestamp | undefined): number {
  return time ? Number(time.seconds) * 1000 + time.nanos / 1e6 : Infinity;
}

/**
 * The two lists may reach back to different times, and only what both cover is returned. `turnsFrom` is where the
 * turns begin, if there are earlier ones, and `rewrittenAfter` is the turn that the record names as such.
 * The running turn's output is left for the caller to add.
 */
export function arrange(
  turns: Iterable<Turn>,
  entries: readonly TranscriptEntry[],
  turnsFrom?: Turn,
  rewrittenAfter?: Turn,
): Exchange[] {
  const byTurn = groupTurns(turns);
  const stored = groupEntries(entries, byTurn);
  const cutOff = (entries[0]?.seq ?? 1) > 1 ? stored[0] : undefined;
  const others = [...new Set(byTurn.values())]
    .filter((group) => group.entries.length === 0 && hasText(group) && !isErased(group, rewrittenAfter))
    .filter((group) => !cutOff || group.time >= cutOff.time || isOpen(group))
    .sort(byRunOrder);
  const covered = stored.findIndex(
    (group) => !turnsFrom || group.turns[0] || group.time >= timeOf(turnsFrom.createdAt),
  );
  const groups = merge(covered < 0 ? [] : stored.slice(covered), others);

  const latest = groups.findLast((group) => group.turns.some((turn) => turn.startedAt));
  let seq = stored[covered] ? stored[covered].entries[0]!.seq - 1 : (entries.at(-1)?.seq ?? 0);
  return groups.map((group) => {
    const afterSeq = group === cutOff && group.entries[0]!.turnId ? undefined : seq;
    seq += group.entries.length;
    return exchangeOf(group, afterSeq, group === latest);
  });
}

function groupTurns(turns: Iterable<Turn>): Map<string, Group> {
  const byTurn = new Map<string, Group>();
  const ordered = [...turns].sort((a, b) => timeOf(a.createdAt) - timeOf(b.createdAt));
  for (const turn of ordered) {
    const time = timeOf(turn.startedAt ?? turn.endedAt);
    const group = byTurn.get(predecessorOf(turn)) ?? { id: turn.turnId, turns: [], joined: [], entries: [], time };
    group.turns.push(turn);
    byTurn.set(turn.turnId, group);
  }
  for (const turn of ordered) {
    const taker = byTurn.get(turn.joined);
    if (taker) {
      taker.joined.push(turn);
      byTurn.set(turn.turnId, taker);
    }
  }
  return byTurn;
}

/** Returns a group for each stretch of one exchange's messages. Only its last stretch has its turns. */
function groupEntries(entries: readonly TranscriptEntry[], byTurn: Map<string, Group>): Group[] {
  const groups = new Map<string, Group>();
  let [group, key]: [Group?, string?] = [];
  for (const entry of entries.toReversed()) {
    const own = byTurn.get(entry.turnId);
    const entryKey = own?.id ?? (entry.turnId || entry.id);
    if (!group || entryKey !== key) {
      const id = groups.has(entryKey) ? entry.id : entryKey;
      group = own?.id === id ? own : { id, turns: [], joined: [], entries: [], time: 0 };
      groups.set(id, group);
      key = entryKey;
    }
    group.entries.push(entry);
    if (group !== own) {
      group.time = timeOf(entry.createdAt);
    }
  }
  groups.forEach((each) => each.entries.reverse());
  return [...groups.values()].reverse();
}

/** Keeps the transcript's order, whatever the clocks say. */
function merge(stored: Group[], others: Group[]): Group[] {
  const merged: Group[] = [];
  let next = 0;
  for (const group of stored) {
    for (; (others[next]?.time ?? Infinity) < group.time; next++) {
      merged.push(others[next]!);
    }
    merged.push(group);
  }
  return merged.concat(others.slice(next));
}

function byRunOrder(a: Group, b: Group): number {
  const [x, y] = [a.turns[0]!, b.turns[0]!];
  if (a.time !== Infinity || b.time !== Infinity) {
    return a.time - b.time;
  }
  return dueAt(x) - dueAt(y) || (x.priority || Priority.NEXT) - (y.priority || Priority.NEXT);
}

/** Returns 0 for a turn whose time has come. */
function dueAt(turn: Turn): number {
  return isScheduled(turn) ? timeOf(turn.notBefore) : 0;
}

function isOpen({ turns }: Group): boolean {
  return !hasEnded(turns.at(-1)!) || openWaits(turns.at(-1)!).length > 0;
}

function hasText({ turns }: Group): boolean {
  return !turns.at(-1)!.expired || turns.at(-1)!.state !== TurnState.SUCCEEDED;
}

/** Whether a group without messages has lost them to a rewrite. Its input would bring back what was erased, or repeat a copy. */
function isErased({ turns }: Group, rewrittenAfter: Turn | undefined): boolean {
  const { state, continuedBy, endedAt } = turns.at(-1)!;
  const isDone = state === TurnState.SUCCEEDED || (state === TurnState.SUSPENDED && continuedBy !== "");
  return isDone && rewrittenAfter !== undefined && timeOf(endedAt) <= timeOf(rewrittenAfter.endedAt);
}

function exchangeOf({ id, turns, joined, entries }: Group, afterSeq: number | undefined, latest: boolean): Exchange {
  const turn = turns.at(-1);
  // A suspension's commit stands for all that came before it, unless it has stored no message.
  const authors = new Set(entries.map((entry) => entry.turnId));
  const committed = turns.findLastIndex(
    (each) => each.state === TurnState.SUCCEEDED || (each.state === TurnState.SUSPENDED && authors.has(each.turnId)),
  );
  const later = turns.slice(committed + 1);
  const lastRun = turn && hasEnded(turn) ? later.findLast((each) => each.startedAt) : undefined;
  const uncommitted = new Set(later.map((each) => each.turnId));
  return {
    id,
    turns,
    turn,
    input: turns[0]?.input ?? "",
    joined,
    messages: entries.filter((entry) => !uncommitted.has(entry.turnId)),
    checkpoints: entries.filter((entry) => uncommitted.has(entry.turnId)),
    // A retry starts its output again, and a turn that resumes adds to it.
    output: later
      .filter((each) => each.state === TurnState.SUSPENDED || each === lastRun)
      .flatMap((each) => each.partial),
    waits: turn ? openWaits(turn) : [],
    retryable: latest && (hasFailed(turn!) || turn!.state === TurnState.INTERRUPTED),
    afterSeq,
  };
}

/** Returns the earlier object in place of each exchange that has not changed. */
export function reuse(earlier: readonly Exchange[], exchanges: Exchange[]): Exchange[] {
  const byId = new Map(earlier.map((exchange) => [exchange.id, exchange]));
  const same = <T>(a: readonly T[], b: readonly T[]): boolean => a.length === b.length && a.every((x, i) => x === b[i]);
  return exchanges.map((now) => {
    const old = byId.get(now.id);
    const unchanged =
      old?.retryable === now.retryable &&
      old.afterSeq === now.afterSeq &&
      same(old.turns, now.turns) &&
      same(old.joined, now.joined) &&
      same(old.messages, now.messages) &&
      same(old.checkpoints, now.checkpoints);
    return unchanged ? old : now;
  });
}
