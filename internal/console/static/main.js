import { signInForm } from "./access.js";
import { alarms, call, token } from "./api.js";
import { button, el, fill, problemBox } from "./dom.js";
import { finder } from "./finder.js";
import { route } from "./route.js";
import { sessionPage } from "./sessionpage.js";
import { welcome } from "./welcome.js";

const app = document.getElementById("app");
const badge = document.getElementById("identity");

// Ends the polls, streams and listeners of the screen that is being left.
let screen = new AbortController();

function leave() {
  screen.abort();
  screen = new AbortController();
  fill(badge);
  document.title = "sessiond";
  document.querySelector("dialog")?.close();
  return screen.signal;
}

async function start() {
  const signal = leave();
  try {
    showConsole(await call("AccessService/GetIdentity", {}, signal), signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error.code === "permission_denied") return askForToken(error);
    const problem = problemBox();
    problem.show(error);
    fill(app, el("main.center", null, el("div.card.stack", null, el("h1", null, "Cannot reach sessiond"), problem.node, button(".primary", "Try again", start))));
  }
}

function askForToken(error) {
  leave();
  const problem = problemBox();
  problem.show(token.get() ? error : null);
  token.forget();
  fill(app, signInForm(problem.node, (text) => {
    token.set(text);
    start();
  }));
}

function showConsole(identity, signal) {
  const who = [identity.tenant, identity.roles.join(", "), identity.agents && `only ${identity.agents.join(", ")}`];
  fill(badge, el("span.who", { title: identity.subject }, who.filter(Boolean).join(" · ")), token.get() && button(".quiet", "Sign out", () => askForToken()));

  const main = el("main");
  const home = welcome(identity);
  const list = finder(identity, signal, home.show);
  const layout = el("div.layout", null, list.node, main);
  fill(app, layout);

  let shown;
  let page = new AbortController();
  const follow = () => {
    const id = route().get("session");
    if (id === shown) return;
    shown = id;
    page.abort();
    page = new AbortController();
    document.title = id ? `${id} · sessiond` : "sessiond";
    layout.classList.toggle("open", Boolean(id));
    fill(main, id ? sessionPage(id, identity, AbortSignal.any([signal, page.signal]), list.refresh) : home.node);
  };
  addEventListener("hashchange", follow, { signal });
  follow();
}

// An element names its key in aria-keyshortcuts.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (event.target.matches("input, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find((node) => node.ariaKeyShortcuts === event.key && node.checkVisibility());
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
});

const themes = ["auto", "light", "dark"];
const themeButton = document.getElementById("theme");

function useTheme(theme) {
  localStorage.setItem("sessiond-theme", theme);
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = `Theme: ${theme}`;
}

themeButton.addEventListener("click", () => useTheme(themes[(themes.indexOf(document.documentElement.dataset.theme) + 1) % themes.length]));
useTheme(localStorage.getItem("sessiond-theme") ?? themes[0]);
alarms.addEventListener("unauthenticated", (event) => askForToken(event.detail));
start();
