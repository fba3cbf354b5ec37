import "./session.css";

import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Conversation, type ConversationState, type SessionRecord, type SessiondError, hasReason } from "sessiond";

import { useConsole } from "../context.js";
import { sentence } from "../format.js";
import { linkTo } from "../route.js";
import { Composer } from "./composer.js";
import { SessionContext, useSession } from "./context.js";
import { Details } from "./details.js";
import { Events } from "./events.js";
import { Header } from "./header.js";
import { Tabs, panelOf, useTab } from "./tabs.js";
import { Tasks } from "./tasks.js";
import { TurnsPanel } from "./timeline/turns-panel.js";
import { Transcript } from "./transcript/transcript.js";
import { useRead } from "./use-read.js";

/** Fills the frame's <main>, which has a fixed height and does not scroll. The frame keys it by the session's id. */
export function SessionPage({ sessionId }: { sessionId: string }): JSX.Element {
  const { client } = useConsole();
  const [conversation, setConversation] = useState(() => new Conversation(client, sessionId));
  const [state, setState] = useState(conversation.state);
  const session = useMemo(() => ({ sessionId, conversation }), [sessionId, conversation]);
  useLayoutEffect(() => {
    setState(conversation.state);
    const unsubscribe = conversation.subscribe(() => setState(conversation.state));
    return () => {
      unsubscribe();
      conversation.close();
    };
  }, [conversation]);

  const { connection, record, error } = state;
  return (
    <SessionContext.Provider value={session}>
      {connection === "closed" ? (
        <Closed error={error} onFound={() => setConversation(new Conversation(client, sessionId))} />
      ) : record ? (
        <Open state={state} record={record} />
      ) : (
        <div class="center">
          <p class="muted loading" role="status">
            {error ? `Reconnecting… ${sentence(error.message)}` : "Loading…"}
          </p>
        </div>
      )}
    </SessionContext.Provider>
  );
}

function Open({ state, record }: { state: ConversationState; record: SessionRecord }): JSX.Element {
  const { client } = useConsole();
  const tab = useTab();
  const showEnd = useRef<() => void>(null);
  // It changes with the turns, and not with their output.
  const version = state.exchanges
    .map(({ turn, waits }) => turn && [turn.turnId, turn.state, turn.attempt, waits.length])
    .join();
  // No event tells of a new holder or a renewed lease.
  const { value: status } = useRead((signal) => client.getStatus(record.sessionId, { signal }), {
    version,
    againIn: () => 2000,
  });
  const details = <Details record={record} status={status} />;
  return (
    <article class="session">
      <Header state={state} record={record} status={status} />
      <Tabs selected={tab} />
      <div class="connection" role="status">
        {state.connection === "reconnecting" && (
          <p>
            <strong>Reconnecting…</strong> What is shown may be out of date.{" "}
            {state.error && sentence(state.error.message)}
          </p>
        )}
      </div>
      <Transcript state={state} record={record} status={status} hidden={tab !== "Transcript"} showEndRef={showEnd} />
      {tab === "Turns" && <TurnsPanel state={state} version={version} />}
      {tab === "Events" && <Events />}
      {tab === "Tasks" && (
        <div {...panelOf(tab)}>
          <Tasks />
        </div>
      )}
      {tab === "Details" && <div {...panelOf(tab)}>{details}</div>}
      <Composer onSend={() => showEnd.current?.()} />
      {tab === "Transcript" && (
        <section class="session-side" aria-label="Details" tabIndex={0}>
          {details}
        </section>
      )}
    </article>
  );
}

/** It keeps looking, since a session with this id may yet be made. */
function Closed({ error, onFound }: { error?: SessiondError; onFound(): void }): JSX.Element {
  const { client } = useConsole();
  const { sessionId } = useSession();
  const deleted = hasReason(error, "SESSION_DELETED");
  const missing = deleted || hasReason(error, "SESSION_NOT_FOUND");
  useRead(async (signal) => missing && client.getRecord(sessionId, { signal }).then(onFound), {});
  return (
    <div class="center">
      <div class="empty">
        <h1>
          {deleted ? "This session has been deleted" : missing ? "No session has this id" : "Cannot open this session"}
        </h1>
        <p>{missing || !error ? sessionId : sentence(error.message)}</p>
        <a href={linkTo({ session: "", tab: "", turn: "" })}>All sessions</a>
      </div>
    </div>
  );
}
