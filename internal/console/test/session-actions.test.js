import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, assertAccessible, client, said, startServer, useConsole } from "./harness.js";
import { button, heading, lists, press, sees, suspend, tabTo } from "./helpers.js";
import { assertFits, at, fact, openTab, send } from "./session-page.js";

// A holder that does not yield keeps a delete waiting.
const shared = useConsole({ more: ["--delete-grace=20s"] });

test("twelve queued turns are all seen, and each can be cancelled", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const held = await hold("s");
  const running = await held.begin("busy");
  const page = await shared.open(t, { token, hash: at("s") });
  const inputs = Array.from({ length: 12 }, (_, i) => `job ${i + 10}`);
  for (const input of inputs) await send(page, input);
  await lists(page, ".exchange[data-state=queued] .text", inputs);
  assert.equal(await button(page, "Cancel").count(), 12);
  await press(page.locator(".exchange", { hasText: "job 19" }), "Cancel");
  await lists(page, ".exchange[data-state=interrupted] .text", ["job 19"]);
  await fact(page, "Queued", "11 turns");

  await press(page, "Interrupt all");
  await lists(page, ".exchange[data-state=queued]", []);
  await button(page, "Interrupting all…").waitFor();
  await running.complete([], { outcome: "TURN_STATE_INTERRUPTED" });
  await page.locator(".queue-bar").waitFor({ state: "hidden" });

  await rpc("TurnService/Submit", {
    sessionId: "s",
    agent: "support",
    input: "tomorrow",
    notBefore: new Date(Date.now() + 86_400_000),
  });
  await sees(page, ".exchange[data-state=queued]", "not before");
  await fact(page, "Scheduled", "1 turn");
  await sees(page, ".session-title .pill", "idle");
  await held.call("Release");
  await send(page, "now");
  await sees(page, ".queue-bar", "1 turn queued. Waiting for a worker of the agent support.");
});

test("Interrupt and Delete show their progress until the worker has stopped", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const held = await hold("s");
  const turn = await held.begin("busy");
  const page = await shared.open(t, { token, hash: at("s") });
  await press(page, "Interrupt");
  assert.equal((await held.call("Renew", { wait: "60s" })).interruptTurnId, turn.turnId);
  await turn.emit("winding down");
  await sees(page, ".output", "winding down");
  assert.ok(await button(page, "Interrupting…").isVisible());
  await turn.complete([], { outcome: "TURN_STATE_INTERRUPTED" });
  await button(page, "Interrupt").waitFor();
  await lists(page, ".exchange[data-state=interrupted] .message .text", ["busy", "winding down"]);

  const dialog = page.getByRole("dialog");
  await press(page, "Delete");
  await page.keyboard.press("Enter"); // The focus starts on Cancel.
  await dialog.waitFor({ state: "detached" });
  await press(page, "Delete");
  await press(dialog, "Delete");
  await held.call("Renew", { wait: "60s" });
  await sees(page, "[role=status]", "Deleting…");
  await held.call("Release");
  await page.waitForURL((url) => !url.hash.includes("session="));
  await assert.rejects(rpc("RecordService/GetRecord", { sessionId: "s" }), /SESSION_NOT_FOUND/);
});

test("a session is renamed, and forked whole or from a message", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  await (await hold("s")).append(["m1", "m2", "m3"].map((text) => said("USER", text)));
  await hold("taken");
  const page = await shared.open(t, { token, hash: at("s") });
  const dialog = page.getByRole("dialog");
  await press(page, "Rename");
  await dialog.getByLabel("Title").fill("x".repeat(2000));
  await page.keyboard.press("Enter");
  await sees(dialog, ".problem", "title");
  await dialog.getByLabel("Title").fill(" A trip ");
  await page.keyboard.press("Enter");
  await lists(page, ".session h1", ["A trip"]);
  assert.equal((await rpc("RecordService/GetRecord", { sessionId: "s" })).record.title, "A trip");

  await press(page, "Fork");
  await dialog.getByLabel("New session id").fill("taken");
  await press(dialog, "Fork");
  await sees(dialog, ".problem", "exists");
  await assertAccessible(page);
  await dialog.getByLabel("New session id").fill(" whole ");
  await press(dialog, "Fork");
  await sees(page, ".session-title code", "whole");
  await lists(page, ".message .text", ["m1", "m2", "m3"]);

  await press(page, "Fork from message 2");
  await dialog.getByLabel("Title").fill("Shorter");
  await press(dialog, "Fork");
  await lists(page, ".session h1", ["Shorter"]);
  await lists(page, ".message .text", ["m1", "m2"]);
});

test("the keyboard alone sends, answers, opens every tab, kills a task and forces a yield", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const held = await hold("s");
  await (
    await held.begin("first")
  ).complete([], { answer: "one", usage: { promptTokens: 1200, completionTokens: 34 }, state: "step 2" });
  await rpc("TaskService/PutTask", {
    task: { taskId: "k", sessionId: "s", name: "fares", state: "TASK_STATE_RUNNING" },
  });
  const page = await shared.open(t, { token, hash: at("s") });
  const { keyboard } = page;
  const activate = async (locator) => {
    await tabTo(page, locator);
    await keyboard.press("Enter");
  };
  await sees(page, ".message", "one");
  await keyboard.type("mtwo");
  await keyboard.press("Shift+Enter");
  await keyboard.type("lines\n");
  const turn = await held.next();
  assert.equal(turn.input, "two\nlines");
  await suspend(turn, { name: "approve", question: "May I?" });
  await activate(button(page, "Approve"));
  assert.equal((await held.next()).answers[0].answer, "yes");

  await keyboard.press("2");
  await activate(page.getByRole("link", { name: /^two/ }));
  await activate(page.getByRole("button", { name: /^Question approve/ }));
  await fact(page, "Answer", "yes");
  await keyboard.press("3");
  await lists(page, ".events li:has([data-state=succeeded]) .text", ["one"]);
  await assertAccessible(page);
  await keyboard.press("ArrowRight");
  await activate(button(page, "Kill"));
  await activate(button(page.getByRole("dialog"), "Kill"));
  await lists(page, ".tasks .line", ["fareskilled"]);
  await assertAccessible(page);
  await keyboard.press("5");
  await page.waitForURL(/tab=details/);
  await fact(page, "Expires", /^in \d+ min$/);
  await fact(page, "Total tokens", "1,234");
  await sees(page, ".session-details .text", "step 2");
  await activate(button(page, "Force yield"));
  await sees(page, "dialog", "worker-1");
  await activate(button(page.getByRole("dialog"), "Force yield"));
  await fact(page, "Holder", "nobody");
  await assert.rejects(held.call("Renew"), /LEASE_LOST/);
});

test("on a dark phone nothing overflows, and a tap tells why an action is not allowed", async (t) => {
  const { hold, name } = shared.tenant();
  const id = "x".repeat(256);
  const held = await hold(id, { holder: id, owner: id, labels: { [id]: id } });
  await held.append([said("USER", id)]);
  const turn = await held.begin(id);
  await held.call("EndStep", { turnId: turn.turnId, name: id, result: id });
  await suspend(turn, { name: id, question: id, grant: id });
  const token = shared.server.key(name, "worker");
  const page = await shared.open(t, { token, hash: at(id), ...PHONE, colorScheme: "dark" });
  await page.locator(".question").tap({ trial: true }); // A new question takes no tap at first.
  for (const [action, role] of [
    ["Approve", "caller"],
    ["Interrupt", "caller"],
    ["Send", "caller"],
    ["Delete", "admin"],
  ]) {
    await button(page, action).tap({ force: true });
    await sees(page, "[role=tooltip]", `the ${role} role`);
  }
  assert.equal(await page.getByRole("dialog").count(), 0);
  await assertFits(page);
  for (const [tab, content] of [
    ["Transcript", ".question"],
    ["Details", "dd"],
    ["Events", ".events li"],
    ["Turns", ".turn-list a"],
  ]) {
    await openTab(page, tab);
    await sees(page, content);
    await assertFits(page);
    await assertAccessible(page);
  }
  await page.locator(".turn-list a").tap();
  await page.locator("[data-kind=step]").tap();
  await fact(page, "Result", id);
  await assertFits(page);
  await assertAccessible(page);
});

test("the page says that it is reconnecting, outlasts a restart, and follows a delete and a new session of that id", async (t) => {
  const server = await startServer({ secured: false });
  t.after(server.stop);
  const { hold, rpc } = client(server);
  const page = await shared.open(t, { url: `${server.url}/console/`, hash: at("s") });
  await sees(page, "h1", "No session has this id");
  const held = await hold("s");
  await sees(page, "h2", "No messages yet");

  await server.kill();
  await sees(page, ".connection", "Reconnecting");
  await lists(page, ".outage", ["sessiond does not answer. Reconnecting…"]);
  assert.ok(await page.locator(".outage").isHidden(), "it is said once");
  await send(page, "again");
  await sees(page, "[data-state=sending]", "again");
  await server.start();
  await (await held.next()).complete([], { answer: "AGAIN", release: true });
  await lists(page, ".message .text", ["again", "AGAIN"]);
  await lists(page, ".session .connection", [""]);

  await rpc("RecordService/DeleteRecord", { sessionId: "s" });
  await sees(page, "h1", "This session has been deleted");
  await (await hold("s")).append([said("USER", "a new session")]);
  await lists(page, ".message .text", ["a new session"]);
});

test("input whose reply is lost goes back to its field, and sending it again makes no second turn", async (t) => {
  const { rpc, token } = shared.tenant();
  await rpc("RecordService/CreateRecord", { sessionId: "s", agent: "support" });
  const page = await shared.open(t, { token, hash: at("s") });
  await page.route("**/Submit", (route) => route.fetch().then(() => route.fulfill({ status: 400 })), { times: 1 });
  await send(page, "keep me");
  await sees(page, ".composer .problem", "400");
  assert.equal(await page.getByLabel("Message", { exact: true }).inputValue(), "keep me");
  await page.keyboard.press("Enter");
  await send(page, "next");
  await lists(page, ".exchange[data-state=queued] .text", ["keep me", "next"]);
});

test("a forced yield spares a holder that came after the question was asked", async (t) => {
  const { hold, token } = shared.tenant();
  const first = await hold("s");
  const page = await shared.open(t, { token, hash: at("s") });
  await press(page, "Force yield");
  await sees(page, "dialog", "worker-1");
  await first.call("Release");
  const second = await hold("s", { holder: "worker-2" });
  await fact(page, "Holder", "worker-2");
  await press(page.getByRole("dialog"), "Force yield");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await assert.doesNotReject(second.call("Renew"));
});

test("an unsent message stays with its session, and one that is on its way outlasts a reload", async (t) => {
  const { hold, token } = shared.tenant();
  for (const id of ["a", "b"]) await hold(id);
  const page = await shared.open(t, { token, hash: at("a") });
  const message = page.getByLabel("Message", { exact: true });
  async function visit(id) {
    await page.locator(`[data-id=${id}]`).click();
    await heading(page, id);
    return message.inputValue();
  }
  await message.fill("for a");
  assert.equal(await visit("b"), "");
  assert.equal(await visit("a"), "for a");

  const stored = new Promise((resolve) => page.route("**/Submit", (route) => resolve(route.fetch()), { times: 1 }));
  await message.press("Enter");
  await stored;
  await page.reload();
  assert.equal(await message.inputValue(), "for a");
  await message.press("Enter");
  await send(page, "next");
  await lists(page, ".exchange[data-state=queued] .text", ["for a", "next"]);
});

test("a double click cancels one turn, though the next has taken its place", async (t) => {
  const { rpc, token } = shared.tenant();
  for (const input of ["one", "two", "three"])
    await rpc("TurnService/Submit", { sessionId: "s", agent: "support", input });
  const page = await shared.open(t, { token, hash: at("s") });
  const cancel = (input) => button(page.locator(".exchange", { hasText: input }), "Cancel");
  await cancel("one").click();
  await cancel("two").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await cancel("three").click();
  await sees(page, ".exchange[data-state=interrupted]", "three");
  await lists(page, ".exchange[data-state=queued] .text", ["two"]);
});
