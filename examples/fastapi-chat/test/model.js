// An OpenAI-compatible endpoint that holds each request until a test answers it.

import assert from "node:assert/strict";
import { on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export async function startModel() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const requests = on(server, "request");
  return {
    env: { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, OPENAI_MODEL: "scripted" },
    close: () => server.close().closeAllConnections(),

    async next() {
      const late = once(AbortSignal.timeout(30_000), "abort").then(() => assert.fail("the model was not called"));
      const [request, response] = (await Promise.race([requests.next(), late])).value;
      const body = await json(request);
      checkHistory(body.messages);
      return new Call(body, response);
    },

    /** Answers the next request at once, and returns the texts of its messages. */
    async reply(text) {
      const call = await this.next();
      call.end(text);
      return call.texts;
    },
  };
}

class Call {
  constructor(body, response) {
    const messages = body.messages.slice(1);
    Object.assign(this, { body, messages, response, texts: messages.map((message) => message.content) });
    this.closed = once(response, "close");
  }

  write(chunk) {
    this.response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }

  #send(delta, finish_reason = null) {
    this.write({ choices: [{ index: 0, delta, finish_reason }] });
  }

  say(content) {
    this.#send({ content });
  }

  end(content) {
    this.#send({ content }, "stop");
    this.response.end("data: [DONE]\n\n");
  }

  /** Takes pairs of a name and arguments. All have the same id, as with some endpoints. */
  callTools(...calls) {
    calls.forEach(([name, input], index) => {
      const text = typeof input === "string" ? input : JSON.stringify(input);
      this.#send({ tool_calls: [{ index, id: "0", function: { name, arguments: text.slice(0, 3) } }] });
      this.#send({ tool_calls: [{ index, function: { arguments: text.slice(3) } }] });
    });
    this.#send({}, "tool_calls");
    this.response.end();
  }

  breakOff() {
    this.response.destroy();
  }

  refuse(status = 400, message = "a detail for operators", code = null) {
    this.response.writeHead(status, { "x-should-retry": "false" }).end(JSON.stringify({ error: { message, code } }));
  }
}

/** Holds every request to the rules of the strictest endpoints. */
function checkHistory(messages) {
  const unanswered = [];
  messages.forEach(({ role, content, tool_calls: calls = [], tool_call_id: callId }, index) => {
    assert.equal(callId, unanswered.shift(), "each call is followed by its result");
    assert.ok(role === "tool" || role !== messages[index - 1]?.role, "the roles alternate");
    assert.ok(role !== "user" || messages[index - 1].role !== "tool", "the assistant follows a result");
    calls.forEach((call) => assert.match(call.id, /^[a-z\d]{9}$/i));
    assert.ok(content.length > 0 || calls.length > 0, "no message is empty");
    calls.forEach((call) => JSON.parse(call.function.arguments));
    unanswered.push(...calls.map((call) => call.id));
  });
  assert.deepEqual(unanswered, []);
  assert.notEqual(messages.at(-1).role, "assistant");
}
