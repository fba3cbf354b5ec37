import { roleButton } from "./access.js";
import { composer } from "./composer.js";
import { detailsPanel } from "./details.js";
import { ask } from "./dialog.js";
import { caption, el, empty, fill, pill, problemBox, sync } from "./dom.js";
import { eventsPanel } from "./events.js";
import { conversationLength, count } from "./format.js";
import { amend, go, linkTo } from "./route.js";
import { tabs } from "./tabs.js";
import { tasksPanel } from "./tasks.js";
import { transcriptPanel } from "./transcript.js";
import { turnsPanel } from "./turns.js";
import { Watch } from "./watch.js";

function activity({ status, resumable }) {
  if (status.runningTurn) return "running";
  if (status.waitingTurn || resumable) return "suspended";
  return status.queueDepth ? "queued" : "idle";
}

// Each action names the turn, claim or generation that was on the screen, so that it cannot hit a later one.
function actions(watch, identity, interrupt, onChange) {
  const current = () => watch.status.runningTurn ?? watch.status.waitingTurn;
  const stop = roleButton(identity, "caller", "", "Interrupt", () => interrupt(current().turnId));
  const take = roleButton(identity, "admin", "", "Force yield", () => {
    const { holder, fence } = watch.status;
    ask({
      title: "Force a yield?",
      body: el("p", null, el("strong", null, holder), " loses the session at once, and can write nothing more. A running turn ends as holder lost, unless it has an attempt left."),
      verb: "Force yield",
      danger: true,
      act: () => watch.call("RecordService/RequestYield", { force: true, ifFence: fence }).then(watch.refresh),
    });
  });
  const erase = roleButton(identity, "admin", ".danger", "Delete", () => {
    const { sessionId, generation = "0" } = watch.record;
    ask({
      title: "Delete this session?",
      body: el("p", null, el("strong", null, sessionId), ` is erased for good, with its ${count(conversationLength(watch.record), "message")}, turns, events, files and tasks.`),
      verb: "Delete",
      danger: true,
      async act() {
        await watch.call("RecordService/DeleteRecord", { ifGeneration: generation });
        go({ session: "" });
        onChange();
      },
    });
  });
  for (const [control, applies, otherwise] of [[stop, current, "No turn is running or waiting."], [take, () => watch.status.holder, "Nobody holds the session."]]) {
    if (control.disabled) continue;
    watch.on("state", () => {
      control.disabled = !applies();
      control.title = control.disabled ? otherwise : "";
    });
  }
  return el("div.buttons", null, stop, take, erase);
}

function body(watch, identity, trouble, onChange) {
  const refused = problemBox();
  const interrupt = (turnId) => watch.call("TurnService/Interrupt", { turnId }).then(() => refused.show(null), refused.show).then(watch.refresh);

  const state = el("span", { role: "status" });
  const about = el("div.line");
  const chips = el("div.chips");
  for (const kind of ["state", "turns"]) watch.on(kind, () => sync(state, [activity(watch)], pill));
  watch.on("state", () => {
    const { agent, title, owner, labels = {} } = watch.record;
    sync(about, title || owner ? [{ title, owner }] : [], caption);
    const filters = [agent && ["agent", agent], ...Object.entries(labels).map((pair) => ["label", pair.join("=")])];
    sync(chips, filters.filter(Boolean), ([kind, text]) =>
      el(`button.chip.${kind}`, { title: `Find the sessions with this ${kind}`, onclick: () => amend({ id: "", agent: "", label: [], [kind]: text }) }, text));
  });

  const transcript = transcriptPanel(watch, identity, interrupt);
  const sent = () => {
    transcript.showEnd();
    watch.refresh();
  };
  const panels = tabs(watch.signal, {
    Transcript: transcript.node,
    Turns: turnsPanel(watch, identity, interrupt),
    Events: eventsPanel(watch),
    Tasks: tasksPanel(watch),
    Details: detailsPanel(watch),
  });
  return el("article.session", null,
    el("header", null,
      el("div.title", null, el("div.line", null, backLink(), el("h1", { title: watch.sessionId }, watch.sessionId), state), about, chips),
      actions(watch, identity, interrupt, onChange)),
    el("div.problems", null, trouble, refused.node),
    panels,
    composer(watch, identity, sent));
}

function backLink() {
  const onclick = (event) => {
    event.preventDefault();
    go({ session: "" });
  };
  return el("a.back", { href: linkTo({ session: "" }), "aria-label": "All sessions", onclick }, "←");
}

// onChange hears when the list of sessions has become stale.
export function sessionPage(sessionId, identity, signal, onChange) {
  const node = el("div.page");
  const show = () => {
    const own = new AbortController();
    const watch = new Watch(sessionId, AbortSignal.any([signal, own.signal]));
    const trouble = problemBox();
    const page = body(watch, identity, trouble.node, onChange);
    fill(node, el("div.center", null, el("p.muted.loading", null, "Loading…")));
    let version;
    let said;
    watch.on("trouble", () => {
      const error = watch.trouble;
      const missing = error?.reason === "SESSION_NOT_FOUND";
      if (missing || (error && !watch.record)) {
        const [title, advice] = !missing ? ["Cannot open this session", error.message]
          : watch.record ? ["This session has been deleted", sessionId] : ["No session has this id", sessionId];
        if (said !== title + advice) fill(node, el("div.center", null, empty(title, advice, el("br"), el("a", { href: linkTo({ session: "" }) }, "All sessions"))));
        said = title + advice;
        return;
      }
      trouble.show(error && new Error(`${error.message}. Trying again; what is shown may be out of date`));
    });
    watch.on("state", () => {
      if (!page.isConnected) fill(node, page);
      if (version && version !== watch.record.updatedAt) onChange();
      [version, said] = [watch.record.updatedAt, undefined];
    });
    watch.on("replaced", () => {
      own.abort();
      show();
    });
  };
  show();
  return node;
}
