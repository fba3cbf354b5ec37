import assert from "node:assert/strict";
import { chromium } from "playwright-core";

// Each window would start two renderers for its address bar. The flag replaces Playwright's, so the rest are from that.
const DISABLED = [
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup",
  "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding",
  "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints",
];

export function launchBrowser() {
  const args = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    `--disable-features=${DISABLED}`,
  ];
  return chromium.launch({ executablePath: process.env.CHROMIUM, args });
}

/** A new visitor. The test fails if one of their pages throws or breaks its content security policy. */
export async function visitor(t, browser, options) {
  const context = await browser.newContext({ reducedMotion: "reduce", ...options });
  const faults = [];
  context.setDefaultTimeout(20_000);
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return context;
}

export async function openTab(context, url) {
  const page = await context.newPage();
  await page.goto(url);
  return new Tab(page);
}

export class Tab {
  constructor(page) {
    this.page = page;
    this.box = page.getByRole("textbox", { name: "Message", exact: true });
    this.log = page.getByRole("log");
    this.sidebar = page.getByRole("navigation");
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  async send(text, key = "Enter") {
    await this.box.fill(text);
    await this.box.press(key);
  }

  /** Waits until the transcript has just these messages and notes. */
  shows(...texts) {
    return this.has(".bubble, .markdown:not(:empty), .status, .tool summary", texts);
  }

  lists(...titles) {
    return this.has(".chats li", titles);
  }

  notice(text) {
    return this.has("[role=status]", [text]);
  }

  alert(text) {
    return this.has("main [role=alert]", [text]);
  }

  draft(text) {
    return this.has("#message", [text]);
  }

  /** Waits until the elements have these texts, or match these patterns. */
  async has(selector, expected) {
    const read = (all) => all.map((each) => each.value || each.innerText.replace(/\s+/g, " ").trim());
    for (const deadline = Date.now() + 20_000; ; await this.frame()) {
      const texts = await this.page.locator(selector).evaluateAll(read);
      const actual = texts.map((text, index) => (expected[index]?.test?.(text) ? expected[index] : text));
      try {
        return assert.deepEqual(actual, expected);
      } catch (error) {
        if (Date.now() > deadline) {
          throw error;
        }
      }
    }
  }

  frame() {
    return this.page.evaluate(() => new Promise(requestAnimationFrame));
  }

  /** How far the view is from the top and from the end. */
  async scroll() {
    await this.frame();
    await this.frame();
    return this.log.evaluate((log) => ({
      top: log.scrollTop,
      rest: Math.floor(Math.max(0, log.scrollHeight - log.scrollTop - log.clientHeight)),
    }));
  }

  /** Calls sessiond with the page's own client and token. */
  call(method, ...args) {
    return this.page.evaluate(
      async ([method, args]) => {
        const { client } = await import("/static/client.js");
        return client[method](...args).then(
          (result) => result?.sessionId ?? "ok",
          (error) => error.reason,
        );
      },
      [method, args],
    );
  }

  get chatId() {
    return new URL(this.page.url()).hash.slice(1);
  }
}
