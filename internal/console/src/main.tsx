import "./base.css";

import { type JSX, render } from "preact";
import { Client } from "sessiond";

import { ConsoleContext, createConsole } from "./context.js";
import { useRoute } from "./route.js";
import { SessionPage } from "./session/page.js";
import { pressShortcut } from "./shortcuts.js";

function Frame(): JSX.Element {
  const id = useRoute().get("session");
  return (
    <div class="frame">
      <header class="top">sessiond</header>
      <nav class="finder" aria-label="Sessions" />
      <main>{id && <SessionPage key={id} sessionId={id} />}</main>
    </div>
  );
}

addEventListener("keydown", pressShortcut);
const client = new Client(new URL("..", location.href).href, { token: sessionStorage.getItem("sessiond-token") ?? "" });
render(
  <ConsoleContext.Provider value={createConsole(client, await client.getIdentity())}>
    <Frame />
  </ConsoleContext.Provider>,
  document.getElementById("app")!,
);
