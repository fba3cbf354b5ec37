import type { ComponentChildren, JSX } from "preact";

import { useConsole } from "../context.js";
import { THEMES, applyTheme, chosenTheme } from "./theme.js";

const KEYS = [
  ["/", "Find a session"],
  ["j k", "Next and previous session"],
  ["1 2 3 4 5", "A session’s tabs"],
  ["m", "Write a message"],
  ["n", "New session"],
] as const;

/** Who is signed in, the theme, the keys and the way out. */
export function Account({ signOut }: { signOut: ComponentChildren }): JSX.Element {
  const { tenant, roles, agents, subject } = useConsole().identity;
  const who = `${tenant} · ${roles.join(", ")}`;
  return (
    <>
      <button type="button" class="quiet account-button" popovertarget="account" aria-label={`Account: ${who}`}>
        <svg viewBox="0 0 20 20" width="20" height="20" aria-hidden="true">
          <circle cx="10" cy="7" r="3.25" />
          <path d="M3.75 17a6.4 6.4 0 0 1 12.5 0" />
        </svg>
        <span class="clip">{who}</span>
      </button>
      <div id="account" class="account" popover="auto" role="group" aria-label="Account">
        <dl class="facts">
          <dt>Tenant</dt>
          <dd>{tenant}</dd>
          <dt>Roles</dt>
          <dd>{roles.join(", ")}</dd>
          <dt>Agents</dt>
          <dd>{agents.join(", ") || "all"}</dd>
          <dt>Subject</dt>
          <dd>{subject}</dd>
        </dl>
        <fieldset class="themes">
          <legend class="muted">Theme</legend>
          {THEMES.map((theme) => (
            <label key={theme}>
              <input
                type="radio"
                name="theme"
                defaultChecked={theme === chosenTheme()}
                onChange={() => applyTheme(theme)}
              />
              {theme}
            </label>
          ))}
        </fieldset>
        <dl class="facts keys">
          {KEYS.map(([keys, does]) => (
            <>
              <dt>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{does}</dd>
            </>
          ))}
        </dl>
        {signOut}
      </div>
    </>
  );
}
