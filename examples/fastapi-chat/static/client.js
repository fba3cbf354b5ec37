// The page's client of sessiond. It asks the app for a user token, and for another when that one expires.

import { Client, signal } from "./vendor.js";

export const { sessiond, agent, user } = document.body.dataset;
export const signedOut = signal(false);

export const client = new Client(sessiond, { token: async () => (await post("/token")).json() });

export async function signOut() {
  await post("/sign-out");
  announceSignOut.postMessage("");
  forgetUser();
}

// Another tab's token would work until it expired.
const announceSignOut = new BroadcastChannel("sign-out");
announceSignOut.onmessage = forgetUser;

function forgetUser() {
  sessionStorage.clear();
  addEventListener("pageshow", () => location.reload()); // or Back could restore this page, with its token
  location.replace("/");
}

async function post(path) {
  const response = await fetch(path, { method: "POST", headers: { "X-Requested-With": "chat" } });
  signedOut.value = response.status === 401;
  if (!response.ok) {
    throw new Error(`the app answered with HTTP ${response.status}`);
  }
  return response;
}
