import { create } from "@bufbuild/protobuf";

import { checkRequest } from "./check.js";
import type { Connection } from "./connection.js";
import { hasReason, isCut, isTransient, unavailable } from "./errors.js";
import { RecordService } from "./gen/aimon/session/v1/record_pb.js";
import { EventKind, EventsRequestSchema, type EventsResponse, TurnService } from "./gen/aimon/session/v1/turn_pb.js";
import { Retries, pace, since } from "./retry.js";
import type { EventFilter } from "./types.js";

// A stream that lasted this long had been open, rather than refused.
const SETTLED_STREAM_MS = 2000;
// The same for a stream that was cut, as by a proxy's read timeout, which may be as short as a second.
const SETTLED_CUT_STREAM_MS = 500;

export async function* followEvents(
  connection: Connection,
  sessionId: string,
  { turnId, cursor, follow, changes, signal }: EventFilter,
): AsyncGenerator<EventsResponse, void> {
  // Only an unbroken run of failures uses up the retries.
  let retries: Retries | undefined;
  for (let refusedBefore = false; ;) {
    const opened = performance.now();
    let progressed = false;
    try {
      for await (const event of readStream(connection, sessionId, { turnId, cursor, follow, changes, signal })) {
        progressed = true;
        cursor = event.cursor;
        turnId &&= event.turnId || turnId;
        // Only the gateway knows whether a result is the last to be followed.
        const isResult = turnId && !follow && event.kind === EventKind.TURN_RESULT;
        yield event;
        if (isResult) {
          return;
        }
      }
      return;
    } catch (error) {
      signal?.throwIfAborted();
      const settledMs = isCut(error) ? SETTLED_CUT_STREAM_MS : SETTLED_STREAM_MS;
      const settled = since(opened) >= Math.min(settledMs, connection.callTimeoutMs);
      const refused = hasReason(error, "UNAUTHENTICATED");
      // A stream ends with its token, and the next one gets a fresh token from the source.
      const healthy = refused
        ? !refusedBefore || progressed || settled
        : isTransient(error) && (progressed || (settled && (await answers(connection, sessionId, signal))));
      refusedBefore = refused;
      if (healthy) {
        retries = undefined;
        await pace(opened, signal);
      } else {
        retries ??= new Retries(TurnService.method.events.name, connection.logger, connection.retryWindowMs, signal);
        await retries.after(error);
      }
    }
  }
}

/** Drops a stream that stays silent, which costs nothing, since the next starts at the cursor. */
export async function* readStream(
  connection: Connection,
  sessionId: string,
  { signal, ...filter }: EventFilter,
  patienceMs = 2 * connection.callTimeoutMs,
): AsyncGenerator<EventsResponse> {
  signal?.throwIfAborted();
  const request = create(EventsRequestSchema, { sessionId, ...filter });
  checkRequest(EventsRequestSchema, request);
  const stream = new AbortController();
  const drop = (): void => stream.abort(unavailable("sessiond did not answer", undefined));
  let silence = setTimeout(drop, patienceMs);
  signal?.addEventListener("abort", drop);
  try {
    for await (const event of connection.stream(TurnService.method.events, request, stream.signal)) {
      clearTimeout(silence);
      yield event;
      silence = setTimeout(drop, patienceMs);
    }
  } finally {
    clearTimeout(silence);
    signal?.removeEventListener("abort", drop);
    stream.abort();
  }
}

/** A quiet session and a hung gateway look alike on a stream, so this asks. */
function answers(connection: Connection, sessionId: string, signal?: AbortSignal): Promise<boolean> {
  return connection.attempt(RecordService.method.getStatus, { sessionId }, connection.callTimeoutMs, signal).then(
    () => true,
    (error: unknown) => !hasReason(error, "UNAVAILABLE"),
  );
}
