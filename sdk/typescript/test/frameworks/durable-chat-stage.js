// What the tests of durableChat run on: a server with authentication, a worker, a model and one user's chat.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";

import { Client, EventKind, Follow, TurnState, View } from "sessiond";
import { SessiondChatTransport } from "sessiond/ai";
import { Worker } from "sessiond/worker";

import { collect, listen, serveGuarded } from "../harness.js";
import { ModelCall } from "./ai-model.js";
import "./ai-version.js";

const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
const { stepCountIs } = await import("ai");
const { durableChat } = await import("sessiond/ai/worker");

const { url, key } = await serveGuarded("--owner-rate", "10000");
export const backend = new Client(url, { token: key });

export const says = (text) => (call) => call.finish(text);
export const calls =
  (...names) =>
  (call) =>
    call.call(...names);

/** Returns a user's message. Its id is its text, unless `more` has another. */
export const question = (text, more) => ({ id: text, role: "user", parts: [{ type: "text", text }], ...more });

/** `settings` are added to the model and its limits. They may be a function, as for `durableChat`. */
export async function openChat(t, settings = {}, options = {}) {
  const [agent, owner] = [randomUUID(), randomUUID()];
  const { token } = await backend.createUserToken(owner, [agent]);
  const user = new Client(url, { token });
  const { sessionId } = await user.createRecord({ agent });
  const [script, modelCalls] = [[], []];
  const baseURL = await listen(t, async (request, response) => {
    modelCalls.push(new ModelCall((await json(request)).messages, response));
    (script.shift() ?? says("ok"))(modelCalls.at(-1));
  });
  const model = createOpenAICompatible({ name: "scripted", baseURL })("scripted");
  const base = { model, stopWhen: stepCountIs(10), maxRetries: 0 };
  const handler = durableChat(
    typeof settings === "function" ? (...given) => ({ ...base, ...settings(...given) }) : { ...base, ...settings },
    options,
  );
  const follow = ({ turnId }) => backend.wait(sessionId, turnId, { follow: Follow.TO_QUESTION });

  const chat = {
    agent,
    owner,
    user,
    transport: new SessiondChatTransport({ url, agent, token }),
    sessionId,
    script,
    modelCalls,
    follow,
    heard: () => modelCalls.at(-1).heard,
    submit(message, ...replies) {
      script.push(...replies);
      return user.submit({ sessionId, agent, input: typeof message === "string" ? message : JSON.stringify(message) });
    },
    /** Returns the turn that has ended or waits, as the backend sees it. */
    ask: async (...given) => follow(await chat.submit(...given)),
    async succeeds(...given) {
      const turn = await chat.ask(...given);
      assert.equal(turn.state, TurnState.SUCCEEDED, turn.error?.message);
      return turn;
    },
    answer: async (turn, name, answer, by = user) => follow(await by.answer(sessionId, turn.turnId, name, answer)),
    messages: async (view = View.ALL) =>
      (await user.readTranscript(sessionId, { view })).map(({ message }) => JSON.parse(message)),
    chunks: async ({ turnId }) =>
      (await collect(user.events(sessionId, { turnId })))
        .filter(({ kind }) => kind === EventKind.DATA)
        .map(({ data }) => JSON.parse(data)),

    /**
     * Starts a worker. To sessiond it is dead once `kill` is called, or from the first request for which `diesAt` is
     * true: none gets through any more. `killed` resolves then.
     */
    startWorker(diesAt = () => false) {
      const life = new AbortController();
      const fetch = (target, init) => {
        if (diesAt(String(target))) {
          life.abort();
        }
        return globalThis.fetch(target, { ...init, signal: AbortSignal.any([life.signal, init.signal]) });
      };
      const client = new Client(url, { token: key, fetch, logger: { warn() {} } });
      const worker = new Worker(client, { agent, shutdownGraceMs: 0, interruptGraceMs: 100 });
      void worker.run(handler).catch(() => {});
      const close = () => worker.close().catch(() => {});
      t.after(() => (life.signal.aborted ? undefined : close()));
      const killed = new Promise((resolve) => life.signal.addEventListener("abort", resolve));
      void killed.then(close);
      return { kill: () => life.abort(), killed };
    },

    /** Gives the session of a dead worker to a new one, without waiting for the lease to run out. */
    async takeOver() {
      await backend.requestYield(sessionId, { force: true });
      chat.startWorker();
    },
  };
  return chat;
}

export async function startChat(...given) {
  const chat = await openChat(...given);
  return Object.assign(chat, { worker: chat.startWorker() });
}
