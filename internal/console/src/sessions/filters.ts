import { type RouteChanges, amend } from "../route.js";

export interface Filters {
  id: string;
  agent: string;
  owner: string;
  /** Each is `name=value`. */
  labels: string[];
}

export function filtersOf(route: URLSearchParams): Filters {
  const text = (name: string): string => route.get(name) ?? "";
  return { id: text("id"), agent: text("agent"), owner: text("owner"), labels: route.getAll("label") };
}

export function isFiltered({ id, agent, owner, labels }: Filters): boolean {
  return Boolean(id || agent || owner || labels.length);
}

/** It names the view, so that the list stays when its last filter goes. */
export function setFilters(changes: RouteChanges): void {
  amend({ view: "sessions", ...changes });
}
