import { may, needs } from "./access.js";
import { call, randomKey } from "./api.js";
import { ask } from "./dialog.js";
import { el, problemBox } from "./dom.js";
import { go } from "./route.js";
import { openWaits } from "./waits.js";

// Returns a Submit that keeps its key until it succeeds, so that sending again after a lost reply makes no second turn.
function submitter() {
  let unsent;
  return async (request) => {
    const what = JSON.stringify([request.sessionId, request.input]);
    if (unsent?.what !== what) unsent = { what, idempotencyKey: randomKey() };
    await call("TurnService/Submit", { ...request, idempotencyKey: unsent.idempotencyKey });
    unsent = undefined;
  };
}

export function askForNewSession(agent, onCreated) {
  const submit = submitter();
  ask({
    title: "New session",
    verb: "Send",
    body: [
      el("label", null, "Session id", el("input", { name: "sessionId", required: true, autocomplete: "off" })),
      el("label", null, "Agent", el("input", { name: "agent", required: true, value: agent })),
      el("label", null, "First message", el("textarea", { name: "input", required: true, rows: 3 })),
    ],
    async act(form) {
      const sessionId = form.sessionId.trim();
      await submit({ sessionId, agent: form.agent.trim(), input: form.input });
      go({ session: sessionId, tab: "" });
      onCreated();
    },
  });
}

export function composer(watch, identity, onSent) {
  const allowed = may(identity, "caller");
  const submit = submitter();
  const problem = problemBox();
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    node.requestSubmit();
  };
  const text = el("textarea", {
    rows: 1, disabled: !allowed, onkeydown, "aria-label": "Message", "aria-keyshortcuts": "m", placeholder: allowed ? "Send a message" : needs("caller"),
  });
  const send = el("button.primary", { disabled: !allowed }, "Send");
  const resume = el("input", { type: "checkbox", checked: true });
  const resuming = el("label.check", { hidden: true }, resume, "Resume the suspended turn with this message");

  async function onsubmit(event) {
    event.preventDefault();
    if (send.disabled || !text.value.trim()) return;
    const { sessionId, agent, lastTurnId } = watch.record;
    send.disabled = text.readOnly = true;
    try {
      await submit({ sessionId, agent, input: text.value, mustExist: true, resumes: !resuming.hidden && resume.checked ? lastTurnId : undefined });
      text.value = "";
      problem.show(null);
      onSent();
    } catch (error) {
      problem.show(error);
    }
    send.disabled = text.readOnly = false;
  }

  for (const kind of ["state", "turns"]) watch.on(kind, () => (resuming.hidden = !allowed || !watch.resumable));
  const node = el("form", { onsubmit }, problem.node, resuming, el("div.line", null, text, send));
  return el("div.composer", null, openWaits(watch, identity), node);
}
