import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "sessiond";

import { cast, serve } from "./harness.js";

const LIMIT = 100_000;
const client = new Client(await serve());

/** Adds placeholders until the lease lists so many claims, since real sessions would take minutes to open. */
function fill(lease, size) {
  const placeholder = { retire() {}, held: { end() {} }, lease: { reclaim() {} } };
  for (let id = 1n << 40n; lease.hints.claims.size < size; id++) {
    lease.hints.claims.set(id, placeholder);
  }
}

test("a worker opens no more sessions than a heartbeat may list", async (t) => {
  const { sessionId, worker } = cast(t, client);
  const first = await worker.open(sessionId);
  fill(first.claim.lease, LIMIT - 1);
  const last = worker.open(`${sessionId}-last`);
  const refusal = { reason: "TOO_LARGE", message: /limit of 100000 sessions/ };
  await assert.rejects(worker.open(`${sessionId}-over`), refusal);
  await last;
  await assert.rejects(worker.open(`${sessionId}-over`), refusal);
  assert.equal(await first.claim.lease.renew(), undefined);
  await first.close();
  await worker.open(`${sessionId}-over`);
});

test("a running worker at that limit gives up an idle session before it claims another", async (t) => {
  const { sessionId, agent, worker } = cast(t, client, { concurrency: 1, maxLiveSessions: LIMIT });
  void worker.run(({ claim: { lease }, input }) => {
    if (input === "fill") {
      fill(lease, LIMIT);
    }
    return `${lease.hints.claims.size}`;
  });
  await client.submitAndWait({ sessionId, agent, input: "fill" });
  const { answer } = await client.submitAndWait({ sessionId: `${sessionId}-next`, agent, input: "" });
  assert.equal(answer, `${LIMIT}`);
  assert.equal((await client.getStatus(sessionId)).holder, "");
});
