import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { client, launchBrowser, said, startServer } from "./harness.js";

let browser, server;
let tenants = 0;

before(async () => ([browser, server] = await Promise.all([launchBrowser(), startServer({ secured: true })])));
after(() => Promise.all([browser?.close(), server?.stop()]));

function newTenant() {
  const name = `tenant-${++tenants}`;
  return { name, ...client(server, server.key(name, "admin")) };
}

// Every test fails on a script error, a breach of the content security policy, or a request to anywhere else.
async function open(t, { at = server, token, route = {}, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const breaches = [];
  page.on("pageerror", (error) => breaches.push(error.stack));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && breaches.push(line.text()));
  page.on("request", (request) => /^\/(console\/[\w.]*|aimon\.session\.v1\..*)?$/.test(request.url().replace(at.url, "").split("#")[0]) || breaches.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(breaches, []);
  });
  await page.goto(`${at.url}/#${new URLSearchParams(route)}`);
  if (token) await signIn(page, token);
  return Object.assign(page, { breaches });
}

async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

const sees = (page, selector, hasText) => page.locator(selector, { hasText }).filter({ visible: true }).first().waitFor();
const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const openTab = (page, name) => page.getByRole("tab", { name }).click();
const fact = (page, name, value) => sees(page, `.details dt:text-is("${name}") + dd`, value);

// Waits until the elements' texts are exactly these.
function lists(page, selector, texts) {
  return page.waitForFunction(([selector, want]) => JSON.stringify([...document.querySelectorAll(selector)].map((node) => node.textContent)) === want, [selector, JSON.stringify(texts)])
    .catch(async () => assert.deepEqual(await page.locator(selector).allTextContents(), texts));
}

test("an empty server shows commands that run a first turn, and the page outlasts a restart", async (t) => {
  const at = await startServer({ secured: false });
  const page = await open(t, { at });
  await sees(page, "h1", "Run a first turn");
  const stopWorker = at.shell((await page.locator(".first-turn pre").allTextContents()).join("\n"));
  t.after(() => (stopWorker(), at.stop()));
  await page.getByRole("link", { name: /^s1/ }).click();
  await lists(page, ".message .text", ["hello, world", "HELLO, WORLD"]);

  await at.kill();
  await sees(page, ".problems", "The gateway does not answer");
  await page.getByLabel("Message", { exact: true }).fill("again");
  await page.keyboard.press("Enter");
  await sees(page, ".composer .problem", "The gateway does not answer");
  await at.start();
  await press(page, "Send");
  await lists(page, ".message .text", ["hello, world", "HELLO, WORLD", "again", "AGAIN"]);
  await openTab(page, "Events");
  await lists(page, ".events li:has([data-state=succeeded]) .text", ["HELLO, WORLD", "AGAIN"]);
  await page.locator(".problems .problem").first().waitFor({ state: "hidden" });
});

test("sessions are found by id, agent and label", async (t) => {
  const { hold, token } = newTenant();
  await Promise.all(Array.from({ length: 101 }, (_, i) => hold(`bulk-${1000 + i}`, { agent: "bulk" })));
  await hold("trip-1", { agent: "planner", labels: { user: "u7", query: "a=b, c" } });
  await hold("trip-2", { agent: "planner", labels: { user: "u8" } });
  await hold("zoo", { labels: { user: "u7" } });
  const page = await open(t, { token });
  const found = (...ids) => lists(page, ".row strong", ids);

  await press(page, "Look further");
  await sees(page, ".row", "zoo");
  await page.getByLabel("Agent").fill("planner");
  await found("trip-1", "trip-2");
  await page.getByLabel("Label").fill("user = u7");
  await page.keyboard.press("Enter");
  await found("trip-1");
  await page.getByLabel("Agent").fill("");
  await found("trip-1", "zoo");
  await page.reload();
  await found("trip-1", "zoo");
  await page.getByLabel("Find by session id").fill("trip-2");
  await press(page, "Clear the filters");
  await page.getByLabel("Find by session id").fill("TRIP");
  await found("trip-1", "trip-2");

  await page.keyboard.press("Escape");
  for (const [key, id] of [["j", "trip-1"], ["j", "trip-2"], ["k", "trip-1"]]) {
    await page.keyboard.press(key);
    await sees(page, "h1", id);
  }
  await press(page, "query=a=b, c");
  await found("trip-1");
  await page.keyboard.press("/");
  await page.keyboard.type("nobody\n");
  await sees(page, "h3", "No session has this id");
});

test("a session shows its roles, tool calls, turns, lease, totals and tasks", async (t) => {
  const { hold, rpc, token } = newTenant();
  const held = await hold("s");
  await (await held.begin("first")).complete([
    said("USER", "Where is it?"),
    '{"role":"ASSISTANT","content":[],"toolUses":[{"id":"1","name":"native","input":{"order":9007199254740993}}]}',
    { role: "TOOL", toolResults: [{ toolUseId: "1", content: "no such order", isError: true }] },
    { role: "assistant", content: null, tool_calls: [{ id: "2", type: "function", function: { name: "chat", arguments: "{cut" } }] },
    { role: "tool", tool_call_id: "2", content: "chat result" },
    { type: "function_call", call_id: "3", name: "item", arguments: "{}" },
    { type: "function_call_result", callId: "3", output: { type: "text", text: "item result" } },
    { role: "assistant", content: [{ type: "tool_use", id: "4", name: "block", input: {} }] },
    '{ "own" : 1.10 }', "null", { role: "constructor", content: [null, 7], artifacts: 5 }, "[".repeat(1000) + "]".repeat(1000),
  ], { usage: { promptTokens: 1200, completionTokens: 34 }, systemPrompt: "Be brief.", state: "step 2" });
  await (await held.begin("second")).complete([], { outcome: "TURN_STATE_FAILED", error: { reason: "TOOL", message: "it broke" } });
  await rpc("TaskService/PutTask", { task: { taskId: "k", sessionId: "s", name: "fares", state: "TASK_STATE_RUNNING" } });

  const page = await open(t, { token, route: { session: "s" } });
  await lists(page, ".role", ["user", "assistant", "tool", "assistant", "tool", "assistant", "tool", "assistant", "message", "message", "constructor", "message"]);
  await lists(page, ".message .tool strong", ["native", "chat", "item", "block"]);
  await lists(page, ".message .tool pre", ['{\n  "order": 9007199254740993\n}', "no such order", "{cut", "chat result", "{}", "item result", "{}"]);
  await press(page.locator("[data-seq='9']"), "Raw");
  await lists(page, "[data-seq='9'] pre", ['{ "own" : 1.10 }']);
  await sees(page, ".prompt", "Be brief.");
  await sees(page, ".turn-card", "TOOL: it broke");
  await fact(page, "Holder", "worker-1");
  await fact(page, "Expires", /^in \d+ min$/);
  await fact(page, "Total tokens", "1,234");
  await sees(page, ".details pre", "step 2");

  await page.keyboard.press("2");
  await lists(page, ".timeline .line", ["secondfailed", "firstsucceeded"]);
  await sees(page, ".spent", /^waited .*, ran /);
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await press(page, "Kill");
  await press(page.getByRole("dialog"), "Kill");
  await lists(page, ".tasks .line", ["fareskilled"]);
});

test("a turn is sent, watched, interrupted, resumed and taken away, and its session deleted", async (t) => {
  const { hold, rpc, token } = newTenant();
  const page = await open(t, { token });
  const dialog = page.getByRole("dialog");
  const send = async (text) => {
    await page.getByLabel("Message", { exact: true }).fill(text);
    await page.keyboard.press("Enter");
    await sees(page, ".turn-card", text);
  };
  await press(page, "New");
  for (const [label, text] of [["Session id", "s"], ["Agent", "support"], ["First message", "one"]]) await dialog.getByLabel(label).fill(text);
  await press(dialog, "Send");
  await sees(page, ".turn-card:has([data-state=queued])", "one");
  await fact(page, "Queued", "1 turn");
  await sees(page, ".hint", "Waiting for a worker of the agent support");

  const held = await hold("s");
  const first = await held.next();
  await first.emit("Thinking", " hard");
  await sees(page, ".output", "Thinking hard");
  await send("never mind");
  await press(page, "Cancel");
  await fact(page, "Queued", "0 turns");
  await press(page, "Interrupt");
  assert.equal((await held.call("Renew", { wait: "60s" })).interruptTurnId, first.turnId);
  await first.complete([said("ASSISTANT", "May I?")], { outcome: "TURN_STATE_SUSPENDED" });
  await sees(page, ".message", "May I?");

  await sees(page, ".check", "Resume");
  await send("yes");
  const second = await held.next();
  assert.deepEqual([second.input, second.resumes], ["yes", first.turnId]);
  await press(page, "Force yield");
  await press(dialog, "Force yield");
  await fact(page, "Holder", "nobody");
  await assert.rejects(held.call("Renew"), /LEASE_LOST/);
  await openTab(page, "Turns");
  await lists(page, ".timeline .line", ["yesholder lost", "never mindinterrupted", "onesuspended"]);

  await press(page, "Delete");
  await page.keyboard.press("Enter"); // The focus starts on Cancel.
  await dialog.waitFor({ state: "detached" });
  await rpc("RecordService/GetRecord", { sessionId: "s" });
  await press(page, "Delete");
  await press(dialog, "Delete");
  await sees(page, "h1", "Run a first turn");
  await assert.rejects(rpc("RecordService/GetRecord", { sessionId: "s" }), /SESSION_NOT_FOUND/);
});

test("a turn's questions are answered, and its waits cancelled", async (t) => {
  const { hold, rpc, token } = newTenant();
  const held = await hold("s");
  const suspend = (turn, ...waits) => turn.complete([], { outcome: "TURN_STATE_SUSPENDED", waits });
  await suspend(await held.begin("refund"), { name: "approve", question: "Refund $20?" }, { name: "reason" });
  const page = await open(t, { token, route: { session: "s" } });
  const answer = async (name, text) => {
    await page.getByLabel(`Answer to ${name}`).fill(text);
    await page.keyboard.press("Enter");
  };
  await lists(page, ".waits .text", ["Refund $20?", "reason"]);
  const { turn: bystander } = await rpc("TurnService/Submit", { sessionId: "s", agent: "support", input: "report" });
  await lists(page, ".turn-card .text", ["refund", "report"]);
  await sees(page, ".title .pill", "suspended");
  await rpc("TurnService/Interrupt", { sessionId: "s", turnId: bystander.turnId });
  assert.ok(await page.locator(".check").isHidden());
  await answer("approve", "yes");
  await lists(page, ".waits .text", ["reason"]);
  await answer("reason", "broken");
  const resumed = await held.next();
  assert.deepEqual(resumed.answers.map((wait) => wait.answer), ["yes", "broken"]);

  await suspend(resumed, { name: "nap", timeout: "36000s" }, { name: "helper", call: { agent: "writer" } });
  await lists(page, ".waits > *", ["Sleeping. It wakes in 9 h.", "Waiting for the agent writer."]);
  await press(page, "Interrupt");
  await lists(page, ".waits > *", []);
  await sees(page, ".title .pill", "idle");
  assert.ok(await page.locator(".check").isHidden());
});

test("a scheduled turn shows its time, and neither makes the session busy nor hides a failure", async (t) => {
  const { hold, rpc, token } = newTenant();
  const held = await hold("s");
  await (await held.begin("now")).complete([], { outcome: "TURN_STATE_FAILED", error: { reason: "BROKE" } });
  await held.call("Release");
  const page = await open(t, { token, route: { session: "s" } });
  await lists(page, ".turn-card .text", ["now", "BROKE"]);
  await rpc("TurnService/Submit", { sessionId: "s", agent: "support", input: "tomorrow", notBefore: new Date(Date.now() + 86_400_000) });
  await lists(page, ".turn-card .text", ["now", "BROKE", "tomorrow"]);
  await sees(page, ".turn-card", "not before");
  await fact(page, "Scheduled", "1 turn");
  await sees(page, ".title .pill", "idle");
  assert.ok(await page.locator(".hint").isHidden());
  await openTab(page, "Turns");
  await sees(page, ".timeline li[data-state=queued] .spent", "waited 0 ms");
  await openTab(page, "Transcript");
  await press(page, "Cancel");
  await sees(page, ".turn-card:has([data-state=interrupted])", "tomorrow");
});

test("a turn that has expired says so", async (t) => {
  const at = await startServer({ secured: false, more: ["--turn-retention=1s", "--turn-expiry-interval=200ms"] });
  t.after(at.stop);
  const { hold, rpc } = client(at);
  const { turn } = await (await (await hold("s")).begin("hello")).complete([]);
  while (!(await rpc("TurnService/GetTurn", { sessionId: "s", turnId: turn.turnId })).turn.expired) await setTimeout(100);
  const page = await open(t, { at, route: { session: "s" } });
  await openTab(page, "Turns");
  await lists(page, ".timeline strong", ["(input and answer expired)"]);
});

test("a token's role decides what is offered, and a revoked token is asked for again", async (t) => {
  const { hold, name, rpc } = newTenant();
  await (await hold("s")).begin("busy");
  const page = await open(t, { token: "nonsense", route: { session: "s" } });
  await sees(page, "form .problem", /./);
  const offered = () => page.locator(".session header .buttons button:enabled, .composer button:enabled").allTextContents();

  await signIn(page, server.key(name, "worker"));
  await fact(page, "Holder", "worker-1");
  assert.deepEqual(await offered(), []);
  await press(page, "Sign out");
  const caller = server.key(name, "caller");
  await signIn(page, ` Bearer ${caller} `);
  await fact(page, "Holder", "worker-1");
  assert.deepEqual(await offered(), ["Interrupt", "Send"]);
  assert.ok(!(await page.evaluate(() => location.href + JSON.stringify(localStorage) + document.cookie)).includes(caller));

  await rpc("RecordService/DeleteRecord", { sessionId: "s" });
  await sees(page, "h3", "This session has been deleted");
  await (await hold("s", { holder: "worker-2" })).append([said("USER", "a new session")]);
  await lists(page, ".message .text, .turn-card", ["a new session"]);

  server.keys("revoke", caller);
  await sees(page, "h1", "Sign in");
  assert.equal(await page.getByText("a new session").count(), 0);
});

test("users' text stays text, and the policy would stop it if it did not", async (t) => {
  const { hold, rpc, token } = newTenant();
  const markup = `"'><img src=/fetched onerror=alert(1)><script>alert(1)</script>&amp;#?%2F`;
  const held = await hold(markup, { agent: markup, holder: markup, owner: markup, labels: { [markup]: markup } });
  await rpc("RecordService/UpdateRecord", { sessionId: markup, title: markup });
  const turn = await held.begin(markup);
  await turn.emit(markup);
  await turn.complete([
    said(markup, markup),
    { role: "ASSISTANT", content: [{ type: "image", source: "url", url: `${server.url}/fetched` }], toolUses: [{ id: markup, name: markup, input: {} }] },
  ], { answer: markup, state: markup, systemPrompt: markup, error: { message: markup } });
  await rpc("TaskService/PutTask", { task: { taskId: markup, sessionId: markup, description: markup } });
  await (await (await hold("..")).begin("")).emit("dots");

  const page = await open(t, { token, route: { session: markup } });
  for (const selector of ["h1", ".row strong", ".row .caption", "header .caption", ".chip.agent", ".chip.label", ".message .text", ".tool strong", ".prompt", ".details dd", ".details pre"]) await sees(page, selector, markup);
  for (const [tab, selector] of [["Turns", ".timeline strong"], ["Events", ".events .text"], ["Tasks", ".tasks .text"]]) {
    await openTab(page, tab);
    await sees(page, selector, markup);
  }
  assert.equal(await page.locator("#app img, #app script").count(), 0);
  await page.locator(".row[data-id='..']").click();
  await openTab(page, "Events");
  await sees(page, ".events .text", "dots");

  assert.deepEqual(page.breaches, []);
  await assert.rejects(page.evaluate(() => void (document.body.innerHTML = "<b>")), /TrustedHTML/);
  page.removeAllListeners("console");
  page.breaches.length = 0;
});

test("a transcript of 10,000 messages opens by reading 50, and can be walked and rewritten", async (t) => {
  const { hold, token } = newTenant();
  const held = await hold("long");
  await held.append(Array.from({ length: 10_000 }, (_, i) => said(i % 2 ? "ASSISTANT" : "USER", `m${i + 1}`)));
  const page = await open(t, { token });
  const shows = (from, to) => lists(page, ".message .text", Array.from({ length: to - from + 1 }, (_, i) => `m${from + i}`));
  const inView = (seq) => page.locator(`[data-seq='${seq}']`).evaluate((node) => {
    const { left, top, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(left + 5, top + height / 2));
  });
  const reads = [];
  page.on("response", (response) => response.url().endsWith("/ReadTranscript") && reads.push(response.json()));

  await page.getByRole("link", { name: /^long/ }).click();
  await shows(9951, 10_000);
  assert.deepEqual((await Promise.all(reads)).map((reply) => reply.entries.length), [50]);
  page.removeAllListeners("response");
  assert.ok(await inView(10_000));

  await page.getByRole("button", { name: "Show earlier" }).click();
  await shows(9901, 10_000);
  assert.ok(await inView(9951), "the reader's place is kept");
  await page.getByLabel("Go to message").fill("1");
  await page.keyboard.press("Enter");
  await shows(1, 50);
  await page.getByRole("button", { name: "Show later" }).click();
  await shows(1, 100);
  await press(page, "Latest");
  await shows(9951, 10_000);

  await held.rewrite(1, [said("ASSISTANT", "m2")]);
  await shows(1, 2);
  await held.append([said("USER", "x".repeat(4_000_000))]);
  await sees(page, ".message button", "Show all 4,000,000 characters");
});

test("a session shows its title and owner, and all of its conversation once it is compacted", async (t) => {
  const { hold, rpc, token } = newTenant();
  const held = await hold("s", { owner: "u7" });
  await held.append(["m1", "m2", "m3"].map((text) => said("USER", text)));
  await held.call("Compact", { throughSeq: 3, messages: [JSON.stringify(said("USER", "summary"))] });
  const page = await open(t, { token, route: { session: "s" } });
  await lists(page, ".message .text", ["m1", "m2", "m3"]);
  await sees(page, ".row", "3 messages");

  await rpc("RecordService/UpdateRecord", { sessionId: "s", title: "A trip" });
  await held.append([said("USER", "m4")]);
  await lists(page, ".message .text", ["m1", "m2", "m3", "m4"]);
  await lists(page, ".caption", ["A trip · u7", "A trip · u7"]);
  await fact(page, "Compacted", "the first 3, into 1");
});

test("a narrow, dark window shows one pane at a time, and nothing overflows", async (t) => {
  const { hold, token } = newTenant();
  const id = "x".repeat(256);
  await (await hold(id, { holder: id, owner: id, labels: { [id]: id } })).append([said("USER", id)]);
  const page = await open(t, { token, viewport: { width: 360, height: 640 }, colorScheme: "dark" });
  const fits = async () => assert.deepEqual(await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll(".panel, .scroll")].filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.className)), []);
  const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor !== "rgb(255, 255, 255)");

  await sees(page, ".row", id);
  await fits();
  await page.locator(".row").click();
  await sees(page, ".message", id);
  assert.ok(await page.locator(".finder").isHidden());
  await fits();
  await openTab(page, "Details");
  await fact(page, "Holder", id);
  await fits();
  await page.getByLabel("All sessions").click();
  await sees(page, ".row", id);

  assert.ok(await isDark());
  await press(page, "Theme: auto");
  await page.reload();
  assert.ok(!(await isDark()));
});
