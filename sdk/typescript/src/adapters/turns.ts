// How an adapter finds its turn, and the options that depend on it.

import type { Client } from "../client.js";
import { currentTurn } from "../worker/current-turn.js";
import { RunningTurn } from "../worker/running-turn.js";

/** A value, or a function that makes it for each run of the handler. */
export type PerTurn<T, Runtime> = T | ((turn: RunningTurn<Runtime>) => T | Promise<T>);

export function forTurn<T, Runtime>(option: PerTurn<T, Runtime>, turn: RunningTurn<Runtime>): T | Promise<T> {
  return typeof option === "function" ? (option as (turn: RunningTurn<Runtime>) => T)(turn) : option;
}

/** The turn of that session which the caller is inside. A write without it would wait for that very turn. */
export function enclosingTurn(sessionId: string, client: Client | undefined): RunningTurn<unknown> | undefined {
  const turn = currentTurn.getStore();
  const inside = turn instanceof RunningTurn && turn.sessionId === sessionId;
  return inside && (!client || client.connection === turn.claim.host.connection) ? turn : undefined;
}
