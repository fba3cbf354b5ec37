import "./question.css";

import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Scope } from "sessiond";

import { useConsole } from "../context.js";
import { ActionButton } from "../ui/action-button.js";
import { LongText } from "../ui/long-text.js";
import { Pill } from "../ui/pill.js";
import { Problem } from "../ui/problem.js";
import { TextField } from "../ui/text-field.js";
import { Ago } from "../ui/time.js";
import { sendAnswer } from "./answer.js";
import { type Asked, useAnswers } from "./asked.js";
import { fieldsOf, indented, isText, parse, show } from "./json.js";
import { deadlineOf } from "./turns.js";
import { useAction } from "./use-action.js";

const SETTLE_MS = 600;

interface Props extends Asked {
  closed: boolean;
  /** Its place in its list, counted from the end that does not move. */
  position: number;
  /** It has been answered or dismissed here. */
  onDone?(): void;
}

/** List these with `useQuestions`, so that one which is being answered stays when it has `closed`. */
export function Question({ turn, wait, closed, position, onDone }: Props): JSX.Element {
  const { client, lacks, refresh } = useConsole();
  const answers = useAnswers();
  const { busy, error, run } = useAction();
  const [remember, setRemember] = useState(Scope.UNSPECIFIED);
  const [sent, setSent] = useState(false);
  const asked = { turn, wait };
  const text = answers.textFor(asked);
  const typed = text.trim();
  const name = wait?.name ?? "the suspended turn";
  const deadline = wait && deadlineOf(turn, wait);
  const refusal = lacks("caller") ?? (sent ? "Your answer has been sent." : undefined);

  // For a moment after it has come or moved, it takes no click, which would have been meant for another question.
  const form = useRef<HTMLFormElement>(null);
  const place = useRef("");
  useLayoutEffect(() => {
    const now = `${position} ${form.current!.offsetTop}`;
    if (now !== place.current) form.current!.animate({ pointerEvents: ["none", "none"] }, SETTLE_MS);
    place.current = now;
  });

  function send(answer: string): void {
    if (refusal || busy || !answer) return;
    answers.keep(asked);
    run(async () => {
      await sendAnswer(client, asked, answer, remember);
      // A suspension without waits is open again if its answer is cancelled.
      setSent(Boolean(wait));
      finish();
      refresh();
    });
  }

  function finish(): void {
    onDone?.();
    answers.drop(asked);
  }

  return (
    <form
      ref={form}
      class="question"
      data-closed={closed}
      aria-label={wait ? `Question ${name}` : "Suspended turn"}
      onSubmit={(event) => {
        event.preventDefault();
        send(typed);
      }}
    >
      <div class="byline">
        <span role="status">
          {busy || sent ? (
            <Pill state="running" label={sent ? "sent" : "sending…"} />
          ) : closed ? (
            <Pill state="closed" label="no longer open" />
          ) : (
            <Pill state="waiting" label="needs an answer" />
          )}
        </span>
        {wait && <code class="clip">{wait.name}</code>}
        {wait?.forOwner && <span>the owner may answer</span>}
        {deadline && !closed && (
          <span>
            times out <Ago time={deadline} />
          </span>
        )}
        {closed && (
          <button type="button" class="link" onClick={finish}>
            Dismiss
          </button>
        )}
      </div>
      {wait ? <QuestionText text={wait.question || wait.name} /> : <p>The turn is suspended. An answer resumes it.</p>}
      <TextField
        aria-label={`Answer to ${name}`}
        placeholder={lacks("caller") ?? "An answer, or a reason to reject"}
        readOnly={Boolean(refusal) || busy}
        value={text}
        onInput={(event) => answers.keep(asked, event.currentTarget.value)}
        // Were the field to go from under someone about to type, their keys would be taken for shortcuts.
        onFocus={() => refusal || answers.keep(asked)}
        onBlur={() => text || busy || closed || answers.drop(asked)}
      />
      <Problem error={error && `Your answer was not taken: ${(error as Error).message}`} />
      <div class="choices">
        <ActionButton
          class="primary"
          busy={busy}
          refusal={refusal ?? (typed && "Approve sends only “yes”. Clear your text, or send it as the answer.")}
          onClick={() => send("yes")}
        >
          Approve
        </ActionButton>
        <ActionButton class="danger" busy={busy} refusal={refusal} onClick={() => send(typed ? `no: ${typed}` : "no")}>
          Reject
        </ActionButton>
        <ActionButton type="submit" busy={busy} refusal={refusal ?? (typed ? undefined : "Type an answer first.")}>
          Send answer
        </ActionButton>
        {wait?.grant && (
          <select
            aria-label={`Remember for ${wait.grant}`}
            value={remember}
            onChange={(event) => setRemember(Number(event.currentTarget.value))}
          >
            <option value={Scope.UNSPECIFIED}>Only this time</option>
            <option value={Scope.SESSION}>Remember for this session</option>
            <option value={Scope.AGENT}>Remember for this agent</option>
          </select>
        )}
      </div>
    </form>
  );
}

/** The frameworks' adapters ask about a tool's call with `{"tool", "arguments"}`. */
export function QuestionText({ text }: { text: string }): JSX.Element {
  const { tool, arguments: given, ...rest } = useMemo(() => fieldsOf(parse(text)), [text]);
  // A question with more in it is shown whole, since whoever approves must see all of it.
  if (!isText(tool) || given === undefined || Object.keys(rest).length > 0) {
    const pretty = indented(text);
    return <LongText text={pretty} code={pretty !== text} />;
  }
  return (
    <div class="asked-call">
      <p>
        <span class="verb">Call</span> <strong>{tool}</strong>
      </p>
      <LongText text={show(given)} code />
    </div>
  );
}
