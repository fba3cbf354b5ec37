import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Client, type Turn, TurnState } from "sessiond";

import { useConsole } from "../context.js";
import { List } from "../lists/list.js";
import { type Source, useListing } from "../lists/use-listing.js";
import { sessionLink } from "../route.js";
import { Pill } from "../ui/pill.js";
import { Panel } from "./panel.js";
import { TurnHeading } from "./turn-heading.js";

const ROWS = 5;
// The timeline has the whole text.
const EXCERPT_LENGTH = 400;

/** The API lists one state at a time, so the two lists are merged here, newest first. */
function failures(client: Client): Source<Turn> {
  return async function* (request) {
    const failed = client.listTenantTurns({ ...request, state: TurnState.FAILED });
    const lost = client.listTenantTurns({ ...request, state: TurnState.HOLDER_LOST });
    const next = async (list: typeof failed): Promise<Turn | void> => (await list.next()).value;
    let [a, b] = await Promise.all([next(failed), next(lost)]);
    for (;;) {
      const turn = a && b ? (timestampMs(a.createdAt!) >= timestampMs(b.createdAt!) ? a : b) : (a ?? b);
      if (!turn) {
        return;
      }
      // A steering turn only repeats the failure of the turn that took it in. The output can be megabytes.
      yield turn.joined ? undefined : { ...turn, partial: [] };
      [a, b] = turn === a ? [await next(failed), b] : [a, await next(lost)];
    }
  };
}

export function Failures(): JSX.Element {
  const { client } = useConsole();
  const listing = useListing(
    useMemo(() => failures(client), [client]),
    ROWS,
  );
  return (
    <Panel title="Failed turns">
      <List listing={listing} noun="failed turns" empty="No turn has failed.">
        {(turn) => (
          <li key={JSON.stringify([turn.sessionId, turn.turnId])} class="entry">
            <TurnHeading turn={turn} href={sessionLink(turn.sessionId, turn.turnId)}>
              <Pill state={TurnState[turn.state]} />
              {turn.continuedBy && <Pill state="retried" />}
            </TurnHeading>
            <p class="excerpt">
              {turn.error?.reason && <code class="failure">{turn.error.reason} </code>}
              {turn.error?.message.slice(0, EXCERPT_LENGTH)}
            </p>
            {turn.input && (
              <p class="muted clip">
                Input: <bdi>{turn.input.slice(0, EXCERPT_LENGTH)}</bdi>
              </p>
            )}
          </li>
        )}
      </List>
    </Panel>
  );
}
