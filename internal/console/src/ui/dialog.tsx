import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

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

/** Asks before acting. It is open for as long as it is rendered. */
export function Dialog({ title, verb, progress, danger, act, onClose, children }: Props): JSX.Element {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>();
  useLayoutEffect(() => dialog.current!.showModal(), []);

  async function submit(form: HTMLFormElement): Promise<void> {
    setBusy(true);
    setError(undefined);
    try {
      await act(Object.fromEntries(new FormData(form)) as Record<string, string>);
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
      onClose={onClose}
      onCancel={(event) => busy && event.preventDefault()}
    >
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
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
