import type { JSX } from "preact";

import { ActionButton } from "../../ui/action-button.js";
import { Problem } from "../../ui/problem.js";
import { useSession } from "../context.js";
import { useAction } from "../use-action.js";

export function Earlier({ onLoad }: { onLoad(): void }): JSX.Element {
  const { conversation } = useSession();
  const { busy, error, run } = useAction();
  function load(): void {
    onLoad();
    run(() => conversation.loadEarlier());
  }
  return (
    <>
      <ActionButton class="quiet wide" busy={busy} onClick={load}>
        {busy ? "Loading…" : "Show earlier"}
      </ActionButton>
      <Problem error={error} />
    </>
  );
}
