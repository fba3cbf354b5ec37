import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { describe, test } from "node:test";

import {
  Agent,
  MemorySession,
  OpenAIResponsesCompactionSession,
  RunState,
  Runner,
  setTracingDisabled,
  tool,
} from "@openai/agents";
import { ScriptedModel, assistantMessage, functionCall, modelError, modelResponder } from "@openai/agents/testing";
import { Client, EventKind, TurnState, View } from "sessiond";
import { SessiondSession } from "sessiond/openai-agents";
import { z } from "zod";

import { carries } from "../calls.js";
import { cast, collect, serve } from "../harness.js";

setTracingDisabled(true);

const url = await serve();
process.env.SESSIOND_URL = url;
const client = new Client(url);
const runner = new Runner({ tracingDisabled: true });

const add = tool({
  name: "add",
  description: "Adds two numbers.",
  parameters: z.object({ a: z.number(), b: z.number() }),
  execute: ({ a, b }) => a + b,
});

const scripted = (...replies) => new Agent({ name: "test", model: new ScriptedModel(replies), tools: [add] });
const said = (content) => ({ type: "message", role: "user", content });
const plain = (value) => JSON.parse(JSON.stringify(value));
const itemsOf = (sessionId) => new SessiondSession({ sessionId, client }).getItems();

/** Has three turns, with a tool call and a stream, and returns what the model was given each time. */
async function converse(inTurn) {
  const agent = scripted(
    [assistantMessage("hello")],
    [functionCall("add", { a: 1, b: 2 }, { callId: "c1" })],
    [assistantMessage("it is 3")],
    [assistantMessage("bye")],
  );
  await inTurn(async (session) => (await runner.run(agent, "hi", { session })).finalOutput);
  await inTurn(async (session) => (await runner.run(agent, "1 + 2?", { session })).finalOutput);
  await inTurn(async (session) => (await runner.run(agent, "thanks", { session, stream: true })).completed);
  agent.model.assertComplete();
  return plain(agent.model.calls.map(({ request }) => request.input));
}

async function popAndClear(session) {
  assert.equal(await session.popItem(), undefined);
  await session.addItems(["a", "b", "c"].map(said));
  assert.deepEqual(await session.getItems(2), ["b", "c"].map(said));
  assert.deepEqual(await session.getItems(0), []);
  assert.deepEqual(await session.popItem(), said("c"));
  assert.deepEqual(await session.getItems(9), ["a", "b"].map(said));
  await session.replaceHistoryWithCompaction([said("summary")]);
  assert.deepEqual(await session.getItems(), [said("summary")]);
  await session.clearSession();
  assert.deepEqual(await session.getItems(), []);
  await assert.rejects(session.addItems([said(Buffer.from("x"))]), /content holds raw bytes/);
  await session.addItems([said("d")]);
}

function startReplica(t, ...flags) {
  const child = fork(new URL("openai-agents-replica.js", import.meta.url), flags, {
    env: { SESSIOND_URL: url },
    stdio: ["pipe", "pipe", "inherit", "ipc"],
  });
  t.after(() => child.kill());
  const ended = json(child.stdout);
  return {
    pid: child.pid,
    calls: (method) =>
      Promise.race([ended, new Promise((resolve) => child.on("message", (m) => m === method && resolve()))]),
    finish: () => (child.stdin.end(), ended),
  };
}

describe("SessiondSession", { concurrency: true }, () => {
  test("gives the model and the store what MemorySession does, outside turns and inside them", async (t) => {
    const memory = new MemorySession();
    const expected = await converse((run) => run(memory));
    const items = plain(await memory.getItems());
    assert.equal(items.length, 8);

    const sessionId = randomUUID();
    assert.deepEqual(await converse((run) => run(new SessiondSession({ sessionId }))), expected);
    assert.deepEqual(await itemsOf(sessionId), items);

    const inside = cast(t, client);
    assert.deepEqual(await converse((run) => inside.runTurn((turn) => run(new SessiondSession(turn)))), expected);
    assert.deepEqual(await itemsOf(inside.sessionId), items);
  });

  test("streams a turn's text to its readers", async (t) => {
    const { sessionId, runTurn } = cast(t, client);
    const { turnId, answer } = await runTurn(async (turn) => {
      const options = { session: new SessiondSession(turn), signal: turn.signal, stream: true };
      const result = await runner.run(scripted([assistantMessage("hello")]), "hi", options);
      for await (const text of result.toTextStream()) {
        await turn.emit(text);
      }
      await result.completed;
      return result.finalOutput;
    });
    const events = await collect(client.events(sessionId, { turnId }));
    assert.equal(events.flatMap(({ kind, data }) => (kind === EventKind.DATA ? data : [])).join(""), "hello");
    assert.equal(answer, "hello");
    assert.equal((await itemsOf(sessionId)).length, 2);
  });

  test("pops and clears, outside a turn and inside one", async (t) => {
    const sessionId = randomUUID();
    assert.deepEqual(await itemsOf(sessionId), []);
    await popAndClear(new SessiondSession({ sessionId, client }));
    assert.deepEqual(await itemsOf(sessionId), [said("d")]);

    const inside = cast(t, client);
    assert.equal((await inside.runTurn((turn) => popAndClear(new SessiondSession(turn)))).error, undefined);
    assert.deepEqual(await itemsOf(inside.sessionId), [said("d")]);
  });

  test("takes the session from an idle holder, for a change outside a turn", async (t) => {
    const { sessionId, agent, worker } = cast(t, client);
    await worker.open(sessionId);
    await new SessiondSession({ sessionId, client, agent, waitMs: 20_000 }).addItems([said("a")]);
    assert.deepEqual(await itemsOf(sessionId), [said("a")]);
  });

  test("joins the turn that it is used in, and the program's own items go if that fails", async (t) => {
    const { sessionId, runTurn, transcript } = cast(t, client);
    const session = new SessiondSession({ sessionId, client, waitMs: 0 });
    const failed = await runTurn(async () => {
      await session.addItems([said("a"), said("b")]);
      throw new Error(`${(await session.getItems()).length} items, ${(await transcript()).length} stored`);
    });
    assert.deepEqual([failed.state, failed.error.message], [TurnState.FAILED, "2 items, 0 stored"]);
    assert.deepEqual(await session.getItems(), []);
  });

  test("refuses the items of a run that outlives its turn", async (t) => {
    let session;
    await cast(t, client).runTurn((turn) => void (session = new SessiondSession(turn)));
    await assert.rejects(session.addItems([said("late")]), { reason: "TURN_NOT_RUNNING" });
  });

  test("suspends for an approval in one process, and resumes in another", async (t) => {
    const sessionId = randomUUID();
    const common = ["--session", sessionId, "--approval"];
    const asked = await startReplica(t, ...common, "--input", "rent").finish();
    assert.deepEqual([asked.state, asked.answer], ["TURN_STATE_SUSPENDED", "May I call pay?"]);

    const second = startReplica(t, ...common, "--input", "yes", "--resumes", asked.turnId);
    assert.equal((await second.finish()).answer, "saw 3 items");
    const items = await itemsOf(sessionId);
    assert.deepEqual(
      items.map(({ type }) => type),
      ["message", "function_call", "function_call_result", "message"],
    );
    assert.equal(items[2].output.text, `paid rent in process ${second.pid}`);
  });

  test("keeps apart the runs of two replicas that are sent the same session at once", async (t) => {
    const sessionId = randomUUID();
    const replicas = ["gas", "rent"].map((input) => startReplica(t, "--session", sessionId, "--input", input));
    await Promise.all(replicas.map((replica) => replica.calls("Claim")));
    const turns = await Promise.all(replicas.map((replica) => replica.finish()));
    assert.deepEqual(turns.map(({ answer }) => answer).sort(), ["saw 3 items", "saw 7 items"]);

    const [first, second] = turns
      .sort((a, b) => a.answer.localeCompare(b.answer))
      .map(({ turnId }) => Array(4).fill(turnId));
    assert.deepEqual(
      (await client.readTranscript(sessionId)).map(({ turnId }) => turnId),
      [...first, ...second],
    );
  });
});

const gone = { reason: "SESSION_NOT_FOUND" };
const summary = { type: "compaction", encrypted_content: "summary" };
const textsOf = async (sessionId, view) =>
  (await client.readTranscript(sessionId, { view }))
    .map(({ message }) => JSON.parse(message))
    .map(({ content, type }) => content?.[0].text ?? content ?? type);
/** An agent whose model does something before it answers. */
const after = (action, ...output) =>
  scripted(modelResponder(async () => (await action(), [...output, assistantMessage("answer")])));

async function run(agent, input, session, stream = false) {
  const result = await runner.run(agent, input, { session, stream });
  await result.completed;
  return result;
}

function open() {
  const sessionId = randomUUID();
  const session = new SessiondSession({ sessionId, client });
  return { sessionId, session, erase: () => client.deleteRecord(sessionId) };
}

describe("SessiondSession outside a turn", { concurrency: true }, () => {
  for (const stream of [false, true]) {
    test(`stores nothing of a ${stream ? "streamed " : ""}run whose session is deleted`, async () => {
      for (const output of [[], [summary]]) {
        // The first run begins on a new session, and the last on one with items.
        const { sessionId, session, erase } = open();
        await assert.rejects(run(after(erase, ...output), "secret", session, stream), gone);
        await assert.rejects(client.getRecord(sessionId), gone);

        await run(scripted([assistantMessage("hello")]), "hi", session, stream);
        assert.deepEqual(await textsOf(sessionId), ["hi", "hello"]);
        await assert.rejects(run(after(erase, ...output), "secret", session, stream), gone);
        await assert.rejects(client.getRecord(sessionId), gone);
      }
    });

    test(`keeps a ${stream ? "streamed " : ""}run out of the next session, whose run shares the object`, async () => {
      const { sessionId, session, erase } = open();
      const reuse = () => erase().then(() => run(scripted([assistantMessage("hello")]), "hi", session, stream));
      await assert.rejects(run(after(reuse), "secret", session, stream), gone);
      await session.addItems([said("direct")]);
      assert.deepEqual(await textsOf(sessionId), ["hi", "hello", "direct"]);
    });
  }

  test("resumes a saved run, unless its session has been compacted or deleted", async () => {
    for (const meanwhile of ["nothing", "compact", "delete", "reuse"]) {
      const { sessionId, session, erase } = open();
      const pay = tool({
        name: "pay",
        description: "",
        parameters: z.object({}),
        needsApproval: true,
        execute: () => "paid",
      });
      const model = new ScriptedModel([[functionCall("pay", {}, { callId: "c1" })], [assistantMessage("done")]]);
      const agent = new Agent({ name: "clerk", model, tools: [pay] });
      const state = await RunState.fromString(agent, (await run(agent, "secret", session)).state.toString());
      state.approve(state.getInterruptions()[0]);
      const resume = () => run(agent, state, new SessiondSession({ sessionId, client }));

      if (meanwhile === "nothing") {
        await resume();
        assert.deepEqual(await textsOf(sessionId), ["secret", "function_call", "function_call_result", "done"]);
      } else if (meanwhile === "compact") {
        await session.replaceHistoryWithCompaction([summary]);
        await assert.rejects(resume(), { reason: "VERSION_MISMATCH" });
        assert.deepEqual(await textsOf(sessionId), ["compaction"]);
      } else if (meanwhile === "delete") {
        await erase();
        await assert.rejects(resume(), gone);
        await assert.rejects(client.getRecord(sessionId), gone);
      } else {
        await erase();
        await run(scripted([assistantMessage("hello")]), "hi", session);
        await assert.rejects(resume(), gone);
        assert.deepEqual(await textsOf(sessionId), ["hi", "hello"]);
      }
    }
  });

  test("gives the model a late approval's result beside its call", async () => {
    const session = new SessiondSession({ sessionId: randomUUID(), client });
    const replies = ["meanwhile", "done", "next"].map((text) => [assistantMessage(text)]);
    const agent = scripted([functionCall("add", { a: 1, b: 2 }, { callId: "c1" })], ...replies);
    agent.tools = [{ ...add, needsApproval: async () => true }];
    const { state, interruptions } = await run(agent, "one", session);
    await run(agent, "two", session);
    state.approve(interruptions[0]);
    await run(agent, state, session);
    await run(agent, "three", session);
    assert.deepEqual(
      agent.model.calls.at(-1).request.input.map(({ role, type }) => role ?? type),
      ["user", "function_call", "function_call_result", "user", "assistant", "assistant", "user"],
    );
  });

  test("takes a run whose context has served another session", async () => {
    const { runContext: context } = await run(scripted([assistantMessage("hello")]), "hi", open().session);
    const { sessionId, session } = open();
    await runner.run(scripted([assistantMessage("bye")]), "thanks", { session, context });
    assert.deepEqual(await textsOf(sessionId), ["thanks", "bye"]);
  });

  test("stores no summary of a session that is deleted while a wrapper compacts it", async () => {
    const { sessionId, session, erase } = open();
    let meanwhile = erase;
    const compact = async () => (await meanwhile(), { output: [summary], usage: {} });
    const wrapper = new OpenAIResponsesCompactionSession({
      underlyingSession: session,
      client: { responses: { compact } },
      compactionMode: "input",
      shouldTriggerCompaction: () => true,
    });
    await assert.rejects(run(scripted([assistantMessage("hello")]), "secret", wrapper), gone);
    await assert.rejects(client.getRecord(sessionId), gone);

    meanwhile = () => {};
    await run(scripted([assistantMessage("hello")]), "hi", wrapper);
    assert.deepEqual(await itemsOf(sessionId), [summary]);
  });

  test("refuses a program's writes after a delete, until it reads again", async () => {
    const { sessionId, session, erase } = open();
    await session.addItems([said("a")]);
    await erase();
    await assert.rejects(session.addItems([said("b")]), gone);
    assert.deepEqual(await session.getItems(), []);
    await session.addItems([said("c")]);
    assert.deepEqual(await textsOf(sessionId), ["c"]);
  });

  test("creates no session for a read, a pop or a clear", async () => {
    const { sessionId, session } = open();
    assert.deepEqual([await session.getItems(), await session.popItem()], [[], undefined]);
    await session.clearSession();
    await assert.rejects(client.getRecord(sessionId), gone);
  });

  test("keeps what another replica adds while a run compacts", async () => {
    const { sessionId, session } = open();
    await session.addItems([said("same")]);
    const other = () => new SessiondSession({ sessionId, client }).addItems([said("same"), said("other")]);
    await run(after(other, summary), "hi", session);
    assert.deepEqual(await textsOf(sessionId), ["compaction", "same", "other", "answer"]);
    assert.deepEqual(await textsOf(sessionId, View.ALL), ["same", "same", "other", "answer"]);
  });

  test("keeps the originals when the model compacts, outside a turn and inside one", async (t) => {
    const { sessionId, agent, runTurn } = cast(t, client);
    const session = new SessiondSession({ sessionId, client, agent });
    const compacting = (reply) => run(scripted([summary, assistantMessage(reply)]), [], session);
    await session.addItems([said("a")]);
    await compacting("b");
    await runTurn(async () => void (await compacting("c")));
    assert.deepEqual(await textsOf(sessionId), ["compaction", "c"]);
    assert.deepEqual(await textsOf(sessionId, View.ALL), ["a", "b", "c"]);
  });

  test("keeps the items of all the writers that start a session at once", async () => {
    const { sessionId } = open();
    const texts = [..."abcdefgh"];
    await Promise.all(texts.map((text) => new SessiondSession({ sessionId, client }).addItems([said(text)])));
    assert.deepEqual((await textsOf(sessionId)).sort(), texts);
  });

  test("applies a transaction once, when many writers repeat it among others' own", async () => {
    const { sessionId, session } = open();
    const apply = (operationId, transaction, through = client) =>
      new SessiondSession({ sessionId, client: through }).applyHistoryTransaction({ operationId, transaction });
    const append = (text) => apply(text, { type: "append_items", items: [said(text)] });
    await Promise.all([..."aaaabcde"].map(append));
    assert.deepEqual((await textsOf(sessionId)).sort(), [..."abcde"]);

    // The repeat comes between this writer's reads.
    const replace = { type: "replace_suffix", expectedSuffix: await session.getItems(), replacement: [said("f")] };
    const overtaken = new Client(url, {
      async fetch(target, request) {
        if (carries("ReadTranscript", target, request)) {
          await apply("f", replace);
        }
        return fetch(target, request);
      },
    });
    await apply("f", replace, overtaken);
    assert.deepEqual(await textsOf(sessionId), ["f"]);
  });
});

describe("OpenAIResponsesCompactionSession around SessiondSession", { concurrency: true }, () => {
  const wrap = (underlyingSession, meanwhile = () => {}, output = [summary]) =>
    new OpenAIResponsesCompactionSession({
      underlyingSession,
      client: { responses: { compact: async () => (await meanwhile(), { output, usage: {} }) } },
      shouldTriggerCompaction: () => true,
    });

  for (const [moment, expected] of Object.entries({ before: ["a", "b"], after: ["compaction"] })) {
    test(`leaves a whole history if its process is killed ${moment} its write`, async () => {
      const { sessionId, session } = open();
      await session.addItems(["a", "b"].map(said));
      const program = new URL("openai-agents-compactor.js", import.meta.url);
      const [, signal] = await once(fork(program, [sessionId, moment], { env: { SESSIOND_URL: url } }), "exit");
      assert.equal(signal, "SIGKILL");
      assert.deepEqual(await textsOf(sessionId), expected);
      assert.deepEqual(await textsOf(sessionId, View.ALL), ["a", "b"]);
    });
  }

  test("keeps the originals of each run, outside a turn and inside one", async (t) => {
    const { sessionId, agent, runTurn } = cast(t, client);
    const kept = { type: "message", role: "user", content: [{ type: "input_text", text: "kept" }] };
    const wrapper = wrap(new SessiondSession({ sessionId, client, agent }), undefined, [summary, kept]);
    const ask = async (text, stream) => void (await run(scripted([assistantMessage("ok")]), text, wrapper, stream));
    await ask("a", false);
    await ask("b", true);
    assert.equal((await runTurn(() => ask("c", false))).error, undefined);
    assert.equal((await runTurn(() => ask("d", true))).error, undefined);
    assert.deepEqual(await textsOf(sessionId), ["compaction", "kept"]);
    assert.deepEqual(await textsOf(sessionId, View.ALL), ["a", "ok", "b", "ok", "c", "ok", "d", "ok"]);
  });

  test("keeps what another writer adds meanwhile", async () => {
    const { sessionId, session } = open();
    await session.addItems([said("a")]);
    const other = () => new SessiondSession({ sessionId, client }).addItems([said("other")]);
    await wrap(session, other).runCompaction({ force: true });
    assert.deepEqual(await textsOf(sessionId), ["compaction", "other"]);
  });

  test("stores no summary of items that another writer erases meanwhile", async () => {
    const { sessionId, session } = open();
    await session.addItems(["a", "secret"].map(said));
    const other = () => new SessiondSession({ sessionId, client }).popItem();
    await assert.rejects(wrap(session, other).runCompaction({ force: true }), { reason: "VERSION_MISMATCH" });
    assert.deepEqual(await textsOf(sessionId), ["a"]);
  });

  test("keeps the old history if the write fails, and still clears when asked", async () => {
    const { sessionId, session } = open();
    await session.addItems([said("a")]);
    const wrapper = wrap(session, undefined, [{ ...summary, encrypted_content: Buffer.from("x") }]);
    await assert.rejects(wrapper.runCompaction({ force: true }), /raw bytes/);
    assert.deepEqual(await textsOf(sessionId), ["a"]);
    await wrapper.clearSession();
    assert.deepEqual(await textsOf(sessionId, View.ALL), []);
  });
});

describe("a run with SessiondSession inside a turn", { concurrency: true }, () => {
  const adds = [functionCall("add", { a: 1, b: 2 }, { callId: "c1" })];
  const down = modelError(new Error("the model is down"));
  const handlerOf = (agent, options) => async (turn) => {
    const result = await runner.run(agent, turn.input, { session: new SessiondSession(turn), ...options });
    await result.completed;
    return result.finalOutput;
  };

  for (const stream of [false, true]) {
    test(`goes on from its last result when its ${stream ? "streamed " : ""}turn is retried`, async (t) => {
      const { sessionId, agent, worker } = cast(t, client);
      void worker.run(handlerOf(scripted(adds, down, [assistantMessage("3")]), { stream }));
      const failed = await client.submitAndWait({ sessionId, agent, input: "sum" });
      assert.deepEqual(await textsOf(sessionId), ["sum", "function_call", "function_call_result"]);
      assert.equal((await client.wait(sessionId, (await client.retry(sessionId, failed.turnId)).turnId)).answer, "3");
      assert.deepEqual(await textsOf(sessionId), ["sum", "function_call", "function_call_result", "3"]);
    });

    test(`stores a tool as in doubt if it fails because its ${stream ? "streamed " : ""}turn is stopped`, async (t) => {
      const { sessionId, runTurn } = cast(t, client);
      async function execute(_args, _context, { signal }) {
        await Promise.all([once(signal, "abort"), client.interrupt(sessionId)]);
        throw new Error("the request was cancelled");
      }
      const agent = scripted(adds).clone({
        tools: [tool({ name: "add", description: "", parameters: z.object({}), execute })],
      });
      assert.equal((await runTurn(handlerOf(agent, { stream }), { input: "sum" })).state, TurnState.INTERRUPTED);
      const [, , result, ...rest] = await itemsOf(sessionId);
      assert.match(result.output.text, /may or may not/);
      assert.deepEqual(rest, []);
    });

    test(`stores what MemorySession does of a ${stream ? "streamed " : ""}run that a guardrail stops`, async (t) => {
      const guard = [{ name: "guard", execute: async () => ({ tripwireTriggered: true }) }];
      const cases = [
        () => scripted(adds, [assistantMessage("secret")]).clone({ outputGuardrails: guard }),
        () => scripted(adds).clone({ outputGuardrails: guard, toolUseBehavior: "stop_on_first_tool" }),
        () => scripted([assistantMessage("secret")]).clone({ outputGuardrails: guard }),
        () => scripted([assistantMessage("hello")]).clone({ inputGuardrails: guard }),
      ];
      for (const build of cases) {
        const [memory, { sessionId, runTurn }] = [new MemorySession(), cast(t, client)];
        await assert.rejects(run(build(), "sum", memory, stream), /guardrail/);
        assert.match((await runTurn(handlerOf(build(), { stream }), { input: "sum" })).error.message, /guardrail/);
        assert.deepEqual(await itemsOf(sessionId), plain(await memory.getItems()));
      }
    });
  }

  for (const [decision, told] of [
    ["approve", /^3$/],
    ["reject", /not approved/],
  ]) {
    for (const later of [[], [[functionCall("add", { a: 2, b: 2 }, { callId: "c2" })]]]) {
      test(`keeps what came of "${decision}" if model call ${later.length + 1} of the resumed run fails`, async (t) => {
        const { sessionId, runTurn } = cast(t, client);
        const tools = [{ ...add, needsApproval: async (_, { a }) => a === 1 }];
        const agent = scripted(adds, ...later, down).clone({ tools });
        let state;
        await runTurn(async (turn) => void ({ state } = await run(agent, "sum", new SessiondSession(turn))));
        state[decision](state.getInterruptions()[0]);
        const { error } = await runTurn((turn) => run(agent, state, new SessiondSession(turn)));
        assert.match(error.message, /down/);
        const results = (await itemsOf(sessionId)).filter(({ type }) => type === "function_call_result");
        assert.deepEqual(
          results.map(({ callId }) => callId),
          ["c1", ...later.map(() => "c2")],
        );
        assert.match(results[0].output.text, told);
      });
    }
  }

  test("stores its question only as the author's filter leaves it", async (t) => {
    const { sessionId, runTurn } = cast(t, client);
    const callModelInputFilter = ({ modelData }) => ({
      ...modelData,
      input: modelData.input.map((item) => (item.role === "user" ? said("redacted") : item)),
    });
    await runTurn(handlerOf(scripted(adds, down), { callModelInputFilter }), { input: "secret" });
    assert.deepEqual(await textsOf(sessionId), ["redacted", "function_call", "function_call_result"]);
  });
});
