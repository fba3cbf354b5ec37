import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
import type { Turn } from "../gen/aimon/session/v1/turn_pb.js";
import type { Claim } from "./claim.js";
import type { Journal } from "./journal.js";

type Taken = { turnId: string; input: string };

/** Gives an attempt the input that steers it, each once. */
export class Steering {
  /** The turns whose input the handler has been given. The commit ends them. */
  readonly used = new Set<string>();
  /** Also those that are on their way to the handler. */
  readonly #seen = new Set<string>();

  constructor(
    private readonly claim: Claim,
    private readonly turnId: string,
    private readonly journal: Journal,
  ) {}

  /** With a name it is a step, so that a replay gets the same input at the same point. */
  async take(step?: { name: string }): Promise<string[]> {
    this.journal.refuseInStep("take input");
    // Outside the step, whose error would be stored.
    const reserved = step && this.journal.stored.has(step.name) ? [] : await this.#reserve();
    const pick = (): Taken[] => this.#pick(reserved);
    const taken = step ? ((await this.journal.step(step.name, pick, true)) as Taken[]) : pick();
    // The commit may have been sent already, and then this input runs by itself.
    this.journal.open.signal.throwIfAborted();
    // A run that has taken another path may have reserved anew what a stored step holds.
    const unused = taken.filter(({ turnId }) => !this.used.has(turnId));
    unused.forEach(({ turnId }) => this.used.add(turnId));
    return unused.map(({ input }) => input);
  }

  async #reserve(): Promise<Turn[]> {
    const { signal } = this.journal.open;
    return (await this.claim.call(HolderService.method.takeInput, { turnId: this.turnId }, { signal })).turns;
  }

  #pick(turns: Turn[]): Taken[] {
    const fresh = turns.filter(({ turnId }) => !this.#seen.has(turnId) && !this.used.has(turnId));
    fresh.forEach(({ turnId }) => this.#seen.add(turnId));
    return fresh.map(({ turnId, input }) => ({ turnId, input }));
  }
}
