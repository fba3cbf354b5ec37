import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, client, said, useConsole } from "./harness.js";
import { button, lists, press, sees, suspend } from "./helpers.js";
import { at, send } from "./session-page.js";

const shared = useConsole();

const resumeWith = (rpc, turn, input) =>
  rpc("TurnService/Submit", { sessionId: "s", agent: "support", input, resumes: turn.turnId });
const answersOf = (turn) => turn.answers.map(({ answer }) => answer);

test("an answer that is typed while another answers is refused with who that was, and is kept", async (t) => {
  const { hold, rpc, token, name } = shared.tenant();
  const other = client(shared.server, shared.server.key(name, "caller"));
  const { subject } = await other.rpc("AccessService/GetIdentity", {});
  const held = await hold("s");
  const first = await held.begin("refund");
  await suspend(first, { name: "approve", question: "Refund 20?" });
  const page = await shared.open(t, { token, hash: at("s") });
  const [small, large] = ["Refund 20?", "Refund 2000?"].map((hasText) => page.locator(".question", { hasText }));
  await small.getByRole("textbox").click();
  await page.keyboard.type("ye");

  await other.rpc("TurnService/Answer", { sessionId: "s", turnId: first.turnId, name: "approve", answer: "no" });
  const second = await held.next();
  await suspend(second, { name: "approve-again", question: "Refund 2000?" });
  await large.waitFor();
  await page.keyboard.type("s\n");

  await sees(small, ".problem", `by ${subject}`);
  assert.equal(await small.getByRole("textbox").inputValue(), "yes");
  assert.equal(await large.getByRole("textbox").inputValue(), "");
  const { turns } = await rpc("TurnService/ListTurns", { sessionId: "s" });
  assert.deepEqual(
    turns.map(({ waits }) => [waits[0].state, waits[0].answer]),
    [
      ["WAIT_STATE_ANSWERED", "no"],
      ["WAIT_STATE_OPEN", undefined],
    ],
  );
  await assertAccessible(page);
  await press(small, "Dismiss");
  await lists(page, ".question .text", ["Refund 2000?"]);
});

test("an answer that is typed for a suspension without waits resumes no later one", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const held = await hold("s");
  const first = await held.begin("refund");
  await first.complete([said("ASSISTANT", "Refund 20?")], { outcome: "TURN_STATE_SUSPENDED" });
  const page = await shared.open(t, { token, hash: at("s") });
  await page.getByLabel("Answer to the suspended turn").click();
  await page.keyboard.type("ye");

  await resumeWith(rpc, first, "not today");
  const second = await held.next();
  await second.complete([said("ASSISTANT", "Refund 2000?")], { outcome: "TURN_STATE_SUSPENDED" });
  await sees(page, ".question[data-closed=false]");
  await sees(page, ".question[data-closed=true]");
  await page.keyboard.type("s\n");
  await sees(page, ".question .problem", /answered at .* “not today”/);
  assert.equal(await page.locator("[data-closed=true] textarea").inputValue(), "yes");
  assert.equal((await rpc("TurnService/ListTurns", { sessionId: "s" })).turns.length, 2);

  await press(page.locator("[data-closed=false]"), "Reject");
  const third = await held.next();
  assert.deepEqual([third.input, third.resumes], ["no", second.turnId]);
});

test("a queued answer to a wait is cancelled, and the question answered again", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  await suspend(await held.begin("refund"), { name: "approve", question: "Refund 20?" });
  const page = await shared.open(t, { token, hash: at("s") });
  await press(page, "Approve");
  await press(page, "Cancel answer");
  await sees(page, ".wait-note", /yes.*then taken back/);
  await page.getByLabel("Answer to approve").fill("  too much ");
  await press(page, "Reject");
  assert.deepEqual(answersOf(await held.next()), ["no: too much"]);
});

test("an answer that is cancelled too late says so", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  await suspend(await held.begin("refund"), { name: "approve", question: "Refund 20?" });
  const page = await shared.open(t, { token, hash: at("s") });
  await page.route("**/Interrupt", async (route) => {
    await held.next();
    await sees(page, ".exchange[data-state=running]", "Cancelling…");
    await route.continue();
  });
  await press(page, "Approve");
  await press(page, "Cancel answer");
  await sees(page, ".exchange[data-state=running] .problem", "started");
});

test("a queued answer to a suspension without waits is cancelled, and given again", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  const first = await held.begin("refund");
  await suspend(first);
  const page = await shared.open(t, { token, hash: at("s") });
  await press(page, "Approve");
  await press(page, "Cancel");
  await page.getByLabel("Answer to the suspended turn").fill("half of it");
  await page.keyboard.press("Enter");
  const second = await held.next();
  assert.deepEqual([second.input, second.resumes], ["half of it", first.turnId]);
});

test("a tool's call is approved and remembered, other waits are told, and new input answers nothing", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const held = await hold("s");
  const question = '{"tool":"refund","arguments":{"order":9007199254740993}}';
  await suspend(
    await held.begin("refund"),
    { name: "approve", question, grant: "tool:refund", timeout: "36000s" },
    { name: "reason" },
  );
  const page = await shared.open(t, { token, hash: at("s") });
  const call = page.getByRole("form", { name: "Question approve" });
  await lists(page, ".asked-call :is(strong, .text)", ["refund", '{\n  "order": 9007199254740993\n}']);
  await sees(call, ".byline", "times out in 9 h");
  await send(page, "report");
  await press(page.locator(".exchange", { hasText: "report" }), "Cancel");
  await sees(page, ".exchange[data-state=interrupted]", "report");

  await call.getByRole("textbox").click();
  await page.keyboard.type("only half");
  await button(call, "Approve").click({ force: true });
  await sees(call, "[role=tooltip]", "Approve sends only “yes”");
  await call.getByRole("textbox").fill("");
  await call.getByRole("combobox").selectOption("Remember for this session");
  await press(call, "Approve");
  await lists(page, ".question .text", ["reason"]);
  await page.getByLabel("Answer to reason").fill("broken");
  await page.getByLabel("Answer to reason").dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await page.keyboard.type(" glass\n");
  const resumed = await held.next();
  assert.deepEqual(answersOf(resumed), ["yes", "broken glass"]);
  assert.equal(resumed.answers[0].remember, "SCOPE_SESSION");

  await suspend(resumed, { name: "nap", timeout: "36000s" }, { name: "draft", call: { agent: "writer" } });
  await sees(page, ".wait-note", "Sleeping. It wakes in 9 h.");
  await sees(page, ".wait-note", "Waiting for the sub-agent writer");
  await press(page, "Interrupt");
  await sees(page, ".session-title .pill", "idle");
  assert.equal(await page.locator(".question").count(), 0);
  assert.equal((await rpc("RecordService/GetStatus", { sessionId: "s" })).waitingTurn, undefined);
});

test("an answer that a suspension without waits refuses names what came first, and not what was cancelled", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const first = await (await hold("s")).begin("refund");
  await suspend(first);
  const page = await shared.open(t, { token, hash: at("s") });
  const answer = page.getByLabel("Answer to the suspended turn");
  await answer.fill("mine");
  const cancel = ({ turn }) => rpc("TurnService/Interrupt", { sessionId: "s", turnId: turn.turnId });

  await cancel(await resumeWith(rpc, first, "a slip"));
  const other = await rpc("TurnService/Submit", { sessionId: "s", agent: "support", input: "never mind" });
  await answer.press("Enter");
  await sees(page, ".question .problem", /other input ended the suspension at .* “never mind”/);

  await cancel(other);
  await resumeWith(rpc, first, "not today");
  await answer.press("Enter");
  await sees(page, ".question .problem", /another caller answered at .* “not today”/);
});
