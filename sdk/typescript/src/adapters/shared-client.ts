import { Client } from "../client.js";

let shared: { settings: string; client: Client } | undefined;

/** The process's client for `SESSIOND_URL` and `SESSIOND_TOKEN`, which an adapter uses unless it is given one. */
export function sharedClient(): Client {
  const settings = JSON.stringify([process.env.SESSIOND_URL, process.env.SESSIOND_TOKEN]);
  if (shared?.settings !== settings) {
    shared = { settings, client: new Client() };
  }
  return shared.client;
}
