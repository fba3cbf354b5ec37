/* global document */

// What the tests of useChat run on: a server, Chromium, workers and a model.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";
import { Client } from "sessiond";

import { listen, serveGuarded } from "../harness.js";
import { ModelCall } from "./ai-model.js";
import { ALIASES_OF_6 } from "./ai-version.js";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));

export async function setStage(t, browser, version) {
  const { outputFiles, metafile } = await build({
    entryPoints: [pathOf("use-chat-page.js")],
    alias: version === 6 ? ALIASES_OF_6 : {},
    bundle: true,
    minify: true,
    define: { "process.env.NODE_ENV": '"development"' }, // Only then does StrictMode run each effect twice.
    metafile: true,
    write: false,
  });
  assert.equal(
    Object.keys(metafile.inputs).some((path) => path.includes("ai-6-react")),
    version === 6,
  );
  const origin = await listen(t, (request, response) => {
    const isScript = request.url === "/page.js";
    response.setHeader("content-type", `text/${isScript ? "javascript" : "html"}; charset=utf-8`);
    response.setHeader("cache-control", "max-age=3600"); // so that a reload need not compile the script again
    response.end(isScript ? outputFiles[0].contents : '<body><script src="/page.js"></script>');
  });
  const { url, key } = await serveGuarded("--cors-origins", origin, "--owner-rate", "1000", "--poll-interval", "1s");
  const backend = new Client(url, { token: key });

  const requests = new EventEmitter();
  const ran = [];
  const services = await listen(t, async (request, response) => {
    const body = await json(request);
    if (request.url === "/tools") {
      ran.push(body.name);
      response.end("done");
    } else {
      requests.emit("call", new ModelCall(body.messages, response));
    }
  });

  function startWorker(t, agent, leaseMs = 30_000) {
    const env = { SESSIOND_URL: url, SESSIOND_TOKEN: key, OPENAI_BASE_URL: services, TOOLS_URL: `${services}/tools` };
    const worker = spawn(process.execPath, [pathOf("use-chat-worker.js")], {
      env: { ...env, AI_VERSION: version, AGENT: agent, LEASE_MS: leaseMs },
      stdio: ["pipe", "ignore", "pipe"],
    });
    let log = "";
    worker.stderr.on("data", (data) => (log += data));
    worker.on("exit", (code) => code && console.error(log));
    t.after(() => worker.kill("SIGKILL"));
    return worker;
  }
  startWorker(t, "chat");
  const context = await browser.newContext();

  /** Opens a new chat of a new user. */
  async function visit(t, { agent = "chat", mint, ...query } = {}) {
    const owner = randomUUID();
    const calls = on(requests, "call");
    const [errors, located] = [[], []];
    ran.length = 0;
    t.after(() => assert.deepEqual(errors, []));
    t.after(() => calls.return());

    async function openTab() {
      const page = await context.newPage();
      t.after(() => page.close());
      page.on("pageerror", (error) => errors.push(error));
      await page.exposeFunction("fetchToken", () => (mint ? mint(owner) : backend.createUserToken(owner, [agent])));
      await page.exposeFunction("locate", () => tab.locate());
      await page.goto(`${origin}/?${new URLSearchParams({ url, agent, id: "first", ...query })}`);
      const tab = {
        page,
        locate: () => (located.push("Lisbon"), "Lisbon"),
        shows: (...lines) => shows(page, lines),
        click: (name) => page.getByRole("button", { name }).first().click(),
        send: (text, more) => page.evaluate((message) => void globalThis.chat.sendMessage(message), { text, ...more }),
        sessionId: () => page.evaluate(() => globalThis.transport.sessionId(globalThis.chat.id)),
        async reloads(...lines) {
          await page.reload();
          await shows(page, lines);
        },
      };
      await page.waitForFunction(() => globalThis.chat);
      return tab;
    }
    return Object.assign(await openTab(), {
      owner,
      ran,
      located,
      openTab,
      modelCall: async () => (await calls.next()).value[0],
    });
  }
  return { backend, startWorker, visit };
}

/** Waits until the page has those messages, and then that status. */
async function shows(page, lines) {
  const read = () => JSON.stringify(Array.from(document.querySelectorAll("p"), (p) => p.textContent));
  await page.waitForFunction(`(${read})() === ${JSON.stringify(JSON.stringify(lines))}`).catch(async (error) => {
    assert.deepEqual(JSON.parse(await page.evaluate(read)), lines);
    throw error;
  });
}
