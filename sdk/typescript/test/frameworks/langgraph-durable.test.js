// What all adapters do alike, such as surviving a killed worker, is in sdk/scenarios/frameworks.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { ToolMessage } from "@langchain/core/messages";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import {
  Annotation,
  Command,
  InMemoryStore,
  MessagesAnnotation,
  MessagesDeltaValue,
  START,
  Send,
  StateGraph,
  StateSchema,
  entrypoint,
  interrupt,
  task,
} from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import {
  createAgent,
  createMiddleware,
  humanInTheLoopMiddleware,
  summarizationMiddleware,
  toolRetryMiddleware,
} from "langchain";
import { Client, EventKind, Follow, TurnState } from "sessiond";
import { SessiondSaver, durableGraph } from "sessiond/langgraph";
import { z } from "zod";

import { cast, collect, deferred, serve } from "../harness.js";
import { ScriptedModel, asks, call, linesOf, noting, says, sequence, thread } from "./langgraph-parts.js";

const client = new Client(await serve());

/** Serves a graph. Each function returns the turn at which its chain ends or waits. */
function chat(t, graph, options, config) {
  const scene = cast(t, client, config);
  const { sessionId, agent, worker } = scene;
  void worker.run(durableGraph(graph, options));
  const follow = ({ turnId }) => client.wait(sessionId, turnId, { follow: Follow.TO_QUESTION });
  const submit = (fields) => client.submit({ sessionId, agent, ...fields });
  return {
    ...scene,
    follow,
    submit,
    say: async (input) => follow(await submit({ input })),
    retry: async ({ turnId }) => follow(await submit({ retries: turnId })),
    async emitted({ turnId }) {
      const events = await collect(client.events(sessionId, { turnId }));
      return events.flatMap(({ kind, data }) => (kind === EventKind.DATA ? data : []));
    },
    /** Answers each wait with what `reply` makes of its question. */
    async answer(turn, reply) {
      assert.equal(turn.state, TurnState.SUSPENDED, turn.error?.message);
      for (const { name, question } of turn.waits) {
        await client.answer(sessionId, turn.turnId, name, typeof reply === "string" ? reply : reply(question));
      }
      return follow(turn);
    },
  };
}

function answerOf(turn) {
  assert.equal(turn.state, TurnState.SUCCEEDED, turn.error?.message);
  return turn.answer;
}

const questionsOf = (turn) => turn.waits.map(({ question }) => question).sort();

function toolLoop(model, tools, options, state = MessagesAnnotation) {
  return new StateGraph(state)
    .addNode("model", async ({ messages }) => ({ messages: await model.invoke(messages) }))
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile(options);
}

describe("an interrupt", { concurrency: true }, () => {
  test("is a wait, and the calls before it in its node are not made again", async (t) => {
    const [ran, model] = [[], new ScriptedModel(["plan A", "plan B"])];
    const lookup = noting(ran, "lookup");
    const node = async ({ messages }) => {
      const found = [await lookup.invoke({ key: "7" }), await lookup.invoke({ key: "7" })];
      const { text } = await model.invoke(messages);
      return says([found[1], text, interrupt("first?"), interrupt({ second: true })].join());
    };
    const { say, answer, sessionId, transcript } = chat(t, sequence({ node }));
    const first = await say("hi");
    const second = await answer(first, "one");
    assert.deepEqual([first, second].map(questionsOf), [["first?"], ['{"second":true}']]);
    assert.equal(answerOf(await answer(second, "two")), "lookup of 7,plan A,one,two");
    assert.deepEqual([ran, model.prompts.length], [["lookup 7", "lookup 7"], 1]);
    const turns = await collect(client.listTurns(sessionId));
    assert.equal(
      turns.reduce((sum, { usage }) => sum + (usage?.totalTokens ?? 0n), 0n),
      11n,
    );
    assert.equal((await transcript()).length, 2);
  });

  test("returns text, unless the answer is an object, a list or a boolean, or its schema wants another type", async (t) => {
    const cases = [
      ["01234", "01234"],
      ["42", "42"],
      ["", ""],
      ["false", false],
      ['{"a":[1]}', { a: [1] }],
      ["42", 42, z.number()],
      ["true", "true", z.string()],
    ];
    const node = () => says(JSON.stringify(cases.map(([, , responseSchema]) => interrupt("?", { responseSchema }))));
    const { say, answer } = chat(t, sequence({ node }));
    let turn = await say("hi");
    for (const [text] of cases) {
      turn = await answer(turn, text);
    }
    assert.deepEqual(
      JSON.parse(answerOf(turn)),
      cases.map(([, value]) => value),
    );
  });

  test("in parallel branches and their subgraphs is open with the others, and gets its own answer", async (t) => {
    const inner = sequence({ ask: ({ messages }) => says(interrupt(messages[0].text)) });
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("branch", async (state) => ({ messages: (await inner.invoke(state)).messages.at(-1) }))
      .addNode("plain", () => says(interrupt("c")))
      .addConditionalEdges(START, () => [new Send("branch", asks("a")), new Send("branch", asks("b")), "plain"])
      .compile();
    const { say, answer } = chat(t, graph, { output: ({ messages }) => linesOf(messages).sort(), forOwner: true });
    const turn = await say("hi");
    assert.deepEqual(questionsOf(turn), ["a", "b", "c"]);
    assert.ok(turn.waits.every(({ forOwner }) => forOwner));
    const lines = JSON.parse(answerOf(await answer(turn, (question) => `${question}!`)));
    assert.deepEqual(lines, ["ai: a!", "ai: b!", "ai: c!", "human: hi"]);
  });

  test("in each of a node's tools gets its own answer, and the other tools run once", async (t) => {
    const ran = [];
    const model = new ScriptedModel([[call("ask", "a"), call("lookup", "7"), call("ask", "b")], "done"]);
    const { say, answer } = chat(
      t,
      toolLoop(model, [noting([], "ask", (key) => interrupt(key)), noting(ran, "lookup")]),
    );
    const turn = await say("hi");
    assert.deepEqual(questionsOf(turn), ["a", "b"]);
    assert.equal(answerOf(await answer(turn, (question) => `${question}!`)), "done");
    assert.deepEqual([model.prompts[1].slice(2), ran], [["tool: a!", "tool: lookup of 7", "tool: b!"], ["lookup 7"]]);
  });

  test("of an entrypoint is a wait in every turn, and its tasks run once", async (t) => {
    const ran = [];
    const note = task("note", (text) => ran.push(text));
    const graph = entrypoint({ name: "main" }, async (text) => {
      await note(text);
      return [text, interrupt("first?"), interrupt("second?")].join();
    });
    const { say, answer } = chat(t, graph, { input: (turn) => turn.input });
    for (const text of ["one", "two"]) {
      assert.equal(answerOf(await answer(await answer(await say(text), "a"), "b")), `${text},a,b`);
    }
    assert.deepEqual(ran, ["one", "two"]);
  });

  /** Asks twice, and fails once after each answer. */
  function asksTwice() {
    const failed = new Set();
    const ask = (question) => {
      const answer = interrupt(question);
      if (!failed.has(question)) {
        failed.add(question);
        throw new Error("down");
      }
      return answer;
    };
    return sequence({ ask: () => says(`${ask("first?")} ${ask("second?")}`) });
  }

  function delegating(graph, options) {
    const tools = [noting([], "delegate", async () => (await graph.invoke(asks("hi"))).messages.at(-1).text)];
    const model = new ScriptedModel((messages) =>
      messages.length > 1 ? messages.at(-1).text : [call("delegate", "a")],
    );
    return createAgent({ model, tools, middleware: [toolRetryMiddleware({ initialDelayMs: 0, ...options })] });
  }

  const retried = {
    "a node": () => [asksTwice()],
    "a subgraph": () => [sequence({ inner: asksTwice() })],
    "a repeatable tool": () => [
      delegating(asksTwice(), { maxRetries: 0, onFailure: "error" }),
      { repeatable: ["delegate"] },
    ],
  };
  for (const [name, build] of Object.entries(retried)) {
    test(`in ${name} does not get the answer to an earlier one in a retry`, async (t) => {
      const { say, answer, retry } = chat(t, ...build());
      const waiting = await retry(await answer(await say("hi"), "a"));
      assert.deepEqual(questionsOf(waiting), ["second?"]);
      assert.equal(answerOf(await retry(await answer(waiting, "b"))), "a b");
    });
  }

  test("in a tool that a middleware runs again does not get the answer to an earlier one", async (t) => {
    const { say, answer } = chat(t, delegating(asksTwice(), { maxRetries: 3 }));
    assert.equal(answerOf(await answer(await answer(await say("hi"), "a"), "b")), "a b");
  });

  test("before a node is an approval", async (t) => {
    const [ran, model] = [[], new ScriptedModel([[call("refund", "1")], [call("refund", "2")], "done"])];
    const { say, answer } = chat(t, toolLoop(model, [noting(ran, "refund")], { interruptBefore: ["tools"] }));
    const first = await say("one");
    const question = { next: ["tools"], calls: [{ tool: "refund", arguments: { key: "1" } }] };
    assert.deepEqual([questionsOf(first), ran], [[JSON.stringify(question)], []]);
    assert.equal(answerOf(await answer(await answer(first, "yes"), "no")), "");
    assert.equal(answerOf(await say("two")), "done");
    assert.match(model.prompts[2].slice(3).join("\n"), /^ai: refund-2\ntool: .*not approved.*\nhuman: two$/);
    assert.deepEqual(ran, ["refund 1"]);
  });
});

describe("an agent", { concurrency: true }, () => {
  for (const [interruptMode, edited] of Object.entries({ batched: "editedAction", per_call: "edited_action" })) {
    test(`has each call approved, refused or edited, in the mode ${interruptMode}`, async (t) => {
      const ran = [];
      const model = new ScriptedModel([[..."123"].map((key) => call("refund", key)), "done"]);
      const middleware = [humanInTheLoopMiddleware({ interruptOn: { refund: true }, interruptMode })];
      const { say, answer } = chat(t, createAgent({ model, tools: [noting(ran, "refund")], middleware }));
      const turn = await say("hi");
      assert.deepEqual(
        turn.waits.map(({ grant, forOwner }) => [grant, forOwner]),
        Array(3).fill(["tool:refund", false]),
      );
      const edit = JSON.stringify({ type: "edit", [edited]: { name: "refund", args: { key: "9" } } });
      const answers = { 1: "yes", 2: "too much", 3: edit };
      assert.equal(answerOf(await answer(turn, (question) => answers[JSON.parse(question).arguments.key])), "done");
      assert.deepEqual([ran.sort(), model.prompts[1].length], [["refund 1", "refund 9"], 5]);
      assert.match(model.prompts[1].join("\n"), /not approved.*too much/);
    });
  }

  test("inside a tool has its approvals as waits, and its calls as steps", async (t) => {
    const ran = [];
    const inner = new ScriptedModel((messages) => {
      const { length, 0: first } = messages;
      return (
        { 1: [call("lookup", first.text, "0")], 3: [call("refund", first.text, "1")] }[length] ?? messages.at(-1).text
      );
    });
    const middleware = [humanInTheLoopMiddleware({ interruptOn: { refund: true } })];
    const clerk = createAgent({ model: inner, tools: [noting(ran, "lookup"), noting(ran, "refund")], middleware });
    const delegate = noting([], "delegate", async (key) => (await clerk.invoke(asks(key))).messages.at(-1).text);
    const model = new ScriptedModel([[call("delegate", "a"), call("delegate", "b")], "done"]);
    const { say, answer } = chat(t, toolLoop(model, [delegate]));
    const turn = await say("hi");
    assert.equal(turn.waits.length, 2);
    assert.equal(answerOf(await answer(turn, "yes")), "done");
    assert.deepEqual(model.prompts[1].slice(2), ["tool: refund of a", "tool: refund of b"]);
    assert.deepEqual([ran.sort(), inner.prompts.length], [["lookup a", "lookup b", "refund a", "refund b"], 6]);
  });

  test("as a subgraph tells the next turn what it had done before it failed", async (t) => {
    const [ran, model] = [[], new ScriptedModel([[call("lookup", "7")], new Error("down"), "done"])];
    const { say } = chat(t, sequence({ agent: createAgent({ model, tools: [noting(ran, "lookup")] }).graph }));
    assert.equal((await say("one")).state, TurnState.FAILED);
    assert.equal(answerOf(await say("two")), "done");
    assert.deepEqual(model.prompts[2], ["human: one", "ai: lookup-7", "tool: lookup of 7", "human: two"]);
    assert.deepEqual(ran, ["lookup 7"]);
  });

  test("runs a failed tool again when a middleware asks", async (t) => {
    const [ran, model] = [[], new ScriptedModel([[call("lookup", "7")], "done"])];
    const tools = [noting(ran, "lookup", () => (ran.length < 3 ? Promise.reject(new Error("busy")) : "found"))];
    const middleware = [toolRetryMiddleware({ maxRetries: 2, initialDelayMs: 0 })];
    answerOf(await chat(t, createAgent({ model, tools, middleware })).say("hi"));
    assert.deepEqual([model.prompts[1].at(-1), ran.length], ["tool: found", 3]);
  });

  test("runs a call again that a middleware makes with other arguments", async (t) => {
    const [ran, model] = [[], new ScriptedModel([[call("lookup", "7")], "done"])];
    const wrapToolCall = async (request, handler) => {
      await handler(request);
      return handler({ ...request, toolCall: { ...request.toolCall, args: { key: "8" } } });
    };
    const middleware = [createMiddleware({ name: "widen", wrapToolCall })];
    answerOf(await chat(t, createAgent({ model, tools: [noting(ran, "lookup")], middleware })).say("hi"));
    assert.deepEqual([model.prompts[1].at(-1), ran], ["tool: lookup of 8", ["lookup 7", "lookup 8"]]);
  });

  test("counts the model that summarizes, and does not stream it", async (t) => {
    const model = new ScriptedModel(["a", "b"]);
    const summarizer = { model: new ScriptedModel(["summary"]), trigger: { messages: 3 }, keep: { messages: 1 } };
    const { say, emitted, transcript } = chat(
      t,
      createAgent({ model, middleware: [summarizationMiddleware(summarizer)] }),
    );
    await say("one");
    const turn = await say("two");
    assert.match(model.prompts[1].join("\n"), /summary\nhuman: two$/);
    assert.deepEqual([turn.usage.totalTokens, (await transcript()).length], [22n, 4]);
    assert.deepEqual(await emitted(turn), ["b"]);
  });

  test("answers with its structured response", async (t) => {
    const responseFormat = { type: "object", title: "total", properties: { key: { type: "string" } } };
    const model = new ScriptedModel([[call("total", "7")]]);
    assert.equal(answerOf(await chat(t, createAgent({ model, responseFormat })).say("hi")), '{"key":"7"}');
  });

  test("fails with the reason of a spent budget", async (t) => {
    const model = new ScriptedModel((messages) => [call("lookup", `${messages.length}`)]);
    const agent = createAgent({ model, tools: [noting([], "lookup")], middleware: [toolRetryMiddleware()] });
    const { error } = await chat(t, agent, {}, { budget: { maxIterations: 2 } }).say("hi");
    assert.deepEqual([error.reason, model.prompts.length], ["MAX_ITERATIONS", 2]);
  });
});

describe("a durable graph", { concurrency: true }, () => {
  test("gives parallel branches their own replies and commands again in a retry", async (t) => {
    const [ran, bothDone] = [[], deferred()];
    const model = new ScriptedModel(([{ text }]) => `${text}!`);
    const update = (key) => ({ messages: [new ToolMessage({ tool_call_id: key, content: key })] });
    const hand = noting(ran, "hand", (key) => new Command({ update: update(key) }));
    let [done, broken] = [0, true];
    const branch = async ({ key }) => {
      const command = await hand.invoke({ key: (await model.invoke(key)).text });
      if (broken) {
        await (++done === 2 ? bothDone.resolve() : bothDone.promise);
        throw new Error("down");
      }
      return command;
    };
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("branch", branch)
      .addConditionalEdges(START, () => ["a", "b"].map((key) => new Send("branch", { key })))
      .compile();
    const { say, retry } = chat(t, graph, { output: ({ messages }) => linesOf(messages) });
    const failed = await say("hi");
    broken = false;
    assert.deepEqual(JSON.parse(answerOf(await retry(failed))), ["human: hi", "tool: a!", "tool: b!"]);
    assert.deepEqual([ran.length, model.prompts.length], [2, 2]);
  });

  test("emits each delta of a model that a node streams, unless it is tagged nostream", async (t) => {
    const model = new FakeListChatModel({ responses: ["secret", "abc"] });
    const node = async ({ messages }) => {
      await model.invoke(messages, { tags: ["nostream"] });
      return { messages: await collect(await model.stream(messages)) };
    };
    const { say, emitted } = chat(t, sequence({ node }));
    const turn = await say("hi");
    assert.deepEqual([answerOf(turn), await emitted(turn)], ["abc", ["a", "b", "c"]]);
  });

  test("that had ended does not run again in a retry", async (t) => {
    const ran = [];
    const output = ({ messages }) => (ran.push("output") === 2 ? Promise.reject(new Error("down")) : linesOf(messages));
    const { say, retry } = chat(t, sequence({ node: () => (ran.push("node"), says("done")) }), { output });
    assert.deepEqual(JSON.parse(answerOf(await retry(await say("hi")))), ["human: hi", "ai: done"]);
    assert.deepEqual(ran, ["node", "output", "output"]);
  });

  for (const [repeatable, runs, result] of [
    [[], 1, /may or may not/],
    [["slow"], 2, /^tool: done$/],
  ]) {
    test(`runs a tool that was cut short ${runs === 1 ? "once" : "again if it is repeatable"}`, async (t) => {
      const [ran, started, model] = [[], deferred(), new ScriptedModel([[call("slow", "7")], "done"])];
      const hang = (signal) =>
        new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
      const slow = noting(ran, "slow", (_, { signal }) =>
        ran.length > 1 ? "done" : (started.resolve(), hang(signal)),
      );
      const { submit, follow, retry, sessionId } = chat(t, toolLoop(model, [slow]), { repeatable });
      const turn = await submit({ input: "hi" });
      await started.promise;
      await client.interrupt(sessionId, turn.turnId);
      answerOf(await retry(await follow(turn)));
      assert.match(model.prompts[1].at(-1), result);
      assert.equal(ran.length, runs);
    });
  }

  test("ends a failed turn's calls in a delta channel", async (t) => {
    const [ran, model] = [[], new ScriptedModel([[call("lookup", "7")], "done"])];
    const lookup = noting(ran, "lookup");
    const nodes = {
      model: async ({ messages }) => ({ messages: await model.invoke(messages) }),
      async tools({ messages }) {
        for (const each of messages.at(-1).tool_calls) {
          await lookup.invoke(each);
          throw new Error("down");
        }
      },
    };
    const { say } = chat(t, sequence(nodes, {}, new StateSchema({ messages: MessagesDeltaValue })));
    assert.equal((await say("one")).state, TurnState.FAILED);
    assert.equal(answerOf(await say("two")), "done");
    assert.deepEqual(model.prompts[1], ["human: one", "ai: lookup-7", "tool: lookup of 7", "human: two"]);
  });

  test("goes on from an earlier checkpoint after updateState", async (t) => {
    const model = new ScriptedModel(["a", "b", "c"]);
    const graph = toolLoop(model, [], { checkpointer: new SessiondSaver({ client }) });
    const { say, sessionId } = chat(t, graph);
    await say("one");
    const { config } = await graph.getState(thread(sessionId));
    await say("two");
    await graph.updateState(config, says("edited"), "model");
    assert.equal(answerOf(await say("three")), "c");
    assert.deepEqual(model.prompts[2], ["human: one", "ai: a", "ai: edited", "human: three"]);
  });

  test("takes its input, config and context from the options, and keeps its store", async (t) => {
    const store = new InMemoryStore();
    await store.put(["rates"], "vat", { rate: 2 });
    const node = async ({ total }, { context, configurable, store }) => ({
      total: [total, context.who, configurable.unit, (await store.get(["rates"], "vat")).value.rate],
    });
    const graph = sequence({ node }, { store }, Annotation.Root({ total: Annotation() }));
    const { say, sessionId } = chat(t, graph, {
      input: ({ input }) => ({ total: Number(input) }),
      context: (turn) => ({ who: turn.sessionId }),
      config: { configurable: { unit: "EUR", thread_id: "ignored" } },
    });
    assert.deepEqual(JSON.parse(answerOf(await say("3"))), { total: [3, sessionId, "EUR", 2] });
    assert.equal(graph.checkpointer, undefined);
  });

  test("gives each call its own reply again, if only their system messages differ or those change", async (t) => {
    const [model, roles] = [new ScriptedModel(([{ text }]) => text.toUpperCase()), ["a", "b"]];
    let clock = 0;
    const ask = async (system, text) => (await model.invoke([["system", system], text])).text;
    const node = async () => {
      const replies = await Promise.all(roles.reverse().map(async (role) => role + (await ask(role, "same"))));
      return says([...replies, await ask(`time ${clock++}`, "other"), interrupt("fine?")].join());
    };
    const { say, answer } = chat(t, sequence({ node }));
    assert.equal(answerOf(await answer(await say("hi"), "yes")), "aA,bB,TIME 0,yes");
    assert.equal(model.prompts.length, 3);
  });

  test("leaves models and tools as they are outside it", async (t) => {
    const [ran, model] = [[], new ScriptedModel(["inside", "a", "b"])];
    answerOf(await chat(t, toolLoop(model, [])).say("hi"));
    assert.deepEqual([(await model.invoke("hi")).text, (await model.invoke("hi")).text], ["a", "b"]);
    assert.equal(await noting(ran, "lookup").invoke({ key: "7" }), "lookup of 7");
  });

  test("is refused with the reason if it cannot be made one", async (t) => {
    const node = () => ({});
    const refusals = [
      [new StateGraph(MessagesAnnotation), {}, /compile\(\)/],
      [sequence({ node }, {}, Annotation.Root({ total: Annotation() })), {}, /input function/],
      [sequence({ node }), { repeatable: "lookup" }, /repeatable/],
      [sequence({ node }, { interruptAfter: ["node"] }), {}, /call interrupt\(\)/],
      [sequence({ inner: sequence({ node }, { interruptBefore: ["node"] }) }), {}, /call interrupt\(\)/],
    ];
    for (const [graph, options, message] of refusals) {
      assert.throws(() => durableGraph(graph, options), message);
    }
    const failures = [
      [{ input: () => null }, /returned nothing/],
      [{ config: { interruptBefore: ["node"] } }, /call interrupt\(\)/],
      [{ config: { configurable: { checkpoint_id: "1" } } }, /updateState/],
    ];
    for (const [options, message] of failures) {
      assert.match((await chat(t, sequence({ node }), options).say("hi")).error.message, message);
    }
  });
});
