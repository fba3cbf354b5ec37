import type { JSX } from "preact";

import { sentence } from "../format.js";

/** Shows an error or a text, and nothing without one. */
export function Problem({ error }: { error: unknown }): JSX.Element | null {
  return error ? (
    <p class="problem" role="alert">
      {sentence(error instanceof Error ? error.message : String(error))}
    </p>
  ) : null;
}
