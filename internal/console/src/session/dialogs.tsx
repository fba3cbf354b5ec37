import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type SessionRecord, type Status, View } from "sessiond";

import { useConsole } from "../context.js";
import { conversationLength, count, number } from "../format.js";
import { go, route } from "../route.js";
import { Dialog } from "../ui/dialog.js";
import { until, useSession } from "./context.js";

interface Closable {
  onClose(): void;
}

export function RenameDialog({ record, onClose }: Closable & { record: SessionRecord }): JSX.Element {
  const { client, refresh } = useConsole();
  const { conversation } = useSession();
  const [before] = useState(record.title);
  async function act({ title = "" }: Record<string, string>): Promise<void> {
    const renamed = await client.updateRecord(record.sessionId, { title: title.trim() });
    refresh();
    await until(conversation, (state) => state.record?.title === renamed.title || state.record?.title !== record.title);
  }
  return (
    <Dialog title="Rename this session" verb="Rename" progress="Renaming…" act={act} onClose={onClose}>
      <label>
        Title
        <input name="title" defaultValue={before} autocomplete="off" />
      </label>
    </Dialog>
  );
}

export function ForkDialog({ throughSeq, onClose }: Closable & { throughSeq?: number }): JSX.Element {
  const { client, refresh } = useConsole();
  const { sessionId } = useSession();
  async function act({ id = "", title = "" }: Record<string, string>): Promise<void> {
    const named = { newSessionId: id.trim(), title: title.trim() || undefined };
    const fork = await client.forkRecord(sessionId, { ...named, ...(throughSeq && { throughSeq, view: View.ALL }) });
    refresh();
    go({ session: fork.sessionId, tab: "", turn: "" });
  }
  return (
    <Dialog title="Fork this session" verb="Fork" progress="Copying…" act={act} onClose={onClose}>
      <p class="muted">
        The new session gets {throughSeq ? `the messages through #${number(throughSeq)}` : "all the messages"}, and the
        files. It gets no turns.
      </p>
      <label>
        New session id
        <input name="id" placeholder="Made up if left empty" autocomplete="off" />
      </label>
      <label>
        Title
        <input name="title" placeholder="The same if left empty" autocomplete="off" />
      </label>
    </Dialog>
  );
}

export function YieldDialog({ status, onClose }: Closable & { status: Status }): JSX.Element {
  const { client, refresh } = useConsole();
  const { sessionId } = useSession();
  // The claim that was on the screen, so that a later holder is spared.
  const [{ holder, fence }] = useState(status);
  const act = (): Promise<void> => client.requestYield(sessionId, { force: true, ifFence: fence }).then(refresh);
  return (
    <Dialog title="Force a yield?" verb="Force yield" progress="Taking it…" danger act={act} onClose={onClose}>
      <p>
        <strong>{holder}</strong> loses the session at once, and can write nothing more. A running turn ends as holder
        lost, unless it has an attempt left.
      </p>
    </Dialog>
  );
}

export function DeleteDialog({ record, onClose }: Closable & { record: SessionRecord }): JSX.Element {
  const { client, refresh } = useConsole();
  const { sessionId } = record;
  async function act(): Promise<void> {
    await client.deleteRecord(sessionId);
    refresh();
    if (route().get("session") === sessionId) go({ session: "", tab: "", turn: "" });
  }
  return (
    <Dialog title="Delete this session?" verb="Delete" progress="Deleting…" danger act={act} onClose={onClose}>
      <p>
        <strong>{sessionId}</strong> is erased for good, with its {count(conversationLength(record), "message")}, turns,
        events, files, tasks and sub-agents. A worker that holds it is first given time to stop.
      </p>
    </Dialog>
  );
}
