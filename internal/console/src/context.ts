import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Client, Identity } from "sessiond";

import { type Drafts, draftsOf } from "./drafts.js";

export type Role = "caller" | "worker" | "admin";

export interface Console {
  client: Client;
  identity: Identity;
  drafts: Drafts;
  /** Why the token may not do what takes this role, or nothing if it may. This only explains: the gateway enforces. */
  lacks(role: Role): string | undefined;
  /** Has the lists read again now, after an action that changes them. */
  refresh(): void;
}

export const ConsoleContext = createContext<Console | undefined>(undefined);

export function useConsole(): Console {
  return useContext(ConsoleContext)!;
}

/** Draws the component again whenever a draft changes. */
export function useDrafts(): Drafts {
  const { drafts } = useConsole();
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const listener = (): void => redraw({});
    drafts.addEventListener("change", listener);
    return () => drafts.removeEventListener("change", listener);
  }, [drafts]);
  return drafts;
}

const refreshes = new EventTarget();

/** Calls the listener at each {@link Console.refresh}. */
export function onRefresh(listener: () => void, signal: AbortSignal): void {
  refreshes.addEventListener("refresh", listener, { signal });
}

export function createConsole(client: Client, identity: Identity): Console {
  const has = (role: Role): boolean => identity.roles.includes(role) || identity.roles.includes("admin");
  return {
    client,
    identity,
    drafts: draftsOf(identity),
    lacks: (role) => (has(role) ? undefined : `This needs a token with the ${role} role.`),
    refresh: () => refreshes.dispatchEvent(new Event("refresh")),
  };
}
