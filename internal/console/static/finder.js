import { roleButton } from "./access.js";
import { call } from "./api.js";
import { askForNewSession } from "./composer.js";
import { button, caption, el, empty, pill, problemBox, sync } from "./dom.js";
import { conversationLength, count } from "./format.js";
import { amend, linkTo, route } from "./route.js";
import { ago, poll } from "./time.js";

const rowsAtOnce = 100;
// The API looks up whole ids. A part of one is looked for here, in so many sessions at once.
const scannedAtOnce = 5000;

function filters() {
  const labels = route().getAll("label").map((label) => label.match(/^([^=]*)=?(.*)$/s).slice(1));
  return { id: route().get("id") ?? "", agent: route().get("agent") ?? "", labels: Object.fromEntries(labels) };
}

async function lookUp({ id, agent, labels }, signal) {
  try {
    const { record } = await call("RecordService/GetRecord", { sessionId: id }, signal);
    const matches = (!agent || agent === record.agent) && Object.entries(labels).every(([name, value]) => record.labels?.[name] === value);
    return matches ? [record] : [];
  } catch (error) {
    if (["not_found", "permission_denied", "invalid_argument"].includes(error.code)) return [];
    throw error;
  }
}

async function search({ id, agent, labels }, rounds, signal) {
  const records = id ? await lookUp({ id, agent, labels }, signal) : [];
  const pageSize = id ? 1000 : rowsAtOnce;
  const wanted = rounds * rowsAtOnce;
  let pageToken;
  let scanned = 0;
  do {
    const page = await call("RecordService/ListRecords", { agent, labels, pageToken, pageSize }, signal);
    records.push(...(page.records ?? []).filter(({ sessionId }) => sessionId !== id && sessionId.toLowerCase().includes(id.toLowerCase())));
    pageToken = page.nextPageToken;
    scanned += pageSize;
  } while (pageToken && records.length < wanted && scanned < rounds * scannedAtOnce);
  return { records: records.slice(0, wanted), more: Boolean(pageToken) || records.length > wanted };
}

function row(record) {
  const notable = record.lastTurnState && record.lastTurnState !== "TURN_STATE_SUCCEEDED";
  return el("li", null, el("a.row", { "data-id": record.sessionId },
    el("span.line", null, el("strong", { title: record.sessionId }, record.sessionId), notable && pill(record.lastTurnState)),
    caption(record) && el("span.line", null, caption(record)),
    el("span.line.muted", null, el("span", null, el("bdi", null, record.agent ?? "no agent"), ` · ${count(conversationLength(record), "message")}`), ago(record.updatedAt))));
}

// The list of sessions, with its filters. onEmpty hears whether the tenant has no session at all.
export function finder(identity, signal, onEmpty) {
  let typing;
  const apply = () => amend({ id: fields.id.value.trim(), agent: fields.agent.value.trim() });
  const field = (label, attributes) => el("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", autocomplete: "off", ...attributes });
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(apply, 200);
  };
  const addLabel = ({ key, target }) => {
    if (key !== "Enter" || !target.value.trim()) return;
    if (!target.value.includes("=")) return problem.show(new Error("write a label as name=value"));
    amend({ label: [...new Set([...route().getAll("label"), target.value.trim().replace(/\s*=\s*/, "=")])] });
    target.value = "";
  };
  const openTyped = ({ key, target }) => {
    if (key === "ArrowDown") rows.querySelector("a")?.focus();
    if (key !== "Enter") return;
    const id = target.value.trim();
    const first = id === filters().id && !rows.ariaBusy && rows.querySelector("a")?.dataset.id;
    if (first || id) location.assign(linkTo({ id, session: first || id }));
  };
  const fields = {
    id: field("Find by session id", { oninput, onkeydown: openTyped, "aria-keyshortcuts": "/" }),
    agent: field("Agent", { oninput }),
    label: field("label=value", { onkeydown: addLabel, "aria-label": "Label", title: "Press Enter to add the label", enterkeyhint: "done" }),
  };
  const moveFocus = (event) => {
    const neighbour = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
    if (!neighbour) return;
    event.preventDefault();
    (event.target.parentNode[neighbour]?.firstChild ?? fields.id).focus();
  };

  const chips = el("div.chips");
  const rows = el("ul.rows", { onkeydown: moveFocus });
  const problem = problemBox();
  const nothing = el("div");
  const more = button(".quiet.wide", "Look further", () => refresh(++rounds), { hidden: true });
  const create = roleButton(identity, "caller", "", "New", () => askForNewSession(filters().agent, refresh));
  create.ariaKeyShortcuts = "n";

  let rounds = 1;
  let searching = new AbortController();
  let searched;

  function markRows() {
    const links = [...rows.querySelectorAll("a")];
    const open = links.findIndex((link) => link.dataset.id === route().get("session"));
    links.forEach((link, i) => {
      link.href = linkTo({ session: link.dataset.id });
      link.ariaCurrent = i === open ? "page" : null;
      link.ariaKeyShortcuts = { [open + 1]: "j", [open - 1]: "k" }[i] ?? null;
    });
  }

  async function load() {
    const wanted = filters();
    try {
      const found = await search(wanted, rounds, AbortSignal.any([signal, searching.signal]));
      const filtered = Boolean(wanted.id || wanted.agent || route().has("label"));
      const focused = rows.contains(document.activeElement) && document.activeElement.dataset.id;
      sync(rows, found.records, row);
      markRows();
      if (focused) [...rows.querySelectorAll("a")].find((link) => link.dataset.id === focused)?.focus({ preventScroll: true });
      const none = found.records.length === 0;
      sync(nothing, none ? [filtered] : [], () => filtered
        ? empty("No session matches", button(".link", "Clear the filters", () => amend({ id: "", agent: "", label: [] })))
        : empty("No sessions yet"));
      more.hidden = !found.more;
      rows.ariaBusy = null;
      problem.show(null);
      onEmpty(none && !filtered && !found.more);
    } catch (error) {
      problem.show(error);
    }
  }

  function follow() {
    markRows();
    const now = filters();
    if (JSON.stringify(now) === searched) return;
    searched = JSON.stringify(now);
    for (const name of ["id", "agent"]) if (fields[name] !== document.activeElement) fields[name].value = now[name];
    const labels = () => route().getAll("label");
    sync(chips, labels(), (label) => button(".chip.removable", label, () => amend({ label: labels().filter((other) => other !== label) }), { "aria-label": `Remove ${label}` }));
    searching.abort();
    searching = new AbortController();
    rounds = 1;
    rows.ariaBusy = "true";
    refresh();
  }

  const refresh = poll(load, 5000, signal);
  addEventListener("hashchange", follow, { signal });
  follow();

  const node = el("nav.finder", { "aria-label": "Sessions" },
    el("div.filters", { role: "search" }, el("div.line", null, fields.id, create), el("div.line", null, fields.agent, fields.label), chips, problem.node),
    el("div.scroll", null, rows, nothing, more));
  return { node, refresh };
}
