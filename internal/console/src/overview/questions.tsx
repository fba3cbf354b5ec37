import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Client } from "sessiond";

import { useConsole } from "../context.js";
import { List } from "../lists/list.js";
import { type Source, useListing } from "../lists/use-listing.js";
import { sessionLink } from "../route.js";
import { type Asked, useQuestions } from "../session/drafts.js";
import { Question } from "../session/question.js";
import { isForPerson, isOpen } from "../session/turns.js";
import { Pill } from "../ui/pill.js";
import { Panel } from "./panel.js";
import { TurnHeading } from "./turn-heading.js";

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
  const listing = useListing(
    useMemo(() => questions(client), [client]),
    ROWS,
  );
  const { items: open, more } = listing;
  const shown = useQuestions(open ?? []);
  // One that newer questions have pushed past the end of what is read may well be open still.
  const isBeyond = (asked: Asked): boolean =>
    more && createdAt(asked) <= (open?.length ? createdAt(open.at(-1)!) : Infinity);
  return (
    <Panel
      title="Needs an answer"
      aside={Boolean(open?.length) && <Pill state="waiting" label={`${open!.length}${more ? "+" : ""}`} />}
    >
      <List listing={{ ...listing, items: open && shown }} noun="questions" empty="Nothing waits for an answer.">
        {({ key, closed, ...asked }, index) => (
          <li key={key} class="entry">
            <TurnHeading turn={asked.turn} href={sessionLink(asked.turn.sessionId)} />
            <Question {...asked} position={index} closed={closed && !isBeyond(asked)} />
          </li>
        )}
      </List>
    </Panel>
  );
}
