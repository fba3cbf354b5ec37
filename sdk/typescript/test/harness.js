import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { Worker } from "sessiond/worker";

export const binary = process.env.SESSIOND_BIN;
export const exec = promisify(execFile);

const atExit = [];
process.on("exit", () => atExit.reverse().forEach((clean) => clean()));
process.on("SIGTERM", () => process.exit(1)); // as when the runner times out, so that no server is left behind

export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "sessiond-ts-"));
  atExit.push(() => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  return directory;
}

/** Starts a real server, which lasts as long as this process, and returns its URL. */
export async function serve(...flags) {
  if (!binary) {
    throw new Error("SESSIOND_BIN is not set; make test sets it");
  }
  const always = "serve --store sqlite::memory: --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --log-format json";
  const server = spawn(binary, [...always.split(" "), ...flags], { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  atExit.push(() => server.kill("SIGKILL"));
  let log = "";
  for await (const line of createInterface({ input: server.stderr })) {
    log += `${line}\n`;
    if (line.includes('"listener":"public"')) {
      server.unref();
      server.stderr.resume().unref();
      return `http://${JSON.parse(line).address}`;
    }
  }
  throw new Error(`the server did not start:\n${log}`);
}

/** As {@link serve}, with authentication. It also returns an admin's key. */
export async function serveGuarded(...flags) {
  const keys = ["--keys-file", join(temporaryDirectory(), "keys")];
  const { stdout: key } = await exec(binary, ["keys", "create", ...keys, "--tenant", "acme", "--role", "admin"]);
  return { url: await serve(...keys, ...flags), key };
}

/** Serves HTTP for the length of a test, and returns the URL. */
export async function listen(t, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Returns a session id and a worker whose agent is the test's alone. The worker's warnings are collected. */
export function cast(t, client, config = {}) {
  const [sessionId, agent, warnings] = [randomUUID(), randomUUID(), []];
  const logger = { warn: (message, details) => warnings.push({ message, ...details }) };
  const worker = new Worker(client, { agent, logger, shutdownGraceMs: 0, ...config });
  t.after(() => worker.close().catch(() => {}));
  return {
    sessionId,
    agent,
    worker,
    warnings,
    runTurn: (handler, options) => worker.runTurn(sessionId, { input: "", ...options }, handler),
    transcript: async (view) => (await client.readTranscript(sessionId, { view })).map((entry) => entry.message),
  };
}

export function deferred() {
  let resolve;
  return { promise: new Promise((settle) => (resolve = settle)), resolve };
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) {
    items.push(item);
  }
  return items;
}
