import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import { useConsole } from "../context.js";
import { route } from "../route.js";
import { ActionButton } from "./action-button.js";
import { Problem } from "./problem.js";

interface Props {
  title: string;
  /** The confirming button's text. */
  verb: string;
  /** Shown while `act` runs, such as "Deleting…". */
  progress: string;
  danger?: boolean;
  /** Is given the values of the named fields. If it fails, the dialog stays open and says why. */
  act(form: Record<string, string>): Promise<unknown>;
  /** Stop rendering the dialog here. The focus has gone back to where it was. */
  onClose(): void;
  children?: ComponentChildren;
}

const valuesOf = (form: HTMLFormElement): Record<string, string> =>
  Object.fromEntries(new FormData(form)) as Record<string, string>;

/** Asks before acting. It is open for as long as it is rendered. */
export function Dialog({ title, verb, progress, danger, act, onClose, children }: Props): JSX.Element {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>();
  // What is typed is there again if the dialog goes without being closed, as it does when a token expires.
  const { drafts } = useConsole();
  const [draft] = useState(() => `dialog ${JSON.stringify([title, route().get("session")])}`);
  useLayoutEffect(() => {
    const typed: Record<string, string> = JSON.parse(drafts.get(draft) || "{}");
    for (const field of dialog.current!.querySelectorAll<HTMLInputElement>("[name]")) {
      field.value = typed[field.name] ?? field.value;
    }
    dialog.current!.showModal();
  }, [drafts, draft]);

  async function submit(form: HTMLFormElement): Promise<void> {
    setBusy(true);
    setError(undefined);
    try {
      await act(valuesOf(form));
      drafts.set(draft, "");
      dialog.current?.close();
    } catch (failure) {
      setError(failure);
    }
    setBusy(false);
  }

  // It stays open while it acts, or a failure would go unseen.
  return (
    <dialog
      ref={dialog}
      class="card"
      aria-labelledby={id}
      onClose={() => {
        drafts.set(draft, "");
        onClose();
      }}
      onCancel={(event) => busy && event.preventDefault()}
    >
      <form
        class="stack"
        onInput={(event) => drafts.set(draft, JSON.stringify(valuesOf(event.currentTarget)))}
        onSubmit={(event) => {
          event.preventDefault();
          if (!busy) void submit(event.currentTarget);
        }}
      >
        <h2 id={id}>{title}</h2>
        {children}
        <Problem error={error} />
        <div class="buttons">
          <span class="muted" role="status">
            {busy && progress}
          </span>
          <button type="button" disabled={busy} onClick={() => dialog.current!.close()}>
            Cancel
          </button>
          <ActionButton type="submit" class={danger ? "primary danger" : "primary"} busy={busy}>
            {verb}
          </ActionButton>
        </div>
      </form>
    </dialog>
  );
}
