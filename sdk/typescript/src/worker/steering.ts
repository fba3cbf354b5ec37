import { HolderService } from "../gen/aimon/session/v1/holder_pb.js";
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
    const taken = (await (step ? this.journal.step(step.name, this.#reserve, true) : this.#reserve())) as Taken[];
    // The commit may have been sent already, and then this input runs by itself.
    this.journal.open.signal.throwIfAborted();
    // A run that has taken another path may have reserved anew what a stored step holds.
    const unused = taken.filter(({ turnId }) => !this.used.has(turnId));
    unused.forEach(({ turnId }) => this.used.add(turnId));
    return unused.map(({ input }) => input);
  }

  readonly #reserve = async (): Promise<Taken[]> => {
    const { signal } = this.journal.open;
    const { turns } = await this.claim.call(HolderService.method.takeInput, { turnId: this.turnId }, { signal });
    const fresh = turns.filter(({ turnId }) => !this.#seen.has(turnId) && !this.used.has(turnId));
    fresh.forEach(({ turnId }) => this.#seen.add(turnId));
    return fresh.map(({ turnId, input }) => ({ turnId, input }));
  };
}
