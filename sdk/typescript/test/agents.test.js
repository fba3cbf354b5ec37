import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import { Client } from "sessiond";

import { cast, collect, deferred, serve } from "./harness.js";

const url = await serve("--poll-interval", "200ms");
const client = new Client(url);

const listed = (agent) => collect(client.listAgents({ agent }));

async function untilWorkersShow(agent, ...slots) {
  for (;;) {
    const workers = (await listed(agent)).flatMap(({ workers }) => workers);
    const shown = workers.map(({ freeSlots, runningTurns }) => ({ freeSlots, runningTurns }));
    if (isDeepStrictEqual(shown, slots)) {
      return;
    }
    await sleep(20);
  }
}

describe("the list of agents", { concurrency: true }, () => {
  test("shows a worker's slots before its first heartbeat", async (t) => {
    const muted = new Client(url, {
      fetch: async (target, init) =>
        String(target).endsWith("/Heartbeat") ? new Response("", { status: 503 }) : fetch(target, init),
    });
    const { agent, worker } = cast(t, muted, { concurrency: 3 });
    void worker.run(() => "");
    await untilWorkersShow(agent, { freeSlots: 3, runningTurns: 0 });
  });

  test("has a worker until it has shut down", async (t) => {
    const { sessionId, agent, worker } = cast(t, client, { concurrency: 3, shutdownGraceMs: 60_000 });
    await client.submit({ sessionId, agent, input: "" });
    const [unserved] = await listed(agent);
    assert.deepEqual([unserved.backlog, unserved.workerCount], [1, 0]);

    const proceed = deferred();
    void worker.run(() => proceed.promise);
    await untilWorkersShow(agent, { freeSlots: 2, runningTurns: 1 });
    const closed = worker.close();
    await untilWorkersShow(agent, { freeSlots: 0, runningTurns: 1 });
    proceed.resolve("");
    await closed;
    assert.deepEqual(await listed(agent), []);
  });

  test("loses a worker that has given up its unused lease", async (t) => {
    const { agent, runTurn } = cast(t, client, { leaseMs: 600_000 });
    await runTurn(() => untilWorkersShow(agent, { freeSlots: 0, runningTurns: 1 }));
    await untilWorkersShow(agent);
  });
});
