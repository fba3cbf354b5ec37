// One input and what became of it.

import { explain } from "../errors.js";
import { neverRan, unstoredBefore } from "../messages.js";
import { TurnState, html, useMemo } from "../vendor.js";
import { Button, IconButton } from "./buttons.js";
import { focusComposer } from "./keyboard.js";
import { Markdown } from "./markdown.js";
import { Question } from "./question.js";

export function Exchange({ chat, exchange, messages }) {
  return useMemo(() => draw(chat, exchange, messages), [exchange, messages]);
}

function draw(chat, exchange, messages) {
  const { turn, waits, afterSeq } = exchange;
  const running = turn?.state === TurnState.RUNNING;
  const active = running || turn?.state === TurnState.QUEUED || waits.length > 0;
  const pending = neverRan(exchange);
  const results = new Map(messages.map((message) => [message.call_id, message.content]));

  let askAgain; // sends the latest question, or other text in its place, to a copy of what came before it
  const items = messages.map((message, index) => {
    if (message.role === "user") {
      const through = message.seq ? message.seq - 1 : index === 0 ? afterSeq : undefined;
      const canBranch = !active && !pending && through !== undefined;
      const branch = (content = message.content) => {
        const earlier = message.seq ? [] : unstoredBefore(chat.state.value.exchanges, exchange);
        return chat.branch(through, [...earlier, { ...message, content }]);
      };
      askAgain = canBranch && branch;
      return html`<${Question} key=${message.id} chat=${chat} message=${message} onEdit=${askAgain} />`;
    }
    const endsAnswer = message.calls.length === 0 && messages[index + 1]?.role !== "assistant";
    const regenerate = endsAnswer && !exchange.retryable && askAgain;
    return (
      message.role === "assistant" &&
      html`<article key=${message.id} class="answer" aria-label="Assistant">
        <${Markdown} text=${message.content} />
        ${message.calls.map((call) => html`<${ToolCall} call=${call} result=${results.get(call.id)} active=${active} />`)}
        ${regenerate && html`<${IconButton} icon="regenerate" label="Regenerate" onClick=${() => regenerate()} />`}
      </article>`
    );
  });

  return html`<div class="exchange ${pending ? "pending" : ""}" aria-busy=${running}>
    ${items} ${waits.map((wait) => html`<${Approval} key=${wait.name} chat=${chat} turn=${turn} wait=${wait} />`)}
    ${turn && waits.length === 0 && html`<${Status} chat=${chat} exchange=${exchange} pending=${pending} />`}
  </div>`;
}

function ToolCall({ call, result, active }) {
  return html`<details class="tool">
    <summary>
      <code>${call.name}</code> <span class="muted">${result ?? (active ? "Waiting…" : "No result")}</span>
    </summary>
    <pre>${call.arguments}</pre>
    ${result && html`<pre>${result}</pre>`}
  </details>`;
}

function Approval({ chat, turn, wait }) {
  // The second half of a double click would land on the next approval, which takes this one's place.
  const answer = (text) => (event) => {
    focusComposer();
    return event.detail < 2 && chat.answer(turn, wait, text);
  };
  return html`<div class="approval" role="group" aria-label="Approval">
    <p>${wait.question}</p>
    <div class="row">
      <${Button} class="primary" onClick=${answer("yes")}>Approve<//>
      <${Button} onClick=${answer("no")}>Reject<//>
    </div>
  </div>`;
}

function Status({ chat, exchange: { turn, retryable }, pending }) {
  const retry = () => {
    focusComposer();
    return chat.retry(turn);
  };
  const ending = (kind, text) =>
    html`<p class="status ${kind}">${text} ${retryable && html`<${Button} onClick=${retry}>Retry<//>`}</p>`;

  switch (turn.state) {
    case TurnState.SUCCEEDED:
      return null;
    case TurnState.QUEUED:
      return html`<p class="status">${pending ? "Queued" : "Resuming…"}</p>`;
    case TurnState.RUNNING:
      return html`<p class="status working">Answering…</p>`;
    case TurnState.INTERRUPTED:
    case TurnState.SUSPENDED: // with no open wait, so its approval was withdrawn
      return ending("", pending ? "Stopped before it ran." : "Stopped.");
    default:
      return ending("error", explain(turn.error));
  }
}
