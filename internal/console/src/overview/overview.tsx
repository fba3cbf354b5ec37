import "./overview.css";

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useConsole } from "../context.js";
import { useListing } from "../lists/use-listing.js";
import { SessionRows } from "../sessions/rows.js";
import { search } from "../sessions/search.js";
import { Agents } from "./agents.js";
import { Failures } from "./failures.js";
import { FirstTurn } from "./first-turn.js";
import { Panel } from "./panel.js";
import { Questions } from "./questions.js";

const RECENT_ROWS = 5;

export function Overview(): JSX.Element {
  const { client } = useConsole();
  const recent = useListing(
    useMemo(() => search(client, {}), [client]),
    RECENT_ROWS,
  );
  const isEmpty = recent.items?.length === 0 && !recent.more && !recent.error;
  return (
    <div class="sheet overview">
      <h1>Overview</h1>
      <div class="stack">
        {isEmpty ? (
          <FirstTurn />
        ) : (
          <>
            <Questions />
            <Failures />
          </>
        )}
      </div>
      <div class="stack">
        <Agents />
        {!isEmpty && (
          <Panel title="Recent sessions" aside={<a href="#view=sessions">All sessions</a>}>
            <SessionRows listing={recent} empty="No sessions yet." />
          </Panel>
        )}
      </div>
    </div>
  );
}
