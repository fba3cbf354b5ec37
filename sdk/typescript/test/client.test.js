import assert from "node:assert/strict";
import { test } from "node:test";

import { ConnectError } from "@connectrpc/connect";
import { Client, Code, EventKind, Priority, SessiondError, TurnState, hasReason, toJson } from "sessiond";

import { cast, collect, deferred, listen, serve, serveGuarded } from "./harness.js";

const url = await serve();
const client = new Client(url);

test("a list of URLs may be typed loosely, and a wrong one is refused without its password", async () => {
  const loose = new Client(` ${url.toUpperCase()}/ ,\r\n${url.replace("http://", "")}, `);
  for (let call = 0; call < 2; call++) {
    await assert.rejects(loose.getRecord("none"), { reason: "SESSION_NOT_FOUND", code: Code.NotFound });
  }
  for (const bad of ["ftp://host", "http://", "/api", "http://me:secret@host"]) {
    assert.throws(() => new Client(bad), { message: "gateway URL 1 is not of the form http://HOST:PORT" });
  }
});

test("what cannot be sent as it is gets refused at once, by name", async () => {
  const offline = new Client(url, { fetch: () => assert.fail("nothing may be sent"), retryTimeoutMs: 0 });
  for (const [fields, reason, message] of [
    [{ sessionId: "half \ud83d" }, "INVALID_FIELD", /^sessionId holds half of a surrogate pair/],
    [{ idempotencyKey: "\ud83d" }, "INVALID_FIELD", /^idempotencyKey holds half/],
    [{ labels: { "\udc00": "x" } }, "INVALID_FIELD", /^labels holds half/],
    [{ input: { text: "x" } }, "INVALID_FIELD", /^input is not a string/],
    [{ maxAttempts: 1.5 }, "INVALID_FIELD", /max_attempts|int32/],
    [{ input: "é".repeat(8 << 20) }, "TOO_LARGE", /over the limit of 16777216/],
  ]) {
    await assert.rejects(offline.submit({ sessionId: "s", agent: "a", input: "", ...fields }), { reason, message });
  }
});

test("an aborted call rejects with the signal's reason and stops no turn", async (t) => {
  const { sessionId, agent } = cast(t, client);
  const { turnId } = await client.submit({ sessionId, agent, input: "", priority: Priority.LATER });
  await assert.rejects(client.wait(sessionId, turnId, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  await assert.rejects(collect(client.events(sessionId, { signal: AbortSignal.timeout(50) })), {
    name: "TimeoutError",
  });

  const [turn] = await collect(client.listTurns(sessionId, { state: TurnState.QUEUED }));
  assert.deepEqual(turn, await client.getTurn(sessionId, turnId));
  assert.equal(JSON.parse(JSON.stringify(toJson(turn))).priority, "PRIORITY_LATER");
});

test("a retry that is repeated with its key returns the same turn", async (t) => {
  const { sessionId, runTurn } = cast(t, client);
  const { turnId } = await runTurn(() => Promise.reject(new Error("down")));
  const retry = (idempotencyKey) => client.retry(sessionId, turnId, { idempotencyKey });
  assert.equal((await retry("a")).turnId, (await retry("a")).turnId);
  await assert.rejects(retry("b"), { reason: "NOT_RETRYABLE" });
});

test("a transcript is read from and through any position", async (t) => {
  const { sessionId, runTurn } = cast(t, client);
  await runTurn((turn) => void turn.history.append("1", "2", "3", "4", "5"));
  const read = async (range) => (await client.readTranscript(sessionId, range)).map(({ message }) => message).join("");
  assert.equal(await read({ throughSeq: 2 }), "12");
  assert.equal(await read({ fromSeq: 2, throughSeq: 4 }), "234");
  assert.equal(await read({ fromSeq: 4, throughSeq: 9 }), "45");
  assert.equal(await read({ fromSeq: 4, throughSeq: 3 }), "");
  assert.equal(await read({ last: 3, throughSeq: 4 }), "34");
  assert.equal(await read({ throughSeq: 0 }), "");
});

test("a journal is read a page at a time", async (t) => {
  const { sessionId, runTurn } = cast(t, client);
  const names = ["a", "b", "c", "d", "e", "f"];
  const { turnId } = await runTurn(async (turn) => {
    for (const name of names) {
      await turn.step(name, () => name.repeat(900_000));
    }
    throw new Error("so that the steps are kept");
  });
  const first = await client.listStepsPage(sessionId, turnId);
  const second = await client.listStepsPage(sessionId, turnId, { pageToken: first.nextPageToken });
  assert.deepEqual([[...first.steps, ...second.steps].map(({ name }) => name), second.nextPageToken], [names, ""]);
});

test("a stream that is cut inside an event resumes", async (t) => {
  const { sessionId, runTurn } = cast(t, client);
  const { turnId } = await runTurn((turn) => Promise.all([turn.emit("a"), turn.emit("b".repeat(5000))]).then(() => ""));
  let streams = 0;
  const cutting = new Client(url, {
    async fetch(...request) {
      const response = await fetch(...request);
      return streams++ > 0 ? response : new Response((await response.arrayBuffer()).slice(0, 2500), response);
    },
  });
  const events = await collect(cutting.events(sessionId, { turnId }));
  assert.deepEqual(
    events.map((event) => event.data.length),
    [0, 1, 5000, 0],
  );
  assert.equal(streams, 2);
});

test("a quiet session outlasts the retry timeout", async (t) => {
  const { sessionId, runTurn } = cast(t, client);
  const { turnId } = await runTurn(() => {});
  const { cursor } = (await collect(client.events(sessionId, { turnId }))).at(-1);
  const reopened = deferred();
  let streams = 0;
  const impatient = new Client(url, {
    callTimeoutMs: 500,
    retryTimeoutMs: 1,
    fetch(target, request) {
      if (target.endsWith("/Events") && ++streams === 4) {
        reopened.resolve();
      }
      return fetch(target, request);
    },
  });
  const read = (async () => {
    for await (const event of impatient.events(sessionId, { cursor })) {
      if (event.kind === EventKind.DATA) {
        return event.data;
      }
    }
  })();
  await Promise.race([reopened.promise, read]);
  await runTurn((turn) => turn.emit("at last"));
  assert.equal(await read, "at last");
});

test("a gateway that hangs is passed over", async (t) => {
  let hung = 0;
  const both = new Client(`${await listen(t, () => hung++)},${url}`, { callTimeoutMs: 1000 });
  for (let call = 0; call < 6; call++) {
    await assert.rejects(both.getRecord("none"), { reason: "SESSION_NOT_FOUND" });
  }
  assert.equal(hung, 1);
});

test("gateways that hang one after the other", async (t) => {
  const [a, b] = ["127.0.0.1:1", "127.0.0.1:2"];
  let [now, faults, hosts] = [performance.now(), {}, []];
  t.mock.method(performance, "now", () => now);
  const both = new Client(`${a},${b}`, {
    retryTimeoutMs: 0,
    fetch: async (target) => {
      const { host } = new URL(target);
      now += 100;
      hosts.push(host);
      if (host in faults) {
        throw new ConnectError("no answer", faults[host]);
      }
      return new Response("", { headers: { "content-type": "application/proto" } });
    },
  });
  const calls = async (count) => {
    hosts = [];
    while (hosts.length < count) {
      await both.getStatus("s").catch((error) => assert.equal(error.reason, "UNAVAILABLE"));
    }
    return hosts;
  };
  faults = { [a]: Code.DeadlineExceeded };
  assert.deepEqual((await calls(2)).sort(), [a, b]);
  faults = { [b]: Code.DeadlineExceeded };
  assert.deepEqual(await calls(4), [b, a, a, a]);

  faults = { [a]: Code.Unavailable };
  assert.deepEqual(await calls(2), [a, b]);
  [faults, now] = [{}, now + 3000];
  assert.deepEqual((await calls(2)).sort(), [a, b], "b has answered, so it takes turns again");
});

test("a first answer widens the retries of its own call", async (t) => {
  const value = Buffer.from("\n\x11STORE_UNAVAILABLE\x12\x08sessiond").toString("base64");
  const outage = { code: "unavailable", details: [{ type: "google.rpc.ErrorInfo", value }] };
  let [now, failures] = [performance.now(), 0];
  t.mock.method(performance, "now", () => now);
  const fresh = new Client(url, {
    fetch: async (...request) => {
      now += 2000;
      return failures++ < 3 ? Response.json(outage, { status: 503 }) : fetch(...request);
    },
  });
  await assert.rejects(fresh.getRecord("none"), { reason: "SESSION_NOT_FOUND" });
});

test("the first Emit is brief if there is another gateway", async (t) => {
  for (const [urls, size, expected] of [
    [`${url},${url}`, 1, 3],
    [`${url},${url}`, 1 << 20, 15],
    [url, 1, 15],
  ]) {
    const [seconds, repeated] = [[], deferred()];
    const cutting = new Client(urls, {
      async fetch(target, init) {
        if (target.endsWith("/Emit")) {
          if (seconds.push(Math.round(init.headers.get("connect-timeout-ms") / 1000)) === 1) {
            throw new Error("the connection was cut");
          }
          repeated.resolve();
        }
        return fetch(target, init);
      },
    });
    await cast(t, cutting).runTurn(async (turn) => {
      await turn.emit("a".repeat(size));
      await repeated.promise;
    });
    assert.deepEqual(seconds, [expected, 15]);
  }
});

test("a proxy's outage is retried, and its refusal is not", async (t) => {
  const statuses = [502, 503, 413, 404];
  const proxied = new Client(await listen(t, (_, response) => response.writeHead(statuses.shift()).end()));
  await assert.rejects(
    proxied.getRecord("s"),
    (error) => /HTTP 413/.test(error.message) && !hasReason(error, "UNAVAILABLE"),
  );
  await assert.rejects(proxied.getRecord("s"), /is not a sessiond gateway/);
});

test("tokens", async (t) => {
  const { url: guarded, key } = await serveGuarded("--tenant-rate", "10");

  await t.test("a worker without one stops", async (t) => {
    const { worker } = cast(t, new Client(guarded));
    await assert.rejects(
      worker.run(() => {}),
      (error) => error instanceof SessiondError && error.reason === "UNAUTHENTICATED",
    );
  });

  await t.test("the URL and the token default to their variables, and an empty token sends none", async () => {
    const { env } = process;
    process.env = { SESSIOND_URL: guarded, SESSIOND_TOKEN: key };
    const [implicit, anonymous] = [new Client(), new Client("", { token: "" })];
    process.env = env;
    await assert.rejects(implicit.getRecord("none"), { reason: "SESSION_NOT_FOUND" });
    await assert.rejects(anonymous.getRecord("none"), { reason: "UNAUTHENTICATED" });
  });

  await t.test("a source that fails is asked again, and a rate limit is waited out", async () => {
    let [asked, limited] = [0, 0];
    const patient = new Client(guarded, {
      token: async () => (asked++ === 0 ? Promise.reject(new Error("not yet")) : key),
      retryTimeoutMs: 30_000,
      fetch: (...request) => fetch(...request).then((response) => ((limited += response.status === 429), response)),
    });
    const refused = () => assert.rejects(patient.getRecord("none"), { reason: "SESSION_NOT_FOUND" });
    while (limited === 0) {
      await Promise.all(Array.from({ length: 14 }, refused));
    }
  });

  await t.test("an events token reads events and nothing else", async (t) => {
    const admin = new Client(guarded, { token: key });
    const { sessionId, runTurn } = cast(t, admin);
    const { turnId } = await runTurn(() => "done");
    const { token, expiresAt } = await admin.createEventsToken(sessionId, { ttlMs: 60_000 });
    assert.ok(expiresAt > new Date());
    const reader = new Client(guarded, { token });
    assert.equal((await collect(reader.events(sessionId, { turnId }))).at(-1).data, "done");
    await assert.rejects(reader.getRecord(sessionId), { reason: "PERMISSION_DENIED" });
  });

  await t.test("a broken one is not quoted", async () => {
    await assert.rejects(
      new Client(guarded, { token: "se\ncret" }).getRecord("s"),
      (error) => !/cret/.test(error.message) && error.reason === "INVALID_FIELD",
    );
  });
});
