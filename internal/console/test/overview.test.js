import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, assertAccessible, said, startServer, useConsole } from "./harness.js";
import { button, fail, heading, lists, listsSessions, panel, press, revisit, sees, suspend, tabTo } from "./helpers.js";

const shared = useConsole();

async function ask({ hold }, id, options) {
  const held = await hold(id, options);
  await suspend(await held.begin("refund"), { name: "approve", question: `Refund ${id}?` });
  return held;
}

const asks = (page, ...ids) => lists(page, ".entry:has(form) .turn-heading a", ids);
const entry = (page, name, id) =>
  panel(page, name)
    .getByRole("listitem")
    .filter({ has: page.getByRole("link", { name: id, exact: true }) });

const setHidden = (page, value) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);

test("an empty server shows commands that run a first turn, and the page outlasts a restart", async (t) => {
  const server = await startServer({ secured: false });
  const page = await shared.open(t, { url: `${server.url}/` });
  await heading(page, "Run a first turn");
  await assertAccessible(page);
  const stopWorker = server.shell((await page.locator(".first-turn pre").allTextContents()).join("\n"));
  t.after(() => (stopWorker(), server.stop()));
  await sees(page, ".session-row", /^s1.*2 messages/);
  await sees(page, ".agent-entry", /^shout1 worker/);

  await server.kill();
  await revisit(page);
  await sees(page, "[role=status]", "sessiond does not answer");
  await listsSessions(page, "s1");
  await server.start();
  await page.locator(".outage").waitFor({ state: "hidden" });
});

test("questions for a person are listed across sessions, and answered in place", async (t) => {
  const tenant = shared.tenant();
  const [first, second] = [await ask(tenant, "first"), await ask(tenant, "second")];
  await suspend(await (await tenant.hold("asleep")).begin("later"), { name: "nap", timeout: "36000s" });
  await suspend(await (await tenant.hold("parent")).begin("delegate"), { name: "helper", call: { agent: "writer" } });
  const page = await shared.open(t, tenant);
  await asks(page, "second", "first");

  await press(entry(page, "Needs an answer", "first"), "Approve");
  assert.equal((await first.next()).answers[0].answer, "yes");
  await asks(page, "second");
  await press(entry(page, "Needs an answer", "second"), "Reject");
  assert.equal((await second.next()).answers[0].answer, "no");
  await sees(page, ".nothing", "Nothing waits for an answer");
});

test("a turn that is suspended without waits is listed for as long as an answer can resume it", async (t) => {
  const tenant = shared.tenant();
  const { hold, rpc } = tenant;
  async function pause(id) {
    const held = await hold(id);
    const turn = await held.begin("plan");
    await turn.complete([], { outcome: "TURN_STATE_SUSPENDED", answer: `Book ${id}?` });
    return { held, turn };
  }
  await pause("old");
  await Promise.all(
    Array.from({ length: 200 }, (_, i) => rpc("RecordService/CreateRecord", { sessionId: `s-${i}`, agent: "support" })),
  );
  await pause("overtaken");
  await rpc("TurnService/Submit", { sessionId: "overtaken", agent: "support", input: "never mind" });
  await ask(tenant, "interrupted");
  await rpc("TurnService/Interrupt", { sessionId: "interrupted" });
  const { held, turn } = await pause("trip");
  await ask(tenant, "waiting");

  const page = await shared.open(t, tenant);
  await asks(page, "waiting", "trip");
  await press(page, "Look for suspended turns in older sessions");
  await asks(page, "waiting", "trip", "old");
  const trip = entry(page, "Needs an answer", "trip");
  await sees(trip, ".text", "Book trip?");
  await press(trip, "Approve");
  const resumed = await held.next();
  assert.deepEqual([resumed.input, resumed.resumes], ["yes", turn.turnId]);
  await asks(page, "waiting", "old");
});

test("an answer that is being typed outlasts newer questions, and another's answer", async (t) => {
  const tenant = shared.tenant();
  await ask(tenant, "mine");
  const page = await shared.open(t, tenant);
  const mine = entry(page, "Needs an answer", "mine");
  await mine.getByRole("textbox").focus();
  await page.keyboard.type("only ");
  const newer = ["n6", "n5", "n4", "n3", "n2", "n1"];
  for (const id of newer.toReversed()) await ask(tenant, id);
  await revisit(page);
  await asks(page, ...newer.slice(0, 5), "mine");
  await sees(mine, ".pill", "needs an answer");
  await page.keyboard.type("half");
  assert.equal(await mine.getByRole("textbox").inputValue(), "only half");

  await press(page, "More questions");
  await page.mouse.move(0, 0);
  await asks(page, ...newer, "mine");
  const { waitingTurn } = await tenant.rpc("RecordService/GetStatus", { sessionId: "mine" });
  await tenant.rpc("TurnService/Answer", {
    sessionId: "mine",
    turnId: waitingTurn.turnId,
    name: "approve",
    answer: "yes",
    onBehalfOf: "night-shift",
  });
  await revisit(page);
  await sees(mine, ".pill", "no longer open");
  await press(mine, "Send answer");
  await sees(mine, "[role=alert]", "night-shift");
  assert.equal(await mine.getByRole("textbox").inputValue(), "only half");
});

test("a question that has just taken another's place takes no click", async (t) => {
  const tenant = shared.tenant();
  await ask(tenant, "old");
  const page = await shared.open(t, tenant);
  await button(page, "Approve").click({ trial: true });
  await page.mouse.move(0, 0);
  const { x, y } = await button(page, "Approve").boundingBox();
  const hitOnArrival = page.evaluate(
    ([x, y]) =>
      new Promise((resolve) => {
        const look = () =>
          document.querySelectorAll(".entry form").length === 2 && resolve(document.elementFromPoint(x, y).tagName);
        new MutationObserver(look).observe(document.body, { childList: true, subtree: true });
      }),
    [x + 5, y + 5],
  );
  await ask(tenant, "new");
  await revisit(page);
  assert.equal(await hitOnArrival, "LI");
});

test("a question that keeps its rank and is moved by a longer one takes no click", async (t) => {
  const tenant = shared.tenant();
  await ask(tenant, "below");
  await ask(tenant, "short");
  const page = await shared.open(t, tenant);
  await button(entry(page, "Needs an answer", "below"), "Approve").click({ trial: true });
  await page.mouse.move(0, 0);
  await setHidden(page, true);
  await tenant.rpc("TurnService/Interrupt", { sessionId: "short" });
  await suspend(await (await tenant.hold("long")).begin("refund"), { name: "approve", question: "One\nmore\nline" });
  await page.evaluate(() => {
    window.onArrival = new Promise((resolve) => {
      const look = () => resolve(getComputedStyle([...document.querySelectorAll(".entry form")].at(-1)).pointerEvents);
      new MutationObserver(look).observe(document.querySelector(".entry").parentElement, { childList: true });
    });
  });
  await setHidden(page, false);
  assert.equal(await page.evaluate(() => window.onArrival), "none");
});

test("under a resting pointer, questions stay where they are while others come and go", async (t) => {
  const tenant = shared.tenant();
  await ask(tenant, "read");
  await ask(tenant, "above");
  const page = await shared.open(t, tenant);
  const approve = button(entry(page, "Needs an answer", "read"), "Approve");
  await approve.hover();
  const place = await approve.boundingBox();
  await tenant.rpc("TurnService/Interrupt", { sessionId: "above" });
  await ask(tenant, "new");
  await revisit(page);
  await asks(page, "above", "read", "new");
  await entry(page, "Needs an answer", "above").getByText("no longer open").waitFor();
  assert.deepEqual(await approve.boundingBox(), place);
  await page.mouse.move(0, 0);
  await asks(page, "new", "read");
});

test("failed and lost turns show their error and any retry, and lead to their timeline", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const turns = {};
  const ids = ["t7", "t6", "t5", "t4", "t3", "t2", "t1"];
  for (const id of ids.toReversed()) {
    turns[id] = await (await hold(id)).begin(`input of ${id}`);
    if (id === "t2" || id === "t6") await rpc("RecordService/RequestYield", { sessionId: id, force: true });
    else await fail(turns[id], "TOOL", `${id} broke`);
  }
  await (await (await hold("fine")).begin("hello")).complete([]);
  await rpc("TurnService/Submit", { sessionId: "t5", retries: turns.t5.turnId });
  for (const sessionId of ["t2", "t6"])
    await rpc("TurnService/GetTurn", { sessionId, turnId: turns[sessionId].turnId, wait: "60s" });

  const page = await shared.open(t, { token });
  const failed = (id) => entry(page, "Failed turns", id);
  await lists(page, ".turn-heading a", ids.slice(0, 5));
  await press(page, "More failed turns");
  await lists(page, ".turn-heading a", ids);
  assert.equal(await button(page, "More failed turns").count(), 0);
  assert.deepEqual(await Promise.all(["t7", "t6", "t5"].map((id) => failed(id).locator(".pill").allTextContents())), [
    ["failed"],
    ["holder lost"],
    ["failed", "retried"],
  ]);
  await sees(failed("t7"), ".excerpt", "TOOL t7 broke");

  await failed("t7").getByRole("link").click();
  await page.getByRole("tab", { name: "Turns", selected: true }).waitFor();
  assert.equal(
    new URL(page.url()).hash,
    `#${new URLSearchParams({ session: "t7", tab: "turns", turn: turns.t7.turnId })}`,
  );
});

test("agents show their workers, free slots and backlog, and one that nobody serves comes first", async (t) => {
  const { rpc, token } = shared.tenant();
  const register = (agent, holder, freeSlots) =>
    rpc("WorkerService/Register", { agent, holder, freeSlots, lease: "600s" });
  for (let i = 1; i <= 9; i++) await register(`agent-${i}`, "w1", 3);
  await register("agent-1", "w2", 4);
  for (const sessionId of ["a", "b"]) await rpc("TurnService/Submit", { sessionId, agent: "zebra", input: "hello" });

  const page = await shared.open(t, { token });
  await lists(page, ".agent-entry:nth-child(-n+2) :is(a, .figures > *)", [
    "zebra",
    "No worker",
    "2 in backlog",
    "agent-1",
    "2 workers",
    "7 free slots",
    "0 in backlog",
  ]);
  await lists(page, ".unserved a", ["zebra"]);
  await press(page, "2 workers");
  await lists(page, ".workers td:not(:last-child)", ["w1", "0", "3", "w2", "0", "4"]);
  await press(page, "More agents");
  await sees(page, ".agent-entry", "agent-9");
  await assertAccessible(page);
  await panel(page, "Agents").getByRole("link", { name: "zebra" }).click();
  await heading(page, "Sessions");
  await listsSessions(page, "b", "a");
});

test("a hidden page reads nothing, and catches up when it is shown", async (t) => {
  const { hold, token } = shared.tenant();
  await hold("old");
  const page = await shared.open(t, { token });
  await page.clock.install();
  await page.reload();
  await listsSessions(page, "old");
  await lists(page, ".loading", []);
  await setHidden(page, true);
  let calls = 0;
  page.on("request", () => calls++);
  await page.clock.runFor(120_000);
  await hold("new");
  assert.equal(calls, 0);
  await setHidden(page, false);
  await listsSessions(page, "new", "old");
});

// A tenant in which every name and text that the lists show is this one.
async function everywhere(text) {
  const tenant = shared.tenant();
  const held = await tenant.hold(text, { agent: text, holder: text, owner: text, labels: { [text]: text } });
  await tenant.rpc("RecordService/UpdateRecord", { sessionId: text, title: text });
  await tenant.rpc("WorkerService/Register", { agent: text, holder: text, lease: "600s" });
  await held.append([said("USER", text)]);
  await fail(await held.begin(text), "TOOL", text);
  await suspend(await held.begin(text), { name: "approve", question: text });
  return tenant;
}

test("users' text stays text, and the policy would stop it if it did not", async (t) => {
  const markup = `"'><img src=/fetched onerror=alert(1)><script>alert(1)</script>&amp;#?%2F`;
  const tenant = await everywhere(markup);
  await tenant.hold("..");
  const page = await shared.open(t, tenant);
  await press(page, "1 worker");
  for (const selector of [
    ".session-row strong",
    ".caption",
    ".about",
    ".turn-heading a",
    ".turn-heading .muted",
    ".excerpt",
    ".entry form",
    ".agent-entry a",
    ".workers td",
  ])
    await sees(page, selector, markup);
  assert.equal(await page.locator("main img, main script").count(), 0);
  await panel(page, "Agents").getByRole("link").click();
  await listsSessions(page, markup);
  await page.locator(".session-row").click();
  await heading(page, markup);
  await page.getByRole("link", { name: "Overview" }).click();
  await page.locator("[data-id='..']").click();
  await heading(page, "..");

  page.removeAllListeners("console");
  await assert.rejects(
    page.evaluate(() => void (document.body.innerHTML = "<b>")),
    /TrustedHTML/,
  );
});

test("a dark phone shows one pane at a time, nothing overflows, and the theme is remembered", async (t) => {
  const long = "x".repeat(256);
  const page = await shared.open(t, {
    token: (await everywhere(long)).token,
    ...PHONE,
    viewport: { width: 320, height: 640 },
    colorScheme: "dark",
  });
  async function check() {
    const tooWide = () =>
      [document.documentElement, ...document.querySelectorAll(".top, main, .box, .list")]
        .filter((node) => node.scrollWidth > node.clientWidth)
        .map((node) => node.className);
    assert.deepEqual(await page.evaluate(tooWide), []);
    await assertAccessible(page);
  }
  const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor !== "rgb(255, 255, 255)");

  await button(page, "1 worker").tap();
  await lists(page, ".loading", []);
  await check();
  await page.getByRole("link", { name: "Sessions", exact: true }).tap();
  await heading(page, "Sessions");
  await listsSessions(page, long);
  await check();
  await page.locator(".session-row").tap();
  await heading(page, long);
  assert.ok(await page.locator(".finder").isHidden());
  await page.getByLabel("All sessions").tap();
  await heading(page, "Sessions");

  assert.ok(await isDark());
  await page.getByRole("button", { name: /^Account/ }).tap();
  await page.getByLabel("light").tap();
  await check();
  await page.reload();
  await heading(page, "Sessions");
  assert.ok(!(await isDark()));
});

test("the keyboard alone signs in, approves, starts a session and signs out", async (t) => {
  const tenant = shared.tenant();
  await fail(await (await tenant.hold("broken")).begin("hello"), "TOOL", "it broke");
  const held = await ask(tenant, "s");
  const page = await shared.open(t);
  const { keyboard } = page;
  await page.locator("input:focus").waitFor();
  await keyboard.type(`${tenant.token}\n`);
  await asks(page, "s");
  await lists(page, ".loading", []);
  await assertAccessible(page);

  await tabTo(page, button(page, "Approve"));
  await keyboard.press("Enter");
  assert.equal((await held.next()).answers[0].answer, "yes");
  await asks(page);
  await keyboard.press("Tab");
  assert.equal(await page.locator(":focus").textContent(), "broken", "the focus goes on from where it was");

  await keyboard.press("n");
  await page.locator("dialog input:focus").waitFor();
  for (const text of ["fresh", "support"]) {
    await keyboard.type(text);
    await keyboard.press("Tab");
  }
  await keyboard.type("hello\n");
  await heading(page, "fresh");
  await tabTo(page, page.getByRole("button", { name: /^Account/ }));
  await keyboard.press("Enter");
  await tabTo(page, button(page, "Sign out"));
  await keyboard.press("Enter");
  await heading(page, "Sign in");
});
