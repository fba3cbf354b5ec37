import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";
import { Client } from "sessiond";

import { cast, deferred, listen, serve, temporaryDirectory } from "./harness.js";

const chromium = process.env.CHROMIUM ?? "chromium";
const message = '{"zz":1,"a.b":{"$y":1.10,"b":9007199254740993}}';

async function bundle(entry) {
  const stdin = { contents: `export * from "${entry}"`, resolveDir: fileURLToPath(new URL(".", import.meta.url)) };
  const { outputFiles } = await build({
    stdin,
    bundle: true,
    platform: "browser",
    format: "esm",
    write: false,
    logLevel: "silent",
  });
  return outputFiles[0].text;
}

// This function runs in the page.
async function visit({ Client, EventKind }, url, sessionId, agent) {
  const client = new Client(url);
  const { turnId } = await client.submit({ sessionId, agent, input: "세션" });
  const streamed = [];
  for await (const event of client.events(sessionId, { turnId })) {
    if (event.kind === EventKind.DATA) {
      streamed.push(event.data);
      await client.interrupt(sessionId);
    }
  }
  const [{ message }] = await client.readTranscript(sessionId);
  return { streamed, message, reason: await client.getRecord("none").catch((error) => error.reason) };
}

test("the caller's entry point bundles for a browser, and the worker's does not", async () => {
  assert.match(await bundle("sessiond"), /submitAndWait/);
  await assert.rejects(bundle("sessiond/worker"), /Could not resolve "node:/);
});

test("a page in Chromium submits, streams, interrupts and reads", async (t) => {
  const report = deferred();
  const files = { "/sessiond.js": ["text/javascript", await bundle("sessiond")] };
  const origin = await listen(t, (request, response) => {
    const [type, body] = files[request.url] ?? ["text/plain", ""];
    if (request.method === "POST") {
      report.resolve(json(request));
    }
    response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(body);
  });
  const url = await serve("--cors-origins", origin);
  const { sessionId, agent, worker } = cast(t, new Client(url));
  void worker.run(async (turn) => {
    turn.history.append(message);
    await Promise.all([once(turn.signal, "abort"), turn.emit(turn.input)]);
  });
  files["/"] = [
    "text/html",
    `<script type="module">
      import("/sessiond.js").then((sdk) => (${visit})(sdk, ...${JSON.stringify([url, sessionId, agent])}))
        .catch(String).then((result) => fetch("/report", { method: "POST", body: JSON.stringify(result) }));
    </script>`,
  ];

  const flags = [
    ...["--headless", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"],
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []), // Chromium will not start as root with its sandbox
    ...["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", `--user-data-dir=${temporaryDirectory()}`],
  ];
  const browser = spawn(chromium, [...flags, origin], { stdio: ["ignore", "ignore", "pipe"] });
  try {
    await once(browser, "spawn");
  } catch (error) {
    assert.notEqual(process.env.CI, "true", error);
    return t.skip("install chromium, or name it in CHROMIUM");
  }
  // Its child processes write to the profile after it has exited. They share its stderr, so "close" waits for them.
  browser.stderr.resume();
  const exited = once(browser, "close");
  t.after(() => (browser.kill(), exited));
  assert.deepEqual(await Promise.race([report.promise, exited]), {
    streamed: ["세션"],
    message,
    reason: "SESSION_NOT_FOUND",
  });
});
