// SessiondSession beside the framework's MemorySession: the same calls must have the same outcomes.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";

import { MemorySession } from "@openai/agents";
import fc from "fast-check";
import { Client } from "sessiond";
import { SessiondSession } from "sessiond/openai-agents";

import { cast, serve } from "../harness.js";

const client = new Client(await serve());
const SEED = Number(process.env.SEED ?? 1);

const record = (fields) => fc.record(fields, { noNullPrototype: true });
const type = (name) => ({ type: fc.constant(name) });
const list = (of) => fc.array(of, { maxLength: 3 });

// Few ids, so that calls meet their mutations and transactions are repeated.
const id = fc.constantFrom("a", "b", "c");
const text = fc.oneof(fc.constantFrom("", "same", "\0", "\ud800"), fc.string({ unit: "binary" }));
const call = record({ ...type("function_call"), callId: id, name: text, arguments: fc.json({ maxDepth: 1 }) });
const item = fc.oneof(
  record({ role: fc.constantFrom("user", "system"), content: text }),
  record({
    role: fc.constant("assistant"),
    status: fc.constant("completed"),
    content: list(record({ ...type("output_text"), text })),
  }),
  call,
  record({ ...type("function_call_result"), callId: id, name: text, status: fc.constant("completed"), output: text }),
);
const badTransaction = fc.constantFrom(
  undefined,
  { type: "other", items: [] },
  { type: "append_items" },
  { type: "append_items", items: [{ role: "nobody" }] },
  { type: "append_items", items: [], more: 1 },
  { type: "replace_suffix", replacement: [], items: [] },
);
const transaction = fc.oneof(
  record({ ...type("append_items"), items: list(item) }),
  record({ ...type("replace_suffix"), expectedSuffix: list(item), replacement: list(item) }),
  badTransaction,
);
const operationId = fc.oneof(id, fc.uuid(), fc.constantFrom("", " ", "\ud800", "x".repeat(2000)));
const mutation = record({ ...type("replace_function_call"), callId: id, replacement: call });
const limit = fc.oneof(fc.integer({ min: -1, max: 6 }), fc.constantFrom(undefined, 1.5, 2 ** 40, Infinity));

const step = fc.oneof(
  { weight: 3, arbitrary: fc.tuple(fc.constant("addItems"), list(item)) },
  fc.tuple(fc.constant("getItems"), limit),
  fc.tuple(fc.constant("popItem")),
  fc.tuple(fc.constantFrom("clearSession", "popItem")),
  fc.tuple(fc.constant("applyHistoryMutations"), record({ mutations: list(mutation) })),
  fc.tuple(fc.constant("applyHistoryTransaction"), record({ operationId, transaction })),
  fc.tuple(fc.constant("replaceLast"), record({ operationId, count: fc.nat(4), replacement: list(item) })),
  fc.tuple(fc.constant("repeat")),
  fc.tuple(fc.constant("replaceHistoryWithCompaction"), list(item)),
);
/** Each inner list is one turn's, or one object's. */
const script = fc.array(fc.array(step, { maxLength: 8, size: "max" }), { minLength: 1, maxLength: 4 });

/** MemorySession has no compaction, for which the runner clears it and adds. Its transactions' ids are kept here. */
class Reference extends MemorySession {
  #compacted = false;

  async replaceHistoryWithCompaction(items) {
    if (items.length === 0) {
      return this.clearSession();
    }
    this.#compacted = (await this.getItems()).length > 0;
    while (await super.popItem());
    await this.addItems(items);
  }

  /** The one difference: the item that stands for the originals stays. */
  async popItem() {
    return this.#compacted && (await this.getItems()).length === 1 ? undefined : super.popItem();
  }

  async applyHistoryTransaction(args) {
    await super.applyHistoryTransaction(args);
    this.#compacted &&= (await this.getItems()).length > 0;
  }

  clearSession() {
    this.#compacted = false;
    return super.clearSession();
  }
}

/** Returns a function that takes steps on a session and on one reference, and compares them. */
function comparer(reference) {
  let lastTransaction;
  const reversed = (item) => Object.fromEntries(Object.entries(item).reverse());
  const outcome = (session, method, argument) =>
    session[method](structuredClone(argument)).catch((error) => ({ threw: error.name }));

  return async (session, steps) => {
    for (let [method, argument] of steps) {
      if (method === "replaceLast") {
        const { operationId, count, replacement } = argument;
        const expectedSuffix = (await reference.getItems(count)).map(reversed);
        argument = { operationId, transaction: { type: "replace_suffix", expectedSuffix, replacement } };
        method = "applyHistoryTransaction";
      } else if (method === "repeat") {
        [method, argument] = ["applyHistoryTransaction", lastTransaction];
      }
      lastTransaction = method === "applyHistoryTransaction" ? argument : lastTransaction;
      assert.deepEqual(await outcome(session, method, argument), await outcome(reference, method, argument), method);
      assert.deepEqual(await session.getItems(), await reference.getItems(), `the items after ${method}`);
    }
  };
}

describe("SessiondSession behaves as MemorySession does", { concurrency: true }, () => {
  const check = (run) => fc.assert(fc.asyncProperty(script, run), { seed: SEED, numRuns: 100 });

  test("outside a turn", () =>
    check(async (parts) => {
      const [sessionId, compare] = [randomUUID(), comparer(new Reference())];
      for (const steps of parts) {
        await compare(new SessiondSession({ sessionId, client }), steps);
      }
    }));

  test("inside turns", (t) => {
    const { worker } = cast(t, client);
    return check(async (parts) => {
      const [sessionId, reference] = [randomUUID(), new Reference()];
      const compare = comparer(reference);
      for (const steps of parts) {
        const { error } = await worker.runTurn(sessionId, { input: "" }, (turn) =>
          compare(new SessiondSession(turn), steps),
        );
        assert.equal(error?.message, undefined);
        assert.deepEqual(await new SessiondSession({ sessionId, client }).getItems(), await reference.getItems());
      }
    });
  });
});
