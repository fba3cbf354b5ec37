import { button, el } from "./dom.js";
import { amend, route } from "./route.js";

// Shows one of the panels, by the name in the address. A panel gets a "shown" event when its turn comes.
export function tabs(signal, panelsByName) {
  const entries = Object.entries(panelsByName).map(([name, panel], i) => {
    const id = name.toLowerCase();
    const tab = button("", name, () => amend({ tab: i ? id : "" }), { role: "tab", id: `${id}-tab`, "aria-controls": id, "aria-keyshortcuts": i + 1 });
    Object.assign(panel, { id, role: "tabpanel", ariaLabel: name, tabIndex: 0 });
    return { id, tab, panel };
  });
  const onkeydown = ({ key, target }) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    const visible = entries.map(({ tab }) => tab).filter((tab) => tab.checkVisibility());
    const next = step && visible.at((visible.indexOf(target) + step) % visible.length);
    next?.focus();
    next?.click();
  };
  // In a wide window the details are always there, beside the others.
  const wide = matchMedia("(min-width: 1100px)");
  const follow = () => {
    const chosen = entries.find(({ id }) => id === route().get("tab") && !(id === "details" && wide.matches)) ?? entries[0];
    for (const { tab, panel } of entries) {
      const selected = tab === chosen.tab;
      const was = panel.classList.contains("selected");
      Object.assign(tab, { ariaSelected: selected, tabIndex: selected ? 0 : -1 });
      panel.classList.toggle("selected", selected);
      if (selected && !was) panel.dispatchEvent(new Event("shown"));
    }
  };
  addEventListener("hashchange", follow, { signal });
  wide.addEventListener("change", follow, { signal });
  follow();
  return [el("div.tabs", { role: "tablist", onkeydown }, entries.map(({ tab }) => tab)), ...entries.map(({ panel }) => panel)];
}
