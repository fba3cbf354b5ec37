// The authorization code flow with PKCE, as a public client.
import * as oauth from "oauth4webapi";

import type { Credential } from "./credential.js";

/** The gateway's `auth.SignIn`. */
export interface Oidc {
  issuer: oauth.AuthorizationServer;
  clientId: string;
  scope: string;
  params?: Record<string, string>;
}

/** What the page must remember while the browser is at the issuer. */
interface Departure {
  state: string;
  verifier: string;
  hash: string;
}

const DEPARTURE = "sessiond-sign-in";
const REAUTHENTICATE = "sessiond-reauthenticate";
const TIMEOUT_MS = 10_000;
// A token is renewed once this much of its life has passed.
const RENEW_AT = 0.8;

const redirectUri = new URL(".", location.href).href;

/** The issuer has said no, so asking again would not help. */
export class IssuerRefusal extends Error {}

/** Returns nothing if the gateway has no sign-in through an issuer. */
export async function describeOidc(): Promise<Oidc | undefined> {
  const response = await fetch("sign-in.json", { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const { oidc, error }: { oidc?: Oidc; error?: string } = await response.json().catch(() => ({}));
  if (!response.ok) {
    throw new Error(error ?? `the gateway answered with HTTP ${response.status}`);
  }
  return oidc;
}

async function requireOidc(): Promise<Oidc> {
  const oidc = await describeOidc();
  if (!oidc) {
    throw new IssuerRefusal("this gateway has no sign-in through an issuer");
  }
  return oidc;
}

/** Has the next sign-in ask who it is, or the issuer's cookie would bring the same person back. */
export function reauthenticateNext(): void {
  sessionStorage.setItem(REAUTHENTICATE, "yes");
}

export async function leaveForIssuer({ issuer, clientId, scope, params }: Oidc): Promise<void> {
  if (!isSecureContext) {
    throw new Error("signing in through the issuer needs the console to be served over HTTPS");
  }
  const [state, verifier] = [oauth.generateRandomState(), oauth.generateRandomCodeVerifier()];
  sessionStorage.setItem(DEPARTURE, JSON.stringify({ state, verifier, hash: location.hash } satisfies Departure));
  const request = {
    ...(sessionStorage.getItem(REAUTHENTICATE) && { prompt: "login" }),
    ...params,
    response_type: "code",
    client_id: clientId,
    redirect_uri: redirectUri,
    scope,
    state,
    code_challenge: await oauth.calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
  };
  const url = new URL(issuer.authorization_endpoint!);
  for (const [name, value] of Object.entries(request)) {
    url.searchParams.set(name, value);
  }
  location.assign(url);
}

/** If the issuer has just sent the browser back, restores the address that was opened and redeems the code. */
export async function returnFromIssuer(): Promise<Credential | undefined> {
  const reply = new URLSearchParams(location.search);
  if (!reply.has("code") && !reply.has("error")) {
    return undefined;
  }
  const departure: Departure | null = JSON.parse(sessionStorage.getItem(DEPARTURE) ?? "null");
  sessionStorage.removeItem(DEPARTURE);
  history.replaceState(null, "", redirectUri + (departure?.hash ?? ""));
  if (reply.get("state") !== departure?.state) {
    throw new Error("this sign-in was not started in this tab, or has been used already. Sign in again");
  }
  const oidc = await requireOidc();
  const client = clientOf(oidc);
  const tokens = await explained(oidc, async () => {
    const checked = oauth.validateAuthResponse(oidc.issuer, client, reply, departure.state);
    const response = await oauth.authorizationCodeGrantRequest(
      oidc.issuer,
      client,
      oauth.None(),
      checked,
      redirectUri,
      departure.verifier,
      optionsOf(oidc),
    );
    return oauth.processAuthorizationCodeResponse(oidc.issuer, client, response);
  });
  sessionStorage.removeItem(REAUTHENTICATE);
  if (tokens.access_token.split(".").length !== 3) {
    throw new Error(
      "the issuer's access token is not a JWT. It may need an audience or a resource in --oidc-auth-params",
    );
  }
  return credentialOf(tokens);
}

export async function renew(refreshToken: string): Promise<Credential> {
  const oidc = await requireOidc();
  const client = clientOf(oidc);
  const tokens = await explained(oidc, async () => {
    const response = await oauth.refreshTokenGrantRequest(
      oidc.issuer,
      client,
      oauth.None(),
      refreshToken,
      optionsOf(oidc),
    );
    return oauth.processRefreshTokenResponse(oidc.issuer, client, response);
  });
  return credentialOf({ refresh_token: refreshToken, ...tokens });
}

function clientOf({ clientId }: Oidc): oauth.Client {
  return { client_id: clientId };
}

function optionsOf({ issuer, params }: Oidc): oauth.TokenEndpointRequestOptions {
  return {
    // RFC 8707 has the resource named in the token request too.
    additionalParameters: params?.resource ? { resource: params.resource } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
    [oauth.allowInsecureRequests]: issuer.issuer.startsWith("http:"),
  };
}

function credentialOf({ access_token, refresh_token, expires_in }: oauth.TokenEndpointResponse): Credential {
  const dueAt = expires_in === undefined ? undefined : Date.now() + RENEW_AT * 1000 * expires_in;
  return { token: access_token, renewal: refresh_token ? { refreshToken: refresh_token, dueAt } : undefined };
}

/** The library's messages leave out what the issuer said. */
async function explained<T>({ issuer }: Oidc, exchange: () => Promise<T>): Promise<T> {
  try {
    return await exchange();
  } catch (cause) {
    if (cause instanceof oauth.AuthorizationResponseError || cause instanceof oauth.ResponseBodyError) {
      const said = [cause.error, cause.error_description].filter(Boolean).join(": ");
      throw new IssuerRefusal(`the issuer refused the sign-in: ${said}`, { cause });
    }
    if (cause instanceof oauth.WWWAuthenticateChallengeError) {
      throw new IssuerRefusal("the issuer wants a client secret. Register the console as a public client", { cause });
    }
    if (cause instanceof TypeError || cause instanceof DOMException) {
      throw new Error(`cannot reach ${issuer.token_endpoint}, or it does not allow the origin ${location.origin}`, {
        cause,
      });
    }
    throw cause;
  }
}
