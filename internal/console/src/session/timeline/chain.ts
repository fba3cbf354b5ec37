import { type Client, type Step, StepState, type Turn, TurnState } from "sessiond";

import { isOpen } from "../turns.js";

export interface Chain {
  /** Oldest first. */
  turns: Turn[];
  steps: Step[];
  /** Nothing of it runs, waits or is queued. */
  settled: boolean;
  readAt: number;
}

interface Page {
  token: string;
  steps: Step[];
}

/** Reads a turn's chain again and again, each time only from where it may have changed. */
export class ChainReader {
  #turns: Turn[] = [];
  #pages: Page[] = [];
  #run = "";

  /** Without a turn, it reads the session's first chain, which is the one that a parent has called. */
  constructor(
    private readonly client: Client,
    private readonly sessionId: string,
    private readonly turnId: string | undefined,
  ) {}

  async read(signal: AbortSignal): Promise<Chain> {
    const turns = await this.#readTurns(signal);
    const last = turns.at(-1);
    // When an attempt ends or begins, any step's state may change.
    const run = `${last?.turnId} ${last?.attempt} ${last?.state}`;
    const pages = last ? await this.#readSteps(last, run === this.#run ? this.#pages : [], signal) : [];
    [this.#turns, this.#pages, this.#run] = [turns, pages, run];
    const settled = Boolean(last?.endedAt && !last.waits.some(isOpen));
    return { turns, steps: pages.flatMap((page) => page.steps), settled, readAt: Date.now() };
  }

  async #readTurns(signal: AbortSignal): Promise<Turn[]> {
    const get = (turnId: string): Promise<Turn> => this.client.getTurn(this.sessionId, turnId, { signal });
    // The last turn but one may be continued by another, if the last is cancelled.
    const turns = this.#turns.slice(0, -2);
    const from = this.#turns[turns.length];
    let turn = from ? await get(from.turnId) : await this.#first(signal);
    for (; turn; turn = turn.continuedBy ? await get(turn.continuedBy) : undefined) {
      turns.push(turn);
    }
    // A cancelled answer has left its chain.
    return !this.turnId || turns.some(({ turnId }) => turnId === this.turnId) ? turns : [await get(this.turnId)];
  }

  async #first(signal: AbortSignal): Promise<Turn | undefined> {
    const { client, sessionId, turnId } = this;
    if (turnId) {
      const turn = await client.getTurn(sessionId, turnId, { signal });
      return turn.chainId ? client.getTurn(sessionId, turn.chainId, { signal }) : turn;
    }
    return (await client.listTurns(sessionId, { pageSize: 1, signal }).next()).value ?? undefined;
  }

  async #readSteps({ turnId, state }: Turn, known: Page[], signal: AbortSignal): Promise<Page[]> {
    if (known.length > 0 && state !== TurnState.RUNNING) return known;
    const running = known.findIndex(({ steps }) => steps.some((step) => step.state === StepState.NEW));
    const pages = known.slice(0, running < 0 ? -1 : running);
    let token = known[pages.length]?.token ?? "";
    do {
      const page = await this.client.listStepsPage(this.sessionId, turnId, { pageToken: token, signal });
      pages.push({ token, steps: page.steps });
      token = page.nextPageToken;
    } while (token);
    return pages;
  }
}
