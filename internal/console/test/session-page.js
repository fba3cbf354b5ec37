// What the tests of a session's page share.
import assert from "node:assert/strict";
import { sees } from "./helpers.js";

export const at = (session, more) => `#${new URLSearchParams({ session, ...more })}`;

export const openTab = (page, name) => page.getByRole("tab", { name }).click();

export const fact = (page, name, value) => sees(page, `dt:text-is("${name}") + dd`, value);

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
