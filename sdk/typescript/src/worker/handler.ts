import type { Duration } from "@bufbuild/protobuf/wkt";

import { toStored } from "./budget.js";
import type { Settings } from "./config.js";
import type { RunningTurn } from "./running-turn.js";

/**
 * Runs one turn and returns its answer. Handlers of different sessions run concurrently.
 *
 * If it returns, the turn's changes to the history, state, system prompt and values commit, and the turn has succeeded, or is
 * suspended after `suspend`. If it throws, the changes since the last checkpoint are dropped and the turn has failed,
 * with the reason of a `SessiondError` and otherwise `ERROR`. What a turn spent counts in both cases.
 *
 * Once `turn.signal` is aborted, the signal's reason decides the outcome instead:
 *
 * - `INTERRUPTED`: the turn is interrupted. Return the partial answer to commit the changes so far, or throw to drop them.
 * - `DEADLINE_EXCEEDED`, `WALL_CLOCK_EXCEEDED`: the same, but the turn has failed with that reason.
 * - `SUSPENDED`: the turn waits for an answer, and its changes so far commit, whatever the handler returns or throws.
 * - `SHUTDOWN`: nothing commits. A queued turn is run again if it has an attempt left, and else ends as `HOLDER_LOST`.
 * - `LEASE_LOST`, `LEASE_UNCONFIRMED`: nothing commits. The turn is run again if it has an attempt left. A handler that
 *   has not read `turn.signal` is spared the second, and commits after the outage unless the session has been taken.
 */
export type Handler<Runtime = undefined> = (turn: RunningTurn<Runtime>) => string | void | Promise<string | void>;

const durableHandlers = new WeakSet<object>();

/**
 * Declares that every effect of a handler is in a step. It can then wait, and its turns get 3 attempts by default.
 * It runs from the top on every attempt, resumption and retry, with the input, history, state and system prompt
 * that the first run saw. Give the result to the worker as it is: a function that wraps it is not durable.
 */
export function durable<Runtime = undefined>(handler: Handler<Runtime>): Handler<Runtime> {
  const declared: Handler<Runtime> = (turn) => handler(turn);
  durableHandlers.add(declared);
  return declared;
}

export function isDurable(handler: object): boolean {
  return durableHandlers.has(handler);
}

/** What each call that starts a turn says of the worker. */
export function termsOf(handler: object, { budget }: Settings): { durable: boolean; maxWallClock?: Duration } {
  return { durable: isDurable(handler), maxWallClock: toStored(budget).maxWallClock as Duration | undefined };
}
