import "./notice.css";

import type { ComponentChildren, JSX } from "preact";

/** A whole page, for when the console cannot be shown. */
export function Notice({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <main class="notice center">
      <div class="card stack">
        <p class="brand">
          <img src="icon.svg" alt="" width="22" height="22" />
          sessiond
        </p>
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}
