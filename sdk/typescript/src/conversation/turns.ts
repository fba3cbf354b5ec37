import { equals } from "@bufbuild/protobuf";

import { openWaits } from "../chains.js";
import type { CallSettings, Connection } from "../connection.js";
import { ignoring } from "../errors.js";
import { type GetStatusResponse as Status, RecordService } from "../gen/aimon/session/v1/record_pb.js";
import {
  type ListTurnsResponse,
  type Turn,
  TurnSchema,
  TurnService,
  TurnState,
} from "../gen/aimon/session/v1/turn_pb.js";
import { paged } from "../listing.js";
import { hasEnded } from "../messages.js";

const PAGE = 50;
// Most changes concern the last turn or two.
const FIRST_PAGE = 3;

/** Returns the id of the turn whose input a turn goes on with. One that resumes with input of its own has none. */
export function predecessorOf(turn: Turn): string {
  return turn.retries || (turn.input ? "" : turn.resumes);
}

/** A copy of a session's latest turns, and of all that have not ended. */
export class LatestTurns {
  byId = new Map<string, Turn>();
  /** The oldest turn that is listed, while there are earlier ones. */
  oldest: Turn | undefined;
  /** A turn has open waits, which a user token may be unable to see. */
  waiting = false;
  #newestId = "";
  #earlierToken = "";
  /** The turns whose start or result has been heard of and not yet copied, each with that result. */
  readonly #heard = new Map<string, { result?: Turn }>();
  /** The suspended turns that are known to wait for nothing. */
  readonly #notWaiting = new Set<string>();

  constructor(
    private readonly connection: Connection,
    private readonly sessionId: string,
    private readonly settings: CallSettings,
  ) {}

  hear(turnId: string, result?: Turn): void {
    this.#heard.set(turnId, { result });
  }

  /** Adds a turn that has just been submitted. */
  add(turn: Turn): void {
    this.byId.set(turn.turnId, this.byId.get(turn.turnId) ?? turn);
  }

  /** Reads it all anew, as far back as it went. Every event from before this call on must be heard. */
  async load(): Promise<void> {
    const read = new Map<string, Turn>();
    let page = await this.#list({ pageSize: PAGE }, read);
    const newestId = page.turns[0]?.turnId ?? "";
    if (page.nextPageToken) {
      // They are read in the order in which a turn moves, so that none slips between two reads.
      const queued = (pageToken: string): Promise<ListTurnsResponse> =>
        this.#list({ state: TurnState.QUEUED, pageToken });
      for await (const turn of paged(queued, ({ turns }) => turns)) {
        read.set(turn.turnId, turn);
      }
      const { runningTurn, waitingTurn } = await this.#status();
      await this.#get((runningTurn ?? waitingTurn)?.turnId, read);
      page = await this.#listBack(page, Math.max(PAGE, countEnded(this.byId)), read);
    }
    this.#keep(read);
    this.byId = new Map([...read.keys()].map((id) => [id, this.byId.get(id)!]));
    this.#newestId = newestId;
    this.#endAt(page);
    await this.#findWaiting();
  }

  async loadEarlier(): Promise<void> {
    const read = new Map<string, Turn>();
    const page = await this.#listBack(
      await this.#list({ pageToken: this.#earlierToken, pageSize: PAGE }, read),
      0,
      read,
    );
    this.#keep(read);
    this.#endAt(page);
  }

  /** Reads the new turns, and those that may have changed. */
  async refresh(): Promise<void> {
    const heard = new Map(this.#heard);
    const read = new Map<string, Turn>();
    let page = await this.#list({ pageSize: FIRST_PAGE }, read);
    const newestId = page.turns[0]?.turnId ?? "";
    while (page.nextPageToken && !read.has(this.#newestId)) {
      page = await this.#list({ pageToken: page.nextPageToken }, read);
    }
    for (const [turnId, { result }] of heard) {
      const known = this.byId.get(turnId);
      if (known && result && isWhole(result) && !hasEnded(known)) {
        read.set(turnId, read.get(turnId) ?? { ...result, input: known.input, labels: known.labels });
      } else if (!known || !hasEnded(known)) {
        await this.#get(turnId, read);
      }
    }
    // No event tells that a turn is queued again, has had an answer, or is continued by another.
    for (const turn of this.byId.values()) {
      if (turn.state === TurnState.RUNNING || openWaits(turn).length > 0) {
        await this.#get(turn.turnId, read);
      }
    }
    for (const turn of read.values()) {
      if (this.byId.get(turn.turnId)?.state !== turn.state) {
        await this.#get(turn.retries || turn.resumes, read);
      }
    }
    this.#keep(read);
    this.#newestId = newestId;
    for (const [turnId, news] of heard) {
      if (this.#heard.get(turnId) === news) {
        this.#heard.delete(turnId);
      }
    }
    await this.#findWaiting();
  }

  async #findWaiting(): Promise<void> {
    const suspended = [...this.byId.values()].filter(
      (turn) => turn.state === TurnState.SUSPENDED && !turn.continuedBy && !this.#notWaiting.has(turn.turnId),
    );
    const seen = suspended.some((turn) => openWaits(turn).length > 0);
    this.waiting = seen || (suspended.length > 0 && (await this.#status()).waitingTurn !== undefined);
    if (!this.waiting) {
      suspended.forEach(({ turnId }) => this.#notWaiting.add(turnId));
    }
  }

  /** Lists until so many turns have ended, and none lacks the one that has its input. */
  async #listBack(page: ListTurnsResponse, ended: number, read: Map<string, Turn>): Promise<ListTurnsResponse> {
    const missing = new Set<string>();
    let toEnd = ended - countEnded(read);
    const note = (turn: Turn): void => {
      missing.delete(turn.turnId);
      if (!turn.expired && !read.has(predecessorOf(turn) || turn.turnId)) {
        missing.add(predecessorOf(turn));
      }
    };
    const isEnough = (): boolean => toEnd <= 0 && missing.size === 0;
    read.forEach(note);
    while (page.nextPageToken && !isEnough()) {
      const pageToken = page.nextPageToken;
      page = await this.#list({ pageToken });
      let taken = 0;
      for (; taken < page.turns.length && !isEnough(); taken++) {
        const turn = page.turns[taken]!;
        read.set(turn.turnId, turn);
        toEnd -= hasEnded(turn) ? 1 : 0;
        note(turn);
      }
      // The rest may end inside another chain, as may every later page. A shorter page gives the token to stop at.
      if (taken < page.turns.length) {
        page = await this.#list({ pageToken, pageSize: taken });
      }
    }
    return page;
  }

  #endAt({ turns, nextPageToken }: ListTurnsResponse): void {
    this.#earlierToken = nextPageToken;
    this.oldest = nextPageToken ? turns.at(-1) : undefined;
  }

  #keep(read: Map<string, Turn>): void {
    for (const [turnId, turn] of read) {
      const known = this.byId.get(turnId);
      this.byId.set(turnId, known && equals(TurnSchema, known, turn) ? known : turn);
    }
  }

  async #list(
    filter: { state?: TurnState; pageToken?: string; pageSize?: number },
    into?: Map<string, Turn>,
  ): Promise<ListTurnsResponse> {
    const request = { ...filter, sessionId: this.sessionId, reverse: true };
    const page = await this.connection.call(TurnService.method.listTurns, request, this.settings);
    page.turns.forEach((turn) => into?.set(turn.turnId, turn));
    return page;
  }

  async #get(turnId: string | undefined, into: Map<string, Turn>): Promise<void> {
    if (turnId && !into.has(turnId)) {
      const found = await this.connection
        .call(TurnService.method.getTurn, { sessionId: this.sessionId, turnId }, this.settings)
        .catch(ignoring("TURN_NOT_FOUND"));
      if (found) {
        into.set(turnId, found.turn!);
      } else {
        this.byId.delete(turnId);
      }
    }
  }

  #status(): Promise<Status> {
    return this.connection.call(RecordService.method.getStatus, { sessionId: this.sessionId }, this.settings);
  }
}

/** Whether an event's turn lacks only what its Submit brought. Such a turn needs no read, so emptying a long queue is cheap. */
function isWhole({ state, attempt }: Turn): boolean {
  return state === TurnState.SUCCEEDED ? attempt <= 1 : state === TurnState.INTERRUPTED && attempt === 0;
}

function countEnded(turns: Map<string, Turn>): number {
  return [...turns.values()].filter(hasEnded).length;
}
