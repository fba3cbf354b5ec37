import assert from "node:assert/strict";

export const sees = (scope, selector, hasText) =>
  scope.locator(selector, { hasText }).filter({ visible: true }).first().waitFor();
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const press = (scope, name) => button(scope, name).click();
export const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();
export const panel = (page, name) => page.getByRole("region", { name });

// Waits until the elements' texts are exactly these.
export function lists(page, selector, texts) {
  const matches = ([selector, want]) =>
    JSON.stringify([...document.querySelectorAll(selector)].map((node) => node.textContent)) === want;
  return page
    .waitForFunction(matches, [selector, JSON.stringify(texts)])
    .catch(async () => assert.deepEqual(await page.locator(selector).allTextContents(), texts));
}

export const listsSessions = (page, ...ids) => lists(page, ".session-row strong", ids);

// The lists are read again when the page comes back into view, which spares a test their pause.
export const revisit = (page) => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; !(await locator.evaluate((node) => node === document.activeElement)); presses++) {
    assert.ok(presses < 60, `Tab does not reach ${locator}`);
    await page.keyboard.press("Tab");
  }
}

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

export async function signOut(page) {
  await page.getByRole("button", { name: /^Account/ }).click();
  await press(page, "Sign out");
  await heading(page, "Sign in");
}

export const suspend = (turn, ...waits) => turn.complete([], { outcome: "TURN_STATE_SUSPENDED", waits });
export const fail = (turn, reason, message) =>
  turn.complete([], { outcome: "TURN_STATE_FAILED", error: { reason, message } });
