import { call, streamEvents } from "./api.js";
import { poll, sleep } from "./time.js";

const keptEvents = 500;
const keptOutput = 20_000;

// Keeps what is known of one session up to date. Events say when to look, and polls catch what has none, such as a new holder.
// It announces "state", "turns", "events", "trouble" and "replaced".
export class Watch extends EventTarget {
  record;
  status;
  // Each turn by its id, oldest first. It is undefined until they have been read.
  turns;
  events = [];
  // The end of what the latest attempt has emitted.
  output = { turnId: "", text: "" };
  live = false;
  trouble;

  #turnsAsOf;
  #turnsFrom;
  #eventCount = 0;
  #turnChanges = 0;

  constructor(sessionId, signal) {
    super();
    this.sessionId = sessionId;
    this.signal = signal;
    this.refresh = poll(() => this.#reporting("state", () => this.#readState()), 2000, signal);
    this.refreshTurns = poll(() => this.#reporting("turns", () => this.#readTurns()), 2000, signal);
    this.#follow();
  }

  on(kind, listener) {
    this.addEventListener(kind, listener, { signal: this.signal });
  }

  call(method, request) {
    return call(method, { sessionId: this.sessionId, ...request }, this.signal);
  }

  // Whether a message can resume the last turn. One with waits takes answers instead.
  get resumable() {
    const last = this.turns?.get(this.record.lastTurnId);
    return last?.state === "TURN_STATE_SUSPENDED" && !last.waits && !this.status.runningTurn && !this.status.queueDepth;
  }

  #announce(kind) {
    this.dispatchEvent(new Event(kind));
  }

  #failures = new Map();

  async #reporting(what, read) {
    try {
      await read();
      this.#failures.delete(what);
    } catch (error) {
      this.#failures.set(what, error);
    }
    this.trouble = this.#failures.get("state") ?? this.#failures.get("turns");
    this.#announce("trouble");
  }

  async #readState() {
    const [{ record }, status] = await Promise.all([this.call("RecordService/GetRecord"), this.call("RecordService/GetStatus")]);
    // The id now belongs to a new session, of which nothing known so far is true.
    if (this.record && this.record.generation !== record.generation) return this.#announce("replaced");
    Object.assign(this, { record, status });
    this.#announce("state");
    this.refreshTurns();
  }

  // Turns come oldest first, and one that has ended keeps its outcome. So each read starts at the first page with one that has not.
  async #readTurns() {
    const asOf = JSON.stringify([this.record?.version, this.status?.queueDepth, this.status?.scheduled, this.status?.runningTurn?.startedAt, this.#turnChanges]);
    if (!this.record || asOf === this.#turnsAsOf) return;
    const turns = new Map(this.turns);
    let pageToken = this.#turnsFrom;
    let from = pageToken;
    let settled = true;
    do {
      if (settled) from = pageToken;
      const page = await this.call("TurnService/ListTurns", { pageToken, pageSize: 250 });
      for (const turn of page.turns ?? []) {
        turns.set(turn.turnId, turn);
        settled &&= Boolean(turn.endedAt);
      }
      pageToken = page.nextPageToken;
    } while (pageToken);
    [this.turns, this.#turnsFrom, this.#turnsAsOf] = [turns, from, asOf];
    this.#announce("turns");
  }

  // A browser allows six connections to a host, so a hidden page gives its stream up, and resumes it later.
  async #follow() {
    let cursor;
    while (!this.signal.aborted) {
      if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal: this.signal }));
      const attempt = new AbortController();
      document.addEventListener("visibilitychange", () => attempt.abort(), { signal: attempt.signal });
      try {
        await streamEvents({ sessionId: this.sessionId, cursor }, AbortSignal.any([this.signal, attempt.signal]), {
          onOpen: () => this.#setLive(true),
          onEvents: (events) => {
            cursor = events.at(-1).cursor;
            this.#take(events);
          },
        });
      } catch (error) {
        if (error.reason === "CURSOR_EXPIRED") {
          cursor = undefined;
          this.events = [];
          this.#take([{ kind: "EVENT_KIND_GAP", data: "Some events expired before they were read. These are the ones that are still kept." }]);
        }
      }
      attempt.abort();
      this.#setLive(false);
      await sleep(1000);
    }
  }

  #setLive(live) {
    this.live = live;
    this.#announce("events");
  }

  #take(events) {
    for (const event of events) {
      this.events.push({ ...event, number: ++this.#eventCount });
      if (event.kind === "EVENT_KIND_DATA") {
        const earlier = this.output.turnId === event.turnId ? this.output.text : "";
        this.output = { turnId: event.turnId, text: (earlier + (event.data ?? "")).slice(-keptOutput) };
        continue;
      }
      // A new attempt voids the output of the one before. The end of a queued turn leaves that of the running one.
      if (event.kind !== "EVENT_KIND_TURN_RESULT") this.output = { turnId: event.turnId, text: "" };
      this.#turnChanges++;
      this.refresh();
    }
    this.events = this.events.slice(-keptEvents);
    this.#announce("events");
  }
}
