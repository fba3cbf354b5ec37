import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Code, SessiondError } from "sessiond";

import { connect } from "./access/connect.js";
import { forgetCredential, loadCredential, storeCredential } from "./access/credential.js";
import { Notice } from "./access/notice.js";
import { reauthenticateNext } from "./access/oidc.js";
import { SignIn } from "./access/sign-in.js";
import { type Console, ConsoleContext, createConsole } from "./context.js";
import { eraseDrafts } from "./drafts.js";
import { Frame } from "./frame/frame.js";
import { Problem } from "./ui/problem.js";

type Screen = { name: "sign-in"; error?: unknown } | { name: "console"; attempt: number };

/** Moves between the sign-in and the console. `signInError` is why a return from the issuer gave no token. */
export function App({ signInError }: { signInError: unknown }): JSX.Element {
  const [screen, setScreen] = useState<Screen>(
    signInError && !loadCredential() ? { name: "sign-in", error: signInError } : { name: "console", attempt: 0 },
  );

  if (screen.name === "sign-in") {
    const enter = (token: string): void => {
      storeCredential({ token });
      setScreen({ name: "console", attempt: 0 });
    };
    return <SignIn error={screen.error} onToken={enter} />;
  }

  function askForToken(error?: unknown): void {
    if (!loadCredential()) {
      return setScreen((now) => (now.name === "sign-in" ? now : { name: "sign-in" }));
    }
    forgetCredential();
    reauthenticateNext();
    setScreen({ name: "sign-in", error });
  }

  function signOut(): void {
    history.replaceState(null, "", location.pathname);
    eraseDrafts();
    askForToken();
  }

  const retry = (): void => setScreen({ name: "console", attempt: screen.attempt + 1 });
  return <Connected key={screen.attempt} onRefused={askForToken} onSignOut={signOut} onRetry={retry} />;
}

interface Props {
  onRefused(error: unknown): void;
  onSignOut(): void;
  onRetry(): void;
}

function Connected({ onRefused, onSignOut, onRetry }: Props): JSX.Element {
  const [context, setContext] = useState<Console>();
  const [error, setError] = useState<unknown>();
  const [reachable, onReachable] = useState(true);

  useLayoutEffect(() => {
    const left = new AbortController();
    const client = connect({ onRefused, onReachable }, left.signal);
    client.getIdentity({ signal: left.signal }).then(
      (identity) => setContext(createConsole(client, identity)),
      (failure: unknown) => (isRefusal(failure) ? onRefused(failure) : setError(failure)),
    );
    return () => left.abort();
    // eslint-disable-next-line react-hooks/exhaustive-deps -- One client serves for as long as this is shown.
  }, []);

  const signOut = loadCredential() && (
    <button type="button" onClick={onSignOut}>
      Sign out
    </button>
  );
  if (error) {
    return (
      <Notice title="Cannot reach sessiond">
        <Problem error={error} />
        <button type="button" class="primary" onClick={onRetry}>
          Try again
        </button>
        {signOut}
      </Notice>
    );
  }
  if (!context) {
    return (
      <main class="notice center">
        <p class="muted loading" role="status">
          Connecting…
        </p>
      </main>
    );
  }
  if (context.identity.owner) {
    return (
      <Notice title="The console is for operators">
        <p>
          Your token has only the role <code>user</code>, which is for an application’s end users. Ask for the role
          caller, worker or admin in the tenant <bdi>{context.identity.tenant}</bdi>.
        </p>
        {signOut}
      </Notice>
    );
  }
  return (
    <ConsoleContext.Provider value={context}>
      <Frame reachable={reachable} signOut={signOut} />
    </ConsoleContext.Provider>
  );
}

function isRefusal(error: unknown): boolean {
  return error instanceof SessiondError && [Code.Unauthenticated, Code.PermissionDenied].includes(error.code);
}
