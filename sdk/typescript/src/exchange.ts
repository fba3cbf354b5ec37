import type { Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";

import type { Gateway } from "./gateways.js";

/** One request and its reply. It keeps the HTTP status, which Connect's errors do not carry. */
export class Exchange {
  readonly transport: Transport;
  readonly fetch: typeof fetch;
  /** Undefined until the reply begins. */
  status: number | undefined;

  constructor(
    readonly gateway: Gateway,
    readonly token: string | undefined,
    /** What every request carries, the token included. */
    readonly headers: Record<string, string>,
    send: typeof fetch = fetch,
  ) {
    this.fetch = async (url, init) => {
      // Connect makes a redirect fail as a broken connection does, and that would be retried.
      const response = await send(url, { ...init, redirect: "manual" });
      this.status = response.status;
      return response;
    };
    this.transport = createConnectTransport({ baseUrl: gateway.baseUrl, useBinaryFormat: true, fetch: this.fetch });
  }
}
