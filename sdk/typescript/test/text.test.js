import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { Client, EventKind, PrincipalType, TurnState, userMessage } from "sessiond";
import { SessiondSession } from "sessiond/openai-agents";

import { cast, collect, serve } from "./harness.js";

const client = new Client(await serve());
const [first, second] = "😀".split("");

describe("text that is cut inside a surrogate pair", { concurrency: true }, () => {
  test("reaches readers as whole characters", async (t) => {
    const { sessionId, runTurn } = cast(t, client);
    for (const [emitted, expected] of [
      [
        [`a${first}`, `${second}b`],
        ["a", "😀b"],
      ],
      [
        [first, "", second + first, second, ""],
        ["😀", "😀", ""],
      ],
      [
        [second, first, "a", first, first, second],
        ["\ufffd", "\ufffda", "\ufffd", "😀"],
      ],
      [[`a${first}`], ["a", "\ufffd"]],
    ]) {
      const { turnId, error } = await runTurn(async (turn) => {
        for (const text of emitted) {
          await turn.emit(text);
          await turn.incrementCompactionFailures(); // a round trip, so that the events go in several batches
        }
      });
      assert.equal(error, undefined);
      const events = await collect(client.events(sessionId, { turnId }));
      assert.deepEqual(
        events.flatMap(({ kind, data }) => (kind === EventKind.DATA ? data : [])),
        expected,
      );
    }
  });

  test("is stored with U+FFFD for a half that stays alone", async (t) => {
    const { sessionId, agent, runTurn } = cast(t, client);
    let task;
    const ended = await runTurn(
      async (turn) => {
        turn.state = first;
        await turn.checkpoint();
        turn.state += second + first;
        turn.systemPrompt = second;
        const owner = { type: PrincipalType.USER, id: "u", displayName: first };
        task = await turn.startTask({ name: first, description: second, owner }, () => {});
        return turn.input + first;
      },
      { input: `a${first}` },
    );
    assert.deepEqual([ended.state, ended.answer], [TurnState.SUCCEEDED, "a\ufffd\ufffd"]);
    const { state, systemPrompt } = await client.getRecord(sessionId);
    assert.deepEqual([state, systemPrompt], ["😀\ufffd", "\ufffd"]);
    const { name, description, owner } = await client.getTask(task.taskId);
    assert.deepEqual([name, description, owner.displayName], Array(3).fill("\ufffd"));

    const { turnId } = await client.submit({ sessionId, agent, input: `${second}😀` });
    assert.equal((await client.getTurn(sessionId, turnId)).input, "\ufffd😀");
  });

  test("keeps its value inside a message", async (t) => {
    const { sessionId, runTurn, transcript } = cast(t, client);
    const item = { type: "message", role: "user", content: `a${first}` };
    const { error } = await runTurn(async (turn) => {
      turn.history.append(`"${second}😀${first}"`, userMessage(first));
      await new SessiondSession(turn).addItems([item]);
    });
    assert.equal(error, undefined);
    const [raw, helped] = await transcript();
    assert.equal(raw, String.raw`"\ude00😀\ud83d"`);
    assert.equal(JSON.parse(helped).content[0].text, first);
    assert.deepEqual(await new SessiondSession({ sessionId, client }).getItems(1), [item]);
  });
});
