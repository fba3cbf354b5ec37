import "./sessions.css";

import type { ComponentChildren, JSX } from "preact";
import { Activity, type SessionRecord, TurnState } from "sessiond";

import { conversationLength, count } from "../format.js";
import { List } from "../lists/list.js";
import type { Listing } from "../lists/use-listing.js";
import { linkTo, useRoute } from "../route.js";
import { Pill } from "../ui/pill.js";
import { Ago } from "../ui/time.js";

/** What the session is doing, or else how its last turn ended if that was not well. */
function stateOf({ activity, lastTurnState }: SessionRecord): string | undefined {
  if (activity > Activity.IDLE) {
    return Activity[activity];
  }
  return lastTurnState && lastTurnState !== TurnState.SUCCEEDED ? TurnState[lastTurnState] : undefined;
}

function moveFocus(event: KeyboardEvent): void {
  const row = (event.currentTarget as Element).parentElement!;
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (next) {
    event.preventDefault();
    next.querySelector("a")!.focus();
  }
}

export function SessionRows({
  listing,
  empty,
}: {
  listing: Listing<SessionRecord>;
  empty: ComponentChildren;
}): JSX.Element {
  const openId = useRoute().get("session");
  const open = listing.items?.findIndex(({ sessionId }) => sessionId === openId) ?? -1;
  return (
    <div class="session-rows">
      <List listing={listing} noun="sessions" empty={empty}>
        {(record, index) => {
          const { sessionId, title, agent, owner } = record;
          const state = stateOf(record);
          const length = conversationLength(record);
          return (
            <li key={sessionId}>
              <a
                class="session-row"
                href={linkTo({ session: sessionId, turn: "" })}
                data-id={sessionId}
                aria-current={index === open ? "page" : undefined}
                aria-keyshortcuts={{ [open + 1]: "j", [open - 1]: "k" }[index]}
                onKeyDown={moveFocus}
              >
                <strong class="clip" title={sessionId}>
                  {sessionId}
                </strong>
                <span class="state">{state && <Pill state={state} />}</span>
                <span class="caption clip">{title && <bdi>{title}</bdi>}</span>
                <span class="about muted clip">
                  <bdi>{agent || "no agent"}</bdi>
                  {owner && (
                    <>
                      {" "}
                      · <bdi>{owner}</bdi>
                    </>
                  )}
                  {length > 0 && ` · ${count(length, "message")}`}
                </span>
                <Ago time={record.activeAt} />
              </a>
            </li>
          );
        }}
      </List>
    </div>
  );
}
