// The token lasts as long as the tab, and no other tab shares it.
const TOKEN = "sessiond-token";
const RENEWAL = "sessiond-renewal";

export interface Credential {
  token: string;
  /** Set if the issuer gave a refresh token. `dueAt` is in milliseconds, and absent if the issuer gave no lifetime. */
  renewal?: { refreshToken: string; dueAt?: number };
}

export function loadCredential(): Credential | undefined {
  const token = sessionStorage.getItem(TOKEN);
  return token ? { token, renewal: JSON.parse(sessionStorage.getItem(RENEWAL) ?? "null") ?? undefined } : undefined;
}

export function storeCredential({ token, renewal }: Credential): void {
  sessionStorage.setItem(TOKEN, token);
  sessionStorage.setItem(RENEWAL, JSON.stringify(renewal ?? null));
}

export function forgetCredential(): void {
  sessionStorage.removeItem(TOKEN);
  sessionStorage.removeItem(RENEWAL);
}
