import { Activity, type Client, Order, type Turn, TurnState, hasReason } from "sessiond";

import type { Source } from "../lists/use-listing.js";
import type { Asked } from "../session/asked.js";

/** No index has these turns, so they are looked for in this many of the sessions that were last active. */
export const SESSIONS_SCANNED = 200;

/** The turns that are suspended without waits, and that an answer could resume now. */
export function suspensions(client: Client): Source<Asked> {
  // A turn that has ended does not change, so each is read once.
  const known = new Map<string, Turn | undefined>();

  async function read(sessionId: string, turnId: string, signal: AbortSignal): Promise<Turn | undefined> {
    try {
      const turn = await client.getTurn(sessionId, turnId, { signal });
      // One whose waits were cancelled stays suspended too.
      return turn.waits.length === 0 ? { ...turn, partial: [] } : undefined;
    } catch (error) {
      if (hasReason(error, "SESSION_NOT_FOUND", "TURN_NOT_FOUND")) return undefined;
      throw error;
    }
  }

  return async function* ({ signal }) {
    for await (const record of client.listRecords({ order: Order.RECENT, pageSize: SESSIONS_SCANNED + 1, signal })) {
      const { sessionId, lastTurnId, lastTurnState, activity, agent, owner } = record;
      if (activity !== Activity.IDLE || lastTurnState !== TurnState.SUSPENDED) {
        yield undefined;
        continue;
      }
      const key = JSON.stringify([sessionId, lastTurnId]);
      if (!known.has(key)) known.set(key, await read(sessionId, lastTurnId, signal));
      const turn = known.get(key);
      yield turn && { turn: { ...turn, agent, owner } };
    }
  };
}
