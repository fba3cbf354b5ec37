import { EventKind, type EventsResponse, type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import { hasEnded } from "../messages.js";
import type { Exchange } from "./types.js";

/** What the latest attempt of each turn has emitted. It is kept until the turn is known to have ended. */
export class LiveOutput {
  readonly #byTurn = new Map<string, { attempt: number; events: string[] }>();
  #shown: { of: Exchange; events: string[]; count: number; exchange: Exchange } | undefined;

  hear({ kind, turnId, attempt, data }: EventsResponse): void {
    if (kind === EventKind.TURN_STARTED || (kind === EventKind.DATA && !this.#byTurn.has(turnId))) {
      this.#byTurn.set(turnId, { attempt, events: [] });
    }
    if (kind === EventKind.DATA) {
      this.#byTurn.get(turnId)!.events.push(data);
    }
  }

  clear(): void {
    this.#byTurn.clear();
  }

  dropEnded(turns: ReadonlyMap<string, Turn>): void {
    for (const turnId of this.#byTurn.keys()) {
      if (turns.has(turnId) && hasEnded(turns.get(turnId)!)) {
        this.#byTurn.delete(turnId);
      }
    }
  }

  addTo(exchange: Exchange): Exchange {
    const { turn } = exchange;
    const live = turn?.state === TurnState.RUNNING ? this.#byTurn.get(turn.turnId) : undefined;
    if (!live || live.attempt < turn!.attempt) {
      return exchange;
    }
    const { events } = live;
    if (this.#shown?.of !== exchange || this.#shown.events !== events || this.#shown.count !== events.length) {
      const output = exchange.output.concat(events);
      this.#shown = { of: exchange, events, count: events.length, exchange: { ...exchange, output } };
    }
    return this.#shown.exchange;
  }
}
