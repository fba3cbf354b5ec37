import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";

import fc from "fast-check";
import { Activity, Client, Conversation, OnBusy, TurnState, View } from "sessiond";

import { cast, collect, deferred, serve, serveGuarded } from "./harness.js";

// With no poll to make up for it, a change that is not announced makes its test time out.
const { url, key } = await serveGuarded("--poll-interval", "1h", "--delete-grace", "1ms", "--owner-rate", "0");
const client = new Client(url, { token: key });
const quiet = { warn() {} };

async function rpc(method, request) {
  const headers = { "content-type": "application/json", authorization: `Bearer ${key.trim()}` };
  const init = { method: "POST", headers, body: JSON.stringify(request) };
  const response = await fetch(`${url}/aimon.session.v1.HolderService/${method}`, init);
  const reply = await response.json();
  assert.ok(response.ok, reply.message);
  return reply;
}

/** Returns a new session, with a worker that the test moves call by call. */
async function session() {
  const [sessionId, agent] = [randomUUID(), "chat"];
  const hold = async () => (await rpc("Claim", { sessionId, agent, owner: "u7", holder: "w", lease: "600s" })).claim;
  let [claim, turnId] = [await hold(), ""];
  const json = (texts) => texts.map((text) => JSON.stringify(text));
  return {
    sessionId,
    submit: (input, more) => client.submit({ sessionId, agent, input, ...more }),
    start: async () => (turnId = (await rpc("NextTurn", { claim })).turn?.turnId),
    emit: (...events) => rpc("Emit", { claim, turnId, events }),
    take: () => rpc("TakeInput", { claim, turnId }),
    checkpoint: (...texts) => rpc("Append", { claim, turnId, messages: json(texts) }),
    append: (...texts) => rpc("Append", { claim, messages: json(texts) }),
    rewrite: (keep, ...texts) => rpc("Rewrite", { claim, keep, messages: json(texts) }),
    end: (outcome, texts = [], more) =>
      rpc("CompleteTurn", { claim, turnId, outcome: `TURN_STATE_${outcome}`, messages: json(texts), ...more }),
    async die() {
      await rpc("Release", { claim });
      claim = await hold();
    },
    async run(input, outcome, texts) {
      await this.submit(input);
      await this.start();
      await this.end(outcome, texts);
    },
  };
}

/** Draws an exchange as a page would. */
function line({ turn, input, messages, output, joined, waits }) {
  const said = messages.length ? messages.map((entry) => JSON.parse(entry.message)) : [input];
  const rest = [...joined.map((each) => `+${each.input}`), output.join(""), ...waits.map((wait) => `${wait.name}?`)];
  return [...said, ...rest, turn && TurnState[turn.state]].filter(Boolean).join(" ");
}

function follow(t, sessionId, through = client) {
  const conversation = new Conversation(through, sessionId);
  t.after(() => conversation.close());
  const drawn = [];
  conversation.subscribe(() => drawn.push(conversation.state.exchanges.map(line)));
  const until = (check) =>
    new Promise((resolve, reject) => {
      let failure;
      const patience = setTimeout(() => reject(failure), 60_000);
      const look = () => {
        try {
          check(conversation.state);
          clearTimeout(patience);
          stop();
          resolve(conversation.state);
        } catch (error) {
          failure = error;
        }
      };
      const stop = conversation.subscribe(look);
      look();
    });
  const is = (field, value) => until((state) => assert.deepEqual(state[field], value));
  const shows = (...lines) => until((state) => assert.deepEqual(state.record && state.exchanges.map(line), lines));
  return Object.assign(conversation, { drawn, until, is, shows });
}

/** Returns a client whose network the test can cut, and which counts the streams that it opens. */
function cuttable(token = key, gateway = url) {
  let link = new AbortController();
  const network = {
    streams: 0,
    cut: () => link.abort(new TypeError("cut")),
    mend: () => (link = new AbortController()),
  };
  const through = (target, init) => {
    network.streams += target.endsWith("/Events");
    return fetch(target, { ...init, signal: AbortSignal.any([init.signal, link.signal]) });
  };
  return [new Client(gateway, { token, fetch: through, logger: quiet, retryTimeoutMs: 0 }), network];
}

/** Returns a client whose replies pass through `relay` with the name of their method, and are not retried. */
function relayed(relay) {
  const through = async (target, init) => relay(target.split("/").at(-1), await fetch(target, init));
  return new Client(url, { token: key, fetch: through, logger: quiet, retryTimeoutMs: 0 });
}

async function first(items) {
  for await (const item of items) {
    return item;
  }
}

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => String(from + i));

describe("Conversation", { concurrency: 4 }, () => {
  test("follows what others submit, emit and commit, and never shows an answer twice or not at all", async (t) => {
    const s = await session();
    const page = follow(t, s.sessionId);
    await page.shows();
    await s.submit("q");
    assert.equal((await page.shows("q QUEUED")).activity, Activity.QUEUED);
    await s.start();
    await s.emit("an", "swer");
    await s.checkpoint("q");
    const running = await page.until(({ exchanges }) => assert.equal(exchanges[0].checkpoints.length, 1));
    assert.equal(running.activity, Activity.RUNNING);
    await page.shows("q answer RUNNING");
    await follow(t, s.sessionId).shows("q answer RUNNING");

    page.drawn.length = 0;
    await s.end("SUCCEEDED", ["answer"]);
    const [ended] = (await page.shows("q answer SUCCEEDED")).exchanges;
    assert.deepEqual(new Set(page.drawn.map(([text]) => text.replace(/ [A-Z]+$/, ""))), new Set(["q answer"]));
    await client.updateRecord(s.sessionId, { title: "Named" });
    await page.until(({ record }) => assert.equal(record.title, "Named"));
    assert.equal(page.state.exchanges[0], ended);
  });

  test("a new attempt replaces the output, and a turn that failed stays in its place until it is retried", async (t) => {
    const s = await session();
    const page = follow(t, s.sessionId);
    await s.submit("q", { maxAttempts: 2 });
    await s.start();
    await s.emit("half");
    await page.shows("q half RUNNING");
    await s.die();
    await page.shows("q QUEUED");
    await s.start();
    await s.emit("again");
    await page.shows("q again RUNNING");
    await s.end("FAILED");
    assert.ok((await page.shows("q again FAILED")).exchanges[0].retryable);

    await s.run("r", "FAILED");
    const { exchanges } = await page.shows("q again FAILED", "r FAILED");
    assert.deepEqual([exchanges[0].retryable, exchanges[1].retryable], [false, true]);
    await client.retry(s.sessionId, exchanges[1].turn.turnId);
    await s.start();
    await s.end("SUCCEEDED", ["r", "ok"]);
    await page.shows("q again FAILED", "r ok SUCCEEDED");
    await follow(t, s.sessionId).shows("q again FAILED", "r ok SUCCEEDED");
  });

  test("a user sees a chain through its waits, and that it waits for someone else", async (t) => {
    const s = await session();
    const page = follow(t, s.sessionId, new Client(url, { token: () => client.createUserToken("u7", ["chat"]) }));
    const { turnId } = await page.send("q");
    await s.start();
    await s.emit("wait ");
    await s.end("SUSPENDED", [], { waits: [{ name: "mine", forOwner: true }, { name: "boss" }] });
    await page.shows("q wait  mine? SUSPENDED");
    await client.answer(s.sessionId, turnId, "mine", "yes");
    assert.equal((await page.shows("q wait  SUSPENDED")).activity, Activity.WAITING);
    await client.answer(s.sessionId, turnId, "boss", "yes");
    await page.send("also", { onBusy: OnBusy.STEER });
    await s.start();
    await s.emit("done");
    await page.shows("q wait done RUNNING", "also QUEUED");
  });

  test("a steering turn that is taken becomes part of its taker", async (t) => {
    const s = await session();
    const page = follow(t, s.sessionId);
    await s.submit("q");
    await s.start();
    const steering = await page.send("in French", { onBusy: OnBusy.STEER });
    await s.take();
    await s.end("SUCCEEDED", ["q", "oui"], { usedTurnIds: [steering.turnId] });
    await page.shows("q oui +in French SUCCEEDED");
  });

  test("sends keep their order over one stream, and stop gives back what never ran", async (t) => {
    const s = await session();
    const [through, network] = cuttable();
    const page = follow(t, s.sessionId, through);
    await page.shows();
    const sent = numbers(1, 8).map((input) => page.send(input));
    assert.deepEqual(page.state.sending, numbers(1, 8));
    await Promise.all(sent);
    assert.deepEqual([page.state.sending, page.state.exchanges.map(({ input }) => input)], [[], numbers(1, 8)]);
    await s.start();
    const unsent = assert.rejects(page.send("9"), { reason: "INTERRUPTED" });
    assert.deepEqual(await page.stop(), numbers(2, 9));
    await unsent;
    await s.end("INTERRUPTED");
    await page.shows(...numbers(1, 8).map((input) => `${input} INTERRUPTED`));
    assert.equal(network.streams, 1);
  });

  test("a send whose reply is late holds up no read, and its input is shown once", async (t) => {
    const s = await session();
    const released = deferred();
    const late = (method, reply) => (method === "Submit" ? released.promise.then(() => reply) : reply);
    const page = follow(t, s.sessionId, relayed(late));
    await s.submit("q");
    await s.start();
    await page.shows("q RUNNING");
    const sent = page.send("q");
    assert.deepEqual(page.state.sending, ["q"]);
    assert.deepEqual((await page.shows("q RUNNING", "q QUEUED")).sending, []);
    await s.end("SUCCEEDED", ["q", "a"]);
    await page.shows("q a SUCCEEDED", "q QUEUED");
    released.resolve();
    assert.equal((await sent).turnId, page.state.exchanges[1].id);
  });

  test("an input whose reply was lost makes no second turn when it is sent again, unless the first was seen to end", async (t) => {
    const s = await session();
    let losses = 0;
    const lossy = (method, reply) => (method === "Submit" && losses-- > 0 ? Promise.reject(new TypeError()) : reply);
    const page = follow(t, s.sessionId, relayed(lossy));
    const lose = (input) => {
      losses = 1;
      return assert.rejects(page.send(input), { reason: "UNAVAILABLE" });
    };
    await lose("yes");
    await lose("yes");
    await page.send("yes");
    assert.equal((await collect(client.listTurns(s.sessionId))).length, 1);
    await lose("yes");
    await client.interruptAll(s.sessionId);
    await page.shows("yes INTERRUPTED", "yes INTERRUPTED");
    await page.send("yes");
    await page.shows("yes INTERRUPTED", "yes INTERRUPTED", "yes QUEUED");
  });

  test("it says that it is reconnecting, and then has all that happened meanwhile", async (t) => {
    const s = await session();
    const [through, network] = cuttable();
    const page = follow(t, s.sessionId, through);
    await s.submit("q");
    await s.start();
    await s.emit("a");
    await page.shows("q a RUNNING");
    network.cut();
    assert.equal((await page.is("connection", "reconnecting")).error.reason, "UNAVAILABLE");
    await assert.rejects(page.send("lost"), { reason: "UNAVAILABLE" });
    await s.end("SUCCEEDED", ["q", "a"]);
    await s.submit("r");
    await s.start();
    await s.emit("b");
    network.mend();
    await page.shows("q a SUCCEEDED", "r b RUNNING");
    assert.deepEqual((await page.is("connection", "live")).sending, []);
  });

  test("after an outage that outlasts its events, it reads the session anew", async (t) => {
    const brief = await serve("--event-retention", "1ms", "--event-expiry-interval", "100ms");
    const backend = new Client(brief);
    const { sessionId, runTurn } = cast(t, backend);
    await runTurn(() => "", { input: "q" });
    const [through, network] = cuttable("", brief);
    const page = follow(t, sessionId, through);
    await page.shows("q SUCCEEDED");
    const { cursor } = await first(backend.events(sessionId, { changes: true }));
    network.cut();
    await runTurn(() => Promise.reject(new Error("down")), { input: "r" });
    while (await first(backend.events(sessionId, { cursor })).catch(() => undefined));
    await assert.rejects(collect(backend.events(sessionId, { cursor })), { reason: "CURSOR_EXPIRED" });
    network.mend();
    await page.shows("q SUCCEEDED", "r FAILED");
  });

  test("it goes on with a new token, and closes when the session is deleted or the token refused", async (t) => {
    const s = await session();
    const renewed = deferred();
    let tokens = 0;
    const token = async () => {
      if (++tokens === 2) {
        renewed.resolve();
      }
      const made = await client.createUserToken("u7", ["chat"], { ttlMs: tokens === 1 ? 2000 : 600_000 });
      return { ...made, expiresAt: new Date(Date.now() + 600_000) }; // as on a device whose clock is slow
    };
    const page = follow(t, s.sessionId, new Client(url, { token }));
    await renewed.promise;
    await s.run("q", "SUCCEEDED", ["q", "a"]);
    await page.shows("q a SUCCEEDED");

    const reasonOf = async (each) => (await each.is("connection", "closed")).error.reason;
    assert.equal(await reasonOf(follow(t, s.sessionId, new Client(url, { token: "wrong" }))), "UNAUTHENTICATED");
    await client.deleteRecord(s.sessionId);
    assert.equal(await reasonOf(page), "SESSION_DELETED");
    assert.equal(await reasonOf(follow(t, s.sessionId)), "SESSION_NOT_FOUND");
  });

  test("closing from a listener leaves no timer behind", async (t) => {
    const s = await session();
    await s.submit("q");
    await s.start();
    const page = follow(t, s.sessionId);
    await page.shows("q RUNNING");
    page.onEvent(() => page.close());
    await s.emit("a", "b");
    const closed = await page.is("connection", "closed");
    await new Promise((resolve) => setTimeout(resolve));
    assert.equal(page.state, closed);
  });

  test("paging back skips no message, however large, and neither does a long commit or a rewrite", async (t) => {
    const s = await session();
    const texts = numbers(1, 120).map((n) => (n % 10 === 0 ? n.padEnd(2 << 20, ".") : n));
    for (let i = 0; i < 120; i += 40) {
      await s.append(...texts.slice(i, i + 40));
    }
    const page = follow(t, s.sessionId);
    const has = (want) =>
      page.until(({ exchanges }) =>
        assert.deepEqual(
          exchanges.flatMap(({ messages }) => messages.map(({ message }) => message.slice(1, 5).replace(/\D/g, ""))),
          want,
        ),
      );
    assert.ok((await has(numbers(71, 120))).hasEarlier);
    await page.loadEarlier();
    await has(numbers(21, 120));
    await s.run("q", "SUCCEEDED", numbers(121, 250));
    await has(numbers(21, 250));
    await s.rewrite(60, "0");
    await page.loadEarlier();
    await page.loadEarlier();
    assert.ok(!(await has([...numbers(1, 60), "0"])).hasEarlier);
  });

  test("a rewrite neither repeats an earlier question nor leaves one that it has erased", async (t) => {
    const s = await session();
    await s.run("q1", "SUCCEEDED", ["q1", "a1"]);
    await s.run("q2", "SUCCEEDED", ["q2", "a2"]);
    await s.run("lost", "FAILED", []);
    const { token } = await client.createUserToken("u7", ["chat"]);
    const page = follow(t, s.sessionId, new Client(url, { token }));
    await page.shows("q1 a1 SUCCEEDED", "q2 a2 SUCCEEDED", "lost FAILED");

    await s.submit("q3");
    await s.start();
    await s.end("SUCCEEDED", ["q2", "short", "q3", "a3"], { keep: 2 });
    await s.run("unstored", "SUCCEEDED", []);
    await page.shows("q1 a1 SUCCEEDED", "lost FAILED", "q2 short q3 a3 SUCCEEDED", "unstored SUCCEEDED");

    await s.rewrite(0);
    await page.shows("lost FAILED");
    await follow(t, s.sessionId).shows("lost FAILED");
  });

  test("paging back skips no turn, and an old turn that has not ended is always shown", async (t) => {
    const s = await session();
    await s.submit("later", { notBefore: new Date(Date.now() + 86_400_000) });
    await s.run("first", "SUCCEEDED", ["first"]);
    for (const input of numbers(1, 70)) {
      await s.submit(input);
    }
    await client.interruptAll(s.sessionId);
    await s.run("last", "SUCCEEDED", ["last"]);
    const page = follow(t, s.sessionId);
    const stopped = numbers(1, 70).map((input) => `${input} INTERRUPTED`);
    const state = await page.shows(...stopped.slice(21), "last SUCCEEDED", "later QUEUED");
    assert.deepEqual([state.hasEarlier, state.activity], [true, Activity.IDLE]);
    await page.loadEarlier();
    assert.ok(!(await page.shows("first SUCCEEDED", ...stopped, "last SUCCEEDED", "later QUEUED")).hasEarlier);
  });

  test("it lists back to the start of a chain and no further, though every page ends inside one", async (t) => {
    const s = await session();
    for (const input of numbers(1, 30)) {
      await s.submit(input);
      const turnId = await s.start();
      await s.end("FAILED");
      await client.retry(s.sessionId, turnId);
      await client.interruptAll(s.sessionId);
    }
    await s.run("last", "FAILED");
    const page = follow(t, s.sessionId);
    const retried = numbers(1, 30).map((input) => `${input} INTERRUPTED`);
    assert.ok((await page.is("connection", "live")).hasEarlier);
    await page.shows(...retried.slice(5), "last FAILED");
    await page.loadEarlier();
    await page.shows(...retried, "last FAILED");
  });

  test("a fork at afterSeq has the exchanges before that one", async (t) => {
    const s = await session();
    await s.run("q", "SUCCEEDED", ["q", "a"]);
    await s.run("r", "FAILED");
    await s.run("s", "SUCCEEDED", ["s", "b"]);
    const { exchanges } = await follow(t, s.sessionId).shows("q a SUCCEEDED", "r FAILED", "s b SUCCEEDED");
    assert.deepEqual(
      exchanges.map(({ afterSeq }) => afterSeq),
      [0, 2, 2],
    );
    const fork = await client.forkRecord(s.sessionId, { view: View.ALL, throughSeq: exchanges[2].afterSeq });
    const page = follow(t, fork.sessionId);
    await page.send("edited");
    await page.shows("q a", "edited QUEUED");
  });

  test("whatever happens, a page that stayed open ends up as one that has just been opened", async (t) => {
    const actions =
      "submit submit steer start start start emit emit succeed fail suspend die answer retry cancel stop cut";
    const scripts = fc.sample(fc.array(fc.constantFrom(...actions.split(" ")), { minLength: 60, maxLength: 60 }), {
      seed: 7,
      numRuns: 6,
    });
    for (const script of scripts) {
      const s = await session();
      const [through, network] = cuttable();
      const page = follow(t, s.sessionId, through);
      let [running, last, queued] = [];
      const end = async (...args) => {
        await s.end(...args);
        [last, running] = [running, undefined];
      };
      const refusable = (call) => call.catch((error) => assert.ok(error.reason, error));
      for (const [n, action] of script.entries()) {
        await {
          submit: async () => (queued = (await s.submit(`q${n}`, { maxAttempts: 2 })).turnId),
          steer: () => s.submit(`s${n}`, { onBusy: OnBusy.STEER }),
          start: async () => (running ??= await s.start()),
          emit: () => running && s.emit(`e${n}`),
          succeed: () => running && end("SUCCEEDED", [`m${n}`]),
          fail: () => running && end("FAILED"),
          suspend: () => running && end("SUSPENDED", n % 2 ? [`m${n}`] : [], { waits: [{ name: `w${running}` }] }),
          die: () => s.die().then(() => (running = undefined)),
          answer: () => last && refusable(client.answer(s.sessionId, last, `w${last}`, "yes")),
          retry: () => last && refusable(client.retry(s.sessionId, last)),
          cancel: () => queued && client.interrupt(s.sessionId, queued),
          stop: () => client.interruptAll(s.sessionId),
          cut: () => [network.cut(), network.mend()],
        }[action]();
      }
      const fresh = follow(t, s.sessionId);
      const { exchanges, activity } = await fresh.is("connection", "live");
      assert.ok(exchanges.length > 2);
      await page.until((state) => assert.deepEqual([state.exchanges, state.activity], [exchanges, activity]));
    }
  });
});
