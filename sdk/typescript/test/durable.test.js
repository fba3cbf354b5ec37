import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setImmediate, setTimeout as delay } from "node:timers/promises";

import { durationMs } from "@bufbuild/protobuf/wkt";
import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { ScriptedModel, assistantMessage as says, functionCall } from "@openai/agents/testing";
import { Client, Follow, OnBusy, SessiondError, StepState, TurnState } from "sessiond";
import { StepFailedError, durable } from "sessiond/worker";

import { carries } from "./calls.js";
import { cast, collect, deferred, exec, serve } from "./harness.js";

const url = await serve();
const client = new Client(url);

/** Serves a durable handler, and submits a turn to it. */
async function start(t, handler, config) {
  const scene = cast(t, client, config);
  const { sessionId, agent, worker } = scene;
  void worker.run(durable(handler));
  const { turnId } = await client.submit({ sessionId, agent, input: "first" });
  return {
    ...scene,
    turnId,
    follow: () => client.wait(sessionId, turnId, { follow: Follow.TO_QUESTION }),
    answer: (turn, name, text, options) => client.answer(sessionId, turn.turnId, name, text, options),
    steps: () => collect(client.listSteps(sessionId, turnId)),
  };
}

const namesOf = (turn) => turn.waits.map(({ name }) => name);

// What every client does alike is in sdk/scenarios.
describe("a step", { concurrency: true }, () => {
  test("gives its first run what a replay gets", async (t) => {
    const runs = [];
    const { follow } = await start(t, async (turn) => {
      const thrown = new SessiondError("NO_CREDIT", "top up");
      const failed = await turn.step("fails", () => Promise.reject(thrown)).catch((error) => error);
      runs.push({
        value: await turn.step("value", () => ({ at: new Date(0), gone: undefined, half: "\ud800" })),
        nothing: await turn.step("nothing", () => {}),
        key: await turn.step("key", ({ idempotencyKey }) => idempotencyKey.length),
        failed: [failed instanceof StepFailedError, failed.reason, failed.message],
        hasCause: failed.cause === thrown,
      });
      await turn.sleep("replay", -5);
    });
    assert.equal((await follow()).state, TurnState.SUCCEEDED);
    const value = { at: "1970-01-01T00:00:00.000Z", half: "\ud800" };
    const both = { value, nothing: null, key: 64, failed: [true, "NO_CREDIT", "top up"] };
    assert.deepEqual(runs, [
      { ...both, hasCause: true },
      { ...both, hasCause: false },
    ]);
  });

  test("ends with an error if its result cannot be stored", async (t) => {
    const results = { bigint: 1n, large: "x".repeat(13 << 20), huge: "x".repeat(17 << 20) };
    const { follow, steps } = await start(t, async (turn) => {
      for (const [name, result] of Object.entries(results)) {
        await assert.rejects(
          turn.step(name, () => (turn.budget.recordTokens(1, 0), result)),
          /has run, but/,
        );
      }
    });
    const { state, usage } = await follow();
    assert.deepEqual([state, usage.totalTokens], [TurnState.SUCCEEDED, 3n]);
    assert.deepEqual(
      (await steps()).map(({ error }) => error.reason),
      ["ERROR", "TOO_LARGE", "TOO_LARGE"],
    );
  });

  test("is ended when Promise.all has rejected for another", async (t) => {
    const [began, thrown] = [deferred(), deferred()];
    const { follow, steps } = await start(t, async (turn) => {
      const refund = turn.step("refund", async ({ signal }) => {
        began.resolve();
        await thrown.promise.then(() => setImmediate());
        signal.throwIfAborted();
        return "paid";
      });
      const search = turn.step("search", () => began.promise.then(() => Promise.reject(new Error("broke"))));
      await Promise.all([refund, search]).finally(thrown.resolve);
    });
    assert.equal((await follow()).error.message, "broke");
    assert.equal((await steps()).find(({ name }) => name === "refund").result, '"paid"');
  });

  test("that outlives its handler and the grace is left in doubt", async (t) => {
    const began = deferred();
    const handler = async (turn) => {
      void turn.step("slow", ({ signal }) => (began.resolve(), once(signal, "abort")));
      return began.promise.then(() => "done");
    };
    const { follow, steps } = await start(t, handler, { interruptGraceMs: 1 });
    assert.equal((await follow()).answer, "done");
    assert.equal((await steps())[0].state, StepState.IN_DOUBT);
  });

  test("goes in a batch whatever its size", async (t) => {
    const paths = [];
    const watched = new Client(url, {
      fetch: (target, init) => (carries("EndStep", target, init) && paths.push(target), fetch(target, init)),
    });
    await cast(t, watched).runTurn((turn) => turn.step("large", () => "x".repeat(1 << 20)));
    assert.deepEqual(paths, [`${url}/aimon.session.v1.WorkerService/Batch`]);
  });

  test("is replayed from any page of the journal", async (t) => {
    let effects = 0;
    const { follow } = await start(t, async (turn) => {
      await Promise.all(
        Array.from({ length: 1100 }, (_, n) => turn.step(`${n}`, () => effects++, { repeatable: true })),
      );
      await turn.sleep("replay", 0);
    });
    assert.deepEqual([(await follow()).state, effects], [TurnState.SUCCEEDED, 1100]);
  });

  test("refuses what a replay would get wrong", async (t) => {
    const { runTurn } = cast(t, client);
    for (const [handler, message] of [
      [(turn) => turn.ask("a", "?"), /wrap it in durable/],
      [durable((turn) => turn.suspend()), /use ask/],
      [durable((turn) => turn.step("s", () => setImmediate().then(() => turn.ask("a", "?")))), /cannot wait/],
      [durable((turn) => turn.step("s", () => turn.takeInput("t"))), /cannot take input/],
      [durable((turn) => turn.takeInput()), /^the name of a step is not/],
      [durable((turn) => turn.step("", () => {})), /^the name of a step is not/],
      [durable((turn) => turn.step("s", Promise.resolve())), /is not a function/],
      [durable((turn) => turn.sleep("s")), /^ms is NaN/],
      [durable((turn) => turn.ask("a", { text: "?" })), /^question is not a string/],
      [durable((turn) => turn.ask("a", "?", { grant: "\ud800" })), /^grant holds half/],
      [durable((turn) => turn.call("c", "writer", { text: "?" })), /^input is not a string/],
    ]) {
      const { error } = await runTurn(handler);
      assert.equal(error.reason, "INVALID_FIELD");
      assert.match(error.message, message);
    }
  });
});

describe("a suspension", { concurrency: true }, () => {
  test("stands if it is caught, and nothing that the catch begins is done", async (t) => {
    let effects = 0;
    const { follow, answer, warnings } = await start(t, async (turn) => {
      try {
        return `${await turn.ask("approve", "May I?")} for ${turn.answered("approve").onBehalfOf}`;
      } catch (error) {
        await Promise.allSettled([turn.step("undo", () => effects++), turn.call("escalate", "boss", "help")]);
        throw new Error("a tool failed", { cause: error });
      }
    });
    const asked = await follow();
    assert.deepEqual([asked.state, asked.error, namesOf(asked)], [TurnState.SUSPENDED, undefined, ["approve"]]);
    await answer(asked, "approve", "yes", { onBehalfOf: "kim" });
    assert.deepEqual([(await follow()).answer, effects, warnings], ["yes for kim", 0, []]);
  });

  test("aborts the signal only once the steps under way have ended", async (t) => {
    const unwound = deferred();
    const { follow, steps } = await start(t, async (turn) => {
      const outer = async ({ signal }) => {
        await unwound.promise;
        await turn.emit("still here");
        return turn.step("inner", () => signal.aborted);
      };
      await Promise.all([turn.ask("a", "?"), turn.step("outer", outer), turn.ask("b", "?")]).catch(unwound.resolve);
      await once(turn.signal, "abort");
      turn.history.append(JSON.stringify(turn.signal.reason.reason));
    });
    const asked = await follow();
    assert.deepEqual(namesOf(asked), ["a", "b"]);
    assert.deepEqual(
      (await steps()).map(({ name, result }) => `${name} ${result}`),
      ["outer false", "inner false"],
    );
    assert.equal((await client.readTranscript(asked.sessionId))[0].message, '"SUSPENDED"');
  });

  test("logs the steps that hold it up", async (t) => {
    const warned = deferred();
    const { follow, steps } = await start(
      t,
      (turn) => Promise.all([turn.step("stuck", () => warned.promise), turn.ask("a", "?")]),
      { interruptGraceMs: 50, logger: { warn: (_, details) => warned.resolve(details.steps) } },
    );
    assert.equal((await follow()).state, TurnState.SUSPENDED);
    assert.equal((await steps())[0].result, '["stuck"]');
  });

  test("stands if the handler never returns", async (t) => {
    const handler = (turn) => turn.ask("a", "?").catch(() => new Promise(() => {}));
    const { follow, answer } = await start(t, handler, { interruptGraceMs: 1, concurrency: 1 });
    await answer(await follow(), "a", "yes");
    assert.equal((await follow()).answer, "yes");
  });

  test("gets through a framework that hands a tool's error to the model", async (t) => {
    setTracingDisabled(true);
    let refunds = 0;
    const { follow, answer } = await start(t, async (turn) => {
      const refund = tool({
        name: "refund",
        description: "Refunds the order.",
        parameters: { type: "object", properties: {}, required: [], additionalProperties: false },
        async execute(_input, _context, { toolCall: { callId } }) {
          await turn.ask(`approve ${callId}`, "May I?");
          return turn.step(callId, () => `refund ${++refunds}`);
        },
      });
      const calls = ["c1", "c2"].map((callId) => functionCall("refund", {}, { callId }));
      const agent = new Agent({ name: "clerk", model: new ScriptedModel([calls, [says("Done.")]]), tools: [refund] });
      return (await run(agent, turn.input)).finalOutput;
    });
    const asked = await follow();
    assert.deepEqual([namesOf(asked), asked.answer, refunds], [["approve c1", "approve c2"], "", 0]);
    await Promise.all(namesOf(asked).map((name) => answer(asked, name, "yes")));
    assert.deepEqual([(await follow()).answer, refunds], ["Done.", 2]);
  });

  test("leaves no rejection unhandled, and hides none of the program's others", async () => {
    const program = `
      import { setTimeout } from "node:timers/promises";
      import { Client } from "sessiond";
      import { Worker, durable } from "sessiond/worker";

      process.on("unhandledRejection", (error) => console.log("unhandled:", error.message));
      let unwound, late;
      new Promise((resolve) => (unwound = resolve)).then(() => Promise.reject(new Error("elsewhere")));
      const handler = async (turn) => {
        const wrap = (name) => turn.ask(name, "?").catch((cause) => Promise.reject(new Error("wrapped", { cause })));
        late = async () => await turn.step("late", () => {});
        const [a, b] = [wrap("a"), wrap("b").then(String), turn.sleep("c", 1e9)];
        await a.finally(() => (unwound(), setTimeout(1)));
        await b;
      };
      const worker = new Worker(new Client(), { agent: "unhandled" });
      console.log((await worker.runTurn("unhandled", { input: "" }, durable(handler))).waits.length, "waits");
      await late().catch((error) => console.log(error.reason));
      await worker.runTurn("handled", { input: "" }, () => void Promise.reject(new Error("a bug")));
      await worker.close();`;
    const options = { cwd: new URL("..", import.meta.url), env: { SESSIOND_URL: url } };
    const { stdout } = await exec(process.execPath, ["--input-type=module", "--eval", program], options);
    assert.equal(stdout, "unhandled: elsewhere\n3 waits\nSUSPENDED\nunhandled: a bug\n");
  });
});

test("a durable handler that puts the same history back still checkpoints, also after a lost reply", async (t) => {
  const impatience = new AbortController();
  const lossy = new Client(url, {
    async fetch(target, request) {
      const reply = await fetch(target, request);
      return (target.endsWith("/Append") && impatience.abort(), reply);
    },
  });
  const { runTurn, transcript } = cast(t, lossy);
  await runTurn((turn) => turn.history.append("1"));
  const { error } = await runTurn(
    durable(async (turn) => {
      turn.history.replace(0, "1", "2", "3");
      await assert.rejects(turn.checkpoint({ signal: impatience.signal }), { name: "AbortError" });
      turn.history.replace(0, "1", "2", "4");
      await turn.checkpoint();
      throw new Error("later");
    }),
  );
  assert.deepEqual([error.message, await transcript()], ["later", ["1", "2", "4"]]);
});

test("steering input is given once, even if a later attempt takes it in another step first", async (t) => {
  const [began, steered, took] = [deferred(), deferred(), deferred()];
  const { sessionId, agent, worker, follow } = await start(t, async (turn) => {
    began.resolve();
    await steered.promise;
    took.resolve(await turn.takeInput("old"));
    await once(turn.signal, "abort");
  });
  await began.promise;
  await client.submit({ sessionId, agent, input: "in French", onBusy: OnBusy.STEER }).then(steered.resolve);
  assert.deepEqual(await took.promise, ["in French"]);
  await worker.close();
  const changed = async (turn) => JSON.stringify([await turn.takeInput("new"), await turn.takeInput("old")]);
  void cast(t, client, { agent }).worker.run(durable(changed));
  assert.equal((await follow()).answer, '[["in French"],[]]');
});

test("waits that sessiond refuses fail the turn with its reason, and none is opened", async (t) => {
  for (const [handler, message] of [
    [(turn) => turn.sleep("s", 10 * 365 * 86_400_000), /timeout/],
    [(turn) => turn.call("c", "", "help"), /agent/],
  ]) {
    const { state, error, waits } = await cast(t, client).runTurn(durable(handler));
    assert.deepEqual([state, waits], [TurnState.FAILED, []]);
    assert.match(error.message, message);
  }
});

test("a time may lie beyond what a timer can count, and has to be a Date", async (t) => {
  const { sessionId, agent, runTurn } = cast(t, client);
  const year = 365 * 86_400_000;
  const { waits } = await runTurn(durable((turn) => turn.ask("a", "?", { timeoutMs: year + 0.5 })));
  assert.equal(waits[0].timeout.seconds, BigInt(year / 1000));
  for (const notBefore of ["tomorrow", Date.now(), new Date(NaN)]) {
    await assert.rejects(client.submit({ sessionId, agent, input: "", notBefore }), /notBefore is not a valid Date/);
  }
});

test("interruptAll returns the turn that it stopped and those that were queued", async (t) => {
  const { sessionId, agent, turnId, follow } = await start(t, (turn) => turn.ask("a", "?"));
  await follow();
  await client.submit({ sessionId, agent, input: "second" });
  const { stopped, queued } = await client.interruptAll(sessionId);
  assert.deepEqual([stopped.turnId, queued.map(({ input }) => input)], [turnId, ["second"]]);
});

test("reopen takes an answer back until its turn starts", async (t) => {
  const handler = (turn) => turn.ask("a", "?");
  const { sessionId, agent, worker, follow, answer } = await start(t, handler);
  const asked = await follow();
  await worker.close();
  const queued = await answer(asked, "a", "yes");
  await answer(await client.reopen(sessionId, queued.turnId), "a", "no");
  void cast(t, client, { agent }).worker.run(durable(handler));
  const ended = await follow();
  assert.equal(ended.answer, "no");
  await assert.rejects(client.reopen(sessionId, ended.turnId), { reason: "NOT_REOPENABLE" });
});

test("a step is stored with its duration", async (t) => {
  const { follow, steps } = await start(t, async (turn) => {
    await turn.step("works", () => delay(20), { repeatable: true });
    await turn.step("fails", () => delay(20).then(() => Promise.reject(new Error("down"))));
  });
  await follow();
  const [works, fails] = (await steps()).map((step) => durationMs(step.duration));
  assert.ok(works > 10 && fails > 10, `${works} and ${fails} ms`);
});
