import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { Client, TurnState } from "sessiond";

import { HolderService } from "../dist/gen/aimon/session/v1/holder_pb.js";
import { callsOf } from "./calls.js";
import { cast, serve } from "./harness.js";

const url = await serve();
const client = new Client(url);
const { append } = HolderService.method;

/**
 * Acknowledges the first Append, but leaves the record as a restore and the late copies of old writes would: with
 * another message in its place, at the same version or, with more `versions`, a later one.
 */
function restoring(versions) {
  let restored = false;
  return async (target, init) => {
    if (restored || !target.endsWith("/Append")) {
      return fetch(target, init);
    }
    restored = true;
    const request = fromBinary(append.input, init.body);
    const send = (fields) => fetch(target, { ...init, body: toBinary(append.input, { ...request, ...fields }) });
    const response = await send({ messages: ['"old"'], writeId: "old-1", afterWriteId: "" });
    const reply = fromBinary(append.output, new Uint8Array(await response.arrayBuffer()));
    for (let n = 2; n <= versions; n++) {
      const fields = { messages: [], state: "old", writeId: `old-${n}`, afterWriteId: `old-${n - 1}` };
      assert.ok((await send({ ...fields, ifVersion: undefined })).ok);
    }
    reply.record.lastWriteId = request.writeId;
    const headers = { "content-type": response.headers.get("content-type") };
    return new Response(toBinary(append.output, reply), { headers });
  };
}

describe("a write to the transcript", { concurrency: true }, () => {
  for (const [at, versions] of [
    ["the same version", 1],
    ["a later version", 2],
  ]) {
    for (const [write, act] of [
      ["a commit", () => {}],
      ["an Append", (turn) => turn.checkpoint()],
      ["a Rewrite", (turn) => ((turn.systemPrompt = "be brief"), turn.checkpoint())],
      ["a commit after a refused checkpoint", (turn) => assert.rejects(turn.checkpoint())],
    ]) {
      test(`does not follow a lost checkpoint: ${write}, at ${at}`, async (t) => {
        const { sessionId, worker, transcript } = cast(t, new Client(url, { fetch: restoring(versions) }));
        const live = await worker.open(sessionId);
        const failed = await live.runTurn({ input: "" }, async (turn) => {
          turn.history.append("1");
          await turn.checkpoint();
          turn.history.append("2");
          await act(turn);
        });
        assert.deepEqual([failed.state, failed.error?.reason], [TurnState.FAILED, "VERSION_MISMATCH"]);
        assert.deepEqual(await transcript(), ['"old"']);

        const next = await live.runTurn({ input: "" }, (turn) => {
          turn.history.append("3");
          return turn.history.messages().join();
        });
        assert.deepEqual([next.error, next.answer], [undefined, '"old",3']);
        assert.deepEqual(await transcript(), ['"old"', "3"]);
      });
    }
  }

  test("names the last acknowledged one, or else the one that the record had when it was read", async (t) => {
    const writes = [];
    const watched = new Client(url, {
      fetch(target, init) {
        writes.push(...callsOf(target, init).filter(({ request }) => request?.messages?.length > 0));
        return fetch(target, init);
      },
    });
    const { runTurn } = cast(t, watched);
    await runTurn(async (turn) => {
      turn.history.append("1");
      await turn.checkpoint();
      await turn.incrementCompactionFailures();
      turn.history.replace(0, "2");
      await turn.checkpoint();
      turn.history.append("3");
    });
    await runTurn((turn) => turn.history.append("4"));
    const ids = writes.map(({ request }) => request.writeId);
    assert.equal(new Set(ids).size, 4);
    assert.deepEqual(
      writes.map(({ name, request }) => [name, request.afterWriteId]),
      [
        ["Append", ""],
        ["Rewrite", ids[0]],
        ["CompleteTurn", ids[1]],
        ["CompleteTurn", ids[2]],
      ],
    );
  });

  for (const landings of [[true], [false], [true, false], [false, true], [true, true]]) {
    test(`replaces those that got no reply (stored: ${landings.join(", ")})`, async (t) => {
      let next;
      const lossy = new Client(url, {
        async fetch(target, init) {
          if (next && /\/(Append|Rewrite)$/.test(target)) {
            // A refusal is passed on, so that the try that is stored is the one whose reply is lost.
            const response = next.lands ? await fetch(target, init) : undefined;
            if (response?.ok === false) {
              return response;
            }
            next.impatience.abort();
          }
          return fetch(target, init);
        },
      });
      const { sessionId, runTurn, transcript } = cast(t, lossy);
      const { error } = await runTurn(async (turn) => {
        turn.history.append("0");
        await turn.checkpoint();
        for (const lands of landings) {
          next = { lands, impatience: new AbortController() };
          turn.history.append(`${turn.history.length}`);
          await assert.rejects(turn.checkpoint({ signal: next.impatience.signal }), { name: "AbortError" });
        }
        turn.history.append(`${turn.history.length}`);
      });
      assert.equal(error, undefined);
      assert.deepEqual(await transcript(), ["0", "1", "2", "3"].slice(0, landings.length + 2));
      assert.notEqual((await client.getRecord(sessionId)).lastWriteId, "");
    });
  }
});
