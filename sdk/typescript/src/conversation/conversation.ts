import { equals } from "@bufbuild/protobuf";

import { isScheduled } from "../chains.js";
import type { Client } from "../client.js";
import { type CallSettings, randomId } from "../connection.js";
import { SessiondError, cancellation, hasReason, isRefusal, messageOf } from "../errors.js";
import { Activity, RecordService, type SessionRecord, SessionRecordSchema } from "../gen/aimon/session/v1/record_pb.js";
import { EventKind, type EventsResponse as Event, type Turn, TurnState } from "../gen/aimon/session/v1/turn_pb.js";
import { hasEnded } from "../messages.js";
import { since, sleep } from "../retry.js";
import { Serial } from "../serial.js";
import type { Submission } from "../types.js";
import { arrange, reuse, timeOf } from "./exchanges.js";
import { LatestMessages } from "./messages.js";
import { Outage } from "./outage.js";
import { LiveOutput } from "./output.js";
import { keepStreaming } from "./stream.js";
import { LatestTurns, predecessorOf } from "./turns.js";
import type { ConversationState, Exchange } from "./types.js";

// However busy the session, its reader stays within a user's default rate.
const REFRESH_INTERVAL_MS = 100;

interface Unsent {
  input: string;
  /** The `stop` that came before it was sent. */
  stoppedBy?: Promise<unknown>;
  /** Once it is on its way: when the newest turn that was known then had been created. */
  begunAfter?: number;
}

type SendOptions = Pick<Submission, "idempotencyKey" | "onBusy" | "priority" | "resumes">;

/**
 * Follows one session for a page: its messages, its turns and their output, whoever submits, answers or stops them.
 * It holds one stream, and goes on by itself after outages, new attempts and expired tokens. Close it when done.
 */
export class Conversation {
  #state: ConversationState = {
    connection: "connecting",
    activity: Activity.IDLE,
    exchanges: [],
    hasEarlier: false,
    sending: [],
  };
  readonly #closing = new AbortController();
  readonly #listeners = new EventTarget();
  readonly #settings: CallSettings = { signal: this.#closing.signal, windowMs: 500 };
  readonly #turns: LatestTurns;
  readonly #messages: LatestMessages;
  readonly #output = new LiveOutput();
  readonly #streamOutage: Outage;
  readonly #readOutage: Outage;
  /** Whatever changes the copies of the turns and messages. */
  readonly #reads = new Serial();
  /** Keeps sends and stops in the order of their calls. */
  readonly #writes = new Serial();
  #unsent: Unsent[] = [];
  /** The keys of the inputs that failed and may yet have arrived. */
  readonly #keysInDoubt = new Map<string, string>();
  #record: SessionRecord | undefined;
  #exchanges: readonly Exchange[] = [];
  #needs: "nothing" | "refresh" | "load" = "nothing";
  #gap = false;
  #refreshing = false;
  #publishing: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly client: Client,
    readonly sessionId: string,
  ) {
    const [{ connection }, { signal }] = [client, this.#closing];
    this.#turns = new LatestTurns(connection, sessionId, this.#settings);
    this.#messages = new LatestMessages(connection, sessionId, this.#settings);
    this.#streamOutage = new Outage("Events", connection, signal, () => this.#publish());
    this.#readOutage = new Outage("ListTurns", connection, signal, () => this.#publish());
    const onGap = (): void => {
      this.#gap = true;
      this.#output.clear();
    };
    keepStreaming(
      connection,
      sessionId,
      { onGap, onEvent: (event) => this.#hear(event) },
      this.#streamOutage,
      signal,
    ).catch((error: unknown) => this.#fail(error));
  }

  get state(): ConversationState {
    return this.#state;
  }

  /** Calls the listener after each change of {@link state}, until the result is called. It suits `useSyncExternalStore`. */
  readonly subscribe = (listener: () => void): (() => void) => this.#listen("state", () => listener());

  /** Gives the listener each stored event that the stream brings, until the result is called. */
  onEvent(listener: (event: Event) => void): () => void {
    return this.#listen("event", (heard) => listener((heard as CustomEvent<Event>).detail));
  }

  /** Adds a page of earlier exchanges to the state. */
  loadEarlier(): Promise<void> {
    return this.#reads.run(async () => {
      const turnsFrom = (): number => (this.#turns.oldest ? timeOf(this.#turns.oldest.createdAt) : 0);
      const messagesFrom = (): number => (this.#messages.hasEarlier ? timeOf(this.#messages.entries[0]!.createdAt) : 0);
      if (messagesFrom() > turnsFrom()) {
        await this.#messages.loadEarlier();
      }
      if (this.#turns.oldest && turnsFrom() >= messagesFrom()) {
        await this.#turns.loadEarlier();
      }
      this.#arrange();
    });
  }

  /**
   * Submits input, after any that was sent before. It fails as `client.submit` does, and never creates the session.
   * Sending it again after a failure makes no second turn, unless the state has shown the first one end.
   */
  async send(input: string, options: SendOptions = {}): Promise<Turn> {
    const unsent: Unsent = { input };
    const submit = async (): Promise<Turn | undefined> => {
      const { agent } = this.#record ?? (await this.client.getRecord(this.sessionId));
      if (unsent.stoppedBy) {
        return undefined;
      }
      unsent.begunAfter = [...this.#turns.byId.values()].reduce(
        (latest, turn) => Math.max(latest, timeOf(turn.createdAt)),
        0,
      );
      const turn = await this.#submit({ ...options, sessionId: this.sessionId, agent, input, mustExist: true });
      await this.#reads.run(() => {
        this.#turns.add(turn);
        this.#unsent = this.#unsent.filter((each) => each !== unsent);
        this.#arrange();
      });
      return turn;
    };
    this.#unsent.push(unsent);
    this.#publish();
    try {
      const turn = await this.#writes.run(submit);
      if (turn) {
        return turn;
      }
      await unsent.stoppedBy;
      throw cancellation("INTERRUPTED", "the conversation was stopped before this input was sent");
    } finally {
      this.#unsent = this.#unsent.filter((each) => each !== unsent);
      this.#publish();
    }
  }

  /**
   * Stops the chain that is running or waiting, and ends the queued turns. It returns the inputs that never ran,
   * with those that were not sent yet, whose `send` fails with `INTERRUPTED`.
   */
  async stop(): Promise<string[]> {
    const dropped = this.#unsent.filter(({ begunAfter, stoppedBy }) => begunAfter === undefined && !stoppedBy);
    const stopping = this.#writes.run(() => this.client.interruptAll(this.sessionId));
    for (const unsent of dropped) {
      unsent.stoppedBy = stopping;
    }
    const { queued } = await stopping;
    return [...queued.filter((turn) => !predecessorOf(turn) && turn.attempt === 0), ...dropped].map(
      ({ input }) => input,
    );
  }

  /** Stops following. That stops no turn, and input that is being sent still goes out. */
  close(): void {
    this.#end(undefined);
  }

  async #submit(submission: Submission): Promise<Turn> {
    if (submission.idempotencyKey) {
      return this.client.submit(submission);
    }
    const { input } = submission;
    const earlierKey = this.#keysInDoubt.get(input);
    const idempotencyKey = earlierKey ?? randomId();
    const seenToEnd = new Set(
      earlierKey ? [...this.#turns.byId.values()].filter(hasEnded).map((turn) => turn.turnId) : [],
    );
    const turn = await this.client.submit({ ...submission, idempotencyKey }).catch((error: unknown) => {
      if (!isRefusal(error)) {
        this.#keysInDoubt.set(input, idempotencyKey);
      }
      throw error;
    });
    this.#keysInDoubt.delete(input);
    return seenToEnd.has(turn.turnId) ? this.#submit(submission) : turn;
  }

  #hear(event: Event): void {
    const { kind } = event;
    if (kind === EventKind.KEEP_ALIVE) {
      return;
    }
    if (kind !== EventKind.CHANGED) {
      this.#output.hear(event);
      this.#listeners.dispatchEvent(new CustomEvent("event", { detail: event }));
    }
    if (this.#closing.signal.aborted) {
      return; // by a listener
    }
    if (kind === EventKind.EVICT) {
      this.#end(deleted());
    } else if (kind === EventKind.DATA) {
      // Events come in bursts, which share one change of the state.
      this.#publishing ??= setTimeout(() => this.#publish());
    } else if (kind === EventKind.CHANGED) {
      this.#request(this.#gap ? "load" : "refresh");
      this.#gap = false;
    } else {
      this.#turns.hear(event.turnId, event.turn);
      if (!this.#gap) {
        this.#request("refresh");
      }
    }
  }

  #request(need: "refresh" | "load"): void {
    this.#needs = this.#needs === "load" ? "load" : need;
    if (!this.#refreshing) {
      this.#refreshing = true;
      this.#refreshAsNeeded().catch((error: unknown) => this.#fail(error));
    }
  }

  async #refreshAsNeeded(): Promise<void> {
    while (this.#needs !== "nothing") {
      const [need, began] = [this.#needs, performance.now()];
      this.#needs = "nothing";
      try {
        await this.#reads.run(() => this.#read(need));
      } catch (error) {
        this.#request(need);
        await this.#readOutage.after(error);
      }
      await sleep(REFRESH_INTERVAL_MS - since(began), this.#closing.signal);
    }
    this.#refreshing = false;
  }

  /** A turn stores its messages before it ends, so with the turns read first, one that has ended has all of them. */
  async #read(need: "refresh" | "load"): Promise<void> {
    await (need === "load" ? this.#turns.load() : this.#turns.refresh());
    const request = { sessionId: this.sessionId };
    const record = (await this.client.connection.call(RecordService.method.getRecord, request, this.#settings)).record!;
    if (this.#record && this.#record.generation !== record.generation) {
      throw deleted();
    }
    await this.#messages.refresh(record.version);
    this.#record = this.#record && equals(SessionRecordSchema, this.#record, record) ? this.#record : record;
    this.#readOutage.end();
    this.#arrange();
  }

  #arrange(): void {
    const { byId, oldest } = this.#turns;
    const rewrittenAfter = byId.get(this.#record?.rewrittenAfterTurnId ?? "");
    this.#exchanges = reuse(this.#exchanges, arrange(byId.values(), this.#messages.entries, oldest, rewrittenAfter));
    this.#output.dropEnded(byId);
    this.#publish();
  }

  #publish(): void {
    clearTimeout(this.#publishing);
    this.#publishing = undefined;
    const error = this.#streamOutage.error ?? this.#readOutage.error;
    const closed = this.#closing.signal.aborted;
    this.#set({
      connection: closed ? "closed" : error ? "reconnecting" : this.#record ? "live" : "connecting",
      error: closed ? this.#state.error : error,
      record: this.#record,
      activity: activityOf(this.#exchanges, this.#turns.waiting),
      exchanges: this.#exchanges.map((exchange) => this.#output.addTo(exchange)),
      hasEarlier: this.#messages.hasEarlier || this.#turns.oldest !== undefined,
      sending: this.#unsent.filter((unsent) => !isShown(unsent, this.#exchanges)).map(({ input }) => input),
    });
  }

  #set(state: ConversationState): void {
    this.#state = state;
    this.#listeners.dispatchEvent(new CustomEvent("state"));
  }

  #fail(error: unknown): void {
    if (this.#record && hasReason(error, "SESSION_NOT_FOUND")) {
      this.#end(deleted());
    } else {
      this.#end(error instanceof SessiondError ? error : new SessiondError("", messageOf(error), { cause: error }));
    }
  }

  #end(error: SessiondError | undefined): void {
    if (!this.#closing.signal.aborted) {
      this.#closing.abort(error);
      clearTimeout(this.#publishing);
      this.#set({ ...this.#state, connection: "closed", error });
    }
  }

  #listen(type: string, listener: EventListener): () => void {
    this.#listeners.addEventListener(type, listener);
    return () => this.#listeners.removeEventListener(type, listener);
  }
}

function deleted(): SessiondError {
  return new SessiondError("SESSION_DELETED", "the session was deleted");
}

/** A read may bring an input's turn before the reply to its Submit does. */
function isShown({ input, begunAfter }: Unsent, exchanges: readonly Exchange[]): boolean {
  const isIts = (turn: Turn | undefined): boolean => turn?.input === input && timeOf(turn.createdAt) > begunAfter!;
  return begunAfter !== undefined && exchanges.some(({ turns, joined }) => isIts(turns[0]) || joined.some(isIts));
}

function activityOf(exchanges: readonly Exchange[], waiting: boolean): Activity {
  const turns = exchanges.flatMap(({ turn }) => turn ?? []);
  if (turns.some((turn) => turn.state === TurnState.RUNNING)) {
    return Activity.RUNNING;
  }
  const queued = turns.some((turn) => turn.state === TurnState.QUEUED && !isScheduled(turn));
  return waiting ? Activity.WAITING : queued ? Activity.QUEUED : Activity.IDLE;
}
