import { markHandled } from "../../worker/rejections.js";
import { Serial } from "../../serial.js";
import { Stage, unlessAborted } from "../../worker/stage.js";
import { Answer } from "./answer.js";
import { MASKED, type Outcome } from "./calls.js";
import type { Conversation } from "./conversation.js";
import type { ChatOptions, Turn } from "./options.js";

/** What the model calls, the tools and the stream of one run share. */
export class Run {
  readonly answer: Answer;
  /** Ends when the turn is stopped or the run fails. No model call or tool starts after that. */
  readonly going: Stage;
  modelCalls = 0;
  /** Resolves when the latest model call is stored. */
  modelStep: Promise<unknown> | undefined;
  /** The replay is over. Until then the stored answer may be further on than this run's. */
  live = false;
  /** What is known of the tools that this run has called or replayed, by the name of their step. */
  readonly outcomes = new Map<string, Outcome>();

  readonly #underWay = new Set<Promise<unknown>>();
  readonly #saving = new Serial();

  constructor(
    readonly turn: Turn,
    readonly conversation: Conversation,
    readonly options: ChatOptions,
  ) {
    this.answer = new Answer(turn);
    this.going = new Stage(turn.signal);
  }

  endReplay(): void {
    this.live = true;
    this.answer.noteLive();
  }

  /** Returns what the user may read of an error. */
  shown(error: unknown): string {
    return this.options.onError?.(error) ?? MASKED;
  }

  unlessEnded<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(work, this.going.signal);
  }

  /** Fails the run if the work fails. `streamText` would retry it, or take it for a tool's error and go on. */
  vital<T>(work: Promise<T>): Promise<T> {
    this.#underWay.add(work);
    void work.catch((error: unknown) => this.going.end(error)).finally(() => this.#underWay.delete(work));
    return markHandled(work);
  }

  async settled(): Promise<void> {
    await Promise.allSettled(this.#underWay);
  }

  /** Stores the answer so far. */
  checkpoint(): Promise<void> {
    return this.#saving.run(async () => {
      await this.conversation.setAnswer(await this.answer.snapshot());
      await this.turn.checkpoint();
    });
  }
}
