import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, Code, EventKind, TurnState } from "sessiond";

import { callsOf } from "./calls.js";
import { cast, collect, deferred, exec, serve } from "./harness.js";

const url = await serve();
const client = new Client(url);

/** Returns a client that notes the calls of each request. `intercept` may answer a request in place of the server. */
function watched(intercept = () => {}) {
  const requests = [];
  const watchedClient = new Client(url, {
    async fetch(target, init) {
      const calls = callsOf(target, init);
      requests.push(calls);
      return (await intercept(calls[0].name, () => fetch(target, init), init)) ?? fetch(target, init);
    },
  });
  const sent = (name) => requests.flat().flatMap((call) => (call.name === name ? [call.request] : []));
  return { client: watchedClient, requests, sent };
}

const status = (code) => new Response("", { status: code });

async function until(holds) {
  while (!(await holds())) {
    await sleep(20);
  }
}

const isReleased = async (sessionId) => (await client.getStatus(sessionId)).holder === "";

describe("a worker's lease", { concurrency: true }, () => {
  test("holds idle sessions with heartbeats alone", async (t) => {
    const spy = watched();
    const { sessionId, worker } = cast(t, spy.client);
    await Promise.all(Array.from({ length: 20 }, (_, n) => worker.open(sessionId + n)));
    assert.equal(spy.requests.filter(([{ name }]) => name === "Claim").length, 1, "the claims share a request");
    const opened = spy.requests.length;
    await until(() => spy.sent("Heartbeat").some(({ claims }) => claims.length === 20));
    const others = spy.requests.slice(opened).filter(([{ name }]) => name !== "Heartbeat" && name !== "Attach");
    assert.deepEqual([others, spy.sent("Register").length], [[], 1]);
  });

  test("is kept only while it is used, so that a program ends without closing its worker", async () => {
    const program = `
      import { Client } from "sessiond";
      import { Worker } from "sessiond/worker";
      const turn = await new Worker(new Client(), { agent: "once" }).runTurn("once", { input: "" }, () => "done");
      console.log(turn.answer);`;
    const options = { cwd: new URL(".", import.meta.url), env: { SESSIOND_URL: url } };
    const ran = await exec(process.execPath, ["--input-type=module", "-e", program], options);
    assert.deepEqual(ran, { stdout: "done\n", stderr: "" });
  });

  test("brings sessions, input and interrupts without a stream", async (t) => {
    const spy = watched((name) => (name === "Attach" ? status(403) : undefined));
    const { sessionId, agent, worker } = cast(t, spy.client);
    const started = deferred();
    void worker.run(async ({ input, signal }) => {
      await (input === "hang" && (started.resolve(), once(signal, "abort")));
    });
    await until(() => spy.sent("Heartbeat").length > 0);
    assert.equal((await client.submitAndWait({ sessionId, agent, input: "" })).state, TurnState.SUCCEEDED);
    const ended = client.submitAndWait({ sessionId, agent, input: "hang" });
    await started.promise;
    await client.interrupt(sessionId);
    assert.equal((await ended).state, TurnState.INTERRUPTED);
  });

  test("is shared by concurrent runs", async (t) => {
    const { sessionId, agent, worker } = cast(t, client);
    const runs = Promise.all([worker.run(() => "first"), worker.run(() => "second")]);
    const answerIn = async (n) => (await client.submitAndWait({ sessionId: sessionId + n, agent, input: "" })).answer;
    assert.deepEqual([await answerIn(1), await answerIn(2), await answerIn(2)], ["first", "second", "second"]);
    await worker.close();
    await runs;
  });

  test("hands back the turn of a claim whose reply is lost", async (t) => {
    let claims = 0;
    const spy = watched(async (name, send) => {
      if (name === "ClaimNext" && claims++ === 0) {
        await (await send()).arrayBuffer();
        return status(502);
      }
    });
    const { sessionId, agent, worker } = cast(t, spy.client);
    const { turnId } = await client.submit({ sessionId, agent, input: "" });
    void worker.run((turn) => `start ${turn.attempt}`);
    assert.equal((await client.wait(sessionId, turnId)).answer, "start 2", "though the turn has one attempt");
    const numbers = spy.sent("ClaimNext").map((request) => request.worker.number);
    assert.equal(new Set(numbers).size, numbers.length);
  });

  test("frees a session whose release is refused, also as the worker closes", async (t) => {
    const spy = watched((name) => (name === "Release" ? status(403) : undefined));
    const { sessionId, worker } = cast(t, spy.client, { leaseMs: 600_000 });
    await worker.open(sessionId);
    await until(() => spy.sent("Heartbeat").length > 0);
    await sleep(200); // so that the next heartbeat may go at once
    await worker.close();
    assert.ok(await isReleased(sessionId));
  });

  test("is renewed whatever the concurrency", async (t) => {
    const spy = watched((name) => (name === "Attach" ? status(403) : undefined));
    const { worker, warnings } = cast(t, spy.client, { concurrency: Number.MAX_SAFE_INTEGER });
    void worker.run(() => {});
    await until(() => spy.sent("Heartbeat").length + warnings.length > 0);
    assert.deepEqual(warnings, []);
  });

  test("is asked for within the client's timeout, however long it is", async (t) => {
    let timeoutMs;
    const spy = watched((name, _, { headers }) => {
      timeoutMs ??= name === "Register" ? headers.get("connect-timeout-ms") : undefined;
    });
    await cast(t, spy.client, { leaseMs: 600_000 }).runTurn(() => {});
    assert.equal(timeoutMs, "15000");
  });

  test("is taken anew after it was left unused", async (t) => {
    const detached = deferred();
    const spy = watched(
      (name, _, { signal }) => void (name === "Attach" && once(signal, "abort").then(detached.resolve)),
    );
    const { runTurn } = cast(t, spy.client);
    await runTurn((turn) => turn.history.append("1"));
    await detached.promise;
    assert.equal((await runTurn((turn) => turn.history.messages().join())).answer, "1");
    assert.equal(spy.sent("Register").length, 2);
  });

  test("is replaced when it has run out, which keeps running turns and drops idle sessions", async (t) => {
    // The lease does not really run out, or the gateway would race the worker to recover the turn.
    let lost = false;
    const spy = watched((name) =>
      lost && name === "Heartbeat" && spy.sent("Register").length === 1 ? leaseLost() : undefined,
    );
    const { sessionId, worker, runTurn, transcript } = cast(t, spy.client);
    const idle = await worker.open(`${sessionId}-idle`);
    const turn = await runTurn(async (turn) => {
      lost = true;
      await until(() => spy.sent("Reclaim").length > 0);
      turn.history.append("1");
    });
    assert.deepEqual([turn.state, await transcript(), spy.sent("Register").length], [TurnState.SUCCEEDED, ["1"], 2]);
    await assert.rejects(idle.runTurn({ input: "" }, assert.fail), { reason: "LEASE_LOST" });
  });

  test("stays confirmed while a hung ledger delays each heartbeat", async (t) => {
    const [leaseMs, sentAt, outlasted] = [6000, [], deferred()];
    const spy = watched(async (name, send, { signal }) => {
      if (name === "Heartbeat") {
        sentAt.push(performance.now());
        const reply = await send();
        await sleep(1000, undefined, { signal }); // as long as a gateway waits for the ledger
        void (sentAt.at(-1) - sentAt[0] > leaseMs && outlasted.resolve());
        return reply;
      }
    });
    const { runTurn } = cast(t, spy.client, { leaseMs });
    const turn = await runTurn(({ signal }) => Promise.race([outlasted.promise, once(signal, "abort")]));
    assert.equal(turn.state, TurnState.SUCCEEDED);
  });

  test("when its renewal is refused, fails the call that waits for a reclaim", async (t) => {
    let revoked = false;
    const refused = deferred();
    const spy = watched((name) => {
      if (revoked && name === "Heartbeat") {
        refused.resolve();
        return status(401);
      }
      return name === "Attach" ? status(403) : undefined; // so that only the commit learns of the loss
    });
    const { sessionId, runTurn } = cast(t, spy.client, { leaseMs: 600_000 });
    const turn = runTurn(async () => {
      revoked = true;
      await refused.promise;
      await client.requestYield(sessionId, { force: true });
    });
    await assert.rejects(turn, { code: Code.Unauthenticated });
  });

  test("when unconfirmed, stops only a handler that has read its signal, and frees its session", async (t) => {
    let cut = false;
    // The heartbeats arrive, so the lease lives on, and only the worker can give the session up.
    const spy = watched((name, send) => (cut && name === "Heartbeat" ? send().then(() => status(502)) : undefined));
    const { sessionId, worker, runTurn, transcript } = cast(t, spy.client, { leaseMs: 10_000 });
    const [started, restored] = [deferred(), deferred()];
    const unaware = worker.runTurn(`${sessionId}-unaware`, { input: "" }, () => (started.resolve(), restored.promise));
    await started.promise;
    const aware = runTurn(async ({ history, signal }) => {
      history.append("1");
      cut = true;
      await until(() => signal.aborted);
      await until(() => isReleased(sessionId));
      return "late";
    });
    await assert.rejects(aware, { reason: "LEASE_UNCONFIRMED" });
    assert.deepEqual(await transcript(), []);
    cut = false;
    restored.resolve("whole");
    assert.equal((await unaware).answer, "whole");
  });
});

describe("a worker's calls", { concurrency: true }, () => {
  test("run a turn in a request with a claim, a start and a commit", async (t) => {
    const spy = watched();
    const { sessionId, runTurn } = cast(t, spy.client);
    await runTurn((turn) => turn.history.append("1"));
    assert.equal((await runTurn((turn) => turn.history.messages().join())).answer, "1");
    const names = spy.requests.flat().map(({ name }) => name);
    const turn = ["Claim", "BeginTurn", "CompleteTurn"];
    assert.deepEqual(
      names.filter((name) => !["Register", "Heartbeat", "Attach"].includes(name)),
      [...turn, ...turn],
    );
    assert.ok(await isReleased(sessionId));
  });

  test("read the rest of a long transcript", async (t) => {
    const { runTurn } = cast(t, client);
    const messages = Array.from({ length: 2500 }, (_, n) => `${n}`);
    await runTurn((turn) => turn.history.append(...messages));
    assert.equal((await runTurn((turn) => turn.history.messages().join())).answer, messages.join());
  });

  test("send a turn's first event at once, and later ones with those of other turns", async (t) => {
    let acknowledged = 0;
    const spy = watched(async (name, send) => {
      if (name === "Emit") {
        const reply = await send();
        return new Response(await reply.arrayBuffer().finally(() => acknowledged++), reply);
      }
    });
    const { sessionId, worker } = cast(t, spy.client);
    const go = deferred();
    const emitted = () => spy.sent("Emit").map(({ emits }) => emits.flatMap(({ events }) => events));
    const turns = ["a", "b", "c"].map((name) =>
      worker.runTurn(sessionId + name, { input: "" }, async (turn) => {
        await turn.emit("first");
        await go.promise;
        await turn.emit(name);
        await until(() => emitted().flat().length === 6);
      }),
    );
    await until(() => emitted().flat().length === 3);
    await until(() => acknowledged === spy.sent("Emit").length);
    go.resolve();
    await Promise.all(turns);
    assert.deepEqual(emitted().at(-1).sort(), ["a", "b", "c"]);
  });

  test("fail alone when a proxy refuses the request that they share", async (t) => {
    const spy = watched((_, __, { body }) => (Buffer.from(body).includes("forbidden") ? status(406) : undefined));
    const { sessionId, worker } = cast(t, spy.client);
    for (const send of [(turn, text) => turn.emit(text), (_, text) => text]) {
      const [all, inputs] = [deferred(), ["forbidden", "allowed"]];
      let started = 0;
      const turns = inputs.map((text, n) =>
        worker.runTurn(sessionId + n, { input: "" }, async (turn) => {
          void (++started === inputs.length && all.resolve());
          await all.promise;
          return send(turn, text);
        }),
      );
      assert.deepEqual(
        (await Promise.all(turns)).map(({ state }) => state),
        [TurnState.FAILED, TurnState.SUCCEEDED],
      );
    }
  });

  test("are not sent again when their request fails after it has answered them", async (t) => {
    const failed = deferred();
    const spy = watched(async (name, send, { signal }) => {
      if (name === "Claim") {
        const reply = await send();
        const body = Buffer.from(await reply.arrayBuffer());
        const end = Buffer.from('{"error": {"code": "internal"}}');
        const results = body.subarray(0, body.lastIndexOf(Buffer.of(2, 0, 0, 0)));
        signal.addEventListener("abort", failed.resolve);
        return new Response(Buffer.concat([results, Buffer.of(2, 0, 0, 0, end.length), end]), reply);
      }
    });
    const { sessionId, worker } = cast(t, spy.client);
    const [live] = await Promise.all([worker.open(`${sessionId}1`), worker.open(`${sessionId}2`)]);
    await failed.promise;
    await live.runTurn({ input: "" }, () => {});
    assert.equal(spy.sent("Claim").length, 2);
  });

  test("give new sessions a slot beside one with a backlog", async (t) => {
    const { sessionId, agent, worker } = cast(t, client, { concurrency: 1 });
    let served = false;
    const refill = () => client.submit({ sessionId, agent, input: "backlog" });
    await refill();
    void worker.run(async ({ input }) => void (input === "new" ? (served = true) : served || (await refill())));
    await until(async () => (await collect(client.listTurns(sessionId))).length > 3);
    const turn = await client.submitAndWait({ sessionId: `${sessionId}-new`, agent, input: "new" });
    assert.equal(turn.state, TurnState.SUCCEEDED);
  });
});

describe("a turn's last events", { concurrency: true }, () => {
  const many = Array.from({ length: 32 }, (_, n) => `${n}`);

  /** Runs a turn that emits "first" and, while that Emit is under way, the texts. Returns what a reader gets. */
  async function stream(t, texts, intercept = () => {}, answer = "") {
    const [sending, returned] = [deferred(), deferred()];
    const spy = watched(async (name, send, init) => {
      await (name === "Emit" && (sending.resolve(), returned.promise));
      return intercept(name, send, init);
    });
    const { sessionId, runTurn } = cast(t, spy.client);
    const { turnId } = await runTurn(async (turn) => {
      await turn.emit("first");
      await sending.promise;
      texts.forEach((text) => void turn.emit(text));
      setImmediate(returned.resolve);
      return answer;
    });
    const [, ...events] = await collect(client.events(sessionId, { turnId }));
    return {
      read: events.map(({ kind, data, turn }) => (kind === EventKind.DATA ? data : turn.state)),
      emitted: spy.sent("Emit").flatMap(({ emits }) => emits.flatMap(({ events }) => events)),
    };
  }
  const refusing = (_, __, { body }) => (Buffer.from(body).includes("forbidden") ? status(406) : undefined);

  test("go with the commit if they are few and short", async (t) => {
    for (const [texts, inCommit] of [
      [many.slice(1), true],
      [many, false],
      [["x".repeat(8191)], true],
      [["x".repeat(8192)], false],
    ]) {
      assert.deepEqual(await stream(t, texts), {
        read: ["first", ...texts, TurnState.SUCCEEDED],
        emitted: inCommit ? ["first"] : ["first", ...texts],
      });
    }
  });

  test("are read once when the commit is repeated", async (t) => {
    for (const lands of [true, false]) {
      let commits = 0;
      const { read } = await stream(t, ["a", "b"], async (name, send) => {
        if (name === "CompleteTurn" && commits++ === 0) {
          await (lands && (await send()).arrayBuffer());
          return status(502);
        }
      });
      assert.deepEqual([read, commits], [["first", "a", "b", TurnState.SUCCEEDED], 2]);
    }
  });

  test("are read when the rest of the commit is refused", async (t) => {
    assert.deepEqual((await stream(t, ["a"], refusing, "forbidden")).read, ["first", "a", TurnState.FAILED]);
  });

  test("fail the turn when they are refused", async (t) => {
    assert.deepEqual((await stream(t, ["forbidden"], refusing)).read, ["first", TurnState.FAILED]);
  });
});

/** What a gateway answers to the heartbeat of a lease that has run out. */
function leaseLost() {
  const value = Buffer.from("\n\nLEASE_LOST").toString("base64");
  const details = [{ type: "google.rpc.ErrorInfo", value }];
  return Response.json({ code: "failed_precondition", message: "the lease has run out", details }, { status: 400 });
}
