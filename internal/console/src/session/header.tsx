import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Activity, type ConversationState, type SessionRecord, type Status, TurnState } from "sessiond";

import { useConsole } from "../context.js";
import { amend, linkTo, sessionLink } from "../route.js";
import { ActionButton } from "../ui/action-button.js";
import { Pill } from "../ui/pill.js";
import { DeleteDialog, ForkDialog, RenameDialog, YieldDialog } from "./dialogs.js";
import { Interrupt } from "./turn-actions.js";
import { resumableTurn } from "./turns.js";

interface Props {
  state: ConversationState;
  record: SessionRecord;
  status?: Status;
}

export function Header({ state, record, status }: Props): JSX.Element {
  const { lacks } = useConsole();
  const [dialog, setDialog] = useState<"rename" | "fork" | "yield" | "delete">();
  const onClose = (): void => setDialog(undefined);
  const { sessionId, title, owner, parent } = record;
  const current = state.exchanges.find(({ turn, waits }) => turn?.state === TurnState.RUNNING || waits.length > 0);
  return (
    <header>
      <div class="session-title">
        <div class="line">
          <a class="back" href={linkTo({ session: "", tab: "", turn: "" })} aria-label="All sessions">
            ←
          </a>
          <h1 class="clip" title={title || sessionId}>
            {title || sessionId}
          </h1>
          <span role="status">
            <Pill state={resumableTurn(state) ? "suspended" : Activity[state.activity]} />
          </span>
        </div>
        <div class="chips">
          {title && <code class="clip">{sessionId}</code>}
          <Filter kind="agent" text={record.agent} />
          {Object.entries(record.labels).map((pair) => (
            <Filter key={pair[0]} kind="label" text={pair.join("=")} />
          ))}
          {owner && (
            <span class="clip">
              owner <bdi>{owner}</bdi>
            </span>
          )}
          {parent && (
            <span class="clip">
              sub-agent of <a href={sessionLink(parent.sessionId, parent.turnId)}>{parent.sessionId}</a>
            </span>
          )}
        </div>
      </div>
      <div class="session-actions" role="group" aria-label="Actions">
        <Interrupt turn={current?.turn} />
        <button onClick={() => setDialog("rename")}>Rename</button>
        <button onClick={() => setDialog("fork")}>Fork</button>
        <ActionButton
          refusal={lacks("admin") ?? (status?.holder ? undefined : "Nobody holds the session.")}
          onClick={() => setDialog("yield")}
        >
          Force yield
        </ActionButton>
        <ActionButton class="danger" refusal={lacks("admin")} onClick={() => setDialog("delete")}>
          Delete
        </ActionButton>
      </div>
      {dialog === "rename" && <RenameDialog record={record} onClose={onClose} />}
      {dialog === "fork" && <ForkDialog onClose={onClose} />}
      {dialog === "yield" && status && <YieldDialog status={status} onClose={onClose} />}
      {dialog === "delete" && <DeleteDialog record={record} onClose={onClose} />}
    </header>
  );
}

function Filter({ kind, text }: { kind: "agent" | "label"; text: string }): JSX.Element | null {
  return text ? (
    <button
      class={`chip ${kind}`}
      title={`Find the sessions with this ${kind}`}
      onClick={() => amend({ id: "", agent: "", label: [], [kind]: text })}
    >
      {text}
    </button>
  ) : null;
}
