import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { assertAccessible, client, startServer, useConsole } from "./harness.js";
import { lists, press, sees, suspend } from "./helpers.js";
import { at, fact } from "./session-page.js";

const shared = useConsole();

const timelineOf = (turn) => at("s", { tab: "turns", turn: turn.turnId });
const names = (page, texts) => lists(page, ".span-name", texts);
const open = (page, name) => page.getByRole("button", { name }).click();

test("a timeline shows attempts, steps, waits, a sub-agent and a retry as they happen", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const { subject } = await rpc("AccessService/GetIdentity", {});
  const { turn } = await rpc("TurnService/Submit", {
    sessionId: "s",
    agent: "support",
    input: "refund",
    maxAttempts: 3,
  });
  const { turnId } = turn;
  const page = await shared.open(t, { token, hash: timelineOf(turn) });
  await names(page, ["In the queue "]);

  const lost = await hold("s", { holder: "worker-1" });
  await lost.next();
  await lost.call("EndStep", {
    turnId,
    name: "model:1",
    result: '{"text":"hm"}',
    duration: "0.004s",
    usage: { promptTokens: 1200, completionTokens: 34 },
  });
  await lost.call("BeginStep", { turnId, name: "charge" });
  await names(page, ["In the queue ", "Attempt 1 running", "model:1 ", "charge running"]);
  await lost.call("Release", { begunTurnId: turnId });
  const held = await hold("s", { holder: "worker-2" });
  await suspend(
    await held.next(),
    { name: "approve", question: "Refund 20?" },
    { name: "draft", call: { agent: "writer", input: "apologise" } },
  );
  await rpc("TurnService/Answer", { sessionId: "s", turnId, name: "approve", answer: "yes", onBehalfOf: "u7" });

  const { claim } = await rpc("HolderService/ClaimNext", { agent: "writer", holder: "worker-3", wait: "60s" });
  const { turn: child } = await rpc("HolderService/NextTurn", { claim, wait: "60s" });
  await rpc("HolderService/EndStep", { claim, turnId: child.turnId, name: "write" });
  await rpc("HolderService/CompleteTurn", { claim, turnId: child.turnId, answer: "Sorry." });
  const resumed = await held.next();
  await held.call("EndStep", { turnId: resumed.turnId, name: "mail", error: { reason: "SMTP", message: "refused" } });
  await resumed.complete([], { outcome: "TURN_STATE_FAILED", error: { message: "no mail" } });

  const rows = [
    "In the queue ",
    "Attempt 1 shutdown",
    "model:1 ",
    "charge in doubt",
    "In the queue ",
    "Attempt 2 suspended",
    "Question approve answered",
    "Sub-agent writer answered",
    "In the queue ",
    "Attempt 1 failed",
    "mail failed",
  ];
  await names(page, rows);
  await sees(page, "[data-state=shutdown]", "on worker-1");
  await sees(page, "[data-kind=step]", /model:1\s+4 ms\s+1,234 tokens/);
  await sees(page, "[data-kind=step]", "SMTP: refused");
  await sees(page, "[data-kind=wait]", `“yes” by ${subject} on behalf of u7`);
  await fact(page, "Steps", "3, 1 in doubt");
  await open(page, /^model:1/);
  await fact(page, "Result", '"text": "hm"');
  await open(page, /^Sub-agent writer/);
  await lists(page, ".timeline .timeline .span-name", ["In the queue ", "Attempt 1 succeeded", "write "]);
  await assertAccessible(page);

  await page.getByRole("link", { name: child.sessionId, exact: true }).last().click();
  await sees(page, ".message", "Sorry.");
  await page.locator(".session-title").getByRole("link", { name: "s", exact: true }).click();
  await names(page, rows);
  await press(page, "Retry");
  await (await held.next()).complete([]);
  await names(page, [...rows, "In the queue ", "Attempt 1 succeeded"]);
});

test("a step of 50 ms is still seen beside a wait of a day", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  const turn = await held.begin("refund");
  const duration = "0.05s";
  await setTimeout(50);
  await held.call("EndStep", { turnId: turn.turnId, name: "look", duration });
  const { turn: ended } = await suspend(turn, { name: "approve", question: "Refund 20?" });
  const page = await shared.open(t, { token, hash: timelineOf(turn) });
  await page.clock.setFixedTime(Date.now() + 86_400_000);
  await sees(page, "[data-kind=wait] .span-length", "24 h");
  const [step, attempt, wait] = await Promise.all(
    ["step", "attempt", "wait"].map((kind) => page.locator(`[data-kind=${kind}] .bar`).boundingBox()),
  );
  assert.ok(attempt.width > wait.width && wait.width > 20, JSON.stringify({ step, attempt, wait }));
  const share = 50 / (Date.parse(ended.endedAt) - Date.parse(ended.startedAt));
  assert.ok(Math.abs(step.width / attempt.width - share) < 0.03, "work is drawn to scale");
  assert.ok(Math.abs(attempt.x + attempt.width - wait.x) < 2, "the wait begins where the attempt ends");
});

test("steps that fill three pages of the API are drawn 50 at a time, can be searched, and are not all read again", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  const turn = await held.begin("crawl");
  const end = (n) =>
    held.call("EndStep", { turnId: turn.turnId, name: `page:${n}`, ...(n === 1777 && { error: { message: "gone" } }) });
  for (let from = 1; from < 2100; from += 100) await Promise.all(Array.from({ length: 100 }, (_, i) => end(from + i)));
  const page = await shared.open(t, { token, hash: timelineOf(turn) });
  await sees(page, ".pager", "Steps 1–50 of 2,100");
  assert.equal(await page.locator("[data-kind=step]").count(), 50);

  const tokens = new Set();
  page.on("request", (request) => request.url().endsWith("/ListSteps") && tokens.add(request.postData()));
  await press(page, "Last");
  await end(2101);
  await sees(page, "[data-kind=step]", "page:2101");
  assert.equal(tokens.size, 1, "only the last page is read");

  await page.getByLabel("Only failed or in doubt").check();
  await lists(page, "[data-kind=step] .span-name", ["page:1777 failed"]);
  await page.getByLabel("Only failed or in doubt").uncheck();
  await page.getByLabel("Find a step").fill(" PAGE:1234 ");
  await lists(page, "[data-kind=step] .span-name", ["page:1234 "]);
});

test("turns are listed newest first, a page at a time, and one that has expired says so", async (t) => {
  const server = await startServer({ secured: false, more: ["--turn-retention=1s", "--turn-expiry-interval=200ms"] });
  t.after(server.stop);
  const { hold, rpc } = client(server);
  const first = await (await hold("s")).begin("hello");
  await first.complete([]);
  const inputs = Array.from({ length: 60 }, (_, i) => `job ${i}`);
  const submit = (input) => rpc("TurnService/Submit", { sessionId: "s", agent: "support", input });
  for (const input of inputs) await submit(input);
  while (!(await rpc("TurnService/GetTurn", { sessionId: "s", turnId: first.turnId })).turn.expired)
    await setTimeout(100);

  const page = await shared.open(t, { url: `${server.url}/console/`, hash: at("s", { tab: "turns" }) });
  await lists(page, ".turn-list strong", inputs.toReversed().slice(0, 50));
  await press(page, "More turns");
  await submit("latest");
  await lists(page, ".turn-list strong", ["latest", ...inputs.toReversed(), "(input and answer expired)"]);
  await page.goto(`${server.url}/console/${timelineOf({ turnId: "unknown" })}`);
  await sees(page, ".turn-page .problem", "turn");
});
