import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { type Event, EventKind, TurnState } from "sessiond";

import { useConsole } from "../context.js";
import { sessionLink } from "../route.js";
import { LongText } from "../ui/long-text.js";
import { Pill } from "../ui/pill.js";
import { Problem } from "../ui/problem.js";
import { useSession } from "./context.js";
import { useFollowEnd } from "./follow-end.js";
import { panelOf } from "./tabs.js";
import { errorText } from "./turns.js";

const KEPT = 500;
const RESTART_MS = 2000;

/**
 * The conversation's stream begins at the running turn, so the events from before that take a stream of their own.
 * It is open only while they are looked at, and each time starts from the oldest event that sessiond keeps.
 */
function useEvents(): { events: Event[]; error?: unknown } {
  const { client } = useConsole();
  const { sessionId } = useSession();
  const [shown, setShown] = useState<{ events: Event[]; error?: unknown }>({ events: [] });
  useEffect(() => {
    let stream = new AbortController();
    let restarting: number | undefined;
    async function follow(signal: AbortSignal): Promise<void> {
      const events: Event[] = [];
      let drawing = 0;
      try {
        for await (const event of client.events(sessionId, { signal })) {
          if (events.push(event) > KEPT) events.shift();
          drawing ||= requestAnimationFrame(() => {
            drawing = 0;
            setShown({ events: [...events] });
          });
        }
      } catch (error) {
        if (signal.aborted) return;
        setShown(({ events }) => ({ events, error }));
        restarting = window.setTimeout(restart, RESTART_MS);
      }
    }
    function stop(): void {
      clearTimeout(restarting);
      stream.abort();
    }
    function restart(): void {
      stop();
      stream = new AbortController();
      setShown(({ events }) => ({ events }));
      if (!document.hidden) void follow(stream.signal);
    }
    restart();
    document.addEventListener("visibilitychange", restart);
    return () => {
      document.removeEventListener("visibilitychange", restart);
      stop();
    };
  }, [client, sessionId]);
  return shown;
}

export function Events(): JSX.Element {
  const { events, error } = useEvents();
  const { ref } = useFollowEnd();
  return (
    <div {...panelOf("Events")} ref={ref}>
      <div class="session-column">
        <ol class="events">
          {events.map((event) => (
            <EventRow key={event.cursor} event={event} />
          ))}
        </ol>
        {events.length === 0 && (
          <div class="empty">
            <h2>No recent events</h2>
            <p>They appear here while a turn runs, and are kept for a few minutes after it.</p>
          </div>
        )}
        <Problem error={error} />
      </div>
    </div>
  );
}

function EventRow({ event }: { event: Event }): JSX.Element {
  const { sessionId } = useSession();
  return useMemo(() => {
    const { turn, turnId, attempt, kind, data } = event;
    return (
      <li>
        <Pill state={turn ? TurnState[turn.state] : EventKind[kind]} />
        {turnId && (
          <a href={sessionLink(sessionId, turnId)} title={`Turn ${turnId}, attempt ${attempt}`}>
            <code>{turnId.slice(0, 6)}</code>
          </a>
        )}
        <LongText text={data || (turn?.error ? errorText(turn.error) : "")} />
      </li>
    );
  }, [event, sessionId]);
}
