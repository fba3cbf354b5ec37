import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import type { ConversationState, Turn } from "sessiond";

import { useConsole } from "../../context.js";
import { duration } from "../../format.js";
import { List } from "../../lists/list.js";
import { type Source, useListing } from "../../lists/use-listing.js";
import { sessionLink, useRoute } from "../../route.js";
import { Pill } from "../../ui/pill.js";
import { Ago } from "../../ui/time.js";
import { useSession } from "../context.js";
import { panelOf } from "../tabs.js";
import { errorText, headingOf, stateOf, tokensOf } from "../turns.js";
import { TurnPage } from "./turn-page.js";

const PAGE = 50;

/** `version` changes whenever a turn does. */
export function TurnsPanel({ state, version }: { state: ConversationState; version: string }): JSX.Element {
  const turnId = useRoute().get("turn");
  return (
    <div key={turnId} {...panelOf("Turns")}>
      {turnId ? <TurnPage turnId={turnId} state={state} version={version} /> : <TurnList />}
    </div>
  );
}

function TurnList(): JSX.Element {
  const { client } = useConsole();
  const { sessionId } = useSession();
  const source = useCallback<Source<Turn>>(
    (request) => client.listTurns(sessionId, { ...request, reverse: true }),
    [client, sessionId],
  );
  return (
    <div class="turn-page turn-list">
      <List listing={useListing(source, PAGE)} noun="turns" empty="No turns yet. Send a message to start one.">
        {(turn) => <TurnItem key={turn.turnId} turn={turn} />}
      </List>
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
