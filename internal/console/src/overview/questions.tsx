import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Client } from "sessiond";

import { useConsole } from "../context.js";
import { List } from "../lists/list.js";
import { type Source, useListing } from "../lists/use-listing.js";
import { sessionLink } from "../route.js";
import { type Asked, useQuestions } from "../session/asked.js";
import { Question, QuestionText } from "../session/question.js";
import { headingOf, isForPerson, isOpen } from "../session/turns.js";
import { ActionButton } from "../ui/action-button.js";
import { Pill } from "../ui/pill.js";
import { Panel } from "./panel.js";
import { SESSIONS_SCANNED, suspensions } from "./suspensions.js";
import { TurnHeading } from "./turn-heading.js";
import { useSteady } from "./use-steady.js";

const ROWS = 5;
// Most waiting turns may be asleep, and are only passed over.
const PAGE_SIZE = 500;

function questions(client: Client): Source<Asked> {
  return async function* ({ signal }) {
    for await (const turn of client.listTenantTurns({ waiting: true, pageSize: PAGE_SIZE, signal })) {
      const waits = turn.waits.filter((wait) => isOpen(wait) && isForPerson(wait));
      yield* waits.length ? waits.map((wait) => ({ turn, wait })) : [undefined];
    }
  };
}

const createdAt = ({ turn }: Asked): number => timestampMs(turn.createdAt!);

export function Questions(): JSX.Element {
  const { client } = useConsole();
  const waits = useListing(
    useMemo(() => questions(client), [client]),
    ROWS,
  );
  const suspended = useListing(
    useMemo(() => suspensions(client), [client]),
    ROWS,
    SESSIONS_SCANNED,
  );
  const error = waits.error ?? suspended.error;
  const open = [...(waits.items ?? []), ...(suspended.items ?? [])];
  const { rows, release, area } = useSteady(useQuestions(open));
  const isRead = waits.items && (suspended.items ?? suspended.error);
  // One that newer questions have pushed past the end of what is read may well be open still.
  function isBeyond(asked: Asked): boolean {
    const last = waits.items?.at(-1);
    return asked.wait ? waits.more && (!last || createdAt(asked) <= createdAt(last)) : suspended.more;
  }
  const more = waits.more || (suspended.more && suspended.items!.length >= ROWS);
  return (
    <Panel
      title="Needs an answer"
      aside={open.length > 0 && <Pill state="waiting" label={`${open.length}${more ? "+" : ""}`} />}
    >
      <div {...area}>
        {" "}
        <List
          listing={{ ...waits, error, items: isRead ? rows : undefined }}
          noun="questions"
          empty="Nothing waits for an answer."
        >
          {({ key, closed, ...asked }, index) => (
            <li key={key} class="entry">
              <TurnHeading turn={asked.turn} href={sessionLink(asked.turn.sessionId)} />
              {!asked.wait && <QuestionText text={asked.turn.answer || `Input: ${headingOf(asked.turn)}`} />}
              <Question {...asked} position={index} closed={closed && !isBeyond(asked)} onDone={() => release(key)} />
            </li>
          )}
        </List>
      </div>
      {suspended.more && !waits.more && (
        <div class="list">
          <ActionButton class="more" busy={suspended.stale} onClick={suspended.showMore}>
            Look for suspended turns in older sessions
          </ActionButton>
        </div>
      )}
    </Panel>
  );
}
