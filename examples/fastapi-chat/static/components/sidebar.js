import { list, listChanged, showMore } from "../chat-list.js";
import { current } from "../chat.js";
import { client, signOut, user } from "../client.js";
import { explain } from "../errors.js";
import { Activity, html, useLayoutEffect, useRef, useSignal } from "../vendor.js";
import { Button, Icon, IconButton } from "./buttons.js";
import { focusComposer, submits } from "./keyboard.js";

const ACTIVITIES = { [Activity.QUEUED]: "Queued", [Activity.RUNNING]: "Answering", [Activity.WAITING]: "Needs you" };

export function Sidebar({ onClose }) {
  const { records, hasMore, error } = list.value;
  const failure = useSignal("");

  /** Says whether it worked. */
  async function attempt(action) {
    failure.value = await action().then(() => "", explain);
    listChanged();
    return !failure.value;
  }

  return html`
    <nav class="sidebar" aria-label="Chats">
      <div class="row">
        <a class="new" href="#" onClick=${focusComposer}><${Icon} name="plus" /> New chat</a>
        ${onClose && html`<${IconButton} icon="close" label="Close" onClick=${onClose} />`}
      </div>
      <div class="chats">
        <ul>
          ${records?.map((record) => html`<${Entry} key=${record.sessionId} record=${record} attempt=${attempt} />`)}
        </ul>
        ${records?.length === 0 && html`<p class="muted">No chats yet</p>`}
        ${hasMore && html`<${Button} class="quiet" onClick=${showMore}>Show more<//>`}
      </div>
      ${(failure.value || error) && html`<p class="error" role="alert">${failure.value || error}</p>`}
      <div class="row account">
        <span class="muted">${user || "Guest, in this browser"}</span>
        ${user && html`<${Button} onClick=${() => attempt(signOut)}>Sign out<//>`}
      </div>
    </nav>
  `;
}

function Entry({ record: { sessionId, title, activity }, attempt }) {
  const renaming = useSignal(false);
  const link = useRef();
  const isOpen = current.value.id === sessionId;
  title ||= "Untitled";

  async function rename(text) {
    const changed = text.trim() && text.trim() !== title;
    if (!changed || (await attempt(() => client.updateRecord(sessionId, { title: text.trim() })))) {
      renaming.value = false;
    }
  }

  async function remove() {
    if (confirm(`Delete “${title}” and its files?`) && (await attempt(() => client.deleteRecord(sessionId)))) {
      if (current.value.id === sessionId) {
        location.hash = "";
      }
      focusComposer();
    }
  }

  // The field takes the focus with it when it goes.
  const wasRenaming = useRef(false);
  useLayoutEffect(() => {
    if (wasRenaming.current && document.activeElement === document.body) {
      link.current.focus();
    }
    wasRenaming.current = renaming.value;
  }, [renaming.value]);

  return renaming.value
    ? html`<li><${TitleField} title=${title} onDone=${rename} /></li>`
    : html`<li class=${isOpen ? "open" : ""}>
        <a ref=${link} href="#${sessionId}" aria-current=${isOpen ? "page" : undefined}>
          <span class="title">${title}</span>
          ${ACTIVITIES[activity] && html`<span class="badge ${Activity[activity]}">${ACTIVITIES[activity]}</span>`}
        </a>
        <${IconButton} icon="edit" label="Rename ${title}" onClick=${() => (renaming.value = true)} />
        <${IconButton} icon="delete" label="Delete ${title}" onClick=${remove} />
      </li>`;
}

function TitleField({ title, onDone }) {
  const field = useRef();
  const text = useSignal(title);
  useLayoutEffect(() => {
    field.current.focus();
    field.current.select();
  }, []);

  function onKeyDown(event) {
    if (event.key === "Escape") {
      text.value = "";
    } else if (!submits(event)) {
      return;
    }
    event.preventDefault(); // or Escape would close the drawer too
    field.current.blur();
  }

  return html`<input
    ref=${field}
    aria-label="Title"
    maxlength="200"
    value=${text.value}
    onInput=${(event) => (text.value = event.target.value)}
    onKeyDown=${onKeyDown}
    onBlur=${() => onDone(text.value)}
  />`;
}
