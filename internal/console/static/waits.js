import { may, needs } from "./access.js";
import { clipped, el, problemBox, sync } from "./dom.js";
import { ago } from "./time.js";

function answerForm(watch, identity, { turnId, name, question }) {
  const problem = problemBox();
  const disabled = !may(identity, "caller");
  const text = el("input", { required: true, disabled, autocomplete: "off", "aria-label": `Answer to ${name}`, placeholder: disabled ? needs("caller") : "Your answer" });
  const onsubmit = (event) => {
    event.preventDefault();
    watch.call("TurnService/Answer", { turnId, name, answer: text.value }).then(watch.refresh, problem.show);
  };
  return el("form", { onsubmit }, clipped("p.text", question ?? name), el("div.line", null, text, el("button.primary", { disabled }, "Answer")), problem.node);
}

// The open waits of a suspended turn. Only those for a person can be answered here.
export function openWaits(watch, identity) {
  const node = el("div.waits");
  watch.on("state", () => {
    const { turnId, endedAt, waits = [] } = watch.status.waitingTurn ?? {};
    sync(node, waits.filter((wait) => wait.state === "WAIT_STATE_OPEN").map((wait) => ({ turnId, ...wait })), (wait) => {
      if (wait.call) return el("p.muted", null, `Waiting for the agent ${wait.call.agent}.`);
      if (wait.question || wait.grant || !wait.timeout) return answerForm(watch, identity, wait);
      return el("p.muted", null, "Sleeping. It wakes ", ago(new Date(Date.parse(endedAt) + 1000 * parseFloat(wait.timeout)).toISOString()), ".");
    });
  });
  return node;
}
