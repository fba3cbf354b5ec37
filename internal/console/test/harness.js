import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before } from "node:test";
import { chromium } from "playwright-core";

const binary = process.env.SESSIOND_BIN;
const axeSource = readFileSync(new URL(import.meta.resolve("axe-core/axe.min.js")), "utf8");
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(SESSIOND|OTEL)_/.test(name)));

// Each window would start spare renderers, two of them for its address bar. The flag replaces Playwright's, so the rest are from that.
const DISABLED = [
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,SpareRendererForSitePerProcess",
  "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding",
  "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints",
];

export const launchBrowser = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", `--disable-features=${DISABLED}`],
  });

// The real binary, on a free loopback port and a database of its own.
export async function startServer({ secured, more = [] }) {
  const cwd = mkdtempSync(join(tmpdir(), "sessiond-console-"));
  writeFileSync(join(cwd, "keys"), "");
  let child;
  const server = {
    async start(address = new URL(server.url).host) {
      const flags = [
        "--listen",
        address,
        "--admin-listen=127.0.0.1:0",
        "--delete-grace=1ms",
        "--sweep-interval=300ms",
        ...more,
        ...(secured ? ["--keys-file=keys"] : []),
      ];
      child = spawn(binary, ["serve", ...flags], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
      let log = "";
      await new Promise((resolve, reject) => {
        child.on("error", reject).on("close", () => reject(new Error(`sessiond has exited:\n${log}`)));
        createInterface(child.stderr).on(
          "line",
          (line) => (log += `${line}\n`) && line.includes("msg=ready") && resolve(),
        );
      });
      server.url = `http://${log.match(/listener=public address=(\S+)/)[1]}`;
    },
    async kill() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    async stop() {
      await server.kill();
      rmSync(cwd, { recursive: true });
    },
    keys: (verb, ...args) =>
      execFileSync(binary, ["keys", verb, "--keys-file=keys", ...args], {
        cwd,
        env,
        encoding: "utf8",
        stdio: "pipe",
      }).trim(),
    key: (tenant, role) => server.keys("create", "--tenant", tenant, "--role", role),
    // Runs a script in which `sessiond` is the binary, and returns a function that ends all that it started.
    shell(script) {
      const { pid } = spawn("bash", ["-c", `sessiond() { "$0" "$@"; }\n${script}\nwait`, binary], {
        cwd,
        env,
        stdio: "ignore",
        detached: true,
      });
      return () => process.kill(-pid, "SIGKILL");
    },
  };
  await server.start("127.0.0.1:0");
  return server;
}

export const said = (role, text) => ({ role, content: [{ type: "text", text }] });

// The API as callers and workers use it.
export function client(server, token) {
  async function rpc(method, request) {
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(`${server.url}/aimon.session.v1.${method}`, {
      method: "POST",
      headers,
      body: JSON.stringify(request),
    });
    const reply = await response.json();
    if (!response.ok) throw new Error(`${method}: ${reply.details?.[0].debug.reason}: ${reply.message}`);
    return reply;
  }
  async function hold(sessionId, { agent = "support", holder = "worker-1", labels, owner, lease = "600s" } = {}) {
    const { claim } = await rpc("HolderService/Claim", { sessionId, agent, holder, labels, owner, lease });
    const held = (method, request) => rpc(`HolderService/${method}`, { claim, ...request });
    const encode = (messages) =>
      messages.map((message) => (typeof message === "string" ? message : JSON.stringify(message)));
    const running = ({ turn }) => ({
      ...turn,
      emit: (...events) => held("Emit", { turnId: turn.turnId, events }),
      complete: (messages, rest) => held("CompleteTurn", { turnId: turn.turnId, messages: encode(messages), ...rest }),
    });
    return {
      call: held,
      append: (messages) => held("Append", { messages: encode(messages) }),
      rewrite: (keep, messages) => held("Rewrite", { keep, messages: encode(messages) }),
      begin: (input) => held("BeginTurn", { input }).then(running),
      next: () => held("NextTurn", { wait: "60s" }).then(running),
    };
  }
  return { rpc, hold, token };
}

export const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };

// Gives a file's tests one browser and one server with API keys.
export function useConsole(serverOptions) {
  let tenants = 0;
  const shared = {
    // An admin's client for a tenant that no other test uses.
    tenant() {
      const name = `tenant-${++tenants}`;
      return { name, ...client(shared.server, shared.server.key(name, "admin")) };
    },
    // Opens the console, signed in if there is a token. A script's error or a breach of the policy fails the test.
    async open(t, { token, hash = "", url = `${shared.server.url}/console/`, ...options } = {}) {
      const context = await shared.browser.newContext({
        viewport: { width: 1280, height: 800 },
        reducedMotion: "reduce",
        ...options,
      });
      const page = await context.newPage();
      const faults = [];
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on(
        "console",
        (line) => /Content Security Policy|Trusted ?(Type|HTML|Script)/i.test(line.text()) && faults.push(line.text()),
      );
      t.after(async () => {
        await context.close();
        assert.deepEqual(faults, []);
      });
      if (token) {
        await page.addInitScript((token) => {
          // Only once, or a reload would undo a sign-out.
          if (!localStorage.getItem("seeded")) sessionStorage.setItem("sessiond-token", token);
          localStorage.setItem("seeded", "yes");
        }, token);
      }
      await page.goto(url + hash);
      return page;
    },
  };
  before(async () => {
    [shared.browser, shared.server] = await Promise.all([
      launchBrowser(),
      startServer({ secured: true, ...serverOptions }),
    ]);
  });
  after(() => Promise.all([shared.browser.close(), shared.server.stop()]));
  return shared;
}

export async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axeSource);
  // Describing what has passed, and sending that here, takes as long as the checks.
  const violations = await page.evaluate(
    async () => (await window.axe.run({ resultTypes: ["violations"] })).violations,
  );
  assert.deepEqual(
    violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`)),
    [],
  );
}
