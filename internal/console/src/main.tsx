import "./base.css";

import { render } from "preact";

import { storeCredential } from "./access/credential.js";
import { returnFromIssuer } from "./access/oidc.js";
import { App } from "./app.js";
import { applyTheme, chosenTheme } from "./frame/theme.js";
import { pressShortcut } from "./shortcuts.js";

applyTheme(chosenTheme());
addEventListener("keydown", pressShortcut);

const signInError = await returnFromIssuer().then(
  (credential) => credential && storeCredential(credential),
  (error: unknown) => error,
);
render(<App signInError={signInError} />, document.getElementById("app")!);
