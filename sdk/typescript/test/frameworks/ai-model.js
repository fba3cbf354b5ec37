// The model behind the AI SDK's tests, whose every word a test dictates.

/** One request to the model, in OpenAI's form. */
export class ModelCall {
  constructor(messages, response) {
    this.messages = messages;
    this.response = response;
    this.closed = new Promise((resolve) => response.on("close", resolve));
    /** Each message's text, or the tools that it calls. */
    this.heard = messages.map(
      ({ content, tool_calls }) => content || tool_calls.map((call) => call.function.name).join(),
    );
  }

  say(...words) {
    words.forEach((content) => this.#send({ delta: { content } }));
    return this;
  }

  finish(...words) {
    this.say(...words).#end("stop");
  }

  /** The ids are the same in each response, as some providers' are. */
  call(...names) {
    this.callAs("call", ...names);
  }

  callAs(id, ...names) {
    const calls = names.map((name, index) => ({ index, id: id + index, function: { name, arguments: "{}" } }));
    this.#send({ delta: { tool_calls: calls } });
    this.#end("tool_calls");
  }

  callWith(name, input) {
    this.#send({ delta: { tool_calls: [{ index: 0, id: "call0", function: { name, arguments: input } }] } });
    this.#end("tool_calls");
  }

  think(text) {
    this.#send({ delta: { reasoning_content: text } });
    return this;
  }

  fail(message = "overloaded") {
    this.response.writeHead(500).end(JSON.stringify({ error: { message } }));
  }

  #end(reason) {
    this.#send({ delta: {}, finish_reason: reason });
    this.response.end("data: [DONE]\n\n");
  }

  #send(choice) {
    this.response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  }
}
