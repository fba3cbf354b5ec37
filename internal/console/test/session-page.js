// What the tests of a session's page share.
import assert from "node:assert/strict";

export const at = (session, more) => `#${new URLSearchParams({ session, ...more })}`;

export const sees = (scope, selector, hasText) =>
  scope.locator(selector, { hasText }).filter({ visible: true }).first().waitFor();

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

export const press = (scope, name) => button(scope, name).click();

export const openTab = (page, name) => page.getByRole("tab", { name }).click();

export const fact = (page, name, value) => sees(page, `dt:text-is("${name}") + dd`, value);

export const suspend = (turn, ...waits) => turn.complete([], { outcome: "TURN_STATE_SUSPENDED", waits });

// Waits until the elements' texts are exactly these.
export function lists(page, selector, texts) {
  const shown = ([selector, want]) =>
    JSON.stringify([...document.querySelectorAll(selector)].map((node) => node.textContent)) === want;
  return page
    .waitForFunction(shown, [selector, JSON.stringify(texts)])
    .catch(async () => assert.deepEqual(await page.locator(selector).allTextContents(), texts));
}

export async function send(page, text) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

export const painted = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

export async function assertFits(page) {
  const overflowing = () =>
    [document.documentElement, ...document.querySelectorAll(".session, .session > *")]
      .filter((node) => node.scrollWidth > node.clientWidth)
      .map((node) => node.className);
  assert.deepEqual(await page.evaluate(overflowing), []);
}

// Presses Tab until the element has the focus.
export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; !(await locator.evaluate((node) => node === document.activeElement)); presses++) {
    assert.ok(presses < 100, "the keyboard does not reach it");
    await page.keyboard.press("Tab");
  }
}
