import type { UIMessage } from "ai";

import type { Client } from "../client.js";
import { randomId } from "../connection.js";
import { hasFailed, openWaits, unfinishedChains } from "../chains.js";
import { ignoring, isTransient } from "../errors.js";
import { OnBusy, type Turn } from "../gen/aimon/session/v1/turn_pb.js";
import { Serial } from "../serial.js";
import type { Attachments } from "./attachments.js";
import type { NamedSession } from "./named-session.js";
import { inputOf } from "./stored-chat.js";
import { answersIn } from "./tool-waits.js";
import { formatInput, isSameQuestion } from "./wire.js";

const TITLE_LENGTH = 80;

/** What a page asks of a chat's session. The requests go one at a time, so that no Stop overtakes a message. */
export class Requests {
  readonly #serial = new Serial();
  /** A submission that failed, and so may or may not have made a turn. */
  #unconfirmed: { input: string; idempotencyKey: string } | undefined;
  /** The messages that could never be sent, such as one with too large a file. They must not hold up the next. */
  readonly #refused = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly agent: string,
    private readonly session: NamedSession,
    private readonly attachments: Attachments,
  ) {}

  /** Submits the last message. With `again`, a turn that has failed at the same question is retried instead. */
  ask(messages: UIMessage[], body: object | undefined, again: boolean): Promise<Turn> {
    const questions = messages.slice(messages.findLastIndex(({ role }) => role !== "user") + 1);
    const { id } = questions.at(-1)!;
    const asking = async (): Promise<Turn> => {
      this.#refused.delete(id);
      const sessionId = await this.session.findOrCreate(titleOf(questions[0]!));
      const message = await this.attachments.store(sessionId, questions.at(-1)!);
      const failed = again && (await this.#failedTurn(sessionId, message));
      if (failed) {
        return this.#retry(failed);
      }
      const unanswered: UIMessage[] = [];
      for (const question of questions.slice(0, -1).filter(({ id }) => !this.#refused.has(id))) {
        unanswered.push(await this.attachments.store(sessionId, question));
      }
      const input = formatInput({ message, unanswered, body });
      if (this.#unconfirmed?.input !== input) {
        this.#unconfirmed = { input, idempotencyKey: randomId() };
      }
      const turn = await this.client.submit({
        ...this.#unconfirmed,
        sessionId,
        agent: this.agent,
        mustExist: true,
        onBusy: OnBusy.INTERRUPT,
      });
      this.#unconfirmed = undefined;
      return turn;
    };
    return this.#serial.run(() =>
      asking().catch((error: unknown) => {
        if (!isTransient(error)) {
          this.#refused.add(id);
        }
        throw error;
      }),
    );
  }

  /** Sends the answers that a message holds, and returns the turn to follow. There is none if no wait took them. */
  answer(waiting: Turn, message: UIMessage): Promise<Turn | undefined> {
    return this.#serial
      .run(async () => {
        let next: Turn | undefined;
        for (const [name, answer] of answersIn(message, openWaits(waiting))) {
          next = (await this.client.answer(waiting.sessionId, waiting.turnId, name, answer)) ?? waiting;
        }
        return next;
      })
      .catch(ignoring("ALREADY_ANSWERED", "WAIT_CANCELLED"));
  }

  /** Retries the last turn, if it has failed. */
  retry(): Promise<Turn | undefined> {
    return this.#serial.run(async () => {
      const sessionId = await this.session.find();
      const failed = sessionId && (await this.#failedTurn(sessionId));
      return failed ? this.#retry(failed) : undefined;
    });
  }

  /** Stops the chain of a turn that may still be on its way. */
  stop(turn: Promise<{ sessionId: string; turnId: string } | undefined>): void {
    this.#serial
      .run(async () => {
        const started = await turn.catch(() => undefined);
        await (started && this.client.interrupt(started.sessionId, started.turnId));
      })
      .catch((error: unknown) => this.client.connection.logger.warn("cannot stop a turn", { error }));
  }

  /** Resolves when the requests so far have ended. */
  settled(): Promise<unknown> {
    return this.#serial.run(() => {});
  }

  async #failedTurn(sessionId: string, question?: UIMessage): Promise<Turn | undefined> {
    const chain = (await unfinishedChains(this.client, sessionId)).at(-1);
    const matches = chain && (!question || isSameQuestion(question, inputOf(chain)?.message));
    return matches && hasFailed(chain.last) ? chain.last : undefined;
  }

  #retry({ sessionId, turnId }: Turn): Promise<Turn> {
    return this.client.retry(sessionId, turnId, { idempotencyKey: `retry:${turnId}` });
  }
}

function titleOf({ parts }: UIMessage): string {
  const text = parts.find((part) => part.type === "text")?.text ?? "";
  return text
    .trim()
    .slice(0, TITLE_LENGTH)
    .replace(/[\s\p{Cc}]+/gu, " ");
}
