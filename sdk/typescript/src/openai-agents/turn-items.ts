import type { RunningTurn } from "../worker/running-turn.js";
import { Serial } from "../serial.js";
import { type Items, type Plan, keysOf } from "./items.js";
import { compacting } from "./plans.js";

const ofTurn = new WeakMap<object, TurnItems>();

/**
 * The items as a turn's history. That ends with a draft of each run under way, which checkpoints store and the
 * session's methods do not see, because the runner expects to find only what it has added.
 */
export class TurnItems implements Items {
  /** Whether a run has begun in this turn. */
  hasRun = false;
  readonly #drafts = new Map<object, string[]>();
  readonly #changes = new Serial();

  private constructor(readonly turn: RunningTurn<unknown>) {}

  static of(turn: RunningTurn<unknown>): TurnItems {
    turn.active.signal.throwIfAborted(); // or a run that outlives its handler would lose its items unawares
    const items = ofTurn.get(turn) ?? new TurnItems(turn);
    ofTurn.set(turn, items);
    return items;
  }

  read(last: number): string[] {
    return this.#withoutDrafts(() => this.turn.history.messages(-last));
  }

  add(messages: string[]): Promise<void> {
    return this.#changes.run(() => this.#withoutDrafts(() => this.turn.history.append(...messages)));
  }

  compact(summary: string, later: string[]): Promise<void> {
    return this.change(compacting([summary], later));
  }

  change(plan: Plan): Promise<void> {
    const { turn } = this;
    const { history } = turn;
    return this.#changes.run(async () => {
      const edit = await plan({
        ...this.#withoutDrafts(() => ({ count: history.length, summaryCount: history.summaryCount })),
        read: (last) => this.read(last),
        value: (key) => turn.getValue(key),
        keys: (prefix) => keysOf(turn.listValues({ prefix })),
      });
      const { keep, messages = [], compaction, values = {}, remove = [] } = edit ?? {};
      Object.entries(values).forEach(([key, value]) => turn.setValue(key, value));
      remove.forEach((key) => turn.removeValue(key));
      this.#withoutDrafts(() => {
        history.replace(keep ?? history.length, ...messages);
        if (compaction) {
          turn.compact(compaction.throughSeq, compaction.messages);
        }
      });
    });
  }

  setDraft(run: object, messages: string[]): void {
    this.#withoutDrafts(() => this.#drafts.set(run, messages));
  }

  /** Ends a run's draft, and leaves these messages in its place. */
  endDraft(run: object, messages: string[]): void {
    this.#withoutDrafts(() => {
      this.#drafts.delete(run);
      this.turn.history.append(...messages);
    });
  }

  #withoutDrafts<T>(work: () => T): T {
    const { history } = this.turn;
    const drafts = [...this.#drafts.values()].flat();
    if (drafts.length > 0) {
      // The handler may have added messages of its own after them.
      const all = history.messages();
      const start = all.findLastIndex((_, from) => drafts.every((message, index) => all[from + index] === message));
      if (start >= 0) {
        history.replace(start, ...all.slice(start + drafts.length));
      }
    }
    try {
      return work();
    } finally {
      history.append(...[...this.#drafts.values()].flat());
    }
  }
}
