import { Code } from "@connectrpc/connect";

import { SessiondError } from "../errors.js";
import { View } from "../gen/aimon/session/v1/record_pb.js";
import type { DirectItems } from "./direct-items.js";
import type { Items, Plan } from "./items.js";
import { compacting } from "./plans.js";
import type { Seen, Store } from "./store.js";

/** The stored items for one run, which keeps to the generation of the session that it began with. */
export class RunItems implements Items {
  readonly #seen: Seen = {};
  /** The messages that the run began with or has added. */
  #known: string[] | undefined;

  /** `mayBeResumed` means that the run has called a model before, perhaps in a process that has since saved its state. */
  constructor(
    private readonly store: Store,
    private readonly direct: DirectItems,
    private mayBeResumed: boolean,
  ) {}

  async read(last: number): Promise<string[]> {
    if (!this.#known) {
      return (await this.#begin()).slice(-last);
    }
    const messages = await this.store.read(last);
    if (this.#seen.generation !== undefined && this.#seen.generation !== (await this.store.generation())) {
      throw this.store.deleted();
    }
    return messages;
  }

  async add(messages: string[]): Promise<void> {
    const known = await this.#beforeWrite(messages);
    await this.store.add(this.#seen, messages);
    this.#known = known.concat(messages);
  }

  async compact(summary: string, later: string[]): Promise<void> {
    await this.change(compacting([summary], later, await this.#beforeWrite([summary])));
    this.#known = [summary, ...later];
  }

  change(plan: Plan): Promise<void> {
    return this.store.change(this.#seen, plan);
  }

  async #begin(): Promise<string[]> {
    this.#seen.generation = await this.store.generation();
    if (this.#seen.generation === undefined && !this.mayBeResumed) {
      // Deleting a session that does not exist leaves no trace, so a run creates its session before it calls the model.
      await this.store.add(this.#seen, []);
    }
    this.direct.see(this.#seen.generation);
    return (this.#known = await this.store.read());
  }

  /** A saved run's state has no generation, so its first write shows whether it continues items that are gone. */
  async #beforeWrite([first]: string[]): Promise<string[]> {
    const known = this.#known ?? (await this.#begin());
    if (this.mayBeResumed && first !== undefined) {
      const { role, callId } = fieldsOf(first);
      const continues = role !== "user" && role !== "system";
      const isItsCall = (message: string): boolean => fieldsOf(message).callId === callId;
      const answersLostCall = isResult(first) && !known.some(isItsCall);
      // A model refuses a context that has a result without its call.
      if (answersLostCall && (await this.store.read(0, View.ALL)).some(isItsCall)) {
        const message = "the call that the run answers has been compacted: nothing was stored";
        throw new SessiondError("VERSION_MISMATCH", message, { code: Code.Aborted });
      }
      if (this.#seen.generation === undefined ? continues : this.#seen.generation > 0 && answersLostCall) {
        throw this.store.deleted();
      }
      this.mayBeResumed = false;
    }
    return known;
  }
}

function fieldsOf(message: string): { type?: string; role?: string; callId?: string } {
  return (JSON.parse(message) as object | null) ?? {};
}

function isResult(message: string): boolean {
  return /_call_(result|output)$/.test(fieldsOf(message).type ?? "");
}
