import "./list.css";

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { ActionButton } from "../ui/action-button.js";
import { Problem } from "../ui/problem.js";
import type { Listing } from "./use-listing.js";

interface Props<T> {
  listing: Listing<T>;
  /** The items' name in the plural. */
  noun: string;
  empty: ComponentChildren;
  /** Draws an item as a keyed <li>. */
  children(item: T, index: number): JSX.Element;
}

/** A listing's items, with what stands in for them and the way to the rest. */
export function List<T>({ listing, noun, empty, children }: Props<T>): JSX.Element {
  const { items, more, stale, error, showMore } = listing;
  const root = useRef<HTMLDivElement>(null);

  // A browser drops the focus of a row that is moved or removed, and of the button at the end of the list.
  const focused = root.current?.contains(document.activeElement) ? document.activeElement : null;
  useLayoutEffect(() => {
    if (focused instanceof HTMLElement && document.activeElement === document.body) {
      (focused.isConnected ? focused : root.current!).focus({ preventScroll: true });
    }
  });

  return (
    <div ref={root} class="list" tabIndex={-1}>
      <Problem error={error} />
      {!items && !error && <p class="nothing loading">Loading…</p>}
      {items?.length === 0 && <p class="nothing">{more ? `No ${noun} among those read so far.` : empty}</p>}
      <ul aria-busy={stale}>{items?.map(children)}</ul>
      {more && (
        <ActionButton class="more" busy={stale} onClick={showMore}>
          {items?.length ? `More ${noun}` : "Look further"}
        </ActionButton>
      )}
    </div>
  );
}
