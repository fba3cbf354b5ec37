/* global chat, document, openChat, transport */

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";

import { TurnState } from "sessiond";

import { launchChromium } from "../chromium.js";
import { collect, deferred } from "../harness.js";
import { setStage } from "./use-chat-stage.js";

const scenarios = {
  async "a reload in mid-stream shows the whole answer, once"(t, { visit }) {
    const user = await visit(t);
    const words = Array.from({ length: 300 }, (_, index) => `${index} `);
    await user.send("Count");
    const model = (await user.modelCall()).say(...words);
    await user.shows("Count", words.join(""), "streaming");
    await user.reloads("Count", words.join(""), "streaming");
    model.finish("end");
    await user.shows("Count", `${words.join("")}end`, "ready");
    await user.reloads("Count", `${words.join("")}end`, "ready");
  },

  async "leaving a chat lets its turn go on, and the sidebar leads back to it"(t, { visit, backend }) {
    const user = await visit(t);
    await user.send("Plan a\ntrip");
    const model = (await user.modelCall()).say("Go");
    await user.shows("Plan a\ntrip", "Go", "streaming");
    await user.page.evaluate(() => openChat("second"));
    await user.shows("ready");
    await user.page.evaluate(() => openChat("first"));
    await user.shows("Plan a\ntrip", "Go", "streaming");
    await user.page.evaluate(() => openChat(""));
    await user.shows();

    const [record, ...others] = await collect(backend.listRecords({ owner: user.owner }));
    assert.deepEqual([record.title, others], ["Plan a trip", []]);
    await user.page.evaluate((id) => openChat(id), record.sessionId);
    await user.shows("Plan a\ntrip", "Go", "streaming");
    model.finish(" west");
    await user.shows("Plan a\ntrip", "Go west", "ready");
    await user.send("Why?");
    const next = await user.modelCall();
    assert.deepEqual(next.heard, ["Plan a\ntrip", "Go west", "Why?"]);
    next.finish("Sun");
    await user.shows("Plan a\ntrip", "Go west", "Why?", "Sun", "ready");
  },

  async "Stop interrupts the turn, also after a reload, and keeps what was said"(t, { visit, backend }) {
    const user = await visit(t);
    const shown = [];
    for (const question of ["One", "Two"]) {
      await user.send(question);
      const model = (await user.modelCall()).say("Half");
      shown.push(question, "Half");
      await (question === "One" ? user.shows(...shown, "streaming") : user.reloads(...shown, "streaming"));
      await user.click("Stop");
      await model.closed;
      await user.reloads(...shown, "ready");
    }
    const turns = await collect(backend.listTurns(await user.sessionId()));
    assert.deepEqual(
      turns.map(({ state }) => state),
      [TurnState.INTERRUPTED, TurnState.INTERRUPTED],
    );
  },

  async "a question that is stopped before any worker has it is kept"(t, { visit, backend, startWorker }) {
    const user = await visit(t, { agent: "late" });
    await user.page.evaluate(async () => {
      void chat.sendMessage({ parts: [{ type: "text", text: "One" }] });
      await chat.stop();
      await transport.loadMessages(chat.id); // It waits for the requests before it.
    });
    assert.equal((await collect(backend.listTurns(await user.sessionId())))[0].state, TurnState.INTERRUPTED);
    await user.reloads("One", "ready");
    await user.send("Two");
    await user.page.evaluate(() => transport.loadMessages(chat.id));
    await user.reloads("One", "Two", "submitted");
    startWorker(t, "late");
    const model = await user.modelCall();
    assert.deepEqual(model.heard, ["One", "Two"]);
    model.finish("Both");
    await user.reloads("One", "Two", "Both", "ready");
  },

  async "regenerate and edit replace what follows, even if they are stopped"(t, { visit }) {
    const user = await visit(t);
    const answer = async (heard, text) => {
      const model = await user.modelCall();
      assert.deepEqual(model.heard, heard);
      model.finish(text);
      await user.shows(...heard, text, "ready");
    };
    await user.send("One");
    await answer(["One"], "1");
    await user.send("Two");
    await answer(["One", "1", "Two"], "2");
    await user.click("Regenerate");
    await answer(["One", "1", "Two"], "II");
    await user.reloads("One", "1", "Two", "II", "ready");

    await user.send("Uno", { messageId: await user.page.evaluate(() => chat.messages[0].id) });
    const model = (await user.modelCall()).say("Half");
    assert.deepEqual(model.heard, ["Uno"]);
    await user.reloads("Uno", "Half", "streaming");
    await user.click("Stop");
    await model.closed;
    await user.reloads("Uno", "Half", "ready");
    await user.send("Dos");
    await answer(["Uno", "Half", "Dos"], "2");
    await user.reloads("Uno", "Half", "Dos", "2", "ready");
  },

  async "a tool is approved or denied, before a reload or after it"(t, { visit }) {
    const user = await visit(t);
    await user.send("Refund");
    let shown = "";
    for (const reload of [false, true]) {
      for (const [button, result] of [
        ["Approve", "done"],
        ["Deny", "output-denied"],
      ]) {
        const model = await user.modelCall();
        assert.match(model.heard.at(-1), !shown ? /^Refund$/ : button === "Deny" ? /^done$/ : /dear/);
        model.say("Well. ").call("refund");
        const asking = ["Refund", `${shown}Well. [tool-refund approval-requested]`, "ready"];
        await user.shows(...asking);
        await (reload && user.reloads(...asking));
        await user.click(button);
        shown += `Well. [tool-refund ${result}]`;
      }
    }
    const model = (await user.modelCall()).say("That");
    await user.shows("Refund", `${shown}That`, "streaming");
    await user.reloads("Refund", `${shown}That`, "streaming");
    model.finish(" is all");
    await user.shows("Refund", `${shown}That is all`, "ready");
    assert.deepEqual(user.ran, ["refund", "refund"]);
  },

  async "approvals that wait together are kept one by one, and staff's shows no buttons"(t, { visit, backend }) {
    const user = await visit(t);
    await user.send("All");
    (await user.modelCall()).call("refund", "refund", "waive");
    const parts = (first, second, third) => `[tool-refund ${first}][tool-refund ${second}][tool-waive ${third}]`;
    await user.shows("All", parts("approval-requested", "approval-requested", "input-available"), "ready");
    const answered = user.page.waitForResponse((response) => /\/Answer$/.test(response.url()));
    await user.click("Deny");
    await answered;
    await user.reloads("All", parts("approval-responded", "approval-requested", "input-available"), "ready");
    const second = user.page.waitForResponse((response) => /\/Answer$/.test(response.url()));
    await user.click("Approve");
    await second;

    const sessionId = await user.sessionId();
    const { waitingTurn } = await backend.getStatus(sessionId);
    await backend.answer(sessionId, waitingTurn.turnId, waitingTurn.waits.find((wait) => !wait.forOwner).name, "yes");
    (await user.modelCall()).finish("Ok");
    await user.shows("All", `${parts("output-denied", "done", "done")}Ok`, "ready");
    assert.deepEqual(user.ran.sort(), ["refund", "waive"]);
  },

  async "an approval that another tab has given, or a new message has cancelled, does nothing"(t, { visit }) {
    const user = await visit(t);
    await user.send("Refund");
    (await user.modelCall()).call("refund");
    await user.shows("Refund", "[tool-refund approval-requested]", "ready");
    const other = await user.openTab();
    await other.click("Approve");
    (await user.modelCall()).finish("Sent");
    await other.shows("Refund", "[tool-refund done]Sent", "ready");
    await user.page.bringToFront();
    await user.click("Deny");
    await user.shows("Refund", "[tool-refund done]Sent", "ready");

    await user.send("Again");
    (await user.modelCall()).call("refund");
    await user.shows("Refund", "[tool-refund done]Sent", "Again", "[tool-refund approval-requested]", "ready");
    await user.send("No, wait");
    (await user.modelCall()).finish("Fine");
    await user.page.getByText("Fine").waitFor();
    assert.equal(await user.page.getByRole("button", { name: "Approve" }).count(), 0);
    await user.page.reload();
    await user.page.getByText("Fine").waitFor();
    assert.equal(await user.page.getByRole("button", { name: "Approve" }).count(), 0);
    assert.deepEqual(user.ran, ["refund"]);
  },

  async "the page's tool runs once for each call, also if the page was closed when it was due"(t, { visit }) {
    const user = await visit(t);
    await user.send("Where?");
    (await user.modelCall()).call("locate");
    const second = await user.modelCall();
    assert.deepEqual(second.heard, ["Where?", "locate", "Lisbon"]);

    const { locate } = user;
    const skipped = deferred();
    user.locate = skipped.resolve;
    second.call("locate");
    await skipped.promise;
    user.locate = locate;
    await user.page.reload();
    const third = (await user.modelCall()).say("In");
    await user.shows("Where?", "[tool-locate Lisbon][tool-locate Lisbon]In", "streaming");
    await user.reloads("Where?", "[tool-locate Lisbon][tool-locate Lisbon]In", "streaming");
    third.finish(" Lisbon");
    await user.shows("Where?", "[tool-locate Lisbon][tool-locate Lisbon]In Lisbon", "ready");
    assert.equal(user.located.length, 2);
  },

  async "a page's tool that needs an approval runs only after it, however long the call's id"(t, { visit }) {
    const user = await visit(t);
    await user.send("Track");
    (await user.modelCall()).callAs("long".repeat(100), "track");
    await user.shows("Track", "[tool-track approval-requested]", "ready");
    assert.deepEqual(user.located, []);
    await user.click("Approve");
    (await user.modelCall()).finish("There");
    await user.shows("Track", "[tool-track Lisbon]There", "ready");
    assert.deepEqual(user.located, ["Lisbon"]);
  },

  async "a tool's result with an inline photo of 3.5 MB, too large for an event, is shown whole"(t, { visit }) {
    const user = await visit(t);
    await user.send("Shoot");
    (await user.modelCall()).call("shoot");
    (await user.modelCall()).finish("Here");
    await user.shows("Shoot", "[tool-shoot 4666668]Here", "ready");
  },

  async "a page that is not served securely finds its chat too, and a deleted chat starts afresh"(t, { visit }) {
    const user = await visit(t);
    await user.page.addInitScript(() => delete Crypto.prototype.subtle);
    await user.reloads("ready");
    await user.send("One");
    (await user.modelCall()).finish("1");
    await user.reloads("One", "1", "ready");
    const title = await user.page.evaluate(
      async (id) => {
        const { title } = await transport.client.getRecord(id);
        await transport.client.deleteRecord(id);
        openChat("");
        return title;
      },
      await user.sessionId(),
    );
    assert.equal(title, "One");
    await user.shows();
    await user.page.evaluate(() => openChat("first"));
    await user.shows("ready");
    await user.send("Two");
    assert.deepEqual((await user.modelCall()).heard, ["Two"]);
  },

  async "the text of a killed worker does not stay on screen"(t, { visit, startWorker }) {
    const first = startWorker(t, "mortal", 3000);
    const user = await visit(t, { agent: "mortal" });
    await user.send("Look");
    (await user.modelCall()).say("First. ").call("lookup");
    (await user.modelCall()).say("Void");
    await user.shows("Look", "First. [tool-lookup done]Void", "streaming");
    const resumed = await user.openTab();
    await resumed.shows("Look", "First. [tool-lookup done]Void", "streaming");
    first.kill("SIGKILL");
    startWorker(t, "mortal");
    const model = (await user.modelCall()).say("New");
    for (const tab of [user, resumed]) {
      await tab.shows("Look", "First. [tool-lookup done]New", "streaming");
    }
    await resumed.reloads("Look", "First. [tool-lookup done]New", "streaming");
    model.finish(" answer");
    for (const tab of [user, resumed]) {
      await tab.shows("Look", "First. [tool-lookup done]New answer", "ready");
    }
    assert.deepEqual(user.ran, ["lookup"]);
  },

  async "a failed turn is an error, also after a reload, and its retry runs no tool again"(t, { visit }) {
    const user = await visit(t);
    await user.send("Look");
    (await user.modelCall()).call("lookup");
    (await user.modelCall()).fail();
    await user.shows("Look", "[tool-lookup done]", "error: ERROR");
    await user.click("Regenerate");
    (await user.modelCall()).fail();
    await user.reloads("Look", "[tool-lookup done]", "error: ERROR");
    await user.page.evaluate(() => void chat.sendMessage());
    const model = await user.modelCall();
    assert.deepEqual(model.heard, ["Look", "lookup", "done"]);
    model.finish("Found");
    await user.shows("Look", "[tool-lookup done]Found", "ready");
    assert.deepEqual(user.ran, ["lookup"]);
  },

  async "trying again after the connection broke starts no second turn"(t, { visit, backend }) {
    const user = await visit(t, { impatient: true });
    await user.page.route("**/Events", (route) => route.abort());
    await user.send("One");
    const model = await user.modelCall();
    await user.shows("One", "error: UNAVAILABLE");
    await user.page.unroute("**/Events");
    model.finish("1");
    await user.click("Regenerate");
    await user.shows("One", "1", "ready");

    await user.page.route("**/Submit", (route) => route.fetch().then(() => route.abort()));
    await user.send("Two");
    (await user.modelCall()).finish("2");
    await user.shows("One", "1", "Two", "error: UNAVAILABLE");
    await user.page.unroute("**/Submit");
    await user.click("Regenerate");
    await user.shows("One", "1", "Two", "2", "ready");
    assert.equal((await collect(backend.listTurns(await user.sessionId()))).length, 2);
  },

  async "stop does not wait for a chat that is loading"(t, { visit }) {
    const user = await visit(t);
    const loading = deferred();
    await user.page.route("**/GetRecord", loading.resolve);
    await user.page.reload();
    await loading.promise;
    await user.page.waitForFunction(() => globalThis.chat?.stop().then(() => true), undefined, { timeout: 10_000 });
  },

  async "a message that is sent while the chat loads comes after the stored ones"(t, { visit }) {
    const user = await visit(t);
    await user.send("One");
    (await user.modelCall()).finish("1");
    await user.shows("One", "1", "ready");
    const sent = deferred();
    await user.page.route("**/ReadTranscript*", (route) => sent.promise.then(() => route.continue()));
    await user.reloads("ready");
    await user.send("Two");
    const model = await user.modelCall();
    sent.resolve();
    await user.page.getByText("One").waitFor();
    model.finish("2");
    await user.shows("One", "1", "Two", "2", "ready");
  },

  async "a photo of 3.5 MB is one file of the session, which the model and a reloaded page get"(t, { visit, backend }) {
    const user = await visit(t);
    const buffer = randomBytes(3_500_000);
    const url = `data:image/jpeg;base64,${buffer.toString("base64")}`;
    const answer = async (text) => {
      const model = await user.modelCall();
      assert.ok(model.messages[0].content[0].image_url.url === url);
      model.finish(text);
      await user.shows("What?", text, "ready");
    };
    await user.page.setInputFiles("[type=file]", { name: "photo.jpg", mimeType: "image/jpeg", buffer });
    await user.page.evaluate(
      () => void chat.sendMessage({ text: "What?", files: document.querySelector("[type=file]").files }),
    );
    await answer("Noise");
    await user.reloads("What?", "Noise", "ready");
    assert.ok((await user.page.getAttribute("img", "src")) === url);
    await user.click("Regenerate");
    await answer("Snow");
    assert.equal((await backend.getRecord(await user.sessionId())).fileBytes, 3_500_000n);
  },

  async "a token that expires in mid-stream is renewed"(t, { visit, backend }) {
    let renewed = () => {};
    const mint = async (owner) => {
      const { token } = await backend.createUserToken(owner, ["chat"], { ttlMs: 2000 });
      renewed();
      // The page believes in a later end, and so renews only when the server has refused the token.
      return { token, expiresAt: new Date(Date.now() + 3_600_000) };
    };
    const user = await visit(t, { mint });
    await user.send("Hi");
    const model = (await user.modelCall()).say("Before");
    await user.shows("Hi", "Before", "streaming");
    await new Promise((resolve) => (renewed = resolve));
    model.finish(" and after");
    await user.shows("Hi", "Before and after", "ready");
  },
};

test("useChat in Chromium", { concurrency: true }, async (t) => {
  const browser = await launchChromium(t);
  const run = (version) => async (t) => {
    const stage = await setStage(t, browser, version);
    for (const [name, scenario] of Object.entries(scenarios)) {
      await t.test(name, { timeout: 90_000 }, (t) => scenario(t, stage));
    }
  };
  await Promise.all(browser ? [6, 7].map((version) => t.test(`AI SDK ${version}`, run(version))) : []);
});
