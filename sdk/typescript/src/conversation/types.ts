import type { SessiondError } from "../errors.js";
import type { Activity, SessionRecord, TranscriptEntry } from "../gen/aimon/session/v1/record_pb.js";
import type { Turn, Wait } from "../gen/aimon/session/v1/turn_pb.js";

/** What a page shows of a session. It never changes: a new state keeps the exchanges, turns and entries that are the same. */
export interface ConversationState {
  readonly connection: "connecting" | "live" | "reconnecting" | "closed";
  /** Why it is reconnecting or closed, such as `SESSION_NOT_FOUND`, `SESSION_DELETED` or `UNAUTHENTICATED`. */
  readonly error?: SessiondError;
  /** Absent until the session has been read. */
  readonly record?: SessionRecord;
  readonly activity: Activity;
  /** In the order in which they ran, and then all that are queued. */
  readonly exchanges: readonly Exchange[];
  /** Whether `loadEarlier` has more to bring. */
  readonly hasEarlier: boolean;
  /** The inputs of `send` that are not exchanges yet. */
  readonly sending: readonly string[];
}

/**
 * One input, and what became of it. To draw it, show `messages`, or `input` if there are none, and then `output`.
 * A turn that has succeeded and stored no message has only its `answer`.
 */
export interface Exchange {
  /** Unique in the conversation, and the same in every state. */
  readonly id: string;
  /**
   * The input's turn, and those that retry it or resume it after its waits. It is empty for messages that no turn of
   * this session has stored, as in a fork.
   */
  readonly turns: readonly Turn[];
  /** The last of them, whose state and error are the exchange's. */
  readonly turn?: Turn;
  /** Empty if there is no turn, or it has succeeded and expired. */
  readonly input: string;
  /** The steering turns that it has taken in. Until the turn that takes one ends, that one is a queued exchange. */
  readonly joined: readonly Turn[];
  /** What it had stored when it succeeded, or was last suspended. Compacted messages are included. */
  readonly messages: readonly TranscriptEntry[];
  /** What it has stored since. These may repeat `input` and `output`. */
  readonly checkpoints: readonly TranscriptEntry[];
  /** The events that `messages` do not stand for: those of the running attempt, or what a turn that did not succeed had emitted. */
  readonly output: readonly string[];
  /** The open waits of `turn`. */
  readonly waits: readonly Wait[];
  /** It did not succeed, and no other has started since, so `client.retry` may run it again. */
  readonly retryable: boolean;
  /** How many messages of `View.ALL` come before it: where to fork to edit it. Absent until its first message is loaded. */
  readonly afterSeq?: number;
}
