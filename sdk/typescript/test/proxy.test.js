import assert from "node:assert/strict";
import { request as forward } from "node:http";
import { describe, test } from "node:test";

import { Client, EventKind, TurnState, hasReason } from "sessiond";

import { carries } from "./calls.js";
import { cast, collect, deferred, listen, serve } from "./harness.js";

const CALL_TIMEOUT_MS = 15_000;

const url = await serve();
const client = new Client(url);

/**
 * Starts a proxy, and returns its URL. It refuses a request with the status that `judge` returns, if any.
 * The read timeout spares calls that do not wait, since a busy machine answers those slowly too.
 */
function proxy(t, judge, readTimeoutMs = 0) {
  return listen(t, (request, response) => {
    const status = judge(request.url.split("/").at(-1), Number(request.headers["content-length"]));
    if (status) {
      return response.writeHead(status, { location: url }).end();
    }
    const upstream = forward(url + request.url, { method: "POST", headers: request.headers, agent: false }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    const waits = request.url.endsWith("/Events") || Number(request.headers["connect-timeout-ms"]) > CALL_TIMEOUT_MS;
    upstream.setTimeout(waits ? readTimeoutMs : 0, () =>
      response.headersSent ? response.destroy() : response.writeHead(504).end(),
    );
    upstream.on("error", () => response.destroy());
    response.on("close", () => upstream.destroy());
    request.pipe(upstream);
  });
}

// sdk/scenarios has the cases with nginx.
describe("behind a proxy", { concurrency: true }, () => {
  test("a refusal is classified by its status, whatever its body says", async (t) => {
    const transient = [408, 425, 429, 500, 502, 503, 504, 520];
    for (const body of ["", "<html>", '{"code": "unavailable", "message": "private"}']) {
      let status;
      const headers = { location: url, "content-type": body === "<html>" ? "text/html" : "application/json" };
      const refusing = await listen(t, (_, response) => response.writeHead(status, headers).end(body));
      const proxied = new Client(refusing, { retryTimeoutMs: 0 });
      for (status of [...transient, 301, 308, 400, 401, 403, 404, 405, 411, 413, 431, 501, 505]) {
        for (const call of [() => proxied.getRecord("s"), () => collect(proxied.events("s"))]) {
          await assert.rejects(call, (error) => {
            assert.match(
              error.message,
              new RegExp(`HTTP ${status}(; its body limit must allow 16 MiB, or 32 for files)?$`),
            );
            assert.equal(hasReason(error, "UNAVAILABLE"), transient.includes(status), error.message);
            assert.equal(hasReason(error, "TOO_LARGE"), status === 413, error.message);
            return true;
          });
        }
      }
    }
  });

  test("a turn whose write is refused fails with a reason", async (t) => {
    const large = JSON.stringify("x".repeat(20_000));
    for (const [status, reason] of [
      [413, "TOO_LARGE"],
      [403, "ERROR"],
      [302, "ERROR"],
    ]) {
      const { runTurn, transcript } = cast(t, new Client(await proxy(t, (_, bytes) => bytes > 10_000 && status)));
      for (const handler of [
        (turn) => turn.emit(large),
        (turn) => (turn.history.append(large), turn.checkpoint()),
        (turn) => turn.history.append(large),
        () => Promise.reject(new Error(large)),
      ]) {
        const { state, error } = await runTurn(handler);
        assert.deepEqual([state, error.reason], [TurnState.FAILED, reason]);
        assert.match(error.message, new RegExp(`^a proxy at .* refused the request with HTTP ${status}`));
      }
      assert.deepEqual(await transcript(), []);
    }
  });

  test("a call that keeps failing is logged, without its content", async (t) => {
    const warnings = [];
    const logger = { warn: (message, details) => warnings.push({ message, ...details }) };
    const down = await proxy(t, () => 502);
    const failing = new Client(url, {
      fetch(target, request) {
        const fails = carries("CompleteTurn", target, request) && warnings.length === 0;
        return fetch(fails ? target.replace(url, down) : target, request);
      },
    });
    const { answer } = await cast(t, failing, { logger }).runTurn(() => "private");
    assert.equal(answer, "private");
    const [{ failingMs, ...warning }, ...others] = warnings;
    assert.deepEqual(warning, {
      message: "sessiond: a call keeps failing",
      method: "CompleteTurn",
      error: `cannot reach sessiond at ${new URL(url).host}: HTTP 502`,
    });
    assert.ok(failingMs >= 5000);
    assert.deepEqual(others, []);
  });

  test("a stream and a wait outlast the read timeout", async (t) => {
    const { sessionId, agent, worker } = cast(t, client);
    const { turnId } = await client.submit({ sessionId, agent, input: "" });
    const reopened = deferred();
    let streams = 0;
    const cutting = await proxy(
      t,
      (method) => void (method === "Events" && ++streams === 4 && reopened.resolve()),
      1000,
    );
    const proxied = new Client(cutting, { callTimeoutMs: CALL_TIMEOUT_MS, retryTimeoutMs: 500 });
    const read = Promise.all([collect(proxied.events(sessionId, { turnId })), proxied.wait(sessionId, turnId)]);
    await Promise.race([reopened.promise, read]);
    void worker.run(() => "done");
    const [events, turn] = await read;
    assert.deepEqual(
      events.map(({ kind }) => kind),
      [EventKind.TURN_STARTED, EventKind.TURN_RESULT],
    );
    assert.equal(turn.answer, "done");
  });
});
