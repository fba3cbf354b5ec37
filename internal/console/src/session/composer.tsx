import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";

import { useConsole } from "../context.js";
import { ActionButton } from "../ui/action-button.js";
import { Problem } from "../ui/problem.js";
import { useSession } from "./context.js";
import { TextField } from "./text-field.js";

/** Sends new input. It never answers a question, each of which has its own field. */
export function Composer({ onSend }: { onSend(): void }): JSX.Element {
  const { lacks, refresh } = useConsole();
  const { conversation } = useSession();
  const [text, setText] = useState("");
  const [error, setError] = useState<unknown>();
  const failed = useRef<{ text: string; idempotencyKey: string }>(undefined);
  const refusal = lacks("caller");

  function send(event: Event): void {
    event.preventDefault();
    if (refusal || !text.trim()) return;
    setText("");
    setError(undefined);
    onSend();
    // Only the reply may have been lost, so sending the same text again must make no second turn.
    const idempotencyKey =
      failed.current?.text === text
        ? failed.current.idempotencyKey
        : crypto.getRandomValues(new Uint32Array(4)).join("-");
    failed.current = undefined;
    conversation.send(text, { idempotencyKey }).then(refresh, (failure: unknown) => {
      failed.current = { text, idempotencyKey };
      setText((since) => (since ? `${text}\n${since}` : text));
      setError(failure);
    });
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
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <ActionButton type="submit" class="primary" refusal={refusal}>
          Send
        </ActionButton>
      </div>
    </form>
  );
}
