import type { BudgetTracker, Usage } from "./budget.js";

/** A usage as the API has it. */
export type Counts = Record<keyof Usage, bigint>;

function eachCount<T>(count: (name: keyof Usage) => T): Record<keyof Usage, T> {
  const names = ["iterations", "promptTokens", "completionTokens", "totalTokens"] as const;
  return Object.fromEntries(names.map((name) => [name, count(name)])) as Record<keyof Usage, T>;
}

export function toCounts(usage: Usage): Counts {
  return eachCount((name) => BigInt(usage[name]));
}

/** Shares a turn's usage out among its steps and its commit, so that sessiond counts each part once. */
export class UsageReports {
  #reported = eachCount(() => 0n);

  constructor(private readonly tracker: BudgetTracker) {}

  /** Returns what has not been reported, which the caller is to report. */
  take(): Counts {
    const before = this.#reported;
    this.#reported = toCounts(this.tracker.usage);
    return eachCount((name) => this.#reported[name] - before[name]);
  }

  /** Takes back a report that was not counted. */
  giveBack(counts: Counts): void {
    this.#reported = eachCount((name) => this.#reported[name] - counts[name]);
  }

  /** Holds what an earlier run has reported against the budget's limits. */
  replay(counts: Counts): void {
    const before = this.tracker.usage;
    this.tracker.record(eachCount((name) => Number(counts[name])));
    this.#reported = eachCount((name) => this.#reported[name] + BigInt(this.tracker.usage[name] - before[name]));
  }
}
