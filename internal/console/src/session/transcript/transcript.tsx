import type { JSX, Ref } from "preact";
import { useImperativeHandle, useState } from "preact/hooks";
import { Activity, type ConversationState, type SessionRecord, type Status, TurnState } from "sessiond";

import { conversationLength, count, number } from "../../format.js";
import { LongText } from "../../ui/long-text.js";
import { useQuestions } from "../asked.js";
import { Earlier } from "./earlier.js";
import { useFollowEnd } from "../follow-end.js";
import { Fold } from "../part-list.js";
import { Question } from "../question.js";
import { panelOf } from "../tabs.js";
import { InterruptAll } from "../turn-actions.js";
import { isForPerson, isScheduled, resumableTurn } from "../turns.js";
import { ExchangeView } from "./exchange.js";
import { Input } from "./message.js";
import { STRETCH, Stretch } from "./stretch.js";
import { useGradually } from "./use-gradually.js";

interface Props {
  state: ConversationState;
  record: SessionRecord;
  status?: Status;
  hidden: boolean;
  /** Is given a function that goes to the end of the conversation. */
  showEndRef: Ref<() => void>;
}

export function Transcript({ state, record, status, hidden, showEndRef }: Props): JSX.Element {
  const scroller = useFollowEnd();
  const [from, setFrom] = useState<number>();
  const total = conversationLength(record);

  function showEnd(): void {
    setFrom(undefined);
    scroller.toEnd();
  }
  useImperativeHandle(showEndRef, () => showEnd);

  function show(seq: number): void {
    setFrom(Math.max(Math.min(seq, total), 1));
    scroller.toStart();
  }

  function holdFirst(): void {
    const first = scroller.ref.current!.querySelector(".message");
    if (first) scroller.hold(first);
  }

  return (
    <div {...panelOf("Transcript")} ref={scroller.ref} hidden={hidden}>
      {(total > STRETCH || from) && <Places from={from} total={total} show={show} showEnd={showEnd} />}
      <div class="session-column">
        {record.systemPrompt && (from ? from === 1 : !state.hasEarlier) && (
          <Fold verb="System prompt" preview={record.systemPrompt}>
            <LongText text={record.systemPrompt} />
          </Fold>
        )}
        {from ? (
          <Stretch from={from} version={record.version} />
        ) : (
          <>
            {state.hasEarlier && <Earlier onLoad={holdFirst} />}
            <Latest state={state} record={record} status={status} />
          </>
        )}
      </div>
    </div>
  );
}

function Latest({ state, record, status }: Pick<Props, "state" | "record" | "status">): JSX.Element {
  const { exchanges, sending, activity } = state;
  const drawn = useGradually(exchanges);
  const queued = exchanges.filter(({ turn }) => turn?.state === TurnState.QUEUED && !isScheduled(turn)).length;
  const resumable = resumableTurn(state);
  const open = exchanges.flatMap(({ turn, waits }) => waits.filter(isForPerson).map((wait) => ({ turn: turn!, wait })));
  const questions = useQuestions(resumable ? [{ turn: resumable }] : open, record.sessionId);
  return (
    <>
      <ol class="exchanges" aria-label="Conversation">
        {drawn.map((exchange) => (
          <ExchangeView key={exchange.id} exchange={exchange} />
        ))}
        {sending.map((text, i) => (
          <li key={i} class="exchange" data-state="sending">
            <Input text={text} role="sending…" />
          </li>
        ))}
      </ol>
      {exchanges.length + sending.length === 0 && (
        <div class="empty">
          <h2>No messages yet</h2>
          <p>Send one to start a turn.</p>
        </div>
      )}
      <QueueBar
        queued={queued}
        unattended={activity === Activity.QUEUED && status?.holder === ""}
        agent={record.agent}
      />
      {questions.map(({ key, ...asked }, i) => (
        <Question key={key} {...asked} position={questions.length - i} />
      ))}
    </>
  );
}

function QueueBar({ queued, unattended, agent }: { queued: number; unattended: boolean; agent: string }): JSX.Element {
  return (
    <div class="queue-bar">
      {queued > 0 && (
        <span>
          {count(queued, "turn")} queued. {unattended && `Waiting for a worker of the agent ${agent}.`}
        </span>
      )}
      <InterruptAll gone={queued === 0} />
    </div>
  );
}

interface PlacesProps {
  from?: number;
  total: number;
  show(seq: number): void;
  showEnd(): void;
}

function Places({ from, total, show, showEnd }: PlacesProps): JSX.Element {
  return (
    <form
      class="session-bar"
      onSubmit={(event) => {
        event.preventDefault();
        show(Number(new FormData(event.currentTarget).get("seq")));
      }}
    >
      <span class="muted">
        {from
          ? `${number(from)}–${number(Math.min(from + STRETCH - 1, total))} of ${number(total)}`
          : count(total, "message")}
      </span>
      {from && (
        <>
          <button type="button" class="link" disabled={from === 1} onClick={() => show(from - STRETCH)}>
            Earlier
          </button>
          <button type="button" class="link" disabled={from + STRETCH > total} onClick={() => show(from + STRETCH)}>
            Later
          </button>
          <button type="button" class="link" onClick={showEnd}>
            Latest
          </button>
        </>
      )}
      <input name="seq" type="number" min={1} required placeholder="Go to #" aria-label="Go to message" />
    </form>
  );
}
