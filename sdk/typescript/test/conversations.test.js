import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";

import { Activity, Client, Order, TurnState, View, toJson } from "sessiond";
import { SessiondSession } from "sessiond/openai-agents";
import { durable } from "sessiond/worker";

import { callsOf, carries } from "./calls.js";
import { cast, collect, serveGuarded } from "./harness.js";

const { url, key } = await serveGuarded();
const client = new Client(url, { token: key });

const texts = (words) => (words ? words.split(" ").map((word) => JSON.stringify(word)) : []);
const bytes = (text) => new TextEncoder().encode(text);
const shown = async (values) => (await collect(values)).map(({ key, value }) => `${key}=${Buffer.from(value)}`);

/** Returns a client that loses the reply to the first of each of those calls. */
function losing(...names) {
  const left = new Set(names);
  const lossy = async (target, init) => {
    const response = await fetch(target, init);
    if (callsOf(target, init).some(({ name }) => left.delete(name))) {
      await response.arrayBuffer();
      throw new TypeError("the reply was lost");
    }
    return response;
  };
  return Object.assign(new Client(url, { token: key, fetch: lossy }), { left });
}

async function succeeds(running) {
  const turn = await running;
  assert.equal(turn.state, TurnState.SUCCEEDED, turn.error?.message);
  return turn;
}

describe("conversations", { concurrency: true }, () => {
  test("a lost reply makes no second session or fork, and an owner's are listed and deleted", async () => {
    const [owner, agent] = [randomUUID(), randomUUID()];
    const lossy = losing("CreateRecord", "Submit", "ForkRecord");
    const a = await lossy.createRecord({ agent, owner, title: "a\ud83d", labels: { old: "1" } });
    const b = await lossy.submit({ agent, owner, title: "b", input: "hello" });
    await lossy.forkRecord(a.sessionId, { title: "c" });
    assert.equal(lossy.left.size, 0);
    const other = await client.createRecord({ agent, owner: randomUUID() });
    const updated = await client.updateRecord(a.sessionId, { labels: { new: "2" }, removeLabels: ["old"] });
    assert.deepEqual(updated.labels, { new: "2" });

    const listed = await collect(client.listRecords({ owner, order: Order.RECENT, pageSize: 2 }));
    assert.deepEqual(
      listed.map(({ title, activity }) => `${title} ${Activity[activity]}`),
      ["c IDLE", "b QUEUED", "a\ufffd IDLE"],
    );
    const recent = { owner, order: Order.RECENT, pageSize: 2 };
    const { nextPageToken: pageToken } = await client.listRecordsPage(recent);
    assert.equal((await client.listRecordsPage({ ...recent, pageToken })).records[0].sessionId, a.sessionId);
    const turns = await collect(client.listTenantTurns({ agent, since: new Date(0), brief: true }));
    assert.deepEqual(
      turns.map((turn) => [turn.turnId, turn.owner, turn.input]),
      [[b.turnId, owner, ""]],
    );
    assert.deepEqual(await collect(client.listTenantTurns({ agent, until: new Date(1000) })), []);
    await assert.rejects(client.submit({ sessionId: other.sessionId, agent, owner, input: "" }), {
      reason: "OWNER_MISMATCH",
    });

    assert.equal(await client.deleteOwner(owner), 3);
    const left = await collect(client.listRecords({ agent }));
    assert.deepEqual(
      left.map(({ sessionId }) => sessionId),
      [other.sessionId],
    );
  });

  test("an empty owner or session does not list everyone's", async () => {
    for (const listing of [
      client.listRecords({ owner: "" }),
      client.listTenantTurns({ owner: null }),
      client.listTurns(""),
    ]) {
      await assert.rejects(collect(listing), { reason: "INVALID_FIELD", message: /is empty/ });
    }
  });

  test("a token that comes with its expiry is kept, and renewed before its end or once after a refusal", async () => {
    const { token, expiresAt } = await client.createUserToken("u1", ["chat"]);
    const [ending, wrong, good] = [
      { token, expiresAt: new Date() },
      { token: "wrong", expiresAt },
      { token, expiresAt },
    ];
    const supply = [ending, wrong, wrong, wrong, good];
    const user = new Client(url, { token: () => supply.shift() });
    assert.equal(toJson(await user.getIdentity()).owner, "u1");
    await assert.rejects(user.getIdentity(), { reason: "UNAUTHENTICATED" });
    assert.equal(supply.length, 2);
    for (let call = 0; call < 2; call++) {
      assert.equal((await user.getIdentity()).owner, "u1");
    }
  });

  test("a turn knows its owner and the latest title, and sets it", async (t) => {
    const { sessionId, worker } = cast(t, client);
    const session = await worker.open(sessionId, { owner: "u2" });
    const name = async (turn) => {
      const before = await turn.getTitle();
      await turn.setTitle(turn.input);
      return `${turn.owner}: ${before} > ${turn.record.title}`;
    };
    assert.equal((await session.runTurn({ input: "first" }, name)).answer, "u2:  > first");
    await client.updateRecord(sessionId, { title: "renamed" });
    assert.equal((await session.runTurn({ input: "second" }, name)).answer, "u2: renamed > second");
    assert.equal((await client.getRecord(sessionId)).title, "second");
  });
});

describe("compaction", { concurrency: true }, () => {
  // Each script runs over the stored messages a, b and c. "2>S" compacts, "1:x" replaces, and "!" is a checkpoint.
  for (const [script, context, all] of [
    ["+d 4>S +e", "S e", "a b c d e"],
    ["2>S +d 2>T +e", "T d e", "a b c d e"],
    ["+d 4>S ! +e ! +f", "S e f", "a b c d e f"],
    ["+d ! 2>S 2:x ! +y", "S c x y", "a b c x y"],
    ["3>S,T +d 1:x", "S x", "a b c x"],
    ["2>S 0: ! +x 1>T", "T", "a b x"],
  ]) {
    for (const declare of [(handler) => handler, durable]) {
      test(`${script}, ${declare === durable ? "durable" : "plain"}, with lost replies`, async (t) => {
        const lossy = losing();
        const { sessionId, worker, transcript } = cast(t, lossy);
        const session = await worker.open(sessionId);
        const run = (handler) => succeeds(session.runTurn({ input: "" }, handler));
        await run((turn) => turn.history.append(...texts("a b c")));
        ["Append", "Rewrite", "CompleteTurn"].forEach((name) => lossy.left.add(name));
        const play = async (turn) => {
          for (const [, count, verb, words] of script.matchAll(/(\d*)([+>:!])(\S*)/g)) {
            const messages = texts(words.replaceAll(",", " "));
            await {
              "+": () => turn.history.append(...messages),
              ">": () => turn.compact(Number(count), messages),
              ":": () => turn.history.replace(Number(count), ...messages),
              "!": () => turn.checkpoint(),
            }[verb]();
          }
          return [...turn.history].join();
        };
        assert.equal((await run(declare(play))).answer, texts(context).join());
        assert.deepEqual([await transcript(), await transcript(View.ALL)], [texts(context), texts(all)]);
        assert.notEqual(session.claim.replica.knownVersion, -1n, "the worker has dropped its copy");
        assert.equal((await run((turn) => turn.history.messages().join())).answer, texts(context).join());
      });
    }
  }

  test("between turns it is stored once, and a framework cannot pop the summary", async (t) => {
    const { sessionId, agent, worker, runTurn, transcript } = cast(t, losing("Compact"));
    const session = await worker.open(sessionId);
    await session.runTurn({ input: "" }, (turn) => turn.history.append(...texts("a b c")));
    await session.compact(2, texts("S"));
    await assert.rejects(session.compact(3, texts("T")), { reason: "INVALID_FIELD", message: /^throughSeq is 3/ });
    await succeeds(
      session.runTurn({ input: "" }, async (turn) => {
        const items = new SessiondSession(turn);
        assert.deepEqual([await items.popItem(), await items.popItem()], ["c", undefined]);
      }),
    );
    await session.close();
    assert.equal(await new SessiondSession({ sessionId, client, agent }).popItem(), undefined);
    assert.deepEqual([await transcript(), await transcript(View.ALL)], [texts("S"), texts("a b")]);
    for (const [args, message] of [
      [[0, texts("T")], /^throughSeq is 0/],
      [[2, texts("T")], /^throughSeq is 2/],
      [[1, []], /summary/],
      [[1, '"T"'], /summary/],
    ]) {
      assert.match((await runTurn((turn) => turn.compact(...args))).error.message, message);
    }
  });
});

describe("values", { concurrency: true }, () => {
  test("a turn reads its own changes in the order of UTF-8, and commits them", async (t) => {
    const { sessionId, runTurn } = cast(t, losing("PutValues"));
    const expected = ["__proto__=0", "a=new", "ab=2", "c=", "\uffff=4", "😀=5"];
    await succeeds(
      runTurn(async (turn) => {
        await turn.putValues({ a: bytes("old"), ab: bytes("2"), b: bytes("3"), "\uffff": bytes("4") });
        for (const [key, text] of [
          ["😀", "5"],
          ["a", "new"],
          ["c", ""],
          ["__proto__", "0"],
        ]) {
          const value = Buffer.from(text);
          turn.setValue(key, value);
          value.fill(0);
        }
        turn.removeValue("b");
        assert.deepEqual(await shown(turn.listValues({ pageSize: 1 })), expected);
        assert.deepEqual(await shown(turn.listValues({ reverse: true, after: "c" })), expected.slice(0, 3).reverse());
        assert.deepEqual(await shown(turn.listValues({ prefix: "a" })), expected.slice(1, 3));
        const got = await Promise.all(["ab", "b", "c", "\ufffe"].map((key) => turn.getValue(key)));
        assert.deepEqual(got, [bytes("2"), undefined, bytes(""), undefined]);
      }),
    );
    assert.deepEqual(await shown(client.listValues(sessionId, { pageSize: 2 })), expected);
  });

  test("the later of a put and a set wins, and a turn that fails keeps only its puts", async (t) => {
    let during;
    const watched = (target, init) => (carries("PutValues", target, init) && during?.(), fetch(target, init));
    const { sessionId, runTurn } = cast(t, new Client(url, { token: key, fetch: watched }));
    await runTurn(async (turn) => {
      ["a", "b", "gone"].forEach((key) => turn.setValue(key, bytes("early")));
      during = () => turn.setValue("b", bytes("late"));
      await turn.putValues({ a: bytes("put"), b: bytes("put") }, { remove: ["gone"] });
      during = undefined;
    });
    const failed = await runTurn(async (turn) => {
      turn.removeValue("a");
      await turn.putValues({ kept: bytes("put") });
      assert.equal(await turn.getValue("kep"), undefined);
      turn.setValue("text", "not bytes");
    });
    assert.equal(failed.error.message, "a value is not a Uint8Array");
    assert.deepEqual(await shown(client.listValues(sessionId)), ["a=put", "b=late", "kept=put"]);
  });
});
