import { Activity, OnBusy, html, useRef } from "../vendor.js";
import { Attachments } from "./attachments.js";
import { Button, IconButton } from "./buttons.js";
import { focusComposer, submits } from "./keyboard.js";

export function Composer({ chat }) {
  const picker = useRef();
  const { text, files } = chat.draft.value;
  const activity = chat.state.value?.activity;
  const busy = [Activity.QUEUED, Activity.RUNNING, Activity.WAITING].includes(activity) || chat.outbox.value.length > 0;

  function send(onBusy) {
    chat.send(onBusy);
    focusComposer();
  }

  function stop() {
    focusComposer();
    return chat.stop();
  }

  function remove(file) {
    chat.write({ files: files.filter((each) => each !== file) });
    focusComposer();
  }

  function onKeyDown(event) {
    if (submits(event)) {
      event.preventDefault();
      send(event.ctrlKey || event.metaKey ? OnBusy.STEER : OnBusy.ENQUEUE);
    }
  }

  // A spreadsheet copies its cells as text and as a picture, and the text is what is meant.
  function onPaste(event) {
    if (event.clipboardData.files.length > 0 && !event.clipboardData.types.includes("text/plain")) {
      event.preventDefault();
      chat.attach(event.clipboardData.files);
    }
  }

  function onPick({ target }) {
    chat.attach(target.files);
    target.value = ""; // so that the same file can be picked again
  }

  return html`
    <div class="composer">
      ${chat.error.value && html`<p class="error" role="alert">${chat.error.value}</p>`}
      <div class="box">
        <${Attachments} chat=${chat} files=${files} onRemove=${remove} />
        <textarea
          id="message"
          aria-label="Message"
          placeholder=${busy ? "Steer, or queue a message" : "Write a message"}
          value=${text}
          onInput=${(event) => chat.write({ text: event.target.value })}
          onKeyDown=${onKeyDown}
          onPaste=${onPaste}
        />
        <div class="row">
          <${IconButton} icon="plus" label="Attach files" onClick=${() => picker.current.click()} />
          <input ref=${picker} type="file" multiple hidden onChange=${onPick} />
          <span class="spacer" />
          ${
            busy &&
            html`<${Button} onClick=${stop}>Stop<//>
              <button title="Add it to the running answer (Ctrl+Enter)" onClick=${() => send(OnBusy.STEER)}>
                Steer
              </button>`
          }
          <button class="primary" onClick=${() => send(OnBusy.ENQUEUE)}>${busy ? "Queue" : "Send"}</button>
        </div>
      </div>
    </div>
  `;
}
