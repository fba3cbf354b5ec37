import { html, useLayoutEffect, useRef, useSignal } from "../vendor.js";
import { Attachments } from "./attachments.js";
import { Button, IconButton } from "./buttons.js";
import { focusComposer, submits } from "./keyboard.js";

export function Question({ chat, message, onEdit }) {
  const editing = useSignal(false);
  return html`<article class="question" aria-label="You">
    <${Attachments} chat=${chat} files=${message.files} />
    ${
      editing.value
        ? html`<${Editor} initial=${message.content} onSend=${onEdit} onCancel=${() => (editing.value = false)} />`
        : html`<div class="row">
            ${onEdit && html`<${IconButton} icon="edit" label="Edit" onClick=${() => (editing.value = true)} />`}
            ${message.content && html`<p class="bubble">${message.content}</p>`}
          </div>`
    }
  </article>`;
}

function Editor({ initial, onSend, onCancel }) {
  const text = useSignal(initial);
  const box = useRef();
  useLayoutEffect(() => box.current.querySelector("textarea").focus(), []);

  function cancel() {
    onCancel();
    focusComposer();
  }

  function onKeyDown(event) {
    if (event.key === "Escape" && !event.isComposing) {
      cancel();
    } else if (submits(event)) {
      event.preventDefault();
      box.current.querySelector(".primary").click(); // which ignores a second Enter
    }
  }

  return html`<div class="box" ref=${box}>
    <textarea
      aria-label="Edited message"
      value=${text.value}
      onInput=${(event) => (text.value = event.target.value)}
      onKeyDown=${onKeyDown}
    />
    <div class="row">
      <span class="muted spacer">This starts a copy of the chat.</span>
      <button onClick=${cancel}>Cancel</button>
      <${Button} class="primary" onClick=${() => text.value.trim() && onSend(text.value)}>Send edit<//>
    </div>
  </div>`;
}
