import { roleButton } from "./access.js";
import { button, clipped, el, empty, facts, pill, sync } from "./dom.js";
import { duration } from "./format.js";
import { ago, clock } from "./time.js";

const turnsAtOnce = 50;

const errorText = ({ error }) => error && [error.reason, error.message].filter(Boolean).join(": ");
const attemptText = ({ attempt }) => attempt > 1 && `attempt ${attempt}`;
const priorityText = ({ priority }) => ({ PRIORITY_NOW: "priority now", PRIORITY_LATER: "priority later" })[priority];
const startText = ({ notBefore }) => notBefore && ["not before ", clock(notBefore)];
const lostText = ({ expired, state }) => expired && state === "TURN_STATE_SUCCEEDED" && "(input and answer expired)";
const inputText = (turn) => turn.input || lostText(turn) || (turn.resumes ? "(resumed)" : "(no input)");
const notes = (turn) => [attemptText(turn), priorityText(turn), startText(turn)].filter(Boolean).map((note) => el("span", null, note));

function cancelButton(turn, identity, interrupt) {
  return turn.state === "TURN_STATE_QUEUED" && roleButton(identity, "caller", ".link", "Cancel", () => interrupt(turn.turnId));
}

// A turn as the transcript shows it, with the node that holds its output if it is running.
export function turnCard(turn, identity, interrupt, output) {
  return el("li.turn-card", null,
    el("div.byline", null, pill(turn.state), ago(turn.endedAt ?? turn.startedAt ?? turn.createdAt), notes(turn), cancelButton(turn, identity, interrupt)),
    (turn.input || lostText(turn)) && clipped("p.text.muted", inputText(turn)),
    output,
    turn.answer && clipped("p.text", turn.answer),
    turn.error && clipped("p.text.failure", errorText(turn)));
}

function spans(turn) {
  const at = (time) => (time ? Date.parse(time) : Date.now());
  const start = at(turn.startedAt ?? turn.endedAt);
  const queued = Math.max(at(turn.createdAt), at(turn.notBefore ?? turn.createdAt));
  return { waited: Math.max(start - queued, 0), ran: Math.max(at(turn.endedAt) - start, 0) };
}

function timelineRow(turn, identity, interrupt) {
  const state = pill(turn.state);
  const more = el("div");
  const ontoggle = () => sync(more, [true], () => facts([
    ["Turn", el("code", null, turn.turnId)],
    ["Submitted", clock(turn.createdAt)],
    turn.resumes && ["Resumes", el("code", null, turn.resumes)],
    ["Input", clipped("p.text", inputText(turn))],
    turn.answer && ["Answer", clipped("p.text", turn.answer)],
    turn.error && ["Error", clipped("p.text.failure", errorText(turn))],
    turn.state === "TURN_STATE_QUEUED" && ["", cancelButton(turn, identity, interrupt)],
  ]));
  return el("li", { "data-state": state.dataset.state }, el("details", { ontoggle },
    el("summary", null,
      el("span.line", null, el("strong", null, inputText(turn).slice(0, 300)), state),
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
    sync(nothing, turns.length ? [] : [true], () => empty("No turns", "Send a message to start one."));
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
