import { roleButton } from "./access.js";
import { button, clipped, el, empty, facts, pill, sync } from "./dom.js";
import { duration } from "./format.js";
import { ago, clock } from "./time.js";

const turnsAtOnce = 50;

const errorText = ({ error }) => error && [error.reason, error.message].filter(Boolean).join(": ");
const attemptText = ({ attempt }) => attempt > 1 && `attempt ${attempt}`;
const priorityText = ({ priority }) => ({ PRIORITY_NOW: "priority now", PRIORITY_LATER: "priority later" })[priority];
const notes = (turn) => [attemptText(turn), priorityText(turn)].filter(Boolean).map((note) => el("span", null, note));

function cancelButton(turn, identity, interrupt) {
  return turn.state === "TURN_STATE_QUEUED" && roleButton(identity, "caller", ".link", "Cancel", () => interrupt(turn.turnId));
}

// A turn as the transcript shows it, with the node that holds its output if it is running.
export function turnCard(turn, identity, interrupt, output) {
  return el("li.turn-card", null,
    el("div.byline", null, pill(turn.state), ago(turn.endedAt ?? turn.startedAt ?? turn.createdAt), notes(turn), cancelButton(turn, identity, interrupt)),
    turn.input && clipped("p.text.muted", turn.input),
    output,
    turn.answer && clipped("p.text", turn.answer),
    turn.error && clipped("p.text.failure", errorText(turn)));
}

function spans(turn) {
  const at = (time) => (time ? Date.parse(time) : Date.now());
  const start = at(turn.startedAt ?? turn.endedAt);
  return { waited: Math.max(start - at(turn.createdAt), 0), ran: Math.max(at(turn.endedAt) - start, 0) };
}

function timelineRow(turn, identity, interrupt) {
  const state = pill(turn.state);
  const more = el("div");
  const ontoggle = () => sync(more, [true], () => facts([
    ["Turn", el("code", null, turn.turnId)],
    ["Submitted", clock(turn.createdAt)],
    turn.resumes && ["Resumes", el("code", null, turn.resumes)],
    ["Input", clipped("p.text", turn.input ?? "")],
    turn.answer && ["Answer", clipped("p.text", turn.answer)],
    turn.error && ["Error", clipped("p.text.failure", errorText(turn))],
    turn.state === "TURN_STATE_QUEUED" && ["", cancelButton(turn, identity, interrupt)],
  ]));
  return el("li", { "data-state": state.dataset.state }, el("details", { ontoggle },
    el("summary", null,
      el("span.line", null, el("strong", null, turn.input?.slice(0, 300) || "(no input)"), state),
      el("span.track", null, el("span.waited"), el("span.ran")),
      el("span.byline", null, ago(turn.createdAt), el("span.spent"), notes(turn))),
    more));
}

export function turnsPanel(watch, identity, interrupt) {
  let limit = turnsAtOnce;
  const list = el("ol.timeline");
  const nothing = el("div");
  const older = button(".quiet.wide", "Show older turns", () => draw((limit += turnsAtOnce)), { hidden: true });
  const node = el("section.panel", { onshown: () => draw() }, el("div.column", null, list, nothing, older));

  function draw() {
    if (!watch.turns || !node.classList.contains("selected")) return;
    const turns = [...watch.turns.values()].slice(-limit).reverse();
    sync(list, turns, (turn) => timelineRow(turn, identity, interrupt), (turn) => `${turn.turnId} ${turn.state} ${turn.attempt}`);
    sync(nothing, turns.length ? [] : [true], () => empty("No turns", "A turn is remembered for a day after it ends, unless the server is set otherwise."));
    older.hidden = watch.turns.size <= limit;

    // The bars share a scale, and those of unfinished turns grow.
    const times = turns.map(spans);
    const longest = Math.max(1, ...times.map(({ waited, ran }) => waited + ran));
    times.forEach(({ waited, ran }, i) => {
      const part = (name) => list.children[i].querySelector(name);
      part(".waited").style.width = `${(100 * waited) / longest}%`;
      part(".ran").style.width = `${(100 * ran) / longest}%`;
      part(".spent").textContent = `waited ${duration(waited)}${turns[i].startedAt ? `, ran ${duration(ran)}` : ""}`;
    });
  }

  watch.on("turns", draw);
  watch.on("state", draw);
  return node;
}
