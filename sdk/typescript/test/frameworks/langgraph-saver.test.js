// The interface is checked by LangGraph's own suite, and what all adapters do alike in sdk/scenarios/frameworks.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";

import { AIMessage, RemoveMessage, ToolMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  MemorySaver,
  MessagesAnnotation,
  MessagesDeltaValue,
  REMOVE_ALL_MESSAGES,
  START,
  Send,
  StateGraph,
  StateSchema,
  interrupt,
} from "@langchain/langgraph";
import fc from "fast-check";
import { createAgent, humanInTheLoopMiddleware } from "langchain";
import { Client, TurnState } from "sessiond";
import { SessiondSaver } from "sessiond/langgraph";

import { cast, collect, deferred, exec, serve } from "../harness.js";
import { ScriptedModel, asks, call, linesOf, noting, says, sequence, thread } from "./langgraph-parts.js";

const url = await serve();
const client = new Client(url);

/** Each has a cache of its own, as in another process. */
const saver = (options) => new SessiondSaver({ client, ...options });
const echo = (checkpointer) => sequence({ reply: ({ messages }) => says(`${messages.length}`) }, { checkpointer });
const stored = async (id) => linesOf((await echo(saver()).getState(thread(id))).values.messages ?? []);
const script = fileURLToPath(new URL("langgraph-process.js", import.meta.url));
const spawn = (...args) => exec(process.execPath, [script, ...args], { env: { SESSIOND_URL: url } });

describe("a thread", { concurrency: true }, () => {
  test("has the checkpoints that MemorySaver has, through edits, removals and time travel", async () => {
    const text = fc.tuple(fc.constantFrom("a", "é", "😀", '":[', "\0"), fc.constantFrom(1, 300, 1500));
    const kind = fc.constantFrom("ask", "ask", "edit", "remove", "clear", "replay", "branch");
    const action = fc.record({ kind, text, at: fc.nat(), writer: fc.nat(1) });
    const build = (checkpointer) => {
      const reply = ({ messages }) => ({ messages: new AIMessage({ id: `r${messages.length}`, content: "reply" }) });
      return sequence({ inner: sequence({ reply }) }, { checkpointer });
    };
    const apply = async (graph, id, { kind, text: [unit, count], at }, index) => {
      const states = await collect(graph.getStateHistory(thread(id)));
      const [past, messages] = [states[at % states.length], states[0]?.values.messages ?? []];
      const message = { id: `m${index}`, role: "user", content: unit.repeat(count) };
      if (kind === "ask" || messages.length === 0) {
        return graph.invoke({ messages: [message] }, thread(id));
      }
      if (kind === "replay" || kind === "branch") {
        return graph.invoke(kind === "replay" ? null : { messages: [message] }, past.config);
      }
      const { id: target } = messages[at % messages.length];
      const updates = {
        edit: [{ ...message, id: target }],
        remove: [new RemoveMessage({ id: target })],
        clear: [new RemoveMessage({ id: REMOVE_ALL_MESSAGES }), message],
      };
      return graph.updateState(thread(id), { messages: updates[kind] }, "inner");
    };
    const view = async (graph, id) => {
      const states = await collect(graph.getStateHistory(thread(id)));
      const ids = states.map(({ config }) => config.configurable.checkpoint_id);
      return states.map(({ values, next, metadata: { source, step }, parentConfig }) => {
        const parent = ids.indexOf(parentConfig?.configurable.checkpoint_id);
        return { lines: linesOf(values.messages), next, source, step, parent };
      });
    };
    const property = fc.asyncProperty(fc.array(action, { minLength: 4, maxLength: 8 }), async (actions) => {
      const [id, theirs, writers] = [randomUUID(), build(new MemorySaver()), [build(saver()), build(saver())]];
      for (const [index, each] of actions.entries()) {
        await apply(theirs, id, each, index);
        await apply(writers[each.writer], id, each, index);
      }
      assert.deepEqual(await view(build(saver()), id), await view(theirs, id));
    });
    await fc.assert(property, { seed: 1, numRuns: 8 });
  });

  test("resumes a subgraph's interrupt in another process", async () => {
    const [id, ran] = [randomUUID(), []];
    const inner = sequence({ first: () => (ran.push("first"), {}), ask: () => says(interrupt("name?")) });
    await sequence({ inner }, { checkpointer: saver() }).invoke(asks("hi"), thread(id));
    const other = sequence({ inner }, { checkpointer: saver() });
    const { tasks } = await other.getState(thread(id), { subgraphs: true });
    assert.deepEqual([tasks[0].state.next, tasks[0].interrupts[0].value], [["ask"], "name?"]);
    await other.invoke(new Command({ resume: "Ada" }), thread(id));
    assert.deepEqual([await stored(id), ran], [["human: hi", "ai: Ada"], ["first"]]);
  });

  test("keeps the turns of several processes", async () => {
    const [id, names] = [randomUUID(), ["a", "b", "c"]];
    await Promise.all(names.map((name) => spawn("chat", id, name, "5")));
    const lines = await stored(id);
    assert.equal(lines.length, 30);
    for (const name of names) {
      const own = lines.filter((line) => line.startsWith(`human: ${name} `)).map((line) => line.split(" ")[2]);
      assert.deepEqual(own, ["0", "1", "2", "3", "4"]);
    }
  });

  test("has its old history after half a compaction, and its new one after a whole", async () => {
    const [half, whole] = [randomUUID(), randomUUID()];
    const compact = async (id, bytes) => {
      await echo(saver()).invoke(asks("hi"), thread(id));
      await assert.rejects(spawn("compact", id, `${bytes}`), { signal: "SIGKILL" });
    };
    await Promise.all([compact(half, 10 << 20), compact(whole, 1 << 20)]);
    assert.deepEqual(await stored(half), ["human: hi", "ai: 1", "human: compact"]);
    assert.deepEqual(await stored(whole), [`ai: ${"s".repeat(1 << 20)}`]);
    await echo(saver()).invoke(asks("again"), thread(half));
    assert.deepEqual(await stored(half), ["human: hi", "ai: 1", "human: compact", "human: again", "ai: 4"]);
  });

  test("holds a state that is larger than a value or a call", async () => {
    const state = Annotation.Root({ text: Annotation(), bytes: Annotation() });
    const values = { text: randomBytes(9 << 20).toString("hex"), bytes: new Uint8Array(randomBytes(100_000)) };
    const [id, build] = [randomUUID(), () => sequence({ fill: () => values }, { checkpointer: saver() }, state)];
    await build().invoke({ text: "" }, thread(id));
    const read = (await build().getState(thread(id))).values;
    assert.ok(read.text === values.text && Buffer.from(read.bytes).equals(values.bytes));
  });

  test("goes its own way in a fork of its session", async () => {
    const [id, graph, long] = [randomUUID(), echo(saver()), "x".repeat(5000)];
    await graph.invoke(asks(long), thread(id));
    const { sessionId: copy } = await client.forkRecord(id);
    await graph.checkpointer.deleteThread(id);
    await graph.invoke(asks("copy"), thread(copy));
    assert.deepEqual(await stored(copy), [`human: ${long}`, "ai: 1", "human: copy", "ai: 3"]);
  });

  test("is a session with the saver's agent and owner", async () => {
    const id = randomUUID();
    await echo(saver({ agent: "clerk", owner: "ada" })).invoke(asks("hi"), thread(id));
    const { agent, owner } = await client.getRecord(id);
    assert.deepEqual([agent, owner], ["clerk", "ada"]);
  });

  test("is listed without its id only if it is the saver's owner's", async () => {
    const [own, other] = [randomUUID(), randomUUID()];
    await Promise.all([own, other].map((id) => echo(saver({ owner: id })).invoke(asks("hi"), thread(id))));
    const listed = await collect(saver({ owner: own }).list({}));
    assert.deepEqual([...new Set(listed.map(({ config }) => config.configurable.thread_id))], [own]);
  });

  test("needs an id that a session can have", async () => {
    await assert.rejects(echo(saver()).invoke(asks("hi")), /thread_id/);
    await assert.rejects(echo(saver()).invoke(asks("hi"), thread("x".repeat(1000))), /thread_id/);
  });
});

describe("a deleted thread", { concurrency: true }, () => {
  const long = "x".repeat(5000);

  test("starts afresh, whatever a process has cached of it", async () => {
    const [id, graph] = [randomUUID(), echo(saver())];
    await graph.invoke(asks(long), thread(id));
    await saver().deleteThread(id);
    assert.deepEqual(await stored(id), []);
    await graph.invoke(asks(long), thread(id));
    assert.deepEqual(await stored(id), [`human: ${long}`, "ai: 1"]);
  });

  test("loses only its checkpoints inside one of its turns", async (t) => {
    const [{ sessionId, runTurn }, graph] = [cast(t, client), echo(saver())];
    const keys = async () => (await collect(client.listValues(sessionId))).map(({ key }) => key);
    await runTurn(async (turn) => {
      await turn.putValues({ own: new Uint8Array(1) });
      await graph.invoke(asks(long), thread(sessionId));
      await graph.checkpointer.deleteThread(sessionId);
      assert.deepEqual(await keys(), ["own"]);
      await graph.invoke(asks(long), thread(sessionId));
    });
    assert.deepEqual(await stored(sessionId), [`human: ${long}`, "ai: 1"]);
  });

  for (const earlier of [0, 1]) {
    test(`is not revived by a run that was under way, after ${earlier} before it`, async () => {
      const [id, checkpointer] = [randomUUID(), saver()];
      if (earlier) {
        await echo(checkpointer).invoke(asks(long), thread(id));
      }
      const graph = sequence({ reply: () => checkpointer.deleteThread(id).then(() => says("late")) }, { checkpointer });
      const running = graph.invoke(asks("secret"), { ...thread(id), durability: "sync" });
      await assert.rejects(running, { reason: "SESSION_NOT_FOUND" });
      await assert.rejects(client.getRecord(id), { reason: "SESSION_NOT_FOUND" });
    });
  }

  test("keeps a late write out of the thread that took its id", async () => {
    const [id, checkpointer] = [randomUUID(), saver()];
    const [started, replaced] = [deferred(), deferred()];
    const reply = () => (started.resolve(), replaced.promise.then(() => says("late")));
    const running = sequence({ reply }, { checkpointer }).invoke(asks("old"), { ...thread(id), durability: "sync" });
    await started.promise;
    await client.deleteRecord(id);
    await echo(checkpointer).invoke(asks("new"), thread(id));
    replaced.resolve();
    await assert.rejects(running, { reason: "SESSION_NOT_FOUND" });
    assert.deepEqual(await stored(id), ["human: new", "ai: 1"]);
  });
});

describe("a run that was cut short", { concurrency: true }, () => {
  const states = { list: MessagesAnnotation, delta: new StateSchema({ messages: MessagesDeltaValue }) };
  /** One tool answers, and then the other's node fails once. */
  const build = (state, ran) => {
    const model = new ScriptedModel([[call("a", "1"), call("b", "2")], "done"]);
    const result = (id) => (ran.push(id), { messages: new ToolMessage({ tool_call_id: id, content: id }) });
    const graph = new StateGraph(state)
      .addNode("model", async ({ messages }) => ({ messages: await model.invoke(messages) }))
      .addNode("a", () => result("a-1"))
      .addNode("b", () => (ran.includes("failed") ? result("b-2") : new Promise(setImmediate).then(fail)))
      .addEdge(START, "model")
      .addConditionalEdges("model", ({ messages }) => (messages.at(-1).tool_calls.length > 0 ? ["a", "b"] : []))
      .addEdge(["a", "b"], "model")
      .compile({ checkpointer: saver() });
    const fail = () => (ran.push("failed"), Promise.reject(new Error("down")));
    return { graph, model };
  };
  const closed = /^human: one\nai: a-1,b-2\ntool: a-1\ntool: This call was cut short.*\nhuman: two$/;

  for (const [name, state] of Object.entries(states)) {
    test(`leaves a result for each call before new input, in a ${name} channel`, async () => {
      const [id, { graph, model }] = [randomUUID(), build(state, [])];
      await assert.rejects(graph.invoke(asks("one"), thread(id)), /down/);
      await graph.invoke(asks("two"), thread(id));
      assert.match(model.prompts[1].join("\n"), closed);
      assert.deepEqual(linesOf((await graph.getState(thread(id))).values.messages), [...model.prompts[1], "ai: done"]);
    });

    test(`can still be resumed, in a ${name} channel`, async () => {
      const [id, ran] = [randomUUID(), []];
      const { graph, model } = build(state, ran);
      await assert.rejects(graph.invoke(asks("one"), thread(id)), /down/);
      await graph.invoke(null, thread(id));
      assert.deepEqual(model.prompts[1], ["human: one", "ai: a-1,b-2", "tool: a-1", "tool: b-2"]);
      assert.deepEqual(ran, ["a-1", "failed", "b-2"]);
      assert.deepEqual(linesOf((await graph.getState(thread(id))).values.messages), [...model.prompts[1], "ai: done"]);
    });
  }

  test("is ended by the next turn if checkpoints are written only at exit", async (t) => {
    const [{ sessionId, runTurn }, { graph, model }] = [cast(t, client), build(states.list, [])];
    const handler = async ({ input }) =>
      void (await graph.invoke(asks(input), { ...thread(sessionId), durability: "exit" }));
    assert.equal((await runTurn(handler, { input: "one" }).catch((error) => error.turn)).state, TurnState.FAILED);
    await runTurn(handler, { input: "two" });
    assert.match(model.prompts[1].join("\n"), closed);
  });

  test("by an approval that nobody gave leaves no open call", async () => {
    const [id, ran, model] = [randomUUID(), [], new ScriptedModel([[call("refund", "7")], "done"])];
    const middleware = [humanInTheLoopMiddleware({ interruptOn: { refund: true } })];
    const agent = createAgent({ model, tools: [noting(ran, "refund")], middleware, checkpointer: saver() });
    await agent.invoke(asks("one"), thread(id));
    await agent.invoke(asks("two"), thread(id));
    assert.match(model.prompts[1].join("\n"), /^human: one\nai: refund-7\ntool: .*\nhuman: two$/);
    assert.deepEqual(ran, []);
  });
});

describe("what a turn adds to the storage does not grow with the history", { concurrency: true }, () => {
  const reply = () => says(randomBytes(1000).toString("hex"));
  const counted = Annotation.Root({ count: Annotation(), ...MessagesAnnotation.spec });
  const graphs = {
    "of a plain graph": (checkpointer) => sequence({ reply }, { checkpointer }),
    "in a subgraph": (checkpointer) => {
      const count = ({ messages }) => ({ count: messages.length });
      return sequence({ tally: count, inner: sequence({ reply }, {}, counted) }, { checkpointer }, counted);
    },
    "in sends that carry the state": (checkpointer) =>
      new StateGraph(MessagesAnnotation)
        .addNode("reply", reply)
        .addConditionalEdges(START, (state) => [1, 2, 3].map(() => new Send("reply", { id: randomUUID(), ...state })))
        .compile({ checkpointer }),
    "of an agent with a middleware": (checkpointer) => {
      const calls = () => [call("lookup", randomUUID()), call("lookup", randomUUID())];
      const model = new ScriptedModel((messages) => (messages.at(-1).type === "human" ? calls() : "done"));
      const middleware = [humanInTheLoopMiddleware({ interruptOn: {} })];
      return createAgent({ model, tools: [noting([], "lookup")], middleware, checkpointer });
    },
  };
  for (const [name, build] of Object.entries(graphs)) {
    test(name, async () => {
      const [id, sizes] = [randomUUID(), []];
      for (let round = 0; round < 4; round++) {
        const graph = build(saver());
        for (let turn = 0; turn < 5; turn++) {
          await graph.invoke(asks(randomBytes(2000).toString("hex")), thread(id));
        }
        const values = await collect(client.listValues(id));
        sizes.push(values.reduce((sum, { key, value }) => sum + key.length + value.length, 0));
      }
      const [early, late] = [sizes[1] - sizes[0], sizes[3] - sizes[2]];
      // The order of a run's writes varies the size a little. A single copy of the ten questions between would show.
      assert.ok(late - early < 10 * 4000, `five turns added ${early} bytes, and later ${late}`);
    });
  }
});
