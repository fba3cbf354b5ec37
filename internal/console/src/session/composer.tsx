import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { useConsole, useDrafts } from "../context.js";
import { ActionButton } from "../ui/action-button.js";
import { Problem } from "../ui/problem.js";
import { TextField } from "../ui/text-field.js";
import { useSession } from "./context.js";

/** Sends new input. It never answers a question, each of which has its own field. */
export function Composer({ onSend }: { onSend(): void }): JSX.Element {
  const { lacks, refresh } = useConsole();
  const { sessionId, conversation } = useSession();
  const drafts = useDrafts();
  const [draft, failedDraft] = [`message ${sessionId}`, `failed ${sessionId}`];
  const text = drafts.get(draft);
  const [error, setError] = useState<unknown>();
  const refusal = lacks("caller");

  function send(event: Event): void {
    event.preventDefault();
    if (refusal || !text.trim()) return;
    drafts.set(draft, "");
    setError(undefined);
    onSend();
    // Only the reply may have been lost, so sending the same text again must make no second turn.
    const failed: { text: string; idempotencyKey: string } | null = JSON.parse(drafts.get(failedDraft) || "null");
    const idempotencyKey =
      failed?.text === text ? failed.idempotencyKey : crypto.getRandomValues(new Uint32Array(4)).join("-");
    drafts.set(failedDraft, "");
    const pending = new AbortController();
    function giveBack(): void {
      if (pending.signal.aborted) return;
      pending.abort();
      drafts.set(draft, [text, drafts.get(draft)].filter(Boolean).join("\n"));
      drafts.set(failedDraft, JSON.stringify({ text, idempotencyKey }));
    }
    addEventListener("pagehide", giveBack, { signal: pending.signal });
    conversation
      .send(text, { idempotencyKey })
      .then(refresh, (failure: unknown) => {
        giveBack();
        setError(failure);
      })
      .finally(() => pending.abort());
  }

  return (
    <form class="composer" onSubmit={send}>
      <Problem error={error} />
      <div class="line">
        <TextField
          aria-label="Message"
          aria-keyshortcuts="m"
          placeholder={refusal ?? "Send a message"}
          readOnly={Boolean(refusal)}
          value={text}
          onInput={(event) => drafts.set(draft, event.currentTarget.value)}
        />
        <ActionButton type="submit" class="primary" refusal={refusal}>
          Send
        </ActionButton>
      </div>
    </form>
  );
}
