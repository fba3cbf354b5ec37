import { arrange, question } from "../messages.js";
import { html } from "../vendor.js";
import { Button } from "./buttons.js";
import { Exchange } from "./exchange.js";
import { focusComposer } from "./keyboard.js";
import { Question } from "./question.js";
import { useScroll } from "./scroll.js";

const SUGGESTIONS = ["Give me a tour", "Roll two dice", "Email the team about lunch"];

export function Transcript({ chat }) {
  const { exchanges = [], hasEarlier } = chat.state.value ?? {};
  const outbox = chat.outbox.value;
  const scroll = useScroll(outbox.at(-1));

  const shown = arrange(exchanges);
  // A message may be listed before the reply to its send has come.
  const unsent = outbox
    .filter(({ input }) => !exchanges.some((exchange) => exchange.input === input))
    .map(({ input, files }) => ({ ...question(input), files }));

  return html`
    <div
      class="transcript"
      ref=${scroll.view}
      onScroll=${scroll.onScroll}
      role="log"
      aria-label="Messages"
      tabindex="0"
    >
      <div class="column">
        ${!chat.id && outbox.length === 0 && html`<${Welcome} chat=${chat} />`}
        ${
          hasEarlier &&
          html`<${Button} class="earlier" onClick=${() => scroll.keepPlace(() => chat.loadEarlier())}
            >Earlier messages<//
          >`
        }
        ${shown.map((each) => html`<${Exchange} key=${each.exchange.id} chat=${chat} ...${each} />`)}
        ${unsent.map(
          (message) =>
            html`<div key=${message.id} class="exchange pending">
              <${Question} chat=${chat} message=${message} />
              <p class="status">Sending…</p>
            </div>`,
        )}
      </div>
    </div>
    ${!scroll.following.value && html`<div class="latest"><button onClick=${scroll.follow}>Jump to latest</button></div>`}
  `;
}

function Welcome({ chat }) {
  const suggest = (text) => {
    chat.write({ text: `${chat.draft.value.text} ${text}` });
    chat.send();
    focusComposer();
  };
  return html`<div class="welcome">
    <h2>What shall we talk about?</h2>
    <div>${SUGGESTIONS.map((text) => html`<button onClick=${() => suggest(text)}>${text}</button>`)}</div>
  </div>`;
}
