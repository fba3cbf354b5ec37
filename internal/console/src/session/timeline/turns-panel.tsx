import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ConversationState, Turn } from "sessiond";

import { useConsole } from "../../context.js";
import { duration } from "../../format.js";
import { sessionLink, useRoute } from "../../route.js";
import { Pill } from "../../ui/pill.js";
import { Problem } from "../../ui/problem.js";
import { Ago } from "../../ui/time.js";
import { useSession } from "../context.js";
import { panelOf } from "../tabs.js";
import { errorText, headingOf, stateOf, tokensOf } from "../turns.js";
import { take, useRead } from "../use-read.js";
import { TurnPage } from "./turn-page.js";

const PAGE = 50;

/** `version` changes whenever a turn does. */
export function TurnsPanel({ state, version }: { state: ConversationState; version: string }): JSX.Element {
  const turnId = useRoute().get("turn");
  return (
    <div key={turnId} {...panelOf("Turns")}>
      {turnId ? <TurnPage turnId={turnId} state={state} version={version} /> : <TurnList version={version} />}
    </div>
  );
}

function TurnList({ version }: { version: string }): JSX.Element {
  const { client } = useConsole();
  const { sessionId } = useSession();
  const [limit, setLimit] = useState(PAGE);
  const { value, error } = useRead(
    (signal) => take(client.listTurns(sessionId, { reverse: true, pageSize: limit + 1, signal }), limit),
    { version: `${limit} ${version}` },
  );
  return (
    <div class="turn-page">
      <Problem error={error} />
      <ol class="turn-list" aria-label="Turns, newest first">
        {value?.items.map((turn) => (
          <TurnItem key={turn.turnId} turn={turn} />
        ))}
      </ol>
      {value?.items.length === 0 && (
        <div class="empty">
          <h2>No turns</h2>
          <p>Send a message to start one.</p>
        </div>
      )}
      {value?.more && (
        <button class="quiet wide" onClick={() => setLimit(limit + PAGE)}>
          Show older turns
        </button>
      )}
    </div>
  );
}

function TurnItem({ turn }: { turn: Turn }): JSX.Element {
  const { createdAt, notBefore, startedAt, endedAt, attempt, error } = turn;
  const due = Math.max(timestampMs(createdAt!), notBefore ? timestampMs(notBefore) : 0);
  const notes = [
    turn.retries && "retry",
    attempt > 1 ? `attempt ${attempt}` : startedAt && `queued ${duration(timestampMs(startedAt) - due)}`,
    startedAt && endedAt && `ran ${duration(timestampMs(endedAt) - timestampMs(startedAt))}`,
    tokensOf([turn]),
  ];
  return (
    <li>
      <a href={sessionLink(turn.sessionId, turn.turnId)}>
        <span class="line">
          <strong class="clip">{headingOf(turn)}</strong>
          <Pill state={stateOf(turn)} />
        </span>
        <span class="byline">
          <Ago time={createdAt} />
          {notes.map((note, i) => note && <span key={i}>{note}</span>)}
          {error && <span class="failure clip">{errorText(error).slice(0, 300)}</span>}
        </span>
      </a>
    </li>
  );
}
