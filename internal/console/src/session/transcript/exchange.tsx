import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { type Exchange, Priority, type Turn, TurnState, type Wait, WaitState } from "sessiond";

import { count } from "../../format.js";
import { sessionLink } from "../../route.js";
import { LongText } from "../../ui/long-text.js";
import { Pill } from "../../ui/pill.js";
import { Ago, Clock } from "../../ui/time.js";
import { OutputReader } from "../output.js";
import { Fold, PartList } from "../part-list.js";
import { Cancel, Retry } from "../turn-actions.js";
import {
  answererOf,
  deadlineOf,
  errorText,
  hasPersonsAnswer,
  headingOf,
  isForPerson,
  isOpen,
  isReopened,
  ownWaits,
  stateOf,
  tokensOf,
} from "../turns.js";
import { Input, Message } from "./message.js";

export function ExchangeView({ exchange }: { exchange: Exchange }): JSX.Element {
  // A stream changes one exchange many times a second, and the others are not drawn again.
  return useMemo(() => <Drawn exchange={exchange} />, [exchange]);
}

function Drawn({ exchange }: { exchange: Exchange }): JSX.Element {
  const { turns, turn, input, messages, checkpoints, output, joined } = exchange;
  // An answer that was read as it came is not folded up under the reader when it is stored.
  const streamed = useRef(false);
  streamed.current ||= output.length > 0;
  const succeeded = turn?.state === TurnState.SUCCEEDED;
  const told = new Set(messages.map(({ turnId }) => turnId));
  return (
    <li class="exchange" data-state={turn && stateOf(turn)}>
      {messages.length === 0 && turn && <Input text={input || headingOf(turns[0]!)} />}
      {messages.map((entry) => (
        <Message key={entry.id} entry={entry} whole={streamed.current} />
      ))}
      {!(succeeded && messages.length) &&
        joined.map((each) => <Input key={each.turnId} text={each.input} role="steering" />)}
      {turns.flatMap((each, i) =>
        ownWaits(each).map((wait) => (
          <WaitNote key={`${each.turnId} ${wait.name}`} turn={each} wait={wait} reopened={isReopened(turns[i + 1])} />
        )),
      )}
      {checkpoints.length > 0 && (
        <Fold verb={`${count(checkpoints.length, "message")} stored so far`}>
          {checkpoints.map((entry) => (
            <Message key={entry.id} entry={entry} />
          ))}
        </Fold>
      )}
      {output.length > 0 && <Output events={output} live={turn?.state === TurnState.RUNNING} />}
      {turn?.answer && !told.has(turn.turnId) && output.length === 0 && (
        <div class="message" data-role="assistant">
          <div class="byline">
            <span class="role">answer</span>
          </div>
          <LongText text={turn.answer} whole={streamed.current} />
        </div>
      )}
      {turn && <Outcome exchange={exchange} turn={turn} />}
    </li>
  );
}

function Output({ events, live }: { events: readonly string[]; live: boolean }): JSX.Element {
  const [reader] = useState(() => new OutputReader());
  const parts = useMemo(() => reader.read(events), [reader, events]);
  return (
    <div class="message output" data-live={live}>
      <div class="byline">
        <span class="role">{live ? "output" : "partial output"}</span>
      </div>
      <PartList parts={parts} whole />
    </div>
  );
}

/** An open question has its form instead. */
function WaitNote({ turn, wait, reopened }: { turn: Turn; wait: Wait; reopened: boolean }): JSX.Element | null {
  const { call, name, state } = wait;
  const ending = isOpen(wait) ? "" : wait.error ? "failed" : WaitState[state].toLowerCase().replace("_", " ");
  if (call) {
    return (
      <p class="wait-note">
        {ending ? "The sub-agent" : "Waiting for the sub-agent"} <a href={sessionLink(call.sessionId)}>{call.agent}</a>{" "}
        {ending}
      </p>
    );
  }
  if (!isForPerson(wait)) {
    return ending ? null : (
      <p class="wait-note">
        Sleeping. It wakes <Ago time={deadlineOf(turn, wait)} />.
      </p>
    );
  }
  return ending ? (
    <p class="wait-note">
      <code>{name}</code> {ending} {wait.answer && <q>{wait.answer.slice(0, 300)}</q>} {answererOf(wait)}
      {reopened && hasPersonsAnswer(wait) && ", then taken back"}
    </p>
  ) : null;
}

function Outcome({ exchange, turn }: { exchange: Exchange; turn: Turn }): JSX.Element {
  const queued = turn.state === TurnState.QUEUED;
  const tokens = tokensOf(exchange.turns);
  return (
    <>
      {turn.error && (
        <div class="turn-error">
          <LongText text={errorText(turn.error)} />
        </div>
      )}
      <div class="byline outcome">
        <Pill state={stateOf(turn)} />
        <Ago time={turn.endedAt ?? turn.startedAt ?? turn.createdAt} />
        {turn.attempt > 1 && <span>attempt {turn.attempt}</span>}
        {queued && [Priority.NOW, Priority.LATER].includes(turn.priority) && (
          <span>priority {Priority[turn.priority].toLowerCase()}</span>
        )}
        {queued && turn.notBefore && (
          <span>
            not before <Clock time={turn.notBefore} />
          </span>
        )}
        {tokens && <span>{tokens}</span>}
        <a href={sessionLink(turn.sessionId, turn.turnId)}>Timeline</a>
        <Cancel chain={exchange.turns} />
        <Retry turn={turn} retryable={exchange.retryable} />
      </div>
    </>
  );
}
