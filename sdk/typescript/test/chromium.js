import assert from "node:assert/strict";

import { chromium } from "playwright-core";

import { exec } from "./harness.js";

/** Starts a browser that reaches only loopback, for the length of a test. If there is none, it skips the test. */
export async function launchChromium(t) {
  const found = await exec("sh", ["-c", 'command -v "${CHROMIUM:-chromium}"']).catch(() => undefined);
  if (!found) {
    assert.notEqual(process.env.CI, "true", "there is no chromium");
    return t.skip("install chromium, or name it in CHROMIUM");
  }
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath: found.stdout.trim(), args });
  t.after(() => browser.close());
  return browser;
}
