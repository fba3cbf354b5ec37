// With a real OIDC issuer, and tokens that last two seconds.

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, test } from "node:test";
import Provider from "oidc-provider";

import { launchBrowser, openTab, visitor } from "./browser.js";
import { startModel } from "./model.js";
import { freePorts, startServers } from "./servers.js";

let model, servers, browser, app, issuer;

before(async () => {
  model = await startModel();
  const [port] = await freePorts(1);
  const oidc = { OIDC_ISSUER: `http://127.0.0.1:${port}`, OIDC_CLIENT_ID: "chat", OIDC_CLIENT_SECRET: "for tests" };
  servers = await startServers({ ...model.env, ...oidc, CHAT_TOKEN_SECONDS: "2" });
  [app] = servers.apps;
  const clients = [{ client_id: "chat", client_secret: "for tests", redirect_uris: [`${app.url}/signed-in`] }];
  issuer = new Provider(oidc.OIDC_ISSUER, { clients, pkce: { required: () => true } }).listen(port, "127.0.0.1");
  [browser] = await Promise.all([launchBrowser(), app.start(), once(issuer, "listening")]);
});
after(() => Promise.all([browser?.close(), servers?.stop(), model.close(), issuer?.close().closeAllConnections()]));

async function signIn(tab, name) {
  await tab.page.getByPlaceholder("Enter any login").fill(name);
  await tab.page.getByPlaceholder("and password").fill("any");
  await tab.button("Sign-in").click();
  await tab.button("Continue").click();
  await tab.sidebar.getByText(name, { exact: true }).waitFor();
}

async function signedIn(t, name) {
  const tab = await openTab(await visitor(t, browser), app.url);
  await signIn(tab, name);
  return tab;
}

test("a user has their chats on any device, and the next one at the browser has not", async (t) => {
  const name = '"><i>$user';
  const laptop = await signedIn(t, name);
  await laptop.send("Mine");
  await model.reply("Yours");
  const phone = await signedIn(t, name);
  await phone.lists("Mine");

  const second = await openTab(phone.page.context(), laptop.page.url());
  await second.shows("Mine", "Yours");
  await phone.button("Sign out").click();
  await second.button("Sign-in").waitFor();
  await second.page.close();
  await phone.page.goto(app.url);
  await signIn(phone, "other");
  await phone.sidebar.getByText("No chats yet").waitFor();

  const unasked = await fetch(`${app.url}/signed-in?code=a&state=b`);
  assert.deepEqual([unasked.status, unasked.headers.get("Set-Cookie")], [400, null]);
});

test("an answer streams on past its token's expiry, and a cookie's end is shown", async (t) => {
  const tab = await signedIn(t, "user");
  await tab.send("Question");
  const call = await model.next();
  call.say("Before");
  await tab.shows("Question", "Before", "Answering…");
  // sessiond ends the stream with its token.
  await tab.page.waitForRequest(/TurnService\/Events/);
  call.end(" and after");
  await tab.shows("Question", "Before and after");

  await tab.page.context().clearCookies({ name: "chat" });
  await tab.notice("You are signed out. Sign in");
  await tab.button("Sign in").click();
  await tab.sidebar.getByText("Question").waitFor();
});
