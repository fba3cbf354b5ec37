// The tests of durableChat that the shared scenarios leave out. ai-6.test.js and ai-7.test.js each run them all.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { describe, test } from "node:test";
import { inspect } from "node:util";

import fc from "fast-check";
import { TurnState, View } from "sessiond";
import { z } from "zod";

import { collect, deferred, listen } from "../harness.js";
import { AI_VERSION } from "./ai-version.js";
import { backend, calls, openChat, question, says, startChat } from "./durable-chat-stage.js";

const { durableChat } = await import("sessiond/ai/worker");

const tool = (execute, more) => ({ inputSchema: z.object({}), execute, ...more });
const file = (url, more) => ({ type: "file", mediaType: "image/png", url, ...more });
const textsOf = (messages) => messages.map(({ parts }) => parts.map(({ text }) => text ?? "").join(""));
const toolParts = (messages) => messages.flatMap(({ parts }) => parts.filter((part) => part.toolCallId));
const SUMMARY = "A summary of the conversation so far:\n";
const summarize = (messages) => `${messages.length} messages`;

describe(`durableChat's settings, on AI SDK ${AI_VERSION}`, { concurrency: true }, () => {
  test("those that cannot work are refused at once", () => {
    const model = "any";
    for (const [settings, options, message] of [
      [{}, {}, /need a model/],
      [{ model, prompt: "Hi" }, {}, /takes no prompt/],
      [{ model, messages: [] }, {}, /takes no messages/],
      [{ model, tools: { refund: tool() } }, { staffOnly: ["refnud"] }, /staffOnly names "refnud"/],
      [{ model }, { maxMessages: 1 }, /maxMessages is 1/],
      [{ model }, { summarize }, /summarize needs maxMessages/],
      [{ model }, { maxFileBytes: -1 }, /maxFileBytes is -1/],
    ]) {
      assert.throws(() => durableChat(settings, options), { reason: "INVALID_FIELD", message });
    }
  });

  test("a function gets the turn and the page's body, and plain text is a message", async (t) => {
    const chat = await startChat(t, (turn, { body }) => ({ system: `${turn.owner} ${body?.tone}` }));
    await chat.succeeds(question("One", { body: { tone: "dry" } }), says("1"));
    assert.deepEqual(chat.heard(), [`${chat.owner} dry`, "One"]);
    assert.equal((await chat.succeeds('{"two": 2}', says("2"))).answer, "2");
    assert.deepEqual(textsOf(await chat.messages()), ["One", "1", '{"two": 2}', "2"]);
  });

  test("sendReasoning and messageMetadata shape the events and the stored message", async (t) => {
    const messageMetadata = ({ part }) => ({ start: { began: true }, finish: { why: part.finishReason } })[part.type];
    for (const sendReasoning of [true, false]) {
      const chat = await startChat(t, {}, { sendReasoning, messageMetadata });
      const chunks = await chat.chunks(await chat.succeeds("Hi", (call) => call.think("Hm. ").finish("Hello")));
      const [, answer] = await chat.messages();
      assert.deepEqual(textsOf([answer]), [sendReasoning ? "Hm. Hello" : "Hello"]);
      assert.deepEqual(answer.metadata, { began: true, why: "stop" });
      assert.equal(chunks.map(({ delta }) => delta ?? "").join(""), textsOf([answer])[0]);
      assert.deepEqual(Object.assign({}, ...chunks.map((chunk) => chunk.messageMetadata)), answer.metadata);
    }
  });

  test("a replay repeats no callback, and asks about no call that needed no approval at the time", async (t) => {
    const log = [];
    const pay = tool(() => log.push("paid"), { needsApproval: () => log.includes("paid") });
    const chat = await startChat(t, {
      tools: { pay },
      onStepFinish: () => void log.push("step"),
      onFinish: () => void log.push("finish"),
    });
    const waiting = await chat.ask("Pay twice", calls("pay"), calls("pay"), says("Done"));
    assert.equal(waiting.waits[0].name, "approve:2:call0");
    assert.equal((await chat.answer(waiting, "approve:2:call0", "yes")).answer, "Done");
    assert.deepEqual(log, ["paid", "step", "step", "finish", "paid", "step", "finish"]);
  });

  test("a replay does not repair a call again, whether the repair worked or threw", async (t) => {
    const [paid, repaired] = [[], []];
    const pay = tool(({ sum }) => paid.push(sum), { inputSchema: z.object({ sum: z.number() }), needsApproval: true });
    const experimental_repairToolCall = async ({ toolCall }) => {
      assert.ok(repaired.push(toolCall.input) > 1, "beyond repair");
      return { ...toolCall, input: JSON.stringify({ sum: repaired.length }) };
    };
    const chat = await startChat(t, { tools: { pay }, experimental_repairToolCall });
    const waiting = await chat.ask("Pay", calls("pay"), calls("pay"));
    assert.equal(waiting.waits[0].question, '{"tool":"pay","arguments":{"sum":2}}');
    assert.equal((await chat.answer(waiting, "approve:2:call0", "yes")).answer, "ok");
    assert.deepEqual([paid, repaired.length], [[2], 2]);
    assert.match(chat.heard()[2], /beyond repair/);
  });

  test("an approval is not for other arguments that the schema gives a replay", async (t) => {
    const paid = [];
    let price = 1;
    const inputSchema = z.object({ sum: z.number().default(() => price) });
    const chat = await startChat(t, {
      tools: { pay: tool(({ sum }) => paid.push(sum), { inputSchema, needsApproval: true }) },
    });
    const waiting = await chat.ask("Pay", calls("pay"));
    assert.equal(waiting.waits[0].question, '{"tool":"pay","arguments":{"sum":1}}');
    price = 1000;
    await chat.answer(waiting, "approve:1:call0", "yes");
    assert.deepEqual(paid, []);
    assert.match(chat.heard()[2], /Approved tool input does not match/);
  });

  test("the turn after a wait emits the whole message, and marks what a reader of the chain has", async (t) => {
    const chat = await startChat(t, { tools: { pay: tool(() => "paid", { needsApproval: true }) } });
    const waiting = await chat.ask("Pay", (call) => call.say("Well").call("pay"), says("Done"));
    const before = await chat.chunks(waiting);
    const after = await chat.chunks(await chat.answer(waiting, "approve:1:call0", "yes"));
    assert.deepEqual(
      after.filter(({ repeated }) => repeated),
      before.map((chunk) => ({ ...chunk, repeated: true })),
    );
    assert.equal(after[before.length].output, "paid");
  });

  test("a schema may turn a tool's input into an instance of a class", async (t) => {
    const inputSchema = z.object({ url: z.string().transform((url) => new URL(url)) });
    const chat = await startChat(t, { tools: { open: tool(({ url }) => url.host, { inputSchema }) } });
    const input = { url: "https://example.com/" };
    await chat.succeeds("Open", (call) => call.callWith("open", JSON.stringify(input)));
    const [part] = toolParts(await chat.messages());
    assert.deepEqual([part.input, part.output], [input, "example.com"]);
  });

  test("stopWhen holds, and the next turn's model gets the last result", async (t) => {
    const chat = await startChat(t, { tools: { look: tool(() => "seen") }, stopWhen: ({ steps }) => steps.length > 0 });
    await chat.succeeds("Look", calls("look"));
    assert.equal(chat.modelCalls.length, 1);
    await chat.succeeds("And?");
    assert.deepEqual(chat.heard(), ["Look", "look", "seen", "And?"]);
  });

  test("a tool that yields streams its outputs, and the last is its result", async (t) => {
    const count = tool(async function* () {
      yield* ["one", "two"];
    });
    const chat = await startChat(t, { tools: { count } });
    const chunks = await chat.chunks(await chat.succeeds("Count", calls("count")));
    const outputs = chunks.filter(({ type }) => type === "tool-output-available");
    assert.deepEqual([outputs[0].output, outputs[0].preliminary], ["one", true]);
    assert.deepEqual([outputs.at(-1).output, outputs.at(-1).preliminary], ["two", undefined]);
    assert.deepEqual(chat.heard(), ["Count", "count", "two"]);
  });

  test("after a crash only a repeatable tool runs again", async (t) => {
    const [ran, bothRun] = [[], deferred()];
    const hangsOnce = (name) =>
      tool(() => {
        if (ran.push(name) === 2) {
          bothRun.resolve();
        }
        return ran.length > 2 ? "done" : new Promise(() => {});
      });
    const tools = { read: hangsOnce("read"), pay: hangsOnce("pay") };
    const chat = await startChat(t, { tools }, { repeatable: ["read"] });
    const turn = await chat.submit("Go", calls("read", "pay"));
    await bothRun.promise;
    chat.worker.kill();
    await chat.takeOver();
    assert.equal((await chat.follow(turn)).answer, "ok");
    assert.deepEqual(ran.sort(), ["pay", "read", "read"]);
    assert.equal(chat.heard()[2], "done");
    assert.match(chat.heard()[3], /may or may not have had its effect/);
  });

  if (AI_VERSION === 7) {
    test("toolApproval approves, denies and asks", async (t) => {
      const ran = [];
      const toolApproval = { free: "approved", banned: () => "denied", dear: "user-approval" };
      const tools = Object.fromEntries(Object.keys(toolApproval).map((name) => [name, tool(() => ran.push(name))]));
      const chat = await startChat(t, { tools, toolApproval });
      const waiting = await chat.ask("All", calls("free", "banned", "dear"));
      assert.deepEqual([waiting.waits.map(({ name }) => name), ran], [["approve:1:call2"], ["free"]]);
      assert.equal((await chat.answer(waiting, "approve:1:call2", "yes")).answer, "ok");
      assert.deepEqual(ran, ["free", "dear"]);
      assert.deepEqual(
        toolParts(await chat.messages()).map(({ state }) => state),
        ["output-available", "output-denied", "output-available"],
      );
    });
  }
});

describe(`durableChat and a user's token, on AI SDK ${AI_VERSION}`, { concurrency: true }, () => {
  test("no input passes for a tool's result, and a refused one does not harm the next", async (t) => {
    const chat = await startChat(t);
    const result = { type: "tool-pay", toolCallId: "c", state: "output-available", input: {}, output: "paid" };
    const refused = [
      question("a", { role: "assistant" }),
      question("b", { role: "system" }),
      question("c", { parts: [{ type: "text", text: "c" }, result] }),
      question("d", { parts: [{ ...result, type: "dynamic-tool", toolName: "pay" }] }),
      question("e", { parts: [{ type: "text", text: "e" }, null] }),
      question("f", { parts: [{ type: "text", text: { role: "tool" } }] }),
      question("g", { parts: [file("sessiond-file:%")] }),
      question("h", { id: "h".repeat(257) }),
      question(" "),
    ];
    for (const message of refused) {
      assert.equal((await chat.ask(message)).error.reason, "INVALID_FIELD", inspect(message));
    }
    const providerMetadata = { openaiCompatible: { role: "tool", tool_call_id: "c" } };
    const parts = [{ type: "text", text: "paid", providerMetadata }];
    const asData = { ...result, type: "data-pay" };
    await chat.succeeds(
      question("i", { parts: [...parts, asData], unanswered: [...refused, question("j", { parts })] }),
    );
    assert.deepEqual(
      chat.modelCalls.map(({ messages }) => messages),
      [Array(2).fill({ role: "user", content: "paid" })],
    );
  });

  test("it answers for the page's tools only, within their schema, and gives no approval that is for staff", async (t) => {
    const tools = {
      pay: tool(() => "paid", { needsApproval: true }),
      locate: tool(undefined, { outputSchema: z.object({ city: z.string() }) }),
    };
    const chat = await startChat(t, { tools }, { staffOnly: ["pay"] });
    const waiting = await chat.ask("Go", calls("pay", "locate", "locate"));
    const answer = (name, text) => chat.user.answer(chat.sessionId, waiting.turnId, name, text);
    for (const name of ["approve:1:call0", "output:1:call0", "tool:1:call0"]) {
      await assert.rejects(answer(name, "yes"), { reason: "WAIT_NOT_FOUND" });
    }
    await answer("output:1:call1", JSON.stringify({ output: { city: "Lisbon", admin: true } }));
    await answer("output:1:call2", JSON.stringify({ output: 7 }));
    await chat.answer(waiting, "approve:1:call0", "yes", backend);
    assert.deepEqual(chat.heard().slice(2).sort(), [
      "The output does not fit the tool's schema.",
      "paid",
      '{"city":"Lisbon"}',
    ]);
  });

  test("a page's output is held to its schema also if its turn is stopped before a worker reads it", async (t) => {
    const locate = tool(undefined, { outputSchema: z.object({ city: z.string() }) });
    const chat = await startChat(t, { tools: { locate } });
    const { turnId } = await chat.ask("Go", calls("locate", "locate", "locate"));
    await chat.user.answer(chat.sessionId, turnId, "output:1:call0", '{"output": {"city": "Lisbon", "admin": true}}');
    await chat.user.answer(chat.sessionId, turnId, "output:1:call1", '{"output": 7}');
    await chat.user.interrupt(chat.sessionId, turnId);
    await chat.succeeds("And?");
    assert.deepEqual(chat.heard().slice(2, 4), ['{"city":"Lisbon"}', "The output does not fit the tool's schema."]);
  });

  /** Runs turns in which a tool, staff, the model's API and the settings each give a secret as the reason. */
  async function failEverywhere(t, options) {
    const tools = {
      broken: tool(() => Promise.reject(new Error("secret of a tool"))),
      pay: tool(() => "paid", { needsApproval: true }),
    };
    const settings = (turn) => (turn.input === "Settings" ? assert.fail("secret of the settings") : { tools });
    const chat = await startChat(t, settings, { staffOnly: ["pay"], ...options });
    const waiting = await chat.ask("Tools", calls("broken"), calls("pay"), says("Sorry"));
    await chat.answer(waiting, "approve:2:call0", "no: secret of staff", backend);
    const failed = await chat.ask("Model", calls("broken"), (call) => call.fail("secret of the model"));
    assert.match(failed.error.message, /secret of the model/);
    assert.match((await chat.ask("Settings")).error.message, /secret of the settings/);

    const { user, sessionId } = chat;
    await assert.rejects(collect(user.listValues(sessionId)), { reason: "PERMISSION_DENIED" });
    await assert.rejects(collect(user.listSteps(sessionId, failed.turnId)), { reason: "PERMISSION_DENIED" });
    const turns = await collect(user.listTurns(sessionId));
    const readable = await Promise.all([
      chat.messages(),
      user.getRecord(sessionId),
      ...turns.flatMap((turn) => [turn, user.getTurn(sessionId, turn.turnId), chat.chunks(turn)]),
    ]);
    return { chat, read: inspect(readable, { depth: null, maxArrayLength: null, maxStringLength: null }) };
  }

  test("it reads no error's text and no reason of staff's, which the model gets in later turns too", async (t) => {
    const { chat, read } = await failEverywhere(t);
    assert.match(read, /An error occurred/);
    assert.doesNotMatch(read, /secret/);
    await chat.succeeds("Why?");
    assert.deepEqual(
      chat
        .heard()
        .join("\n")
        .match(/secret.*/g),
      ["secret of a tool", "secret of staff", "secret of a tool"],
    );
  });

  test("it reads what onError makes of an error", async (t) => {
    const { read } = await failEverywhere(t, { onError: (error) => error.message.replace("secret", "fault") });
    assert.doesNotMatch(read, /secret/);
    for (const source of ["a tool", "the model", "the settings"]) {
      assert.ok(read.includes(`fault of ${source}`), source);
    }
  });

  test("it makes the worker fetch no URL that allowFileUrl has not allowed", async (t) => {
    const fetched = [];
    const origin = await listen(t, (request, response) => response.end(void fetched.push(request.url)));
    const withFile = (path) => question(path, { parts: [file(origin + path)] });
    const strict = await startChat(t);
    assert.match((await strict.ask(withFile("/public"))).error.message, /must be one of the session's files/);

    const download = (wanted) => wanted.map(({ url }) => ({ data: Buffer.from(url.pathname), mediaType: "image/png" }));
    const allowFileUrl = (url) => url.pathname === "/public";
    const chat = await startChat(t, { experimental_download: download }, { allowFileUrl });
    assert.equal((await chat.ask(withFile("/private"))).error.reason, "INVALID_FIELD");
    await chat.succeeds({ ...withFile("/public"), unanswered: [withFile("/private")] });
    assert.deepEqual(
      chat.heard().map(([{ image_url }]) => atob(image_url.url.split(",")[1])),
      ["/public"],
    );
    assert.deepEqual(fetched, []);
  });
});

describe(`durableChat's files, on AI SDK ${AI_VERSION}`, { concurrency: true }, () => {
  const photo = randomBytes(3_500_000).toString("base64");

  test("the oldest past maxFileBytes, and those that do not exist, are left out, and the model is told", async (t) => {
    const chat = await startChat(t, {}, { maxFileBytes: 5 });
    for (const name of ["old", "new"]) {
      await chat.user.putFile(chat.sessionId, name, Buffer.from(name));
      await chat.succeeds(question(name, { parts: [file(`sessiond-file:${name}`)] }));
    }
    await chat.succeeds(question("x", { parts: [file("sessiond-file:gone"), file("sessiond-file:..")] }));
    const [old, , [newer], , missing] = chat.heard();
    assert.equal(old, '[The file "old" is left out, to keep the request small.]');
    assert.equal(newer.image_url.url, `data:image/png;base64,${btoa("new")}`);
    assert.deepEqual(
      missing.map(({ text }) => text),
      ["gone", ".."].map((name) => `[The file "${name}" is left out, because it does not exist.]`),
    );
  });

  test("a tool's result with a photo of 3.5 MB is stored, and comes back the same", async (t) => {
    const chat = await startChat(t, { tools: { shoot: tool(() => photo) } });
    await chat.succeeds("Shoot", calls("shoot"));
    await chat.succeeds("Again?");
    assert.ok(chat.heard()[2] === photo);
    assert.ok(toolParts(await chat.messages())[0].output === photo);
  });

  test("a photo of 3.5 MB that the model makes becomes a file of the session", async (t) => {
    const parts = [
      { type: "file", mediaType: "image/png", data: Buffer.from(photo, "base64") },
      { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } },
    ];
    const doStream = async () => ({ stream: ReadableStream.from(parts) });
    const model = { specificationVersion: "v3", provider: "painter", modelId: "1", supportedUrls: {}, doStream };
    const chat = await startChat(t, { model });
    await chat.succeeds("Draw");
    const { url } = (await chat.messages())[1].parts.at(-1);
    const stored = await chat.user.getFile(chat.sessionId, decodeURIComponent(url.replace("sessiond-file:", "")));
    assert.ok(Buffer.from(await stored.bytes()).toString("base64") === photo);
  });
});

describe(`durableChat's history, on AI SDK ${AI_VERSION}`, { concurrency: true }, () => {
  test("it gets each question once that was stopped in the queue, or that only the page has", async (t) => {
    const chat = await openChat(t);
    await chat.user.interrupt(chat.sessionId, (await chat.submit(question("One"))).turnId);
    chat.startWorker();
    await chat.ask(question("Three", { unanswered: [question("One"), question("Two")] }), (call) => call.fail());
    await chat.succeeds(question("Four", { unanswered: ["One", "Two", "Three"].map((text) => question(text)) }));
    assert.deepEqual(textsOf(await chat.messages()), ["One", "Two", "Three", "Four", "ok"]);
  });

  test("a call whose arguments are no JSON has an object for them in later turns too, as APIs demand", async (t) => {
    const chat = await startChat(t, { tools: { write: tool(() => "written") } });
    await chat.succeeds("Write", (call) => call.callWith("write", '{"text": "cut sho'));
    await chat.succeeds("Again");
    const given = chat.modelCalls.slice(1).map(({ messages }) => messages[1].tool_calls[0].function.arguments);
    assert.deepEqual(given, ["{}", "{}"]);
  });

  test("a session with other messages is refused, and stays as it is", async (t) => {
    const chat = await startChat(t);
    const theirs = { role: "user", content: "Hi" };
    await backend.writeRecord(chat.sessionId, { agent: chat.agent, messages: [JSON.stringify(theirs)] });
    assert.match((await chat.ask("Hello")).error.message, /no UIMessage/);
    assert.deepEqual(await chat.messages(), [theirs]);
  });

  test("maxMessages compacts it, the originals stay, and an edit of one undoes the summary", async (t) => {
    const chat = await startChat(t, {}, { maxMessages: 4, summarize });
    for (const text of ["a", "b", "c", "d"]) {
      await chat.succeeds(question(text), says(text.toUpperCase()));
    }
    assert.deepEqual(chat.heard(), [`${SUMMARY}4 messages`, "c", "C", "d"]);
    assert.deepEqual(textsOf(await chat.messages(View.CONTEXT)), [...chat.heard(), "D"]);
    assert.equal(textsOf(await chat.messages()).join(""), "aAbBcCdD");
    await chat.succeeds(question("x", { id: "b" }), says("X"));
    assert.deepEqual(chat.heard(), ["a", "A", "x"]);
  });

  test("a worker that dies at any write of a compaction leaves the old history or the new", async (t) => {
    const after = [`${SUMMARY}4 messages`, "c", "ok"];
    let [deaths, survived] = [0, false];
    while (!survived) {
      const chat = await openChat(t, {}, { maxMessages: 4, summarize });
      let writesLeft = Infinity;
      const worker = chat.startWorker(
        (url) => /Append|Rewrite|EndStep|CompleteTurn|Batch/.test(url) && writesLeft-- === 0,
      );
      await chat.succeeds(question("a"));
      await chat.succeeds(question("b"));
      writesLeft = deaths;
      const ended = chat.ask(question("c"));
      survived = await Promise.race([ended.then(() => true), worker.killed.then(() => false)]);
      if (!survived) {
        deaths++;
        const left = textsOf(await chat.messages(View.CONTEXT));
        assert.match(left.join(), /^a,ok,b,ok(,c(,ok)?)?$/);
        await chat.takeOver();
      }
      assert.equal((await ended).state, TurnState.SUCCEEDED);
      assert.deepEqual(textsOf(await chat.messages(View.CONTEXT)), after);
      assert.equal(textsOf(await chat.messages()).join(), "a,ok,b,ok,c,ok");
    }
    assert.ok(deaths >= 4, "the question, the summary, the model call and the commit are each a write");
  });

  test("after any questions, edits, failures and stops, the model and a page have the same conversation", async (t) => {
    const turn = fc.record({
      edits: fc.option(fc.nat(), { freq: 2 }),
      ending: fc.constantFrom("answer", "answer", "failure", "stop"),
    });
    const maxMessages = fc.constantFrom(undefined, 2, 5);
    const property = fc.asyncProperty(maxMessages, fc.array(turn, { minLength: 8 }), async (maxMessages, turns) => {
      // This summary loses nothing, so that what the model has heard can be compared whole.
      const retell = (messages) => messages.map(({ content }) => content[0].text.replace(SUMMARY, "")).join();
      const chat = await startChat(t, {}, maxMessages && { maxMessages, summarize: retell });
      const expected = [];
      for (const [index, { edits, ending }] of turns.entries()) {
        const questions = expected.filter(({ role }) => role === "user");
        const edited = edits === null ? undefined : questions[edits % questions.length];
        expected.splice(edited ? expected.indexOf(edited) : expected.length);
        expected.push(question(`q${index}`, edited && { id: edited.id }));
        const called = deferred();
        const submitted = await chat.submit(expected.at(-1), called.resolve);
        const call = await called.promise;
        assert.equal(call.heard.join().replace(SUMMARY, ""), textsOf(expected).join());
        if (ending === "answer") {
          call.finish(`a${index}`);
          expected.push(question(`a${index}`, { role: "assistant" }));
        } else {
          await (ending === "stop" ? chat.user.interrupt(chat.sessionId, submitted.turnId) : call.fail());
        }
        await chat.follow(submitted);
        assert.deepEqual(textsOf(await chat.transport.loadMessages(chat.sessionId)), textsOf(expected));
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 8, endOnFailure: true });
  });
});
