import type { JSX } from "preact";

import { amend, useRoute } from "../route.js";

const TABS = ["Transcript", "Turns", "Events", "Tasks", "Details"] as const;

export type Tab = (typeof TABS)[number];

export function useTab(): Tab {
  const named = useRoute().get("tab");
  return TABS.find((tab) => tab.toLowerCase() === named) ?? TABS[0];
}

export function openTab(tab: Tab): void {
  amend({ tab: tab === TABS[0] ? "" : tab.toLowerCase(), turn: "" });
}

export function Tabs({ selected }: { selected: Tab }): JSX.Element {
  function move(event: KeyboardEvent, from: number): void {
    const to = { ArrowRight: from + 1, ArrowLeft: from - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    const tab = TABS.at(to % TABS.length)!;
    document.getElementById(`tab-${tab}`)!.focus();
    openTab(tab);
  }
  return (
    <div class="session-tabs" role="tablist" aria-label="Parts of the session">
      {TABS.map((tab, i) => (
        <button
          key={tab}
          id={`tab-${tab}`}
          role="tab"
          aria-selected={tab === selected}
          aria-controls={tab === selected ? `panel-${tab}` : undefined}
          aria-keyshortcuts={String(i + 1)}
          tabIndex={tab === selected ? 0 : -1}
          onClick={() => openTab(tab)}
          onKeyDown={(event) => move(event, i)}
        >
          {tab}
        </button>
      ))}
    </div>
  );
}

/** The attributes of a tab's scrolling panel. */
export function panelOf(tab: Tab): {
  id: string;
  class: string;
  role: "tabpanel";
  tabIndex: 0;
  "aria-labelledby": string;
} {
  return { id: `panel-${tab}`, class: "session-panel", role: "tabpanel", tabIndex: 0, "aria-labelledby": `tab-${tab}` };
}
