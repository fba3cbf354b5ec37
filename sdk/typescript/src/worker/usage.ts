import type { Step } from "../gen/aimon/session/v1/turn_pb.js";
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
  /** Was recorded while no step ran. Each run records it anew, so it must not be replayed with a step. */
  #between = eachCount(() => 0n);
  #running = 0;
  readonly #counted = new Set<string>();

  constructor(
    private readonly tracker: BudgetTracker,
    /** What earlier runs have stored, in order. */
    private readonly earlier: readonly Step[],
  ) {}

  enterStep(): void {
    if (this.#running++ === 0) {
      this.#between = eachCount((name) => BigInt(this.tracker.usage[name]) - this.#reported[name]);
    }
  }

  leaveStep(): void {
    this.#running--;
  }

  /** {@link take} for the commit, which also reports what was recorded between steps. */
  takeRest(): Counts {
    this.#between = eachCount(() => 0n);
    return this.take();
  }

  /** Returns what steps have spent and not reported, which the caller is to report. */
  take(): Counts {
    const before = this.#reported;
    this.#reported = eachCount((name) => BigInt(this.tracker.usage[name]) - this.#between[name]);
    return eachCount((name) => this.#reported[name] - before[name]);
  }

  /** Takes back a report that was not counted. */
  giveBack(counts: Counts): void {
    this.#reported = eachCount((name) => this.#reported[name] - counts[name]);
  }

  /**
   * Counts towards the budget what earlier runs stored up to the named step or wait, or all of it if that is new.
   * So it includes nested steps, which the replay of their outer step does not ask for.
   */
  catchUp(name: string): void {
    for (let next = this.#counted.size; next < this.earlier.length && !this.#counted.has(name); next++) {
      const step = this.earlier[next]!;
      this.#counted.add(step.name);
      if (step.usage) {
        this.#replay(step.usage);
      }
    }
  }

  #replay(counts: Counts): void {
    const before = this.tracker.usage;
    this.tracker.record(eachCount((name) => Number(counts[name])));
    this.#reported = eachCount((name) => this.#reported[name] + BigInt(this.tracker.usage[name] - before[name]));
  }
}
