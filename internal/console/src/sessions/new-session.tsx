import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { hasReason } from "sessiond";

import { useConsole } from "../context.js";
import { route, sessionLink } from "../route.js";
import { ActionButton } from "../ui/action-button.js";
import { Dialog } from "../ui/dialog.js";
import { TextField } from "../ui/text-field.js";

export function NewSession(): JSX.Element {
  const { lacks } = useConsole();
  const [open, setOpen] = useState(false);
  return (
    <>
      <ActionButton class="primary" aria-keyshortcuts="n" refusal={lacks("caller")} onClick={() => setOpen(true)}>
        New session
      </ActionButton>
      {open && <NewSessionDialog onClose={() => setOpen(false)} />}
    </>
  );
}

function NewSessionDialog({ onClose }: { onClose(): void }): JSX.Element {
  const { client, refresh } = useConsole();
  // If only the message failed, sending again must not be refused for the session that the first try made.
  const created = useRef(new Set<string>());

  async function start(form: Record<string, string>): Promise<void> {
    const [sessionId, agent] = [form.sessionId!.trim(), form.agent!.trim()];
    if (!sessionId) {
      throw new Error("the session id is blank");
    }
    if (!created.current.has(sessionId)) {
      await client.createRecord({ sessionId, agent, ifAbsent: true }).catch((error: unknown) => {
        throw hasReason(error, "SESSION_EXISTS")
          ? new Error(`a session with the id “${sessionId}” exists already. Choose another id`)
          : error;
      });
      created.current.add(sessionId);
    }
    // Only this dialog has written to the session, so the key can be fixed. It keeps a second try from making a second turn.
    await client.submit({
      sessionId,
      agent,
      input: form.input!,
      mustExist: true,
      idempotencyKey: "console-first-message",
    });
    location.assign(sessionLink(sessionId));
    refresh();
  }

  return (
    <Dialog title="New session" verb="Send" progress="Sending…" act={start} onClose={onClose}>
      <label>
        Session id
        <input name="sessionId" required autocomplete="off" autocapitalize="off" spellcheck={false} />
      </label>
      <label>
        Agent
        <input
          name="agent"
          required
          autocapitalize="off"
          spellcheck={false}
          defaultValue={route().get("agent") ?? ""}
        />
      </label>
      <label>
        First message
        <TextField name="input" required />
      </label>
    </Dialog>
  );
}
