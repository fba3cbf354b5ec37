import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, assertAccessible, said, useConsole } from "./harness.js";
import { button, heading, listsSessions, press, revisit, sees, signIn, signOut, tabTo } from "./helpers.js";

const shared = useConsole();

test("a key is asked for until one is good, and again once it is revoked", async (t) => {
  const { hold, name } = shared.tenant();
  await (await hold("s")).append([said("USER", "a secret")]);
  const page = await shared.open(t, { hash: "#session=s" });
  await heading(page, "Sign in");
  assert.equal(await page.getByRole("alert").count(), 0);
  await signIn(page, "nonsense");
  await sees(page, "[role=alert]", "token");
  await assertAccessible(page);

  const key = shared.server.key(name, "caller");
  await signIn(page, ` Bearer ${key} `);
  await page.getByText("a secret").waitFor();
  assert.ok(!(await page.evaluate(() => location.href + JSON.stringify(localStorage) + document.cookie)).includes(key));

  shared.server.keys("revoke", key);
  await revisit(page);
  await heading(page, "Sign in");
  await sees(page, "[role=alert]", "token");
  assert.equal(await page.getByText("a secret").count(), 0);
  assert.equal(new URL(page.url()).hash, "#session=s");
});

test("signing out clears the token and the address", async (t) => {
  const { hold, token } = shared.tenant();
  await hold("private");
  const page = await shared.open(t, { token, hash: "#session=private&agent=support" });
  await heading(page, "private");
  await signOut(page);
  assert.equal(page.url(), `${shared.server.url}/console/`);
  assert.equal(await page.title(), "sessiond");
  assert.ok(!(await page.evaluate(() => JSON.stringify(sessionStorage))).includes(token));
  await page.reload();
  await signIn(page, token);
  await heading(page, "Overview");
});

for (const [how, options, use] of [
  ["touch", PHONE, (page, action) => action.tap({ force: true })],
  ["keyboard", {}, (page, action) => tabTo(page, action).then(() => page.keyboard.press("Enter"))],
]) {
  test(`an action that the token may not take shows why, by ${how}`, async (t) => {
    const { hold, name } = shared.tenant();
    await hold("s");
    const page = await shared.open(t, { token: shared.server.key(name, "worker"), ...options });
    async function refuses(name, role) {
      const reason = page.getByRole("tooltip").filter({ hasText: `This needs a token with the ${role} role.` });
      assert.ok(await button(page, name).isDisabled());
      assert.equal(await reason.count(), 0);
      await use(page, button(page, name));
      const { x, y, width, height } = await reason.boundingBox();
      assert.ok(x >= 0 && y >= 0 && x + width <= page.viewportSize().width && y + height <= page.viewportSize().height);
      assert.equal(await page.getByRole("dialog").count(), 0);
    }
    await listsSessions(page, "s");
    await refuses("New session", "caller");
    await page.locator(".session-row").press("Enter");
    await refuses("Delete", "admin");
  });
}

test("an end user's token is told that the console is not for it", async (t) => {
  const { token } = await shared.tenant().rpc("AccessService/CreateUserToken", { owner: "u7", agents: ["support"] });
  const page = await shared.open(t, { token });
  await heading(page, "The console is for operators");
  assert.equal(await page.getByRole("alert").count(), 0);
  await press(page, "Sign out");
  await heading(page, "Sign in");
});

test("a gateway that cannot be reached at first is tried again, with the same token", async (t) => {
  const page = await shared.open(t, shared.tenant());
  await heading(page, "Overview");
  await page.route("**/GetIdentity", (route) => route.fulfill({ status: 404 }), { times: 1 });
  await page.reload();
  await heading(page, "Cannot reach sessiond");
  await press(page, "Try again");
  await heading(page, "Overview");
});

test("unsent text is shown to nobody else, and is erased by signing out", async (t) => {
  const { hold, name, token } = shared.tenant();
  await hold("s");
  const key = shared.server.key(name, "caller");
  const page = await shared.open(t, { token: key, hash: "#session=s" });
  const message = page.getByLabel("Message", { exact: true });
  const isStored = async (text) => (await page.evaluate(() => JSON.stringify(sessionStorage))).includes(text);
  await message.fill("a secret");
  shared.server.keys("revoke", key);
  await revisit(page);
  await heading(page, "Sign in");
  assert.ok(await isStored("a secret"));
  await signIn(page, token);
  assert.equal(await message.inputValue(), "");
  assert.ok(!(await isStored("a secret")));

  // This one fails, and would go back to its field, only after the sign-out.
  const held = new Promise((resolve) => page.route("**/Submit", resolve));
  await message.fill("on its way");
  await page.keyboard.press("Enter");
  await message.fill("unsent");
  await signOut(page);
  await (await held).fulfill({ status: 400 });
  await signIn(page, token);
  await page.locator(".session-row").click();
  assert.equal(await message.inputValue(), "");
  assert.deepEqual([await isStored("on its way"), await isStored("unsent")], [false, false]);
});

test("a page that Back restores after a sign-out is signed out too", async (t) => {
  const page = await shared.open(t, shared.tenant());
  await heading(page, "Overview");
  // Playwright turns the back/forward cache off, so this is what a later page of the tab and the browser would do.
  await page.evaluate(() => {
    sessionStorage.clear();
    dispatchEvent(new PageTransitionEvent("pageshow", { persisted: true }));
  });
  await heading(page, "Sign in");
});
