import type { UIMessage, UIMessageChunk } from "ai";

import { invalid } from "../check.js";
import type { Client } from "../client.js";
import { hasFailed, openWaits } from "../chains.js";
import { SessiondError, isTransient } from "../errors.js";
import { type Position, followChain } from "../follow-chain.js";
import { type Turn, TurnState, type Wait } from "../gen/aimon/session/v1/turn_pb.js";
import { AnswerChunks, storedCall } from "./answer-chunks.js";
import { Attachments } from "./attachments.js";
import { NamedSession } from "./named-session.js";
import { Requests } from "./requests.js";
import { type StoredChat, readChat } from "./stored-chat.js";
import { Streams } from "./streams.js";
import { answersIn, withRequestsOnly } from "./tool-waits.js";
import { type ChatEvent, callIdOf, isSameQuestion } from "./wire.js";

/** What the transport uses of that which `useChat` returns. */
export interface ChatView<Message extends UIMessage = UIMessage> {
  readonly id: string;
  setMessages(update: (messages: Message[]) => Message[]): void;
  sendMessage(): Promise<void>;
  resumeStream(): Promise<void>;
  stop(): Promise<void>;
}

export interface SendOptions {
  trigger: "submit-message" | "regenerate-message";
  messages: UIMessage[];
  abortSignal: AbortSignal | undefined;
  body?: object;
}

/** What one stream shows. */
interface Answer {
  /** Where to follow the chain from. Without that, the page is out of date and is loaded again. */
  from: Promise<(Position & Partial<Turn>) | undefined>;
  /** The message that `useChat` goes on with. */
  shown?: UIMessage;
  /** The page is to be loaded again afterwards. */
  more?: boolean;
}

/** A turn that waits for the page. */
interface Waiting {
  turn: Turn;
  messageId: string | undefined;
  /** The calls that `useChat` has only loaded. It runs a tool only for a call that comes in a stream. */
  toRun: Wait[];
}

/** One chat of a transport: what its page shows, and which turn it follows. */
export class Chat {
  readonly session: NamedSession;
  readonly #attachments: Attachments;
  readonly #requests: Requests;
  readonly #streams = new Streams();
  #view: ChatView | undefined;
  #waiting: Waiting | undefined;
  /** The new attempt that the next `resume` shows. */
  #restart: Position | undefined;
  /** The last that was sent or loaded. */
  #question: UIMessage | undefined;
  /** The last stream broke while its turn went on, so to try again is only to look again. */
  #cutOff = false;

  constructor(
    private readonly client: Client,
    agent: string,
    id: string,
  ) {
    this.session = new NamedSession(client, agent, id);
    this.#attachments = new Attachments(client);
    this.#requests = new Requests(client, agent, this.session, this.#attachments);
  }

  connect(view: ChatView): () => void {
    // A copy, since React may connect the same one again before this one's load has ended.
    const connected = (this.#view = { ...view });
    void view.resumeStream();
    return () => {
      this.#streams.excuse();
      if (this.#view === connected) {
        this.#view = undefined;
        this.#attachments.forget();
        this.session.forget();
      }
    };
  }

  hasAnswers(messages: UIMessage[]): boolean {
    const [last, waiting] = [messages.at(-1), this.#waiting];
    return last !== undefined && last.id === waiting?.messageId && answersIn(last, openWaits(waiting.turn)).length > 0;
  }

  async loadMessages(): Promise<UIMessage[]> {
    const stored = await this.#load(true);
    this.#noteLoaded(stored);
    return stored.messages;
  }

  send({ trigger, messages, body, abortSignal }: SendOptions): ReadableStream<UIMessageChunk> {
    const last = messages.at(-1);
    const question = messages.findLast(({ role }) => role === "user");
    const again =
      trigger === "regenerate-message" || (question !== undefined && isSameQuestion(question, this.#question));
    const cutOff = this.#cutOff && this.#view && again && question?.id === this.#question?.id;
    [this.#question, this.#cutOff] = [question, false];
    if (cutOff) {
      return this.#stream({ from: Promise.resolve(undefined) }, abortSignal);
    }
    if (last?.role === "user") {
      if (this.#waiting) {
        // The message cancels the waits. useChat would give a later approval with the same id to the earlier request.
        this.#view?.setMessages((shown) => shown.map((message) => withRequestsOnly(message, new Set())));
      }
      this.#waiting = undefined;
      return this.#stream({ from: this.#requests.ask(messages, body, again) }, abortSignal);
    }
    if (last?.role !== "assistant" || trigger === "regenerate-message") {
      throw invalid("the last message to send is not the user's");
    }
    const waiting = this.#waiting;
    if (waiting?.toRun.length) {
      const calls = waiting.toRun.splice(0).flatMap((wait) => storedCall(last, wait));
      return new ReadableStream({
        pull: (stream) => (calls.length > 0 ? stream.enqueue(calls.shift()!) : stream.close()),
      });
    }
    const from = waiting ? this.#requests.answer(waiting.turn, last) : this.#requests.retry();
    return this.#stream({ from, shown: last }, abortSignal);
  }

  /** It ends as soon as it is aborted. `useChat`'s stop waits for that, and drops its automatic requests meanwhile. */
  resume(signal: AbortSignal | undefined): Promise<ReadableStream<UIMessageChunk> | null> {
    return Promise.race([this.#resume(signal), nullOnAbort(signal)]);
  }

  async #resume(signal: AbortSignal | undefined): Promise<ReadableStream<UIMessageChunk> | null> {
    // useChat has just aborted any stream that it had resumed before.
    this.#streams.excuse();
    const [view, restart, opened] = [this.#view, this.#restart, this.#streams.opened];
    [this.#restart, this.#cutOff] = [undefined, false];
    if (restart) {
      return this.#stream({ from: Promise.resolve(restart) }, signal);
    }
    const busy = this.#streams.isOpen;
    const stored = await this.#load(view !== undefined);
    const { messages, turn, more } = stored;
    if (view && (busy || opened !== this.#streams.opened)) {
      // The user has sent a message meanwhile. An answer now, even null, would change the status of that request.
      view.setMessages((shown) => before(shown, messages).concat(shown));
      return nullOnAbort(signal);
    }
    if (signal?.aborted) {
      return null;
    }
    if (messages.length > 0) {
      view?.setMessages(() => messages);
    }
    this.#noteLoaded(stored);
    if (turn && hasFailed(turn)) {
      throw failure(turn, errorTextOf(turn));
    }
    if (!turn || this.#waiting) {
      this.#runToolsSoon(view);
      return null;
    }
    return this.#stream({ from: Promise.resolve(turn), more }, signal);
  }

  async #load(withFiles: boolean): Promise<StoredChat> {
    await this.#requests.settled();
    const sessionId = await this.session.find();
    if (!sessionId) {
      return { messages: [], more: false };
    }
    const stored = await readChat(this.client, sessionId);
    for (const [index, message] of withFiles ? stored.messages.entries() : []) {
      stored.messages[index] = await this.#attachments.load(sessionId, message);
    }
    return stored;
  }

  #noteLoaded({ messages, turn }: StoredChat): void {
    const waits = turn ? openWaits(turn) : [];
    const toRun = waits.filter((wait) => callIdOf(wait) !== undefined);
    this.#waiting = turn && waits.length > 0 ? { turn, messageId: messages.at(-1)?.id, toRun } : undefined;
    this.#question = messages.findLast(({ role }) => role === "user");
  }

  #runToolsSoon(view: ChatView | undefined): void {
    // By then useChat has ended the request that is being answered.
    setTimeout(() => {
      if (view && this.#view === view && this.#waiting?.toRun.length) {
        void view.sendMessage();
      }
    });
  }

  #stream(answer: Answer, abortSignal: AbortSignal | undefined): ReadableStream<UIMessageChunk> {
    answer.from.catch(() => {}); // A stream that is stopped early does not wait for it.
    return this.#streams.open(
      (signal) => this.#chunks(answer, signal),
      abortSignal,
      () => this.#requests.stop(answer.from),
    );
  }

  async *#chunks({ from, shown, more }: Answer, signal: AbortSignal): AsyncGenerator<UIMessageChunk> {
    const start = await from;
    if (!start) {
      return await this.#showAnew(signal);
    }
    const chunks = new AnswerChunks(shown);
    const waitingId = this.#waiting?.turn.turnId;
    // The page has answered only some of a turn's waits, and has all else of that turn.
    const isShown = (turnId: string): boolean => shown !== undefined && turnId === waitingId;
    this.#waiting = undefined;
    try {
      for await (const event of followChain(this.client, start, signal)) {
        if (event.kind === "data") {
          for (const chunk of chunks.take(parseEvent(event.data))) {
            yield chunk.type === "file"
              ? { ...chunk, url: await this.#attachments.read(start.sessionId, chunk.url) }
              : chunk;
          }
        } else if (event.kind === "attempt") {
          // A retry's message on the page is that of the attempt that failed.
          if ((event.order === "replaces" && chunks.hasShown) || (shown && start.retries)) {
            return await this.#showAnew(signal, event.position, chunks.messageId);
          }
          chunks.beginAttempt({ isShown: isShown(event.position.turnId), resumes: event.order === "resumes" });
        } else {
          const { turn } = event;
          const waits = openWaits(turn);
          if (
            (!event.whole && !isShown(turn.turnId)) ||
            (turn.state === TurnState.SUCCEEDED && !chunks.finished) ||
            chunks.lacksOutput ||
            (more && waits.length === 0)
          ) {
            return await this.#showAnew(signal);
          }
          if (hasFailed(turn)) {
            throw failure(turn, chunks.errorText);
          }
          this.#waiting = waits.length > 0 ? { turn, messageId: chunks.messageId, toRun: [] } : undefined;
          yield* isShown(turn.turnId) ? [] : waits.flatMap((wait) => chunks.ask(wait));
        }
      }
    } catch (error) {
      this.#cutOff ||= !signal.aborted && isTransient(error);
      throw error;
    }
  }

  /**
   * A stream cannot take back what it has shown. So this ends it, and has `useChat` open another: from a new attempt,
   * whose message replaces the void one, or else from what is stored.
   */
  async #showAnew(signal: AbortSignal, attempt?: Position, voidId?: string): Promise<void> {
    const view = this.#view;
    signal.throwIfAborted();
    if (!view) {
      throw new SessiondError("NOT_CONNECTED", "the chat has to be shown anew, and that needs transport.connect(chat)");
    }
    this.#streams.excuse();
    await view.stop();
    if (this.#view === view) {
      view.setMessages((messages) => messages.filter(({ id }) => id !== voidId));
      this.#restart = attempt;
      void view.resumeStream();
    }
  }
}

function nullOnAbort(signal: AbortSignal | undefined): Promise<null> {
  return new Promise((resolve) =>
    signal?.aborted ? resolve(null) : signal?.addEventListener("abort", () => resolve(null)),
  );
}

function failure({ error }: Turn, errorText: string | undefined): SessiondError {
  const reason = error?.reason ?? "ERROR";
  return new SessiondError(reason, errorText ?? `the turn failed with ${reason}`);
}

function errorTextOf({ partial }: Turn): string | undefined {
  const chunks = new AnswerChunks();
  partial.forEach((data) => chunks.take(parseEvent(data)));
  return chunks.errorText;
}

function parseEvent(data: string): ChatEvent {
  try {
    return JSON.parse(data) as ChatEvent;
  } catch (cause) {
    throw new TypeError("the turn has an event that is not JSON, so its agent does not run durableChat", { cause });
  }
}

/** Returns the stored messages that the page does not show. */
function before(shown: UIMessage[], stored: UIMessage[]): UIMessage[] {
  const ids = new Set(shown.map(({ id }) => id));
  const first = stored.findIndex(({ id }) => ids.has(id));
  return first < 0 ? stored : stored.slice(0, first);
}
