import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { Problem } from "../ui/problem.js";
import { Notice } from "./notice.js";
import { type Oidc, describeOidc, leaveForIssuer } from "./oidc.js";

export function SignIn({ error, onToken }: { error: unknown; onToken(token: string): void }): JSX.Element {
  const [oidc, setOidc] = useState<Oidc>();
  const [issuerError, setIssuerError] = useState<unknown>();
  const field = useRef<HTMLInputElement>(null);
  const issuerButton = useRef<HTMLButtonElement>(null);
  useEffect(() => void describeOidc().then(setOidc, setIssuerError), []);
  useLayoutEffect(() => (field.current!.value ? field : oidc ? issuerButton : field).current!.focus(), [oidc]);

  function submit(event: Event): void {
    event.preventDefault();
    onToken(field.current!.value.trim().replace(/^bearer\s+/i, ""));
  }

  return (
    <Notice title="Sign in">
      <Problem error={error} />
      <Problem error={issuerError} />
      {oidc && (
        <>
          <button
            ref={issuerButton}
            type="button"
            class="primary issuer"
            onClick={() => leaveForIssuer(oidc).catch(setIssuerError)}
          >
            Continue with {new URL(oidc.issuer.issuer).host}
          </button>
          <p class="or muted">or</p>
        </>
      )}
      <form class="stack" onSubmit={submit}>
        <label>
          Token
          {/* A header cannot carry anything else. */}
          <input
            ref={field}
            type="password"
            required
            autocomplete="off"
            pattern="\s*[ -~]+\s*"
            title="A token is plain ASCII."
            aria-describedby="token-help"
          />
        </label>
        <p id="token-help" class="muted">
          An API key from <code>sessiond keys create</code>, or an OIDC token. It is kept in this tab only.
        </p>
        <button class={oidc ? "" : "primary"}>Sign in</button>
      </form>
    </Notice>
  );
}
