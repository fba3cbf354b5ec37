import "./timeline.css";

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Scope, type Turn, TurnState } from "sessiond";

import { useConsole } from "../../context.js";
import { count, duration, number } from "../../format.js";
import { sessionLink } from "../../route.js";
import { LongText } from "../../ui/long-text.js";
import { Problem } from "../../ui/problem.js";
import { Ago } from "../../ui/time.js";
import { Facts } from "../facts.js";
import { QuestionText } from "../question.js";
import { answererOf, deadlineOf, errorText, isForPerson, isOpen, isReopened, tokensOf } from "../turns.js";
import { useRead } from "../use-read.js";
import { type Axis, lengthOf } from "./axis.js";
import { type Chain, ChainReader } from "./chain.js";
import { Row, When, placed } from "./row.js";
import { type AttemptSpan, type StepSpan, type TurnSpans, type WaitSpan, layOut } from "./spans.js";
import { STEPS_AT_ONCE, Steps, usageText } from "./steps.js";

const REASONS: Record<string, string> = {
  HOLDER_LOST: "Its worker stopped renewing the lease, or was forced to yield.",
  SHUTDOWN: "Its worker shut down.",
  HANDED_BACK: "Its worker handed it back before any work had begun.",
};

/** No event tells of a step, so a chain is read each second until it has settled. */
export function useChain(sessionId: string, turnId?: string, version?: unknown): { value?: Chain; error?: unknown } {
  const { client } = useConsole();
  const [reader] = useState(() => new ChainReader(client, sessionId, turnId));
  return useRead((signal) => reader.read(signal), { version, againIn: ({ settled }) => (settled ? undefined : 1000) });
}

export function Timeline({ chain }: { chain: Chain }): JSX.Element {
  const { turns, axis } = useMemo(() => layOut(chain), [chain]);
  const [search, setSearch] = useState("");
  const [troubled, setTroubled] = useState(false);
  const sought = search.trim().toLowerCase();
  const wanted = ({ step, state }: StepSpan): boolean =>
    step.name.toLowerCase().includes(sought) && (!troubled || state === "failed" || state === "in_doubt");
  return (
    <div class="timeline">
      {chain.steps.length > STEPS_AT_ONCE && (
        <div class="step-filters">
          <input
            type="search"
            aria-label="Find a step"
            placeholder="Find a step"
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
          <label>
            <input type="checkbox" onChange={(event) => setTroubled(event.currentTarget.checked)} />
            Only failed or in doubt
          </label>
        </div>
      )}
      <Ruler axis={axis} />
      <ol aria-label="Timeline">
        {turns.map((spans, i) => (
          <li key={spans.turn.turnId}>
            <p class="turn-name">
              {spans.turn.retries ? "Retry" : i > 0 ? "Resumed" : "Turn"} <code>{spans.turn.turnId}</code>
            </p>
            <TurnRows axis={axis} spans={spans} wanted={wanted} />
          </li>
        ))}
      </ol>
      {axis.breaks.length > 0 && (
        <p class="legend">Hatched stretches of the axis were spent waiting, and are drawn shorter.</p>
      )}
    </div>
  );
}

function Ruler({ axis }: { axis: Axis }): JSX.Element {
  const marks = axis.breaks.length > 0 ? [0, 1] : [0, 0.25, 0.5, 0.75, 1];
  return (
    <div class="ruler" aria-hidden="true">
      <div class="track">
        {axis.breaks.map((gap) => (
          <span key={gap.from} class="break" style={placed(axis, gap)} title={`${duration(lengthOf(gap))} idle`} />
        ))}
        {marks.map((share) => (
          <span key={share} class="mark" style={{ left: `${100 * share}%`, translate: `${-100 * share}%` }}>
            {share ? duration(share * lengthOf(axis)) : 0}
          </span>
        ))}
      </div>
    </div>
  );
}

function TurnRows({
  axis,
  spans,
  wanted,
}: {
  axis: Axis;
  spans: TurnSpans;
  wanted(step: StepSpan): boolean;
}): JSX.Element {
  const { turn, attempts, queued, waits } = spans;
  const left = turn.joined
    ? "taken by the running turn"
    : turn.state === TurnState.QUEUED
      ? "still queued"
      : isReopened(turn)
        ? "the answer was taken back"
        : "cancelled";
  return (
    <ol>
      {attempts.flatMap((attempt) => [
        attempt.queued && (
          <Row key={`queue ${attempt.from}`} axis={axis} span={attempt.queued} kind="queue" name="In the queue" />
        ),
        <AttemptRow key={attempt.from} axis={axis} turn={turn} span={attempt} steps={attempt.steps.filter(wanted)} />,
      ])}
      {queued && <Row axis={axis} span={queued} kind="queue" name="In the queue" note={left} />}
      {waits.map((span) => (
        <WaitRow key={span.wait.name} axis={axis} turn={turn} span={span} />
      ))}
    </ol>
  );
}

interface RowProps<S> {
  axis: Axis;
  turn: Turn;
  span: S;
}

function AttemptRow({ axis, turn, span, steps }: RowProps<AttemptSpan> & { steps: StepSpan[] }): JSX.Element {
  const { holder, reason } = span;
  const latest = reason === undefined ? turn : undefined;
  const error = latest?.error && errorText(latest.error);
  const more = (): JSX.Element => (
    <Facts
      of={{
        Began: <When axis={axis} time={span.from} />,
        Worker: holder,
        Ended: reason && (REASONS[reason] ?? reason),
        Steps: number(span.steps.length),
        "Turn's usage": usageText(latest?.usage),
        Input: latest?.resumes && latest.input && <LongText text={latest.input} />,
        Error: error && <LongText text={error} />,
      }}
    />
  );
  const summary = [
    holder && `on ${holder}`,
    span.steps.length > 0 && count(span.steps.length, "step"),
    latest?.attempt === 1 && tokensOf([latest]),
  ];
  return (
    <Row
      axis={axis}
      span={span}
      kind="attempt"
      name={`Attempt ${span.number}`}
      note={error || summary.filter(Boolean).join(" · ")}
      more={more}
    >
      <Steps axis={axis} steps={steps} />
    </Row>
  );
}

function WaitRow({ axis, turn, span }: RowProps<WaitSpan>): JSX.Element {
  const { wait } = span;
  const { call, name, question, answer, error, remember } = wait;
  const deadline = isOpen(wait) && deadlineOf(turn, wait);
  const answerer = call ? "" : answererOf(wait);
  const more = (): JSX.Element => (
    <>
      <Facts
        of={{
          Wait: <code>{name}</code>,
          Session: call && <a href={sessionLink(call.sessionId)}>{call.sessionId}</a>,
          Question: question && <QuestionText text={question} />,
          Input: call?.input && <LongText text={call.input} />,
          Began: <When axis={axis} time={span.from} />,
          "Times out": deadline && <Ago time={deadline} />,
          Ended: wait.endedAt && <When axis={axis} time={span.to} />,
          Answer: answer && <LongText text={answer} />,
          Answered: answerer,
          Remembered: remember && `for the ${Scope[remember].toLowerCase()}, as ${wait.grant}`,
          Error: error && <LongText text={errorText(error)} />,
        }}
      />
      {call && <SubAgent sessionId={call.sessionId} />}
    </>
  );
  return (
    <Row
      axis={axis}
      span={span}
      kind={call ? "agent" : "wait"}
      name={call ? `Sub-agent ${call.agent}` : `${isForPerson(wait) ? "Question" : "Sleep"} ${name}`}
      note={error ? errorText(error) : [answer && `“${answer.slice(0, 80)}”`, answerer].filter(Boolean).join(" ")}
      more={more}
    />
  );
}

function SubAgent({ sessionId }: { sessionId: string }): JSX.Element {
  const { value: chain, error } = useChain(sessionId);
  return (
    <>
      <Problem error={error} />
      {chain?.turns.length ? <Timeline chain={chain} /> : !error && <p class="muted loading">Loading…</p>}
    </>
  );
}
