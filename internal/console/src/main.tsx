import "./base.css";

import { render } from "preact";

import { storeCredential } from "./access/credential.js";
import { returnFromIssuer } from "./access/oidc.js";
import { App } from "./app.js";
import { applyTheme, chosenTheme } from "./frame/theme.js";
import { pressShortcut } from "./shortcuts.js";

const root = document.getElementById("app")!;

applyTheme(chosenTheme());
addEventListener("keydown", pressShortcut);
// A page that Back restores from memory still has its token and its data, though the tab may have signed out since.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) {
    render(null, root);
    location.reload();
  }
});

const signInError = await returnFromIssuer().then(
  (credential) => credential && storeCredential(credential),
  (error: unknown) => error,
);
render(<App signInError={signInError} />, root);
