// What is shown is in the address, after the #, so that it can be shared and survives a reload.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";

/** An empty value removes the parameter. Those that are not named stay. */
export type RouteChanges = Record<string, string | string[]>;

export function route(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

/** Draws the component again whenever the address changes. */
export function useRoute(): URLSearchParams {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const follow = (): void => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return useMemo(() => new URLSearchParams(hash.slice(1)), [hash]);
}

export function linkTo(changes: RouteChanges): string {
  const next = route();
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat().filter(Boolean)) {
      next.append(name, value);
    }
  }
  return `#${next}`;
}

/** The link to a session's conversation, or to the timeline of one of its turns. */
export function sessionLink(session: string, turn = ""): string {
  return linkTo({ session, tab: turn && "turns", turn });
}

export function go(changes: RouteChanges): void {
  location.assign(linkTo(changes));
}

/** For a change that is not worth a step in the history. */
export function amend(changes: RouteChanges): void {
  location.replace(linkTo(changes));
}
