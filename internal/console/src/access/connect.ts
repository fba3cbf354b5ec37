import { Client, type ExpiringToken, hasReason } from "sessiond";

import { type Credential, loadCredential, storeCredential } from "./credential.js";
import { IssuerRefusal, renew } from "./oidc.js";

/** The address is relative, so that a proxy may put a prefix before it. */
export const gatewayUrl = new URL("..", location.href).href.replace(/\/$/, "");

export interface Listeners {
  /** The gateway refuses the token, and no other can be had. */
  onRefused(error: unknown): void;
  onReachable(reachable: boolean): void;
}

/** Returns a client that sends the stored token, and renews it. After `signal`, it stores and reports nothing. */
export function connect({ onRefused, onReachable }: Listeners, signal: AbortSignal): Client {
  let credential: Credential = loadCredential() ?? { token: "" };
  let refusedHeader: string | null = null;
  let renewing: Promise<void> | undefined;
  let checking: Promise<unknown> | undefined;
  const isRefused = (): boolean => refusedHeader === `Bearer ${credential.token}`;

  async function replace(refreshToken: string): Promise<void> {
    try {
      credential = await renew(refreshToken);
    } catch (error) {
      if (error instanceof IssuerRefusal) {
        credential = { token: credential.token };
      } else if (isRefused()) {
        throw error;
      }
    }
    if (!signal.aborted) {
      storeCredential(credential);
    }
  }

  async function token(): Promise<ExpiringToken> {
    const { renewal } = credential;
    if (renewal && (isRefused() || Date.now() >= (renewal.dueAt ?? Infinity))) {
      // Calls share one renewal, since a refresh token may be good only once.
      await (renewing ??= replace(renewal.refreshToken).finally(() => (renewing = undefined)));
    }
    // With a time that has passed, the client asks before each call, and again after a refusal.
    return { token: credential.token, expiresAt: new Date(0) };
  }

  const watchedFetch: typeof fetch = async (url, init) => {
    const response = await fetch(url, init).catch((error: unknown) => {
      if (!signal.aborted && !init?.signal?.aborted) {
        onReachable(false);
      }
      throw error;
    });
    if (signal.aborted) {
      return response;
    }
    onReachable(![502, 503, 504].includes(response.status));
    if (response.status === 401) {
      refusedHeader = new Headers(init?.headers).get("Authorization");
      // One refusal may only mean that the token was due for renewal.
      checking ??= client
        .getIdentity({ signal })
        .catch((error: unknown) => hasReason(error, "UNAUTHENTICATED") && onRefused(error))
        .finally(() => (checking = undefined));
    }
    return response;
  };

  const client = new Client(gatewayUrl, { token, fetch: watchedFetch });
  return client;
}
