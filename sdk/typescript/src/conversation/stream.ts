import type { Connection } from "../connection.js";
import { hasReason } from "../errors.js";
import { readStream } from "../events.js";
import { EventKind, type EventsResponse } from "../gen/aimon/session/v1/turn_pb.js";
import { pace, since } from "../retry.js";
import type { Outage } from "./outage.js";
import { isHidden, onVisibilityChange } from "./visibility.js";

// The gateway sends something every 5 seconds.
const PATIENCE_MS = 12_000;
// The largest event takes about this long on a slow link, where it looks like silence.
const MAX_PATIENCE_MS = 150_000;

export interface StreamListener {
  /** The events that follow do not go on from the earlier ones. */
  onGap(): void;
  /** The first `CHANGED` of each connection says that it has caught up. */
  onEvent(event: EventsResponse): void;
}

/** Keeps one stream of a session's events and changes open. It ends only by throwing: the signal's reason, or a refusal. */
export async function keepStreaming(
  connection: Connection,
  sessionId: string,
  listener: StreamListener,
  outage: Outage,
  signal: AbortSignal,
): Promise<never> {
  let current = new AbortController();
  let [cursor, patienceMs, refusedBefore] = ["", PATIENCE_MS, false];
  signal.addEventListener("abort", () => current.abort());
  onVisibilityChange(() => current.abort(), signal);
  for (;;) {
    signal.throwIfAborted();
    current = new AbortController();
    const opened = performance.now();
    let caughtUp = false;
    try {
      if (!cursor) {
        listener.onGap();
      }
      const filter = { cursor, changes: true, signal: current.signal };
      for await (const event of readStream(connection, sessionId, filter, patienceMs)) {
        cursor = event.cursor;
        if (event.kind === EventKind.CHANGED) {
          [caughtUp, refusedBefore] = [true, false];
          outage.end();
        }
        listener.onEvent(event);
        if (caughtUp && isHidden()) {
          break;
        }
      }
      await (isHidden() ? aborted(current.signal) : pace(opened, signal));
    } catch (error) {
      if (current.signal.aborted) {
        continue;
      }
      // A stream ends with its token, and the next one gets a fresh token from the source.
      if (hasReason(error, "UNAUTHENTICATED") && !refusedBefore) {
        refusedBefore = true;
      } else if (hasReason(error, "CURSOR_EXPIRED")) {
        cursor = "";
        await pace(opened, signal);
      } else {
        const silent = !caughtUp && since(opened) >= patienceMs;
        patienceMs = silent ? Math.min(2 * patienceMs, MAX_PATIENCE_MS) : PATIENCE_MS;
        await outage.after(error);
      }
    }
  }
}

function aborted(signal: AbortSignal): Promise<unknown> {
  return signal.aborted ? Promise.resolve() : new Promise((resolve) => signal.addEventListener("abort", resolve));
}
