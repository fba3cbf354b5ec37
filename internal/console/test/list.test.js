import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, said, useConsole } from "./harness.js";
import { button, heading, lists, listsSessions, press, revisit, sees, suspend } from "./helpers.js";

const shared = useConsole();

test("among 300 sessions the one that was just active is first, and busy ones are marked", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const ids = Array.from({ length: 300 }, (_, i) => `s-${1000 + i}`);
  await Promise.all(ids.map((sessionId) => rpc("RecordService/CreateRecord", { sessionId, agent: "support" })));
  await suspend(await (await hold("s-1200")).begin("refund"), { name: "approve", question: "May I?" });
  await (await hold("s-1100")).begin("work");
  const submit = (sessionId) => rpc("TurnService/Submit", { sessionId, agent: "support", input: "hello" });
  await submit("s-1150");

  const page = await shared.open(t, { token });
  const top = (...texts) => lists(page, ".session-rows li:nth-child(-n+3) :is(strong, .pill)", texts);
  await top("s-1150", "queued", "s-1100", "running", "s-1200", "waiting");
  await page.getByRole("link", { name: "All sessions" }).click();
  await heading(page, "Sessions");
  await top("s-1150", "queued", "s-1100", "running", "s-1200", "waiting");
  await assertAccessible(page);

  await page.getByRole("link", { name: /^s-1100/ }).focus();
  await submit("s-1299");
  await top("s-1299", "queued", "s-1150", "queued", "s-1100", "running");
  assert.equal(await page.evaluate(() => document.activeElement.dataset.id), "s-1100");

  for (const length of [100, 200, 300]) {
    await press(page, "More sessions");
    await page
      .locator(".session-row")
      .nth(length - 1)
      .waitFor();
  }
  assert.deepEqual((await page.locator(".session-row strong").allTextContents()).sort(), ids);
  assert.equal(await button(page, "More sessions").count(), 0);

  await page.getByLabel("Find by session id").fill("s-1100");
  await lists(page, ".session-row :is(strong, .pill)", ["s-1100", "running"]);
});

test("a row keeps the focus when it moves to the top", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  for (const id of ["a", "b", "c", "d"]) await hold(id);
  const page = await shared.open(t, { token, hash: "#view=sessions" });
  await listsSessions(page, "d", "c", "b", "a");
  await page.locator("[data-id=a]").focus();
  await rpc("TurnService/Submit", { sessionId: "a", agent: "support", input: "hello" });
  await revisit(page);
  await listsSessions(page, "a", "d", "c", "b");
  await page.keyboard.press("ArrowDown");
  assert.equal(await page.evaluate(() => document.activeElement.dataset.id), "d");
});

test("sessions are found by id, agent, owner and label", async (t) => {
  const { hold, token } = shared.tenant();
  await hold("zoo", { labels: { user: "u7" }, owner: "u7" });
  await hold("trip-2", { agent: "planner", labels: { user: "u8" } });
  await hold("trip-1", { agent: "planner", labels: { user: "u7", query: "a=b, c" } });
  const page = await shared.open(t, { token, hash: "#agent=planner" });
  const field = (name) => page.getByRole("searchbox", { name, exact: true });
  const found = (...ids) => listsSessions(page, ...ids);

  await found("trip-1", "trip-2");
  assert.equal(await field("Agent").inputValue(), "planner");
  await field("Label").fill("user");
  await page.keyboard.press("Enter");
  await sees(page, ".problem", "name=value");
  await field("Label").fill(" user = u7 ");
  await page.keyboard.press("Enter");
  await found("trip-1");
  await field("Agent").fill("");
  await found("trip-1", "zoo");
  await field("Owner").fill(" u7 ");
  await found("zoo");
  await page.reload();
  await found("zoo");
  await field("Find by session id").fill("trip-2");
  await press(page, "Clear the filters");
  await found("trip-1", "trip-2", "zoo");
  assert.equal(await field("Find by session id").inputValue(), "");
  await field("Find by session id").fill("TRIP");
  await found("trip-1", "trip-2");

  await page.keyboard.press("Escape");
  for (const [key, id] of [
    ["j", "trip-1"],
    ["j", "trip-2"],
    ["k", "trip-1"],
  ]) {
    await page.keyboard.press(key);
    await heading(page, id);
    await sees(page, ".session-row[aria-current]", id);
  }
  await press(page, "query=a=b, c");
  await found("trip-1");
  await page.keyboard.press("/");
  await page.keyboard.type(" zoo \n");
  await heading(page, "zoo");
});

test("a new session with an id that exists is refused, and what was typed stays", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  await hold("taken");
  const turnsOf = async (sessionId) =>
    ((await rpc("TurnService/ListTurns", { sessionId })).turns ?? []).map((turn) => turn.input);
  const page = await shared.open(t, { token });
  const dialog = page.getByRole("dialog");
  await press(page, "New session");
  for (const [label, text] of [
    ["Session id", " taken "],
    ["Agent", "support"],
    ["First message", "hello"],
  ])
    await dialog.getByLabel(label).fill(text);
  await press(dialog, "Send");
  await sees(dialog, "[role=alert]", "A session with the id “taken” exists already");
  await assertAccessible(page);
  assert.deepEqual(await turnsOf("taken"), []);

  // The session is made, and its first message is refused on the way.
  await page.route("**/Submit", (route) => route.fulfill({ status: 403 }), { times: 1 });
  await dialog.getByLabel("Session id").fill("free");
  await press(dialog, "Send");
  await sees(dialog, "[role=alert]", "HTTP 403");
  await press(dialog, "Send");
  await heading(page, "free");
  await lists(page, ".session-row :is(strong, .pill)", ["free", "queued", "taken"]);
  assert.deepEqual(await turnsOf("free"), ["hello"]);
});

test("a row has the title, the owner and the length of a conversation that is compacted", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const held = await hold("s", { owner: "u7" });
  await held.append(["m1", "m2", "m3"].map((text) => said("USER", text)));
  await held.call("Compact", { throughSeq: 3, messages: [JSON.stringify(said("USER", "summary"))] });
  await rpc("RecordService/UpdateRecord", { sessionId: "s", title: "A trip" });
  const page = await shared.open(t, { token });
  await lists(page, ".session-row :is(.caption, .about)", ["A trip", "support · u7 · 3 messages"]);
});
