import { button, el } from "./dom.js";

// This only explains. The gateway is what enforces the roles.
export const may = (identity, role) => identity.roles.includes("admin") || identity.roles.includes(role);

export const needs = (role) => `This needs a token with the ${role} role.`;

// A button that is off, and says why, unless the token has the role.
export function roleButton(identity, role, classes, label, onclick) {
  return button(classes, label, onclick, !may(identity, role) ? { disabled: true, title: needs(role) } : {});
}

export function signInForm(problem, onToken) {
  // A header cannot carry anything else.
  const field = el("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[ -~]+\\s*", title: "A token is plain ASCII." });
  const onsubmit = (event) => {
    event.preventDefault();
    onToken(field.value.trim().replace(/^bearer\s+/i, ""));
  };
  queueMicrotask(() => field.focus());
  return el("main.center", null, el("form.card.stack", { onsubmit },
    el("h1", null, "Sign in"),
    el("p.muted", null, "Paste an API key from ", el("code", null, "sessiond keys create"), ", or an OIDC token. It is kept in this tab only."),
    el("label", null, "Token", field),
    problem,
    el("button.primary", null, "Sign in")));
}
