import type { JSX } from "preact";

import { go, route } from "../route.js";
import { FilterField } from "./filter-field.js";

const firstMatch = (): HTMLElement | null => document.querySelector('.finder [aria-busy="false"] .session-row');

/** Filters the list by id. Enter opens the first match, or if the list has not caught up, the id as it is typed. */
export function IdSearch(): JSX.Element {
  function open(form: HTMLFormElement): void {
    const id = String(new FormData(form).get("id")).trim();
    const session = (id === (route().get("id") ?? "") && firstMatch()?.dataset.id) || id;
    if (session) {
      go({ id, session, tab: "", turn: "" });
    }
  }

  return (
    <form
      role="search"
      aria-label="By id"
      onSubmit={(event) => {
        event.preventDefault();
        open(event.currentTarget);
      }}
    >
      <FilterField
        name="id"
        label="Find by session id"
        aria-keyshortcuts="/"
        onKeyDown={(event) => event.key === "ArrowDown" && !event.isComposing && firstMatch()?.focus()}
      />
    </form>
  );
}
