// What durableAgent does with the framework's own features. What all adapters do alike is in sdk/scenarios/frameworks.

import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";

import {
  Agent,
  MemorySession,
  OpenAIResponsesCompactionSession,
  Runner,
  Usage,
  applyPatchTool,
  computerTool,
  handoff,
  hostedMcpTool,
  setTracingDisabled,
  shellTool,
  tool,
} from "@openai/agents";
import {
  ScriptedModel,
  assistantMessage as says,
  functionCall,
  modelError,
  modelResponder,
} from "@openai/agents/testing";
import { Client, EventKind, Follow, TurnState, View } from "sessiond";
import { SessiondSession, durableAgent } from "sessiond/openai-agents";
import { Worker } from "sessiond/worker";
import { z } from "zod";

import { cast, collect, deferred, serve } from "../harness.js";

setTracingDisabled(true);

const client = new Client(await serve());
const OUTAGE = "the model is down";

const plain = (value) => JSON.parse(JSON.stringify(value));
const calls = (name, args = {}, callId = name) => functionCall(name, args, { callId });
const makeTool = (name, execute, options) =>
  tool({ name, description: "", parameters: z.object({}), execute, ...options });
const textsOf = (items) =>
  items.map(({ content, output, type }) => content?.[0].text ?? content ?? output?.text ?? type);
const usage = () => new Usage({ requests: 1, inputTokens: 3, outputTokens: 2, totalTokens: 5 });

/** Returns a tool's function that ends only with its signal, and then with an error of its own, as HTTP clients do. */
function hanging(started) {
  return async (_args, _context, { signal }) => {
    started.resolve();
    await once(signal, "abort");
    throw new Error("the request was cancelled");
  };
}

function computerWith(effect) {
  const actions = ["click", "doubleClick", "scroll", "type", "wait", "move", "keypress", "drag", "screenshot"];
  return {
    environment: "browser",
    dimensions: [8, 8],
    ...Object.fromEntries(actions.map((name) => [name, effect(name, "AAAA")])),
  };
}

/** Makes models and effects, and keeps what each was given. With `outages`, every call of a model fails once. */
function world({ outages = false } = {}) {
  const [inputs, effects] = [[], []];
  const reply = (output) =>
    modelResponder(({ request }) => (inputs.push(plain(request.input)), { output: [output].flat(), usage: usage() }));
  const steady = (...outputs) => new ScriptedModel(outputs.map(reply));
  const failing = (...outputs) => new ScriptedModel(outputs.flatMap((o) => [modelError(new Error(OUTAGE)), reply(o)]));
  const effect = (name, result) => async () => (effects.push(name), result);
  return { inputs, effects, effect, steady, model: outages ? failing : steady };
}

/** Serves an agent. `ask` follows a question to its end: it retries after each outage, and answers each wait. */
function start(t, agent, options) {
  const scene = cast(t, client);
  const { sessionId } = scene;
  const handler = durableAgent(agent, options);
  void scene.worker.run(handler);
  const suspensions = [];
  const submit = (input) => client.submit({ sessionId, agent: scene.agent, input });
  const follow = ({ turnId }) => client.wait(sessionId, turnId, { follow: Follow.TO_QUESTION });
  async function ask(input, answer = "yes") {
    for (let turn = await submit(input); ;) {
      turn = await follow(turn);
      if (turn.state === TurnState.SUSPENDED) {
        suspensions.push(turn.waits);
        for (const { name } of turn.waits) {
          await client.answer(sessionId, turn.turnId, name, answer);
        }
      } else if (turn.error?.message.includes(OUTAGE)) {
        turn = await client.retry(sessionId, turn.turnId);
      } else {
        return turn;
      }
    }
  }
  return {
    ...scene,
    handler,
    submit,
    follow,
    ask,
    suspensions,
    questions: () => suspensions.flat().map(({ question }) => JSON.parse(question)),
    items: () => new SessiondSession({ sessionId, client }).getItems(),
    tokens: async () => Number((await client.getRecord(sessionId)).totals.totalTokens),
  };
}

/**
 * Runs an agent with the framework alone, and then as a handler that is replayed before each model call and after each
 * approval. The models' inputs, the effects, the answer and the history must be the same, and each reply counts once.
 */
async function alike(t, build, options = () => ({})) {
  const [theirs, ours] = [world(), world({ outages: true })];
  const [agent, session] = [build(theirs), new MemorySession()];
  const { runConfig, ...runOptions } = options(theirs);
  const run = (input) => new Runner(runConfig).run(agent, input, { ...runOptions, session });
  let result = await run("go");
  while (result.interruptions.length > 0) {
    result.interruptions.forEach((request) => result.state.approve(request));
    result = await run(result.state);
  }

  const scene = start(t, build(ours), options(ours));
  const { error, answer } = await scene.ask("go");
  assert.equal(error?.message, undefined);
  assert.equal(
    answer,
    typeof result.finalOutput === "string" ? result.finalOutput : JSON.stringify(result.finalOutput),
  );
  assert.deepEqual(ours.inputs, theirs.inputs);
  assert.deepEqual(ours.effects.toSorted(), theirs.effects.toSorted());
  assert.deepEqual(await scene.items(), plain(await session.getItems()));
  assert.equal(await scene.tokens(), 5 * theirs.inputs.length);
  return { ...scene, effects: ours.effects };
}

describe("durableAgent runs as the framework does, through replays,", { concurrency: true }, () => {
  test("tools that return objects, images, nothing and errors", async (t) => {
    const image = { type: "image", image: { data: new Uint8Array([1, 2, 3]), mediaType: "image/png" } };
    const { effects } = await alike(t, ({ model, effect }) => {
      const tools = [
        makeTool("object", effect("object", { at: new Date(0) })),
        makeTool("image", effect("image", image)),
        makeTool("word", effect("word", "aborted")),
        makeTool("nothing", effect("nothing")),
        makeTool("fails", () => effect("fails")().then(() => Promise.reject(new Error("no")))),
        makeTool("slow", () => effect("slow")().then(() => new Promise(() => {})), { timeoutMs: 1 }),
      ];
      const malformed = [calls("object", "{", "cut"), calls("object", "[]", "list")];
      return new Agent({
        name: "a",
        tools,
        model: model([...tools.map(({ name }) => calls(name)), ...malformed], says("done")),
      });
    });
    assert.equal(effects.length, 6);
  });

  test("a handoff to an agent with a structured answer", async (t) => {
    const { questions } = await alike(t, ({ model, effect }) => {
      const billing = new Agent({
        name: "billing",
        outputType: z.object({ paid: z.boolean() }),
        tools: [makeTool("pay", effect("pay", "paid"), { needsApproval: true })],
        model: model(calls("pay"), says('{"paid":true}')),
      });
      const tools = [makeTool("look", effect("look", "found"))];
      return new Agent({
        name: "a",
        tools,
        handoffs: [billing],
        model: model(calls("look"), calls("transfer_to_billing")),
      });
    });
    assert.deepEqual(questions(), [{ tool: "pay", arguments: {} }]);
  });

  test("a handoff that filters the input, and one back", (t) =>
    alike(t, ({ model }) => {
      const first = new Agent({ name: "first", model: model(calls("transfer_to_second"), says("back")) });
      const second = new Agent({ name: "second", handoffs: [first], model: model(calls("transfer_to_first")) });
      first.handoffs = [handoff(second, { inputFilter: (data) => ({ ...data, newItems: [] }) })];
      return first;
    }));

  for (const onStream of [undefined, () => {}]) {
    test(`an agent as a ${onStream ? "streaming " : ""}tool, whose own tool needs an approval`, async (t) => {
      const { questions, effects } = await alike(t, ({ model, steady, effect }) => {
        const clerk = new Agent({
          name: "clerk",
          tools: [
            makeTool("look", effect("look", "found")),
            makeTool("pay", effect("pay", "paid"), { needsApproval: true }),
          ],
          model: steady(calls("look"), calls("pay"), says("it is paid")),
        });
        const tools = [clerk.asTool({ onStream })];
        return new Agent({ name: "a", tools, model: model(calls("clerk", { input: "pay" }), says("done")) });
      });
      assert.deepEqual([questions().length, effects], [1, ["look", "pay"]]);
    });
  }

  test("models that a provider finds by name", (t) =>
    alike(
      t,
      () => {
        const tools = [new Agent({ name: "clerk", model: "small" }).asTool({})];
        return new Agent({ name: "a", tools, model: "large" });
      },
      ({ model, steady }) => {
        const models = { large: model(calls("clerk", { input: "hi" }), says("done")), small: steady(says("hello")) };
        return { runConfig: { modelProvider: { getModel: (name) => models[name] } } };
      },
    ));

  test("an MCP server's tools", async (t) => {
    const { effects } = await alike(t, ({ model, effect }) => {
      const server = {
        name: "files",
        listTools: async () => [{ name: "erase", inputSchema: { type: "object", properties: {} } }],
        callTool: effect("erase", [{ type: "text", text: "erased" }]),
      };
      return new Agent({ name: "a", mcpServers: [server], model: model(calls("erase"), says("done")) });
    });
    assert.deepEqual(effects, ["erase"]);
  });

  test("a shell, an editor and a computer that need approvals", async (t) => {
    const { questions, effects } = await alike(t, ({ model, effect }) => {
      const output = [{ stdout: "listed", stderr: "", outcome: { type: "exit", exitCode: 0 } }];
      const computer = computerWith(effect);
      const tools = [
        shellTool({ needsApproval: true, shell: { run: effect("shell", { output }) } }),
        applyPatchTool({ needsApproval: true, editor: { deleteFile: effect("delete") } }),
        computerTool({ needsApproval: true, computer }),
      ];
      const status = "completed";
      const replies = [
        { type: "shell_call", callId: "s", status, action: { commands: ["ls"] } },
        { type: "apply_patch_call", callId: "p", status, operation: { type: "delete_file", path: "a" } },
        { type: "computer_call", callId: "c", status, action: { type: "type", text: "hi" } },
      ];
      return new Agent({ name: "a", tools, model: model(...replies, says("done")) });
    });
    assert.deepEqual(effects, ["shell", "delete", "type", "screenshot"]);
    assert.deepEqual(
      questions().map((question) => question.arguments),
      [{ commands: ["ls"] }, { type: "delete_file", path: "a" }, { type: "type", text: "hi" }],
    );
  });

  test("two approvals of one reply, which are open together", async (t) => {
    const { suspensions } = await alike(t, ({ model, effect }) => {
      const tools = ["a", "b", "c"].map((name) => makeTool(name, effect(name, name), { needsApproval: name !== "a" }));
      return new Agent({ name: "a", tools, model: model([calls("a"), calls("b"), calls("c")], says("done")) });
    });
    assert.deepEqual(
      suspensions.map((waits) => waits.map(({ name }) => name).sort()),
      [["approve:1:b", "approve:1:c"]],
    );
  });

  test("an approval that depends on parsed arguments, or on ones that cannot be judged", async (t) => {
    const { questions } = await alike(t, ({ model, effect }) => {
      const needsApproval = async (_, { amount }) => amount > 100;
      const parameters = z.object({ amount: z.number().default(500) });
      const loose = { parameters: { type: "object", properties: {}, additionalProperties: true }, strict: false };
      const tools = [
        makeTool("pay", effect("pay", "paid"), { parameters, needsApproval }),
        makeTool("loose", effect("loose", "paid"), { ...loose, needsApproval }),
      ];
      const replies = [calls("pay", { amount: 5 }, "small"), calls("pay"), calls("loose", "[500]")];
      return new Agent({ name: "a", tools, model: model(...replies, says("done")) });
    });
    assert.deepEqual(questions(), [
      { tool: "pay", arguments: {} },
      { tool: "loose", arguments: [500] },
    ]);
  });

  test("a compaction by the model", async (t) => {
    const { transcript } = await alike(t, ({ model, effect }) => {
      const tools = ["look", "pay"].map((name) =>
        makeTool(name, effect(name, name), { needsApproval: name === "pay" }),
      );
      const summary = { type: "compaction", encrypted_content: "summary" };
      return new Agent({ name: "a", tools, model: model(calls("look"), [summary, calls("pay")], says("done")) });
    });
    const all = (await transcript(View.ALL)).map(JSON.parse);
    assert.deepEqual(textsOf(all), ["go", "function_call", "look", "function_call", "pay", "done"]);
  });

  test("a call that one reply repeats exactly", (t) =>
    alike(t, ({ model, effect }) => {
      const tools = [makeTool("pay", effect("pay", "paid"))];
      return new Agent({ name: "a", tools, model: model([calls("pay"), calls("pay")], says("done")) });
    }));

  test("a tool whose result is the answer", (t) =>
    alike(t, ({ model, effect }) => {
      const tools = [makeTool("pay", effect("pay", "paid"), { needsApproval: true })];
      return new Agent({ name: "a", tools, toolUseBehavior: "stop_on_first_tool", model: model(calls("pay")) });
    }));
});

describe("durableAgent", { concurrency: true }, () => {
  const tripping = (tripwireTriggered) => [
    { name: "guard", execute: async (args) => ({ tripwireTriggered: tripwireTriggered(args) }) },
  ];

  test("makes a wait of a hosted MCP server's approval", async (t) => {
    for (const answer of ["yes", "no"]) {
      const { model, inputs } = world();
      const request = {
        type: "mcp_approval_request",
        id: "r1",
        name: "erase",
        arguments: '{"path":"a"}',
        server_label: "files",
      };
      const asks = {
        type: "hosted_tool_call",
        id: "r1",
        name: request.type,
        status: "completed",
        providerData: request,
      };
      const tools = [hostedMcpTool({ serverLabel: "files", serverUrl: "http://127.0.0.1", requireApproval: "always" })];
      const { ask, questions } = start(t, new Agent({ name: "a", tools, model: model(asks, says("done")) }));
      assert.equal((await ask("go", answer)).answer, "done");
      assert.deepEqual(questions(), [{ tool: "erase", arguments: { path: "a" } }]);
      assert.equal(inputs[1].at(-1).providerData.approve, answer === "yes");
    }
  });

  test("runs no tool whose approval is refused, whatever its kind", async (t) => {
    const { model, effect, effects, inputs } = world();
    const computer = computerWith(effect);
    const tools = [
      makeTool("typed", effect("typed"), { needsApproval: true, outputSchema: z.object({ paid: z.boolean() }) }),
      new Agent({ name: "clerk", model: model() }).asTool({ needsApproval: true }),
      shellTool({ needsApproval: true, shell: { run: effect("shell") } }),
      computerTool({ needsApproval: true, computer }),
    ];
    const replies = [
      calls("typed"),
      calls("clerk", { input: "hi" }),
      { type: "shell_call", callId: "s", status: "completed", action: { commands: ["ls"] } },
      { type: "computer_call", callId: "c", status: "completed", action: { type: "type", text: "hi" } },
    ];
    const { ask, suspensions } = start(t, new Agent({ name: "a", tools, model: model(...replies, says("done")) }), {
      forOwner: true,
    });
    const { error, answer } = await ask("go", "too dear");
    assert.deepEqual([error?.message, answer], [undefined, "done"]);
    assert.deepEqual(effects, []);
    inputs.slice(1).forEach((input) => assert.match(JSON.stringify(input.at(-1)), /not approved.*too dear/));
    assert.deepEqual(
      suspensions.flat().map(({ forOwner }) => forOwner),
      [true, true, true, true],
    );
  });

  test("runs a tool that is in doubt again only if it is repeatable", async (t) => {
    const { model, inputs } = world();
    const started = { read: deferred(), pay: deferred() };
    let isFirstWorker = true;
    const tools = ["read", "pay"].map((name) =>
      makeTool(name, (...args) => (isFirstWorker ? hanging(started[name])(...args) : `${name} again`)),
    );
    const agent = new Agent({ name: "a", tools, model: model([calls("read"), calls("pay")], says("done")) });
    const scene = start(t, agent, { repeatable: ["read"] });
    const turn = await scene.submit("go");
    await Promise.all([started.read.promise, started.pay.promise]);
    await scene.worker.close();

    isFirstWorker = false;
    const next = new Worker(client, { agent: scene.agent });
    t.after(() => next.close());
    void next.run(scene.handler);
    assert.equal((await scene.follow(turn)).answer, "done");
    const [read, pay] = textsOf(inputs[1].slice(-2));
    assert.equal(read, "read again");
    assert.match(pay, /may or may not/);
    assert.deepEqual(textsOf(await scene.items()), ["go", "function_call", "function_call", read, pay, "done"]);
  });

  test("reports a tool as in doubt if another's failure has cancelled it", async (t) => {
    const { model, inputs } = world();
    const started = deferred();
    const fail = () => started.promise.then(() => Promise.reject(new Error("broken")));
    const tools = [makeTool("pay", hanging(started)), makeTool("fail", fail, { errorFunction: null })];
    const { ask } = start(
      t,
      new Agent({ name: "a", tools, model: model([calls("pay"), calls("fail")], says("done")) }),
    );
    assert.match((await ask("go")).error.message, /broken/);
    assert.equal((await ask("and?")).answer, "done");
    const resultOf = (id) => inputs[1].findLast(({ callId }) => callId === id).output.text;
    assert.match(resultOf("pay"), /may or may not/);
    assert.match(resultOf("fail"), /broken/);
  });

  test("emits only the outer agent's text", async (t) => {
    const { model } = world();
    const tools = [new Agent({ name: "clerk", model: model(says("private")) }).asTool({ onStream() {} })];
    const { ask, sessionId } = start(
      t,
      new Agent({ name: "a", tools, model: model(calls("clerk", { input: "hi" }), says("public")) }),
    );
    const events = await collect(client.events(sessionId, { turnId: (await ask("go")).turnId }));
    assert.deepEqual(
      events.flatMap(({ kind, data }) => (kind === EventKind.DATA ? data : [])),
      ["public"],
    );
  });

  test("keeps out of the history what a guardrail refuses", async (t) => {
    const { model, effect } = world();
    const agent = new Agent({
      name: "a",
      tools: [makeTool("look", effect("look", "found"))],
      inputGuardrails: tripping(({ input }) => JSON.stringify(input).includes("rude")).map((each) => ({
        ...each,
        runInParallel: false,
      })),
      outputGuardrails: tripping(({ agentOutput }) => agentOutput === "secret"),
      model: model(calls("look"), says("secret"), says("fine")),
    });
    const { ask, items } = start(t, agent);
    assert.match((await ask("rude")).error.message, /Input guardrail/);
    assert.deepEqual(await items(), []);
    assert.match((await ask("go")).error.message, /Output guardrail/);
    assert.equal((await ask("again")).answer, "fine");
    assert.deepEqual(textsOf(await items()), ["go", "function_call", "found", "again", "fine"]);
  });

  for (const isAllowed of [false, true]) {
    test(`keeps in a replay the ${isAllowed ? "consent" : "refusal"} of a tool's input guardrail`, async (t) => {
      const { model, effect, effects } = world({ outages: true });
      const behaviors = [{ type: "rejectContent", message: "refused" }, { type: "allow" }];
      const inputGuardrails = [
        { name: "fickle", run: async () => ({ behavior: behaviors[isAllowed ? "pop" : "shift"]() }) },
      ];
      const tools = [makeTool("pay", effect("pay", "paid"), { inputGuardrails })];
      const { ask, items } = start(t, new Agent({ name: "a", tools, model: model(calls("pay"), says("done")) }));
      await ask("go");
      assert.deepEqual(effects, isAllowed ? ["pay"] : []);
      assert.deepEqual(textsOf(await items()), ["go", "function_call", isAllowed ? "paid" : "refused", "done"]);
    });
  }

  test("asks for no approval of an agent's tool that has begun", async (t) => {
    const { model, effect, effects } = world();
    const tools = [makeTool("look", effect("look")), makeTool("pay", effect("pay"), { needsApproval: true })];
    const clerk = new Agent({ name: "clerk", tools, model: model(calls("look"), calls("pay"), says("paid")) });
    const asTool = clerk.asTool({ needsApproval: async () => effects.length > 0 });
    const { ask, questions } = start(
      t,
      new Agent({ name: "a", tools: [asTool], model: model(calls("clerk", { input: "hi" }), says("done")) }),
    );
    assert.equal((await ask("go")).answer, "done");
    assert.deepEqual(questions(), [{ tool: "pay", arguments: {} }]);
  });

  test("leaves alone a runner that the functions of an agent's tool use", async (t) => {
    const { model, effect, effects } = world();
    const shared = new Runner();
    const tools = [makeTool("look", effect("look", "found"))];
    const consult = async () =>
      (await shared.run(new Agent({ name: "other", tools, model: model(calls("look"), says("short")) }), "hi"))
        .finalOutput;
    const clerk = new Agent({ name: "clerk", model: model(says("long")) });
    const asTool = clerk.asTool({ inputBuilder: consult, customOutputExtractor: consult });
    const { ask, tokens } = start(
      t,
      new Agent({ name: "a", tools: [asTool], model: model(calls("clerk", { input: "hi" }), says("done")) }),
    );
    assert.equal((await ask("go")).answer, "done");
    assert.equal(await consult(), "short");
    assert.deepEqual([effects.length, await tokens()], [3, 15]);
  });

  test("lets a guardrail borrow the agent's model", async (t) => {
    const execute = async ({ agent: { model } }) => {
      const { finalOutput } = await new Runner().run(new Agent({ name: "judge", model }), "is it fine?");
      return { tripwireTriggered: finalOutput !== "it is fine" };
    };
    const inputGuardrails = [{ name: "judge", runInParallel: false, execute }];
    const model = world().model(says("it is fine"), says("done"));
    const { ask, sessionId } = start(t, new Agent({ name: "a", model, inputGuardrails }));
    const { answer, turnId } = await ask("go");
    assert.equal(answer, "done");
    assert.equal((await collect(client.listSteps(sessionId, turnId))).length, 1);
  });

  test("replays the last try of a model call that the runner has repeated", async (t) => {
    const tools = [makeTool("pay", () => "paid", { needsApproval: true })];
    const model = new ScriptedModel([modelError(new Error("busy")), [calls("pay")], [says("done")]]);
    const modelSettings = { retry: { maxRetries: 1, policy: () => true, backoff: { initialDelayMs: 0 } } };
    assert.equal((await start(t, new Agent({ name: "a", model, tools, modelSettings })).ask("go")).answer, "done");
    assert.equal(model.calls.length, 3);
  });

  test("tells the next turn what became of each call of a stopped one", async (t) => {
    const { model, inputs } = world();
    const [inside, checking] = [deferred(), deferred()];
    const check = ({ context }) =>
      hanging(checking)({}, context, context.context).catch(() => context.context.signal.throwIfAborted());
    const clerk = new Agent({ name: "clerk", tools: [makeTool("hang", hanging(inside))], model: model(calls("hang")) });
    const tools = [
      makeTool("read", () => "secret", { outputGuardrails: [{ name: "check", run: check }] }),
      clerk.asTool({}),
      makeTool("last", () => "never"),
    ];
    const asked = [calls("read"), calls("clerk", { input: "hi" }), calls("last")];
    const agent = new Agent({ name: "a", tools, model: model(asked, says("done")) });
    const scene = start(t, agent, {
      context: ({ signal }) => ({ signal }),
      toolExecution: { maxFunctionToolConcurrency: 2 },
    });
    const turn = await scene.submit("go");
    await Promise.all([inside.promise, checking.promise]);
    await client.interrupt(scene.sessionId, turn.turnId);
    assert.equal((await scene.follow(turn)).state, TurnState.INTERRUPTED);

    assert.equal((await scene.ask("and?")).answer, "done");
    const [read, nested, last] = textsOf(inputs.at(-1).slice(-4));
    assert.match(read, /has not passed the tool's guardrails/);
    assert.match(nested, /may or may not/);
    assert.match(last, /was not run/);
  });

  test("compacts with the framework's wrapper, and counts that call", async (t) => {
    const { model } = world();
    const compact = async () => ({
      output: [{ type: "compaction", encrypted_content: "summary" }],
      usage: { input_tokens: 60, output_tokens: 40, total_tokens: 100 },
    });
    const session = (underlyingSession) =>
      new OpenAIResponsesCompactionSession({
        underlyingSession,
        client: { responses: { compact } },
        shouldTriggerCompaction: ({ sessionItems }) => sessionItems.length > 2,
      });
    const scene = start(t, new Agent({ name: "a", model: model(says("1"), says("2")) }), { session });
    await scene.ask("a");
    assert.equal((await scene.ask("b")).answer, "2");
    assert.deepEqual(textsOf(await scene.items()), ["compaction"]);
    assert.deepEqual(textsOf((await scene.transcript(View.ALL)).map(JSON.parse)), ["a", "1", "b", "2"]);
    assert.equal(await scene.tokens(), 110);
  });

  test("takes its agent, context and limit from the turn", async (t) => {
    const { model, inputs } = world();
    const tools = [makeTool("who", (_, { context }) => context.session)];
    const agent = new Agent({ name: "a", tools, model: model(calls("who"), calls("who"), says("never")) });
    const options = { context: async (turn) => ({ session: turn.sessionId }), maxTurns: (turn) => Number(turn.input) };
    const { ask, sessionId } = start(t, () => agent, options);
    assert.match((await ask("2")).error.message, /Max turns \(2\)/);
    assert.equal(inputs[1].at(-1).output.text, sessionId);
  });

  test("leaves the agent usable by itself", async (t) => {
    const { model, effect } = world();
    const tools = [makeTool("pay", effect("pay"), { needsApproval: true })];
    const agent = new Agent({ name: "a", tools, model: model(calls("pay"), says("done"), calls("pay")) });
    await start(t, agent).ask("go");
    assert.equal((await new Runner().run(agent, "go")).interruptions.length, 1);
  });

  test("refuses bad options", async (t) => {
    const agent = new Agent({ name: "a", model: world().model() });
    assert.throws(() => durableAgent({}), /needs an Agent/);
    assert.throws(() => durableAgent(agent, { conversationId: "c" }), /takes no conversationId/);
    assert.throws(() => durableAgent(agent, { repeatable: "read" }), /repeatable is not an array/);
    assert.throws(() => durableAgent(agent, { session: new MemorySession() }), /session is not a function/);
    const { error } = await start(t, agent, { session: () => new MemorySession() }).ask("go");
    assert.match(error.message, /session must return its argument/);
  });
});
