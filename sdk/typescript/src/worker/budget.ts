import type { MessageInitShape } from "@bufbuild/protobuf";
import { durationFromMs, durationMs } from "@bufbuild/protobuf/wkt";
import Big from "big.js";

import { checkCount, checkRange, invalid } from "../check.js";
import { SessiondError } from "../errors.js";
import type { ExecutionBudgetSchema, ExecutionBudget as StoredBudget } from "../gen/aimon/session/v1/record_pb.js";
import { since } from "../retry.js";

/** An exact amount of money. */
export interface Cost {
  /** A decimal number that is not negative, such as "0.25" or "2.5E-7". */
  amount: string;
  /** A three-letter code in either case. The default is USD. */
  currency?: string;
}

/** Limits one turn or task, not a whole session. An absent limit is no limit, and a limit of 0 is spent from the start. */
export interface ExecutionBudget {
  maxIterations?: number;
  maxTokens?: number;
  /** The size of context at which the agent should compact its transcript. Reaching it ends nothing. */
  compactionTokenThreshold?: number;
  maxWallClockMs?: number;
  maxCost?: Cost;
  /** Keeps out a record's `budgetOverride`, whose limits of time and cost have other names. */
  $typeName?: never;
}

const COUNTS = ["maxIterations", "maxTokens", "compactionTokenThreshold"] as const;
const LIMITS: readonly string[] = [...COUNTS, "maxWallClockMs", "maxCost"];

export interface Usage {
  iterations: number;
  promptTokens: number;
  completionTokens: number;
  totalTokens: number;
}

/** Its `reason` is `MAX_ITERATIONS`, `TOKEN_BUDGET_EXCEEDED`, `COST_BUDGET_EXCEEDED` or `WALL_CLOCK_EXCEEDED`. */
export class BudgetExceededError extends SessiondError {
  override readonly name = "BudgetExceededError";
}

/**
 * Counts what one turn or task spends.
 * Call {@link check} before each iteration: only a turn's wall clock stops it unasked.
 */
export class BudgetTracker {
  readonly budget: Readonly<ExecutionBudget>;
  readonly #started = performance.now();
  readonly #usage: Usage = { iterations: 0, promptTokens: 0, completionTokens: 0, totalTokens: 0 };
  #cost = new Big(0);
  /** That of the limit, or else that of the first cost recorded. */
  #currency: string | undefined;

  constructor(budget: ExecutionBudget = {}) {
    this.budget = checkBudget(budget);
    this.#currency = this.budget.maxCost?.currency;
  }

  get usage(): Usage {
    return { ...this.#usage };
  }

  /** The exact sum of the costs recorded so far. */
  get cost(): Cost {
    return { amount: this.#cost.toFixed(), currency: this.#currency };
  }

  /** Counts one round of the agent's loop. */
  recordIteration(): void {
    this.record({ iterations: 1 });
  }

  /** Counts the tokens of one call to a model. */
  recordTokens(promptTokens: number, completionTokens: number): void {
    this.record({ promptTokens, completionTokens });
  }

  /**
   * Adds a whole usage, such as a subagent's. Without a total, that is the sum of prompt and completion.
   * Negative counts add nothing.
   */
  record(usage: Partial<Usage>): void {
    const count = (name: keyof Usage): number => {
      const { [name]: value = 0 } = usage;
      return value < 0 ? 0 : checkCount(name, value);
    };
    const [iterations, prompt, completion] = [count("iterations"), count("promptTokens"), count("completionTokens")];
    this.#usage.totalTokens += count("totalTokens") || prompt + completion;
    this.#usage.iterations += iterations;
    this.#usage.promptTokens += prompt;
    this.#usage.completionTokens += completion;
  }

  /** Adds a cost. It refuses one whose currency differs from that of the limit or of an earlier cost. */
  recordCost(cost: Cost): void {
    const { amount, currency } = checkCost("cost", cost);
    this.#currency ??= currency;
    if (currency !== this.#currency) {
      throw invalid(`the cost is in ${currency}, but this budget is counted in ${this.#currency}`);
    }
    this.#cost = this.#cost.plus(amount);
  }

  /** Whether a context of that many tokens has reached the budget's compaction threshold. */
  shouldCompact(contextTokens: number): boolean {
    return contextTokens >= (this.budget.compactionTokenThreshold ?? Infinity);
  }

  /** Throws a {@link BudgetExceededError} once a limit has been reached. */
  check(): void {
    const { maxIterations = Infinity, maxTokens = Infinity, maxWallClockMs = Infinity, maxCost } = this.budget;
    const { iterations, totalTokens } = this.#usage;
    const elapsedMs = Math.floor(since(this.#started));
    throwIfSpent(iterations >= maxIterations, "MAX_ITERATIONS", `${iterations} of ${maxIterations} iterations`);
    throwIfSpent(totalTokens >= maxTokens, "TOKEN_BUDGET_EXCEEDED", `${totalTokens} of ${maxTokens} tokens`);
    const costs = `${this.cost.amount} of ${maxCost?.amount} ${this.#currency}`;
    throwIfSpent(!!maxCost && this.#cost.gte(maxCost.amount), "COST_BUDGET_EXCEEDED", costs);
    throwIfSpent(elapsedMs >= maxWallClockMs, "WALL_CLOCK_EXCEEDED", `${elapsedMs} of ${maxWallClockMs} ms`);
  }
}

function throwIfSpent(spent: boolean, reason: string, detail: string): void {
  if (spent) {
    throw new BudgetExceededError(reason, `budget spent (${reason}): ${detail}`);
  }
}

/** Returns a copy of a valid budget. */
export function checkBudget(budget: ExecutionBudget): ExecutionBudget {
  const unknown = Object.keys(budget).find((name) => !LIMITS.includes(name));
  if (unknown !== undefined) {
    throw invalid(`a budget has no ${unknown}; its limits are ${LIMITS.join(", ")}`);
  }
  for (const name of COUNTS) {
    checkCount(name, budget[name] ?? 0, 0, Infinity);
  }
  checkRange("maxWallClockMs", budget.maxWallClockMs ?? 0, 0, Number.MAX_SAFE_INTEGER);
  return budget.maxCost ? { ...budget, maxCost: checkCost("maxCost", budget.maxCost) } : { ...budget };
}

function checkCost(name: string, { amount, currency }: Cost): Required<Cost> {
  // The bounds on length and exponent are the server's, and limit the size of the number denoted.
  if (typeof amount !== "string" || amount.length > 64 || !/^(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?$/i.test(amount)) {
    throw invalid(`the amount of ${name} is not an unsigned decimal number in a string, such as "0.25"`);
  }
  currency ||= "USD";
  if (!/^[a-z]{3}$/i.test(currency)) {
    throw invalid(`the currency of ${name} is not a three-letter code such as USD`);
  }
  return { amount, currency: currency.toUpperCase() };
}

export function fromStored(stored: StoredBudget): ExecutionBudget {
  const { maxIterations, maxTokens, compactionTokenThreshold, maxWallClock, maxCostAmount } = stored;
  const maxWallClockMs = maxWallClock && durationMs(maxWallClock);
  const maxCost = maxCostAmount ? { amount: maxCostAmount, currency: stored.maxCostCurrency } : undefined;
  return { maxIterations, maxTokens, compactionTokenThreshold, maxWallClockMs, maxCost };
}

export function toStored(budget: ExecutionBudget): MessageInitShape<typeof ExecutionBudgetSchema> {
  const { maxWallClockMs, maxCost, ...counts } = checkBudget(budget);
  return {
    ...Object.fromEntries(COUNTS.map((name) => [name, counts[name] && Math.min(counts[name], 2 ** 31 - 1)])),
    maxWallClock: maxWallClockMs === undefined ? undefined : durationFromMs(Math.ceil(maxWallClockMs)),
    maxCostAmount: maxCost?.amount,
    maxCostCurrency: maxCost?.currency,
  };
}
