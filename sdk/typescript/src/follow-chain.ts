// Follows a chain through its attempts and waits, whatever form its events have.

import type { Client } from "./client.js";
import { SessiondError, hasReason } from "./errors.js";
import { EventKind, Follow, type Turn, TurnState } from "./gen/aimon/session/v1/turn_pb.js";

/** Where to begin. Without a cursor it is the start of that attempt of the turn, or of a later one. */
export interface Position {
  sessionId: string;
  turnId: string;
  attempt: number;
  cursor?: string;
}

export type ChainEvent =
  /**
   * An attempt has begun, and its data comes after `position`. It is the first that the reader sees, or it resumes the
   * one before after a wait, or it replaces that one, whose data is then void.
   */
  | { kind: "attempt"; order: "first" | "resumes" | "replaces"; position: Position }
  | { kind: "data"; data: string }
  /** The chain has ended, or has a question for the reader. Unless `whole`, the last attempt's events have expired. */
  | { kind: "end"; turn: Turn; whole: boolean };

/** Yields no data of an attempt whose start it has missed. */
export async function* followChain(client: Client, from: Position, signal: AbortSignal): AsyncGenerator<ChainEvent> {
  const { sessionId } = from;
  let { turnId, cursor } = from;
  /** The turn whose current attempt has been seen from its start. */
  let seen = cursor && turnId;
  let last: Turn | undefined;
  for (;;) {
    try {
      for await (const event of client.events(sessionId, { turnId, cursor, follow: Follow.TO_QUESTION, signal })) {
        if (event.kind === EventKind.EVICT) {
          throw new SessiondError("SESSION_DELETED", "the session was deleted");
        }
        ({ turnId, cursor } = event);
        if (event.kind === EventKind.TURN_RESULT) {
          last = event.turn;
        } else if (event.kind === EventKind.DATA) {
          if (seen === turnId) {
            yield { kind: "data", data: event.data };
          }
        } else if (turnId !== from.turnId || event.attempt >= from.attempt) {
          const order = !seen ? "first" : last?.state === TurnState.SUSPENDED ? "resumes" : "replaces";
          [seen, last] = [turnId, undefined];
          yield { kind: "attempt", order, position: { sessionId, turnId, attempt: event.attempt, cursor } };
        }
      }
    } catch (error) {
      if (!hasReason(error, "CURSOR_EXPIRED")) {
        throw error;
      }
      yield {
        kind: "end",
        turn: await client.wait(sessionId, turnId, { follow: Follow.TO_QUESTION, signal }),
        whole: false,
      };
      return;
    }
    // An event has the waits as they were when the turn ended.
    const turn =
      last?.state === TurnState.SUSPENDED || !last ? await client.getTurn(sessionId, turnId, { signal }) : last;
    if (turn.state !== TurnState.SUSPENDED || !turn.continuedBy) {
      yield { kind: "end", turn, whole: seen === turnId || turn.attempt === 0 };
      return;
    }
    turnId = turn.continuedBy;
  }
}
