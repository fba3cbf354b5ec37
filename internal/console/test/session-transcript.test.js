import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, said, useConsole } from "./harness.js";
import { button, lists, press, sees } from "./helpers.js";
import { at, fact, openTab, painted } from "./session-page.js";

const shared = useConsole();

const range = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => from + i);
const showsSeqs = (page, from, to) =>
  lists(
    page,
    ".message[data-seq] > .byline > :nth-child(2)",
    range(from, to).map((seq) => `#${seq}`),
  );
const topOf = (locator) => locator.evaluate((node) => Math.round(node.getBoundingClientRect().top));
const isInView = (locator) =>
  locator.evaluate((node) => {
    const [own, view] = [node, node.closest("[role=tabpanel]")].map((each) => each.getBoundingClientRect());
    return own.top >= view.top && own.bottom <= view.bottom;
  });

test("roles, texts and tool calls are found in every framework's messages", async (t) => {
  const forms = [
    [said("USER", "Where?"), "user", "text Where?"],
    [
      { role: "ASSISTANT", content: [], toolUses: [{ id: "1", name: "native", input: {} }] },
      "assistant",
      "call Callnative{}",
    ],
    [{ role: "TOOL", toolResults: [{ toolUseId: "1", content: "none", isError: true }] }, "tool", "error Errornone"],
    [
      {
        role: "assistant",
        content: null,
        tool_calls: [{ type: "function", function: { name: "chat", arguments: "{cut" } }],
      },
      "assistant",
      "call Callchat{cut",
    ],
    [{ role: "tool", tool_call_id: "2", content: "done" }, "tool", "result Resultdone"],
    [{ type: "function_call", call_id: "3", name: "item", arguments: "{}" }, "assistant", "call Callitem{}"],
    [{ type: "function_call_result", callId: "3", output: { type: "text", text: "ok" } }, "tool", "result Resultok"],
    [
      {
        type: "assistant",
        message: {
          role: "assistant",
          content: [
            { type: "thinking", thinking: "hm" },
            { type: "tool_use", name: "Read", input: {} },
          ],
        },
      },
      "assistant",
      "reasoning Reasoninghm",
      "call CallRead{}",
    ],
    [
      { type: "user", message: { role: "user", content: [{ type: "tool_result", content: "file" }] } },
      "tool",
      "result Resultfile",
    ],
    [
      {
        id: "a",
        role: "assistant",
        parts: [
          { type: "step-start" },
          { type: "tool-find", toolCallId: "c", state: "output-available", input: {}, output: "here" },
          { type: "text", text: "Found." },
        ],
      },
      "assistant",
      "call Callfind{}",
      "result Resultfindhere",
      "text Found.",
    ],
    [{ kind: "request", parts: [{ part_kind: "user-prompt", content: "hi" }] }, "user", "text hi"],
    [
      {
        kind: "response",
        parts: [
          { part_kind: "text", content: "So." },
          { part_kind: "tool-call", tool_name: "f", args: {} },
        ],
      },
      "assistant",
      "text So.",
      "call Callf{}",
    ],
    [
      { kind: "request", parts: [{ part_kind: "tool-return", tool_name: "f", content: "r", outcome: "success" }] },
      "tool",
      "result Resultfr",
    ],
    [{ type: "human", data: { content: "chain" } }, "user", "text chain"],
    [
      {
        lc: 1,
        type: "constructor",
        id: ["langchain_core", "messages", "AIMessage"],
        kwargs: { content: "", tool_calls: [{ name: "g", args: {} }] },
      },
      "assistant",
      "call Callg{}",
    ],
    ['{ "own" : 1.10 }', "message", 'json {\n  "own": 1.10\n}'],
    ["null", "message", "json null"],
    [{ role: "constructor", content: [null, 7] }, "constructor", "json null", "json 7"],
  ];
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  await held.append([...forms.map(([message]) => message), "[".repeat(1000) + "]".repeat(1000)]);
  const page = await shared.open(t, { token, hash: at("s") });
  await showsSeqs(page, 1, forms.length + 1);
  const shown = await page
    .locator(".message")
    .evaluateAll((nodes) =>
      nodes.map((node) => [
        node.dataset.role,
        ...[...node.querySelectorAll(".part")].map((part) => `${part.dataset.kind} ${part.textContent}`),
      ]),
    );
  assert.deepEqual(
    shown.slice(0, -1),
    forms.map(([, ...expected]) => expected),
  );
  await press(page.locator("[data-seq='16']"), "Raw");
  await lists(page, "[data-seq='16'] .text", ['{ "own" : 1.10 }']);
  await assertAccessible(page);

  const turn = await held.begin(JSON.stringify({ role: "user", parts: [{ type: "text", text: "Ask" }] }));
  const chunks = [
    { type: "start" },
    { type: "text-delta", delta: "Let me " },
    { type: "text-delta", delta: "see." },
    { type: "tool-input-available", toolName: "find", input: {} },
  ];
  await turn.emit(...chunks.map((chunk) => JSON.stringify(chunk)));
  await lists(page, "[data-state=running] .part", ["Ask", "Let me see.", "Callfind{}"]);
});

test("a stream of 100,000 characters is read from its start, and does not move a reader who has scrolled up", async (t) => {
  const { hold, token } = shared.tenant();
  const turn = await (await hold("s")).begin("write");
  const lines = range(1, 2000).map((n) => `line ${n} `.padEnd(49, "x") + "\n");
  const page = await shared.open(t, { token, hash: at("s") });
  const outcome = page.locator(".outcome");
  await outcome.waitFor();
  await turn.emit(...lines.slice(0, 1000));
  await lists(page, ".output .text", [lines.slice(0, 1000).join("")]);
  await painted(page);
  assert.ok(await isInView(outcome), "it follows the stream");

  await page.getByRole("tabpanel").evaluate((node) => (node.scrollTop = 0));
  await painted(page);
  await turn.emit(...lines.slice(1000));
  await lists(page, ".output .text", [lines.join("")]);
  await painted(page);
  assert.ok(await isInView(page.locator(".output .role")));
  await page.reload();
  await lists(page, ".output .text", [lines.join("")]);
  await turn.complete([said("ASSISTANT", lines.join(""))]);
  await lists(page, "[data-seq] .text", [lines.join("")]);
});

test("a turn that fails stays, with its input, partial output and error, and is retried", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  const page = await shared.open(t, { token, hash: at("s") });
  const fail = async (turn) => {
    await turn.emit("Half an ans");
    await turn.complete([], { outcome: "TURN_STATE_FAILED", error: { reason: "TOOL", message: "it broke" } });
  };
  await fail(await held.begin("first"));
  await (await held.begin("second")).complete([said("USER", "second"), said("ASSISTANT", "Fine.")]);
  const third = await held.begin("third");
  await fail(third);
  const failed = ["Half an ans", "TOOL: it broke"];
  await lists(page, ".exchange .text", ["first", ...failed, "second", "Fine.", "third", ...failed]);
  await page.reload();
  await lists(page, ".exchange .text", ["first", ...failed, "second", "Fine.", "third", ...failed]);

  await press(page, "Retry");
  const again = await held.next();
  assert.equal(again.retries, third.turnId);
  await again.complete([], { answer: "Whole." });
  await lists(page, ".exchange .text", ["first", ...failed, "second", "Fine.", "third", "Whole."]);
});

test("paging back through large messages skips none and keeps the place, and over 50 at once keep the view live", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  for (const seq of range(1, 12)) await held.append([said("USER", `m${seq} `.padEnd(1_000_000, "x"))]);
  await held.append(range(13, 70).map((seq) => said("USER", `m${seq}`)));
  const page = await shared.open(t, { token, hash: at("s") });
  await showsSeqs(page, 21, 70);
  await button(page, "Show earlier").scrollIntoViewIfNeeded();
  await painted(page);
  const before = await topOf(page.locator("[data-seq='21']"));
  await press(page, "Show earlier");
  await showsSeqs(page, 1, 70);
  await painted(page);
  assert.ok(Math.abs((await topOf(page.locator("[data-seq='21']"))) - before) <= 1, "the reader's place is kept");

  await (await held.begin("many")).complete(range(71, 600).map((seq) => said("ASSISTANT", `m${seq}`)));
  await showsSeqs(page, 1, 600);
  await (await held.begin("more")).emit("still live");
  await sees(page, ".output", "still live");
});

test("a transcript of 10,000 messages opens at its end, and can be walked, rewritten and compacted", async (t) => {
  const { hold, token } = shared.tenant();
  const held = await hold("s");
  await held.append(range(1, 10_000).map((seq) => said("USER", `m${seq}`)));
  const page = await shared.open(t, { token, hash: at("s") });
  await showsSeqs(page, 9951, 10_000);
  await painted(page);
  assert.ok(await isInView(page.locator("[data-seq='10000']")));
  await page.getByLabel("Go to message").fill("1");
  await page.keyboard.press("Enter");
  await showsSeqs(page, 1, 50);
  await press(page, "Later");
  await showsSeqs(page, 51, 100);
  await press(page, "Latest");
  await showsSeqs(page, 9951, 10_000);

  await held.rewrite(1, [said("ASSISTANT", "new")]);
  await lists(page, ".message .text", ["m1", "new"]);
  await held.call("Compact", { throughSeq: 2, messages: [JSON.stringify(said("USER", "summary"))] });
  await fact(page, "Compacted", "the first 2, into 1");
  await lists(page, ".message .text", ["m1", "new"]);
});

test("Show all on a megabyte without a space lays out only what is near the view, and copies exactly", async (t) => {
  const text = `a${"😀xy".repeat(270_000)}END`;
  const { hold, token } = shared.tenant();
  await (await hold("s")).append([said("ASSISTANT", text)]);
  const page = await shared.open(t, { token, hash: at("s") });
  await press(page, "Show all 1,080,004 characters");
  const box = page.getByRole("group", { name: "The whole text" });
  // A range has no boxes in content that the browser has skipped, but asking would lay it out. A child's visibility tells.
  const laidOut = () =>
    box.evaluate((node) =>
      [...node.children]
        .filter((block) => {
          const probe = block.appendChild(document.createElement("span"));
          const visible = probe.checkVisibility({ contentVisibilityAuto: true });
          probe.remove();
          return visible;
        })
        .map((block) => block.textContent),
    );
  await painted(page);
  const atStart = await laidOut();
  assert.ok(
    atStart[0].startsWith("a😀") && atStart.join("").length < 50_000,
    `${atStart.join("").length} are laid out`,
  );
  assert.ok(
    await box.evaluate(
      (node, text) =>
        node.textContent === text && [...node.children].every((block) => block.textContent.isWellFormed()),
      text,
    ),
  );

  await box.press("End");
  await page.waitForFunction(
    (node) => node.scrollHeight - node.scrollTop - node.clientHeight < 2,
    await box.elementHandle(),
  );
  assert.ok((await laidOut()).join("").length < 50_000);

  const copied = await box.evaluate((node) => {
    getSelection().setBaseAndExtent(node.children[0], 0, node.children[1], 1);
    const clipboardData = new DataTransfer();
    node.dispatchEvent(new ClipboardEvent("copy", { clipboardData }));
    return clipboardData.getData("text/plain");
  });
  assert.ok(copied.length > 15_000 && text.startsWith(copied));
});

test("users' text stays text, and nothing that it names is fetched", async (t) => {
  const { hold, rpc, token } = shared.tenant();
  const markup = `"'><img src=/fetched onerror=alert(1)><script>alert(1)</script>&amp;#?%2F`;
  const held = await hold(markup, { agent: markup, holder: markup, owner: markup, labels: { [markup]: markup } });
  await rpc("RecordService/UpdateRecord", { sessionId: markup, title: markup });
  await rpc("TaskService/PutTask", { task: { taskId: markup, sessionId: markup, description: markup } });
  const turn = await held.begin(markup);
  await turn.emit(markup);
  await held.call("EndStep", { turnId: turn.turnId, name: markup, error: { message: markup } });
  const image = { type: "image", source: "url", url: `${shared.server.url}/fetched` };
  await turn.complete(
    [said(markup, markup), { role: "ASSISTANT", content: [image], toolUses: [{ name: markup, input: {} }] }],
    {
      outcome: "TURN_STATE_SUSPENDED",
      waits: [{ name: markup, question: markup }],
      state: markup,
      systemPrompt: markup,
    },
  );

  const page = await shared.open(t, { token, hash: at(markup) });
  const shows = async (...selectors) => {
    for (const selector of selectors) await sees(page, `.session ${selector}`, markup);
    assert.equal(await page.locator(".session :is(img, script)").count(), 0);
  };
  await shows(
    "h1",
    ".chips code",
    ".chips bdi",
    ".chip.agent",
    ".chip.label",
    ".role",
    ".message .text",
    ".fold strong",
    ".fold .preview",
    ".question .text",
    "dd",
    ".session-details .text",
  );
  for (const [tab, selector] of [
    ["Events", ".events .text"],
    ["Tasks", ".tasks .text"],
    ["Turns", ".turn-list strong"],
  ]) {
    await openTab(page, tab);
    await shows(selector);
  }
  await page.locator(".turn-list a").click();
  await shows("h2", "[data-kind=step] .span-name", ".span-note", "[data-kind=wait]");
  assert.deepEqual(
    await page.evaluate(() => performance.getEntriesByType("resource").filter(({ name }) => name.includes("fetched"))),
    [],
  );
});
