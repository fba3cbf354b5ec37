// Real processes, on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const APP = join(import.meta.dirname, "..");

const inherited = Object.entries(process.env).filter(([name]) => !/^(SESSIOND|OTEL|OPENAI|OIDC|CHAT)_/.test(name));
const children = new Set();
process.on("exit", () => children.forEach((child) => child.kill()));

export function tempDir() {
  const path = mkdtempSync(join(tmpdir(), "fastapi-chat-"));
  process.on("exit", () => rmSync(path, { recursive: true, force: true }));
  return path;
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** A process that can be started again. `start` waits until its output matches `ready`. */
export class Process {
  log = "";
  #output = new EventEmitter();

  constructor(command, ready, env = {}) {
    Object.assign(this, { command, ready, env });
  }

  start() {
    const [file, ...args] = this.command;
    const child = (this.child = spawn(file, args, { env: { ...Object.fromEntries(inherited), ...this.env } }));
    const from = this.log.length;
    children.add(child);
    this.closed = once(child, "close");
    return new Promise((resolve, reject) => {
      const read = (text) => {
        this.log += text;
        this.#output.emit("data");
        if (this.ready.test(this.log.slice(from))) {
          resolve(this);
        }
      };
      child.stdout.on("data", read);
      child.stderr.on("data", read);
      this.closed.then(([code]) => reject(new Error(`${file} has exited with ${code}:\n${this.log}`)), reject);
    });
  }

  async prints(text) {
    const signal = AbortSignal.timeout(20_000);
    while (!this.log.includes(text)) {
      await once(this.#output, "data", { signal }).catch(() => assert.fail(`no "${text}" in:\n${this.log}`));
    }
  }

  /** Returns the exit code. */
  async stop(signal = "SIGKILL") {
    this.child?.kill(signal);
    return (await this.closed)?.[0];
  }
}

/** Starts sessiond, and prepares a replica for each set of variables. */
export async function startServers(...environments) {
  const [port, ...appPorts] = await freePorts(environments.length + 1);
  const [data, url] = [tempDir(), `http://127.0.0.1:${port}`];
  const origins = appPorts.map((each) => `http://127.0.0.1:${each}`);
  writeFileSync(join(data, "secret"), randomUUID());

  const flags = [`--listen=127.0.0.1:${port}`, "--admin-listen=127.0.0.1:0", `--cors-origins=${origins}`];
  const files = [`--store=sqlite:${data}/db`, `--events-token-secret-file=${data}/secret`];
  const sessiond = await new Process([process.env.SESSIOND_BIN, "serve", ...flags, ...files], /msg=ready/).start();

  const shared = { SESSIOND_URL: url, CHAT_SECRET: randomUUID() };
  const uvicorn = [process.env.PYTHON, "-m", "uvicorn", "chat.app:app", `--app-dir=${APP}`];
  const apps = environments.map((env, index) => {
    const app = new Process([...uvicorn, `--port=${appPorts[index]}`], /running on/, { ...shared, ...env });
    return Object.assign(app, { url: origins[index] });
  });
  const stop = () => Promise.all([...apps, sessiond].map((each) => each.stop()));
  return { sessiond: Object.assign(sessiond, { url }), apps, stop };
}
