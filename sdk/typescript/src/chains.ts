// What a chat page needs to know of a session's turns, whatever form its messages and events have.

import { timestampMs } from "@bufbuild/protobuf/wkt";

import type { Client } from "./client.js";
import { type Turn, TurnState, type Wait, WaitState } from "./gen/aimon/session/v1/turn_pb.js";

/** A turn and those that resume or retry it. */
export interface Chain {
  id: string;
  input: string;
  turnIds: string[];
  last: Turn;
}

/** Returns the chains that have not succeeded since the last that did, oldest first, without those not yet due. */
export async function unfinishedChains(client: Client, sessionId: string): Promise<Chain[]> {
  const chains = new Map<string, Chain>();
  let succeededAt = 0;
  for await (const turn of client.listTurns(sessionId)) {
    const id = turn.chainId || turn.turnId;
    if (turn.state === TurnState.SUCCEEDED) {
      chains.delete(id);
      succeededAt = Math.max(succeededAt, timestampMs(turn.endedAt!));
    } else if (!isScheduled(turn)) {
      const chain = chains.get(id) ?? { id, input: turn.input, turnIds: [], last: turn };
      chain.turnIds.push(turn.turnId);
      chains.set(id, { ...chain, last: turn });
    }
  }
  // Turns are listed as they were submitted, which need not be how they ran.
  return [...chains.values()].filter(({ last }) => !last.endedAt || timestampMs(last.endedAt) >= succeededAt);
}

/** Whether a turn is queued for a time that has not come. */
export function isScheduled({ state, notBefore }: Turn): boolean {
  return state === TurnState.QUEUED && notBefore !== undefined && timestampMs(notBefore) > Date.now();
}

/** A user token sees only those that are for the owner. */
export function openWaits(turn: Turn): Wait[] {
  return turn.waits.filter((wait) => wait.state === WaitState.OPEN);
}

/** Whether a turn has ended badly, and not by anyone's wish. */
export function hasFailed(turn: Turn): boolean {
  return turn.state === TurnState.FAILED || turn.state === TurnState.HOLDER_LOST;
}
