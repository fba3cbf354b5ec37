import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";

import { SpanStatusCode, context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { Client, EventKind, SessiondError, TaskState, TurnState } from "sessiond";
import { BudgetTracker, Worker } from "sessiond/worker";

import { carries } from "./calls.js";
import { cast, collect, deferred, serve } from "./harness.js";

const url = await serve();
const client = new Client(url);

// What every client does alike is in sdk/scenarios.
describe("a worker", { concurrency: true }, () => {
  test("names a bad setting", () => {
    for (const [config, message] of [
      [{ agent: "" }, /^agent is not 1 to 256 bytes/],
      [{ leaseMs: 30 }, /^leaseMs is 30, not a number from 1000/],
      [{ idleReleaseMs: Infinity }, /^idleReleaseMs is Infinity/],
      [{ concurrency: 3, maxLiveSessions: 2 }, /^maxLiveSessions is 2, not a number from 3/],
      [{ maxLiveSessions: 100_001 }, /^maxLiveSessions is 100001, not a number from 64 to 100000$/],
      [{ budget: { maxTokens: NaN } }, /^maxTokens is NaN/],
      [{ budget: { maxToken: 5 } }, /^a budget has no maxToken;/],
      [{ budget: { maxCost: { amount: 0.25 } } }, /amount of maxCost/],
    ]) {
      assert.throws(() => new Worker(client, { agent: "a", ...config }), { reason: "INVALID_FIELD", message });
    }
  });

  test("fails the turn whatever the handler throws or returns", async (t) => {
    const { runTurn, warnings } = cast(t, client);
    for (const [handler, reason, message] of [
      [() => Promise.reject(new SessiondError("NO_CREDIT", "top up")), "NO_CREDIT", /^top up$/],
      [() => Promise.reject(undefined), "ERROR", /^undefined$/],
      [() => Promise.reject(Object.create(null)), "ERROR", /null prototype/],
      [() => Promise.reject(new Error(`\ud800${"😀".repeat(20_000)}`)), "ERROR", /^\ufffd😀{16383}$/u],
      [() => ({ text: "hi" }), "INVALID_FIELD", /^answer is not a string/],
      [(turn) => turn.history.append({ role: "user" }), "INVALID_FIELD", /is not a string/],
      [(turn) => void (turn.state = undefined), "INVALID_FIELD", /^state is not a string/],
      [(turn) => void (turn.systemPrompt = null), "INVALID_FIELD", /^systemPrompt is not a string/],
      [(turn) => turn.history.truncate(1), "INVALID_FIELD", /^keep is 1/],
      [(turn) => turn.emit("x".repeat((4 << 20) + 1)), "TOO_LARGE", /^the event is/],
    ]) {
      const turn = await runTurn(handler);
      assert.deepEqual([turn.state, turn.error.reason], [TurnState.FAILED, reason]);
      assert.match(turn.error.message, message);
    }
    assert.equal(warnings.filter(({ message }) => message === "sessiond: a turn failed").length, 3);
  });

  test("keeps the order of events that nobody awaits, across full batches", async (t) => {
    const { sessionId, runTurn } = cast(t, client);
    const texts = Array.from({ length: 300 }, (_, n) => `${n}`.padEnd(n % 50 === 0 ? 3 << 20 : 0));
    const { turnId, state } = await runTurn((turn) => texts.forEach((text) => void turn.emit(text)));
    assert.equal(state, TurnState.SUCCEEDED);
    const events = (await collect(client.events(sessionId, { turnId }))).filter(({ kind }) => kind === EventKind.DATA);
    assert.ok(events.length === texts.length && events.every(({ data }, n) => data === texts[n]));
  });

  test("stores each message once after a checkpoint that was given up", async (t) => {
    for (const lands of [true, false]) {
      const impatience = new AbortController();
      const lossy = new Client(url, {
        async fetch(target, request) {
          if (target.endsWith("/Append") && !impatience.signal.aborted) {
            await (lands && fetch(target, request));
            impatience.abort();
          }
          return fetch(target, request);
        },
      });
      const { runTurn, transcript } = cast(t, lossy);
      const turn = await runTurn(async (turn) => {
        turn.history.append("1", "2");
        turn.state = "perhaps";
        await assert.rejects(turn.checkpoint({ signal: impatience.signal }), { name: "AbortError" });
        turn.history.append("3");
        turn.state = "";
        await turn.checkpoint();
        assert.equal(turn.record.state, "");
        turn.history.append("4");
      });
      assert.equal(turn.error, undefined);
      assert.deepEqual(await transcript(), ["1", "2", "3", "4"]);
    }
  });

  test("keeps what changes while a checkpoint is under way", async (t) => {
    let meanwhile;
    const watched = new Client(url, {
      fetch: (target, request) => (target.endsWith("/Append") && meanwhile(), fetch(target, request)),
    });
    const { runTurn, transcript } = cast(t, watched);
    await runTurn(async (turn) => {
      turn.history.append("1", "2");
      meanwhile = () => turn.history.replace(1, "3");
      await turn.checkpoint();
    });
    assert.deepEqual(await transcript(), ["1", "3"]);
  });

  test("refuses the calls of a handler that has returned", async (t) => {
    let kept;
    await cast(t, client).runTurn((turn) => void (kept = turn));
    for (const call of [() => kept.emit(""), () => kept.checkpoint(), () => kept.startTask({ name: "" }, () => {})]) {
      await assert.rejects(call, { reason: "TURN_NOT_RUNNING" });
    }
  });

  test("interrupts a request's turn with the request's signal", async (t) => {
    const { runTurn, transcript } = cast(t, client);
    const request = new AbortController();
    const turn = await runTurn(
      (turn) => {
        turn.history.append("1");
        request.abort(new Error("the browser left"));
        return turn.signal.reason.message;
      },
      { signal: request.signal },
    );
    assert.deepEqual([turn.state, turn.answer], [TurnState.INTERRUPTED, "the browser left"]);
    assert.deepEqual(await transcript(), ["1"]);
  });

  test("gives back a claim that was won as its caller gave up", async (t) => {
    const request = new AbortController();
    const late = new Client(url, {
      async fetch(target, init) {
        if (carries("Claim", target, init)) {
          await (await fetch(target, init)).arrayBuffer();
          request.abort();
          throw new TypeError("the reply is lost");
        }
        return fetch(target, init);
      },
    });
    const { sessionId, worker } = cast(t, late, { shutdownGraceMs: 20_000 });
    await assert.rejects(worker.open(sessionId, { signal: request.signal }), { name: "AbortError" });
    await worker.close();
    const { holder, fence } = await client.getStatus(sessionId);
    assert.deepEqual({ holder, fence }, { holder: "", fence: 1n });
  });

  test("runs a live session's turns one at a time, and stores its side fields", async (t) => {
    const { sessionId, worker } = cast(t, client, { budget: { maxTokens: 5 } });
    const live = await worker.open(sessionId, { labels: { team: "a" } });
    const override = { maxIterations: 0, maxWallClockMs: 600_500, maxCost: { amount: "0.25", currency: "EUR" } };
    const turns = await Promise.all(
      [
        async (turn) => {
          turn.systemPrompt = "be brief";
          await turn.checkpoint();
          await turn.setBudgetOverride(override);
          await turn.incrementCompactionFailures();
          assert.equal(await turn.incrementCompactionFailures(), 2);
        },
        async (turn) => {
          assert.deepEqual(JSON.parse(JSON.stringify(turn.budget.budget)), override);
          assert.equal(turn.systemPrompt, "be brief");
          await turn.resetCompactionFailures();
          await turn.setBudgetOverride(undefined);
          turn.budget.check();
        },
        (turn) => assert.deepEqual(turn.budget.budget, { maxTokens: 5 }),
      ].map((handler) => live.runTurn({ input: "" }, handler)),
    );
    assert.deepEqual(
      turns.map(({ error }) => error?.reason),
      [undefined, "MAX_ITERATIONS", undefined],
    );
    assert.deepEqual(live.record, await client.getRecord(sessionId));
    assert.deepEqual([live.record.compactionFailureCount, live.record.labels.team], [0, "a"]);
    await live.close();
    await assert.rejects(live.runTurn({ input: "" }, assert.fail), { reason: "LEASE_LOST" });
  });

  test("serves many sessions within its bounds", async (t) => {
    const { sessionId, agent, worker, warnings } = cast(t, client, { concurrency: 2, maxLiveSessions: 3 });
    let [running, most] = [0, 0];
    const stop = new AbortController();
    const stopped = worker.run(
      async (turn) => {
        most = Math.max(most, ++running);
        turn.history.append(turn.input);
        await turn.checkpoint();
        running--;
        return turn.history.messages().join("");
      },
      { signal: stop.signal },
    );
    const converse = async (_, n) => {
      let turn;
      for (const input of "123") {
        turn = await client.submitAndWait({ sessionId: sessionId + n, agent, input });
      }
      return turn.answer;
    };
    assert.deepEqual(await Promise.all(Array.from({ length: 8 }, converse)), Array(8).fill("123"));
    assert.ok(most <= 2, `${most} turns ran at once`);
    stop.abort();
    await stopped;
    assert.deepEqual(warnings, []);
  });

  test("makes a runtime once for each discriminator, again after a failure, and closes it last", async (t) => {
    const log = [];
    const { sessionId, worker } = cast(t, client, {
      discriminator: (record) => record.labels.region,
      newRuntime({ discriminator }) {
        if (log.push(`make ${discriminator}`) === 1) {
          throw new Error("not yet");
        }
        return { region: discriminator, close: () => log.push(`close ${discriminator}`) };
      },
    });
    const answers = [];
    for (const [n, region] of ["eu", "eu", "us", "eu"].entries()) {
      const turn = await worker.runTurn(
        sessionId + n,
        { input: "", labels: { region } },
        (turn) => turn.runtime.region,
      );
      answers.push(turn.error?.message ?? turn.answer);
    }
    await worker.close();
    assert.deepEqual(answers, ["not yet", "eu", "us", "eu"]);
    assert.deepEqual(log, ["make eu", "make eu", "make us", "close eu", "close us"]);
  });

  test("runs nested tasks, and stops one that is killed or deleted", async (t) => {
    const { sessionId, runTurn } = cast(t, client, { taskHeartbeatMs: 20 });
    const untilAborted = ({ signal }) => once(signal, "abort").then(() => signal.throwIfAborted());
    let parent, killed, deleted;
    await runTurn(async (turn) => {
      parent = await turn.startTask({ name: "parent" }, async (task) => {
        killed = await task.startTask({ name: "killed" }, untilAborted);
        deleted = await task.startTask({ name: "deleted" }, untilAborted);
        throw new Error("broke");
      });
    });
    await assert.rejects(parent.wait(), /broke/);
    assert.equal((await client.getTask(parent.taskId)).state, TaskState.FAILED);
    assert.equal((await collect(client.listTasks({ sessionId, state: TaskState.RUNNING }))).length, 2);
    await client.killTask(killed.taskId);
    await assert.rejects(killed.wait(), { reason: "TASK_ENDED" });
    await client.deleteTask(deleted.taskId);
    await assert.rejects(deleted.wait(), { reason: "TASK_NOT_FOUND" });
  });

  test("refuses a stored override as a budget, and stores the nearest limit that fits", async (t) => {
    const { sessionId, runTurn } = cast(t, client);
    const { error } = await runTurn(async (turn) => {
      await turn.setBudgetOverride({ maxTokens: 2 ** 40, maxWallClockMs: 2000 });
      await turn.setBudgetOverride({ ...turn.record.budgetOverride, maxTokens: 5 });
    });
    assert.equal(error.reason, "INVALID_FIELD");
    const { maxTokens, maxWallClock } = (await client.getRecord(sessionId)).budgetOverride;
    assert.deepEqual([maxTokens, maxWallClock.seconds], [2 ** 31 - 1, 2n]);
  });

  test("hands out copies of the record", async (t) => {
    const { sessionId, worker } = cast(t, client);
    const live = await worker.open(sessionId, { labels: { team: "a" } });
    live.record.labels.team = "b";
    const { answer } = await live.runTurn({ input: "" }, (turn) => {
      turn.record.labels.team = "c";
      return turn.record.labels.team;
    });
    assert.equal(answer, "a");
  });

  test("gives a session up when it is asked to, or forced to", async (t) => {
    const { sessionId, worker, runTurn } = cast(t, client);
    await worker.open(sessionId);
    await client.requestYield(sessionId);
    const forced = runTurn(
      (turn) => Promise.all([once(turn.signal, "abort"), client.requestYield(sessionId, { force: true })]),
      {
        waitMs: 20_000,
      },
    );
    await assert.rejects(forced, { reason: "LEASE_LOST" });
  });

  test("keeps a session when an earlier holder is forced to yield", async (t) => {
    const { sessionId, worker, runTurn } = cast(t, client);
    const earlier = await worker.open(sessionId);
    const { fence } = await client.getStatus(sessionId);
    await earlier.close();
    const late = () => client.requestYield(sessionId, { force: true, ifFence: fence }).then(() => "kept");
    assert.equal((await runTurn(late)).answer, "kept");
  });

  test("leaves behind a handler that ignores the shutdown, and its turn's next attempt runs elsewhere", async (t) => {
    const { sessionId, agent, worker } = cast(t, client);
    const started = deferred();
    const stopped = worker.run(() => new Promise(() => started.resolve()));
    await client.submit({ sessionId, agent, input: "", maxAttempts: 2 });
    await started.promise;
    await Promise.all(
      [stopped, worker.close()].map((end) => assert.rejects(end, /1 of the handlers and tasks ignored/)),
    );

    const next = cast(t, client, { agent }).worker;
    void next.run((turn) => `attempt ${turn.attempt}`);
    const [{ turnId }] = await collect(client.listTurns(sessionId));
    assert.equal((await client.wait(sessionId, turnId)).answer, "attempt 2");
  });

  test("ends a turn that the shutdown stops in its handler or its commit", async (t) => {
    for (const stopsIn of ["handler", "commit"]) {
      const reached = deferred();
      const hang = (signal) => (reached.resolve(), once(signal, "abort").then(() => signal.throwIfAborted()));
      const stuck = new Client(url, {
        fetch: (target, request) =>
          carries("CompleteTurn", target, request) ? hang(request.signal) : fetch(target, request),
      });
      const { sessionId, agent, worker } = cast(t, stuck);
      void worker.run((turn) => (stopsIn === "handler" ? hang(turn.signal) : "acted"));
      const { turnId } = await client.submit({ sessionId, agent, input: "" });
      await reached.promise;
      await worker.close();
      const { state, error } = await client.getTurn(sessionId, turnId);
      assert.deepEqual([state, error?.reason], [TurnState.HOLDER_LOST, "SHUTDOWN"], stopsIn);
    }
  });

  test("hands back a turn that the shutdown stops before its handler", async (t) => {
    const [making, made] = [deferred(), deferred()];
    const { sessionId, agent, worker } = cast(t, client, { newRuntime: () => (making.resolve(), made.promise) });
    let calls = 0;
    void worker.run(() => void calls++);
    const { turnId } = await client.submit({ sessionId, agent, input: "" });
    await making.promise;
    await worker.close();
    made.resolve();

    void cast(t, client, { agent }).worker.run(() => "second");
    assert.deepEqual([(await client.wait(sessionId, turnId)).answer, calls], ["second", 0]);
  });

  test("gives each turn and its tasks the labels and the runtime of its submission", async (t) => {
    const { sessionId, agent, worker } = cast(t, client, {
      discriminator: (record) => record.labels.region,
      newRuntime: ({ discriminator }) => discriminator,
    });
    const submit = (labels) => client.submit({ sessionId, agent, input: "", labels });
    const turns = [await submit({ region: "eu" }), await submit({ region: "us" })];
    void worker.run(async (turn) => {
      turn.history.append("1");
      await turn.checkpoint();
      const task = await turn.startTask({ name: "task" }, () => {});
      return [turn.runtime, task.runtime, turn.record.labels.region].join();
    });
    await client.wait(sessionId, turns[1].turnId);
    turns.push(await submit({ region: "ap" }), await submit());
    assert.deepEqual(
      await Promise.all(turns.map(async ({ turnId }) => (await client.wait(sessionId, turnId)).answer)),
      ["eu,eu,eu", "us,us,us", "ap,ap,ap", "ap,ap,ap"],
    );
  });
});

test("a turn's span is in the caller's trace, and does not quote the error", async (t) => {
  const spans = new InMemorySpanExporter();
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }));
  const tracer = trace.getTracer("test");
  const { sessionId, agent, worker } = cast(t, client, { shutdownGraceMs: 20_000 });

  tracer.startActiveSpan("main", () => void worker.run(() => Promise.reject(new Error("private"))));
  const traceId = await tracer.startActiveSpan("request", async (span) => {
    await client.submitAndWait({ sessionId, agent, input: "" });
    return span.spanContext().traceId;
  });
  await worker.close();
  const [span] = spans.getFinishedSpans();
  assert.deepEqual(
    [span.name, span.spanContext().traceId, span.status],
    ["run turn", traceId, { code: SpanStatusCode.ERROR }],
  );
  assert.equal(span.attributes["sessiond.turn.state"], "TURN_STATE_FAILED");
});

test("a negative count adds nothing", () => {
  const tracker = new BudgetTracker();
  tracker.recordTokens(-1, 4);
  tracker.record({ iterations: -1, promptTokens: 3, totalTokens: -1 });
  assert.throws(() => tracker.recordTokens(1, NaN), /completionTokens is NaN/);
  assert.deepEqual(tracker.usage, { iterations: 0, promptTokens: 3, completionTokens: 4, totalTokens: 7 });
});

test("a budget's cost is exact, and in one currency", () => {
  const tracker = new BudgetTracker({ maxCost: { amount: "1", currency: "eur" }, compactionTokenThreshold: 10 });
  assert.throws(() => tracker.recordCost({ amount: "1" }), /in USD, but this budget is counted in EUR/);
  for (let call = 0; call < 10; call++) {
    tracker.check();
    tracker.recordCost({ amount: "1E-1", currency: "EUR" }); // in floating point, ten tenths fall short
  }
  assert.throws(() => tracker.check(), { name: "BudgetExceededError", reason: "COST_BUDGET_EXCEEDED" });
  assert.deepEqual([tracker.shouldCompact(9), tracker.shouldCompact(10)], [false, true]);
  assert.throws(() => new BudgetTracker({ maxWallClockMs: 0 }).check(), { reason: "WALL_CLOCK_EXCEEDED" });
});
