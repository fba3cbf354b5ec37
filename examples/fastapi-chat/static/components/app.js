import { current } from "../chat.js";
import { signedOut } from "../client.js";
import { explain } from "../errors.js";
import { html, signal, useEffect, useRef } from "../vendor.js";
import { IconButton } from "./buttons.js";
import { Composer } from "./composer.js";
import { focusComposer } from "./keyboard.js";
import { Sidebar } from "./sidebar.js";
import { Transcript } from "./transcript.js";

const phone = matchMedia("(max-width: 48rem)");
const isPhone = signal(phone.matches);
phone.onchange = () => (isPhone.value = phone.matches);

export function App() {
  const chat = current.value;
  const drawer = useRef();

  // A click on the dialog itself is one on its backdrop.
  const closeDrawer = ({ target }) => (target === drawer.current || target.closest("a")) && drawer.current.close();
  const allowDrop = (event) => event.dataTransfer.types.includes("Files") && event.preventDefault();
  const drop = (event) => {
    allowDrop(event);
    chat.attach(event.dataTransfer.files);
  };
  useEffect(focusComposer, [chat]);

  return html`
    <div class="app" onDragOver=${allowDrop} onDrop=${drop}>
      ${
        isPhone.value
          ? html`<dialog ref=${drawer} class="drawer" aria-label="Chats" onClick=${closeDrawer}>
              <${Sidebar} onClose=${() => drawer.current.close()} />
            </dialog>`
          : html`<${Sidebar} />`
      }
      <main>
        <header>
          ${isPhone.value && html`<${IconButton} icon="menu" label="Chats" onClick=${() => drawer.current.showModal()} />`}
          <${Heading} chat=${chat} />
        </header>
        <${Transcript} key=${chat} chat=${chat} />
        <${Composer} chat=${chat} />
      </main>
    </div>
  `;
}

function Heading({ chat }) {
  const { record, connection, error } = chat.state.value ?? {};
  const title = record ? record.title || "Untitled" : chat.id ? "Chat" : "New chat";
  useEffect(() => void (document.title = title), [title]);

  let notice;
  if (signedOut.value) {
    notice = html`You are signed out. <button onClick=${() => location.reload()}>Sign in</button>`;
  } else if (connection === "connecting") {
    notice = "Connecting…";
  } else if (connection === "reconnecting") {
    notice = "Reconnecting…";
  } else if (connection === "closed") {
    notice = explain(error);
  }
  return html`<h1>${title}</h1>
    <div role="status">${notice && html`<span class="notice ${connection}">${notice}</span>`}</div>`;
}
