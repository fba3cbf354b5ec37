import assert from "node:assert/strict";
import { request as httpRequest } from "node:http";
import { after, beforeEach, test } from "node:test";
import { assertAccessible, client, useConsole } from "./harness.js";
import { heading, listsSessions, press, revisit, sees, signIn, signOut, suspend } from "./helpers.js";
import { CLIENT_ID, RESOURCE, listen, startIssuer } from "./issuer.js";

const claims = { tenant: "acme", role: "admin" };
const accounts = {
  operator: { claims },
  renewed: { claims, refresh: true },
  brief: { claims, refresh: true, lifetime: 3 },
  unrenewed: { claims, lifetime: 3 },
  leaver: { claims, refresh: true, lifetime: 3 },
  tenantless: { claims: { role: "admin" }, refresh: true },
  roleless: { claims: { tenant: "acme" } },
  customer: { claims: { tenant: "acme", role: "user" } },
};
const issuer = await startIssuer(accounts);
const shared = useConsole({
  more: [
    `--oidc-issuer=${issuer.url}`,
    "--oidc-audience=sessiond",
    `--oidc-client-id=${CLIENT_ID}`,
    "--oidc-scopes=openid,api",
    `--oidc-auth-params=resource=${RESOURCE}`,
  ],
});

// It serves the gateway under /ops/ and nowhere else.
const proxy = await listen((request, response) => {
  if (!request.url.startsWith("/ops/")) return response.writeHead(404).end();
  const { method, headers } = request;
  const onward = httpRequest(shared.server.url + request.url.slice("/ops".length), { method, headers }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
  );
  request.pipe(onward).on("error", () => response.destroy());
});

let acme;
beforeEach(async () => {
  issuer.grants.length = 0;
  if (acme) return;
  issuer.register([`${shared.server.url}/console/`, `${proxy.url}/ops/console/`]);
  acme = client(shared.server, shared.server.key("acme", "admin"));
  await acme.hold("s");
});
after(() => (issuer.close(), proxy.close()));

const leave = (page) => page.getByRole("button", { name: /^Continue with/ }).click();
const storedToken = (page) => page.evaluate(() => sessionStorage.getItem("sessiond-token"));

async function logIn(page, account) {
  await leave(page);
  await page.getByRole("textbox", { name: "Account" }).fill(account);
  await press(page, "Log in");
}

test("a sign-in through the issuer returns to the link that was opened, behind a prefix too", async (t) => {
  for (const url of [`${shared.server.url}/console/`, `${proxy.url}/ops/console/`]) {
    const page = await shared.open(t, { url, hash: "#session=s&tab=turns" });
    await page.locator("button:focus", { hasText: "Continue with" }).waitFor();
    await assertAccessible(page);
    await logIn(page, "operator");
    await heading(page, "s");
    assert.equal(page.url(), `${url}#session=s&tab=turns`);
    await page.reload();
    await heading(page, "s");

    await signOut(page);
    assert.equal(page.url(), url);
    assert.equal(await storedToken(page), null);
    await logIn(page, "customer");
    await heading(page, "The console is for operators");
  }
});

test("the page may call the token endpoint, and nothing else of the issuer", async (t) => {
  const page = await shared.open(t);
  await signIn(page, acme.token);
  await heading(page, "Overview");
  page.removeAllListeners("console");
  const blocked = await page.evaluate(
    (url) =>
      new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        fetch(url).then(
          () => resolve("nothing"),
          () => {},
        );
      }),
    `${issuer.url}/.well-known/openid-configuration`,
  );
  assert.equal(blocked, "connect-src");
});

test("a reply with another state is not redeemed", async (t) => {
  const page = await shared.open(t);
  await page.route(`${issuer.url}/auth?*`, (route) => {
    const url = new URL(route.request().url());
    url.searchParams.set("state", "another");
    return route.continue({ url: url.href });
  });
  await logIn(page, "operator");
  await sees(page, "[role=alert]", "not started in this tab");
  assert.equal(page.url(), `${shared.server.url}/console/`);
  assert.deepEqual(issuer.grants, []);
});

test("the issuer's refusal and a token without tenant or role are shown, and another account can be tried", async (t) => {
  const page = await shared.open(t, { hash: "#session=s" });
  await leave(page);
  await press(page, "Deny");
  await sees(page, "[role=alert]", "access_denied: <b>not today</b>");
  await logIn(page, "tenantless");
  await sees(page, "[role=alert]", 'it has no "tenant" claim');
  await logIn(page, "roleless");
  await sees(page, "[role=alert]", 'its "role" claim has none of');
  assert.equal(await storedToken(page), null);
  await logIn(page, "operator");
  await heading(page, "s");
});

test("a token is renewed once before it expires, however many calls want it", async (t) => {
  const page = await shared.open(t);
  await logIn(page, "renewed");
  await listsSessions(page, "s");
  const first = await storedToken(page);
  const used = page.waitForResponse(
    async (response) =>
      response.url().endsWith("/ListRecords") &&
      response.ok() &&
      response.request().headers().authorization !== `Bearer ${first}`,
  );
  await page.clock.setSystemTime(Date.now() + 500_000);
  await revisit(page);
  await used;
  assert.deepEqual(issuer.grants, ["authorization_code", "refresh_token"]);
});

test("a token that the gateway finds expired is renewed, though the page's clock has stood still", async (t) => {
  const page = await shared.open(t);
  await page.clock.setFixedTime(Date.now());
  await logIn(page, "brief");
  await page.waitForResponse((response) => response.status() === 401);
  await acme.hold("later");
  t.after(() => acme.rpc("RecordService/DeleteRecord", { sessionId: "later" }));
  await revisit(page);
  await listsSessions(page, "later", "s");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("a token that cannot be renewed leads back to the sign-in, with the link kept", async (t) => {
  await Promise.all(
    ["unrenewed", "leaver"].map(async (account) => {
      const page = await shared.open(t, { hash: "#session=s" });
      await logIn(page, account);
      await page.waitForFunction(() => sessionStorage.getItem("sessiond-token"));
      delete accounts[account];
      await heading(page, "Sign in");
      await sees(page, "[role=alert]", "expired");
      assert.equal(new URL(page.url()).hash, "#session=s");
    }),
  );
});

test("what was typed outlasts a token's end and a new sign-in, and an answer is still refused if it is late", async (t) => {
  const held = await acme.hold("asking");
  t.after(() => acme.rpc("RecordService/DeleteRecord", { sessionId: "asking" }));
  const turn = await held.begin("refund");
  await suspend(turn, { name: "approve", question: "Refund 20?" });
  const page = await shared.open(t, { hash: "#session=asking" });
  await logIn(page, "operator");
  const [answer, message] = ["Answer to approve", "Message"].map((name) => page.getByLabel(name, { exact: true }));
  await answer.fill("only half");
  await message.fill("a long letter");
  await press(page, "New session");
  await page.getByLabel("First message").fill("another letter");

  // The gateway refuses this token as it does an expired one.
  await page.route("**/aimon.session.v1.*/*", (route) =>
    route.continue({ headers: { ...route.request().headers(), authorization: "Bearer expired" } }),
  );
  await revisit(page);
  await heading(page, "Sign in");
  await page.unrouteAll();
  await acme.rpc("TurnService/Answer", { sessionId: "asking", turnId: turn.turnId, name: "approve", answer: "no" });
  await logIn(page, "operator");

  assert.equal(await message.inputValue(), "a long letter");
  assert.equal(await answer.inputValue(), "only half");
  await answer.press("Enter");
  await sees(page, ".question .problem", "answered");
  await press(page, "New session");
  assert.equal(await page.getByLabel("First message").inputValue(), "another letter");
});
