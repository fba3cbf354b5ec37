import "./frame.css";

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import { Overview } from "../overview/overview.js";
import { linkTo, useRoute } from "../route.js";
import { SessionPage } from "../session/page.js";
import { filtersOf, isFiltered } from "../sessions/filters.js";
import { Finder } from "../sessions/finder.js";
import { IdSearch } from "../sessions/id-search.js";
import { NewSession } from "../sessions/new-session.js";
import { Account } from "./account.js";

export function Frame({ reachable, signOut }: { reachable: boolean; signOut: ComponentChildren }): JSX.Element {
  const route = useRoute();
  const id = route.get("session") ?? "";
  const view = id
    ? "session"
    : route.get("view") === "sessions" || isFiltered(filtersOf(route))
      ? "sessions"
      : "overview";
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${id || (view === "sessions" ? "Sessions" : "Overview")} · sessiond`;
    return () => void (document.title = "sessiond");
  }, [id, view]);

  // The link that was followed may be gone, and the keyboard would start again from the top.
  useLayoutEffect(() => {
    if (document.activeElement === document.body || !document.activeElement?.checkVisibility()) {
      main.current!.focus();
    }
  }, [id, view]);

  return (
    <div class="frame" data-view={view}>
      <header class="top">
        <button type="button" class="skip" onClick={() => main.current!.focus()}>
          Skip to the content
        </button>
        <span class="brand">
          <img src="icon.svg" alt="" width="22" height="22" />
          <span>sessiond</span>
        </span>
        <nav class="views" aria-label="Views">
          <a href="#" aria-current={view === "overview" ? "page" : undefined}>
            Overview
          </a>
          <a
            href={linkTo({ view: "sessions", session: "", tab: "", turn: "" })}
            aria-current={view === "sessions" ? "page" : undefined}
          >
            Sessions
          </a>
        </nav>
        <div class="tools">
          <IdSearch />
          <NewSession />
        </div>
        <Account signOut={signOut} />
        <p class="outage" role="status">
          {!reachable && "sessiond does not answer. Reconnecting…"}
        </p>
      </header>
      {view === "session" && (
        <nav class="sidebar" aria-label="Sessions">
          <Finder />
        </nav>
      )}
      <main ref={main} tabIndex={-1}>
        {view === "session" && <SessionPage key={id} sessionId={id} />}
        {view === "overview" && <Overview />}
        {view === "sessions" && (
          <div class="sheet">
            <h1>Sessions</h1>
            <Finder />
          </div>
        )}
      </main>
    </div>
  );
}
