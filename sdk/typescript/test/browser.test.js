/* global sdk, client, conversation, document, createImageBitmap, OffscreenCanvas */

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";
import { Client, assistantMessage, userMessage } from "sessiond";
import { durable } from "sessiond/worker";

import { launchChromium } from "./chromium.js";
import { cast, collect, listen, serveGuarded } from "./harness.js";

async function bundle(entry) {
  const stdin = { contents: `export * from "${entry}"`, resolveDir: fileURLToPath(new URL(".", import.meta.url)) };
  const { outputFiles } = await build({
    stdin,
    bundle: true,
    platform: "browser",
    globalName: "sdk",
    write: false,
    logLevel: "silent",
  });
  return outputFiles[0].text;
}

test("the caller's entry point bundles for a browser, and the worker's does not", async () => {
  assert.match(await bundle("sessiond"), /submitAndWait/);
  await assert.rejects(bundle("sessiond/worker"), /Could not resolve "node:/);
});

test("a page in Chromium, on another origin and with only a user token", async (t) => {
  const browser = await launchChromium(t);
  if (!browser) {
    return;
  }

  const routes = {
    "/": ["text/html", '<script src="/sdk.js"></script>'],
    "/sdk.js": ["text/javascript", await bundle("sessiond")],
  };
  const origin = await listen(t, (request, response) => {
    const [type, body] = routes[request.url] ?? ["text/plain", ""];
    response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(body);
  });
  const { url, key } = await serveGuarded("--cors-origins", origin, "--max-session-file-bytes", "8MiB");
  const backend = new Client(url, { token: key });

  /** Returns a page that has the globals `sdk` and `client`. `mint` stands for the product's backend. */
  async function visit(mint) {
    const page = await (await browser.newContext()).newPage();
    await page.exposeFunction("fetchToken", async () => JSON.parse(JSON.stringify(await mint())));
    await page.goto(origin);
    await page.evaluate((url) => void (globalThis.client = new sdk.Client(url, { token: globalThis.fetchToken })), url);
    return page;
  }

  /** Opens a tab of one browser profile, which follows the session. `freeze()` makes the gateway seem to hang. */
  async function follow(context, sessionId, minted) {
    const tab = await context.newPage();
    await tab.goto(origin);
    await tab.evaluate(
      ([url, sessionId, { token }]) => {
        let thawed;
        globalThis.freeze = () => (thawed = new Promise((resolve) => (globalThis.thaw = resolve)));
        globalThis.setVisibility = (value) => {
          Object.defineProperty(document, "visibilityState", { value, configurable: true });
          document.dispatchEvent(new Event("visibilitychange"));
        };
        const slow = async (target, init) => {
          const response = await fetch(target, init);
          const aborted = new Promise((resolve) => init.signal.addEventListener("abort", resolve));
          const transform = async (chunk, out) => (await Promise.race([thawed, aborted]), out.enqueue(chunk));
          return new Response(response.body.pipeThrough(new TransformStream({ transform }), init), response);
        };
        globalThis.conversation = new sdk.Conversation(new sdk.Client(url, { token, fetch: slow }), sessionId);
      },
      [url, sessionId, minted],
    );
    await tab.waitForFunction(() => conversation.state.connection === "live");
    return tab;
  }

  await t.test("hidden tabs leave the browser's connections to the one that is shown, and catch up later", async () => {
    const minted = await backend.createUserToken("tabs", ["chat"]);
    const { sessionId } = await backend.createRecord({ agent: "chat", owner: "tabs" });
    const [context, tabs] = [await browser.newContext(), []];
    while (tabs.length < 8) {
      await tabs.at(-1)?.evaluate(() => globalThis.setVisibility("hidden"));
      tabs.push(await follow(context, sessionId, minted));
    }
    assert.deepEqual(await tabs.at(-1).evaluate(() => conversation.send("hi").then(() => conversation.stop())), ["hi"]);
    await tabs[0].evaluate(() => globalThis.setVisibility("visible"));
    await tabs[0].waitForFunction(() => conversation.state.exchanges[0]?.turn.state === sdk.TurnState.INTERRUPTED);
    await context.close();
  });

  await t.test("a stream that falls silent counts as broken", async () => {
    const minted = await backend.createUserToken("silence", ["chat"]);
    const { sessionId } = await backend.createRecord({ agent: "chat", owner: "silence" });
    const context = await browser.newContext();
    await context.clock.install();
    const tab = await follow(context, sessionId, minted);
    await tab.evaluate(() => void globalThis.freeze());
    await backend.submit({ sessionId, agent: "chat", input: "unheard" });
    await context.clock.fastForward(12_000);
    await tab.waitForFunction(() => conversation.state.connection === "reconnecting");
    await tab.evaluate(() => globalThis.thaw());
    await tab.waitForFunction(() => conversation.state.connection === "live" && conversation.state.exchanges.length);
    await context.close();
  });

  await t.test("lists, starts, streams, stops, approves, attaches, renames, forks and deletes", async (t) => {
    const { agent, worker } = cast(t, backend);
    const exact = '{"zz":1,"a.b":{"$y":1.10,"b":9007199254740993}}';
    const handlers = {
      async 세션(turn) {
        await Promise.all([once(turn.signal, "abort"), turn.emit(turn.input)]);
        return "stopped";
      },
      refund: async (turn) => `${turn.owner} said ${await turn.ask("approve", "Refund?", { forOwner: true })}`,
      look: async (turn) => `${(await (await turn.getFile("photo.jpg")).bytes()).length} bytes`,
      instead: (turn) => `${turn.history.length} before`,
    };
    void worker.run(
      durable(async (turn) => {
        const answer = await handlers[turn.input](turn);
        turn.history.append(userMessage(turn.input), turn.input === "세션" ? exact : assistantMessage(answer));
        return answer;
      }),
    );
    await backend.createRecord({ agent, owner: "u1", title: "older" });
    await backend.createRecord({ agent, owner: "u1", title: "newer" });
    const foreign = await backend.createRecord({ agent, owner: "u2", title: "another's" });

    const page = await visit(() => backend.createUserToken("u1", [agent]));
    const { photoBytes, ...seen } = await page.evaluate(
      async ([agent, foreignId]) => {
        const { Activity, EventKind, Follow, Order, TurnState, View } = sdk;
        const sidebar = async () =>
          (await Array.fromAsync(client.listRecords({ order: Order.RECENT, pageSize: 2 }))).map(
            ({ title, activity }) => `${title}: ${Activity[activity]}`,
          );
        const read = async (id) => (await client.readTranscript(id, { view: View.ALL })).map(({ message }) => message);
        const seen = { owner: (await client.getIdentity()).owner, first: await sidebar(), streamed: [] };

        const { sessionId, turnId } = await client.submit({ agent, title: "new", input: "세션" });
        for await (const { kind, data, turn } of client.events(sessionId, { turnId })) {
          if (kind === EventKind.DATA) {
            await client.interrupt(sessionId);
          }
          seen.streamed.push(kind === EventKind.TURN_RESULT ? TurnState[turn.state] : data);
        }

        const asked = await client.submitAndWait({ sessionId, agent, input: "refund" }, { follow: Follow.TO_QUESTION });
        seen.waiting = [asked.waits[0].question, ...(await sidebar())];
        await client.answer(sessionId, asked.turnId, asked.waits[0].name, "yes");
        seen.approved = (await client.wait(sessionId, asked.turnId, { follow: Follow.TO_END })).answer;

        const canvas = new OffscreenCanvas(64, 48);
        canvas.getContext("2d").fillRect(8, 8, 16, 16);
        const photo = await canvas.convertToBlob({ type: "image/jpeg" });
        const stored = await client.putFile(sessionId, "photo.jpg", photo);
        seen.looked = (await client.submitAndWait({ sessionId, agent, input: "look" })).answer;
        await client.updateRecord(sessionId, { title: "renamed" });

        const fork = await client.forkRecord(sessionId, { throughSeq: 2, view: View.ALL, title: "edited" });
        await client.submitAndWait({ sessionId: fork.sessionId, agent, input: "instead" });
        seen.forked = await sidebar();
        await client.deleteRecord(sessionId);
        seen.last = await sidebar();
        seen.fork = await read(fork.sessionId);

        const file = await client.getFile(fork.sessionId, "photo.jpg");
        const blob = await file.blob();
        const part = await client.getFile(fork.sessionId, "photo.jpg", { offset: 1, length: 2 });
        seen.photo = [blob.type, (await createImageBitmap(blob)).width, file.sha256 === stored.sha256];
        seen.part = [part.size === photo.size, ...(await part.bytes())];
        seen.refused = await Promise.all(
          [
            client.getRecord(sessionId),
            client.getRecord(foreignId),
            client.getFile(fork.sessionId, "none"),
            client.putFile(fork.sessionId, "large", new Blob([new Uint8Array(20 << 20)]).stream()),
          ].map((call) => call.catch((error) => error.reason)),
        );
        return { ...seen, photoBytes: photo.size };
      },
      [agent, foreign.sessionId],
    );
    const earlier = ["newer: IDLE", "older: IDLE"];
    assert.deepEqual(seen, {
      owner: "u1",
      first: earlier,
      streamed: ["", "세션", "INTERRUPTED"],
      waiting: ["Refund?", "new: WAITING", ...earlier],
      approved: "u1 said yes",
      looked: `${photoBytes} bytes`,
      forked: ["edited: IDLE", "renamed: IDLE", ...earlier],
      last: ["edited: IDLE", ...earlier],
      fork: [userMessage("세션"), exact, userMessage("instead"), assistantMessage("2 before")],
      photo: ["image/jpeg", 64, true],
      part: [true, 0xd8, 0xff],
      refused: ["SESSION_NOT_FOUND", "SESSION_NOT_FOUND", "FILE_NOT_FOUND", "QUOTA_EXCEEDED"],
    });
  });

  await t.test("gets a fresh token in the middle of a stream, even if its clock is slow", async (t) => {
    const { agent, worker } = cast(t, backend);
    const minted = new EventTarget();
    let streaming = false;
    const page = await visit(async () => {
      const { token } = await backend.createUserToken("u3", [agent], { ttlMs: streaming ? 0 : 3000 });
      minted.dispatchEvent(new Event("token"));
      return { token, expiresAt: new Date(Date.now() + 3_600_000) };
    });
    await page.exposeFunction("heard", () => void (streaming = true));
    void worker.run(async (turn) => {
      await turn.emit("before");
      while (!streaming) {
        await once(minted, "token");
      }
      await turn.emit("after");
    });
    const streamed = await page.evaluate(async (agent) => {
      const { sessionId, turnId } = await client.submit({ agent, input: "" });
      const streamed = [];
      for await (const { kind, data } of client.events(sessionId, { turnId })) {
        if (kind === sdk.EventKind.DATA) {
          streamed.push(data);
          await globalThis.heard();
        }
      }
      return streamed;
    }, agent);
    assert.deepEqual(streamed, ["before", "after"]);
  });

  await t.test("runs no script of a hostile file, at its URL or as a blob", async () => {
    const minted = await backend.createUserToken("u4", ["chat"]);
    const page = await visit(() => minted);
    const sessionId = await page.evaluate(async () => (await client.createRecord({ agent: "chat" })).sessionId);

    const tab = await page.context().newPage();
    let ran;
    tab.on("console", (line) => (ran ||= line.text() === "ran"));
    async function runs(address, headers = {}) {
      await tab.setExtraHTTPHeaders(headers);
      await tab.goto(`${origin}/blank`);
      ran = false;
      // A script runs before its page has loaded, and a download has no page.
      const opened = Promise.race(["download", "load"].map((event) => once(tab, event)));
      const response = headers.authorization && tab.waitForResponse(address);
      await tab.evaluate((address) => void (globalThis.location = address), address);
      await opened;
      assert.ok(!response || (await response).ok());
      return ran;
    }

    const script = '<script>console.log("ran")</script>';
    const svg = `<svg xmlns="http://www.w3.org/2000/svg">${script}</svg>`;
    const hostile = [
      [`a"/'b.html`, "text/html", script],
      [`a"/'b.svg`, "image/svg+xml", svg],
    ];
    for (const [name, type, text] of hostile) {
      const [safe, naive] = await page.evaluate(
        async ([sessionId, name, type, text]) => {
          await client.putFile(sessionId, name, new File([text], name, { type }));
          const blob = await (await client.getFile(sessionId, name)).blob();
          return [blob, new Blob([blob], { type })].map((blob) => URL.createObjectURL(blob));
        },
        [sessionId, name, type, text],
      );
      const address = `${url}/v1/sessions/${sessionId}/files/${encodeURIComponent(name)}`;
      assert.equal(await runs(address, { authorization: `Bearer ${minted.token}` }), false, type);
      assert.equal(await runs(safe), false, type);

      // The same bytes do run if they are served, or put in a blob, without care.
      routes["/control"] = [type, text];
      assert.deepEqual([await runs(`${origin}/control`), await runs(naive)], [true, true], type);
    }
    const names = (await collect(backend.listFiles(sessionId))).map(({ name }) => name);
    assert.deepEqual(names, hostile.map(([name]) => name).sort());
  });
});
