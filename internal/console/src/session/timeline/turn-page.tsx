import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type ConversationState, StepState } from "sessiond";

import { duration, number } from "../../format.js";
import { linkTo, sessionLink } from "../../route.js";
import { LongText } from "../../ui/long-text.js";
import { Pill } from "../../ui/pill.js";
import { Problem } from "../../ui/problem.js";
import { Clock } from "../../ui/time.js";
import { useSession } from "../context.js";
import { Facts } from "../facts.js";
import { Fold } from "../part-list.js";
import { Cancel, Retry } from "../turn-actions.js";
import { errorText, headingOf, isForPerson, isOpen, stateOf, tokensOf } from "../turns.js";
import type { Chain } from "./chain.js";
import { Timeline, useChain } from "./timeline.js";

export function TurnPage({
  turnId,
  state,
  version,
}: {
  turnId: string;
  state: ConversationState;
  version: string;
}): JSX.Element {
  const { sessionId } = useSession();
  const { value: chain, error } = useChain(sessionId, turnId, version);
  const back = useRef<HTMLAnchorElement>(null);
  // The link that led here is gone.
  useLayoutEffect(() => {
    if (!document.activeElement?.checkVisibility() || document.activeElement === document.body) back.current!.focus();
  }, []);
  const last = chain?.turns.at(-1);
  return (
    <div class="turn-page">
      <a ref={back} href={linkTo({ turn: "" })}>
        ← All turns
      </a>
      <Problem error={error} />
      {chain && (
        <>
          <Summary
            chain={chain}
            retryable={state.exchanges.some((each) => each.retryable && each.turn?.turnId === last?.turnId)}
          />
          <Timeline chain={chain} />
        </>
      )}
    </div>
  );
}

function Summary({ chain, retryable }: { chain: Chain; retryable: boolean }): JSX.Element {
  const { turns, steps, settled, readAt } = chain;
  const [first, last] = [turns[0]!, turns.at(-1)!];
  const inDoubt = steps.filter((step) => step.state === StepState.IN_DOUBT).length;
  const partial = last.partial.join("");
  const figures = {
    Submitted: <Clock time={first.createdAt} />,
    [settled ? "Took" : "So far"]: duration(
      (settled ? timestampMs(last.endedAt!) : readAt) - timestampMs(first.createdAt!),
    ),
    Attempts: number(turns.reduce((sum, turn) => sum + turn.attempt, 0)),
    Steps: `${number(steps.filter((step) => !step.wait).length)}${inDoubt ? `, ${number(inDoubt)} in doubt` : ""}`,
    Usage: tokensOf(turns),
    "Taken by": last.joined && <a href={sessionLink(last.sessionId, last.joined)}>another turn</a>,
  };
  return (
    <>
      <div class="chain-heading">
        <h2 class="clip">{headingOf(first)}</h2>
        <Pill state={stateOf(last)} />
        <Cancel chain={turns} />
        <Retry turn={last} retryable={retryable} />
        {last.waits.some((wait) => isOpen(wait) && isForPerson(wait)) && (
          <a href={sessionLink(last.sessionId)}>Answer</a>
        )}
      </div>
      <div class="chain-figures">
        <Facts of={figures} />
      </div>
      {last.error && (
        <div class="turn-error">
          <LongText text={errorText(last.error)} />
        </div>
      )}
      <div class="parts">
        {Object.entries({ Input: first.input, Answer: last.answer, "Partial output": partial }).map(
          ([name, text]) =>
            text && (
              <Fold key={name} verb={name} preview={text}>
                <LongText text={text} />
              </Fold>
            ),
        )}
      </div>
    </>
  );
}
