// Which model answers, and the ways in which "OpenAI-compatible" endpoints differ.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";

import { launchBrowser, openTab, visitor } from "./browser.js";
import { startModel } from "./model.js";
import { APP, Process, startServers } from "./servers.js";

let model, servers, browser, app;

before(async () => {
  model = await startModel();
  servers = await startServers(model.env);
  [app] = servers.apps;
  [browser] = await Promise.all([launchBrowser(), app.start()]);
});
after(() => Promise.all([browser?.close(), servers?.stop(), model.close()]));

const open = async (t) => openTab(await visitor(t, browser), app.url);

test("a key or an address alone picks a model, or says what is missing", async (t) => {
  const lister = createServer((request, response) => {
    const names = request.url.split("/")[1].split(",");
    response.writeHead(names[0] === "none" ? 404 : 200, { "Content-Type": "application/json" });
    response.end(JSON.stringify({ data: names.map((id) => ({ id })) }));
  }).listen(0, "127.0.0.1");
  await once(lister, "listening");
  t.after(() => lister.close());
  const listing = (names) => ({ OPENAI_BASE_URL: `http://127.0.0.1:${lister.address().port}/${names}` });

  const cases = [
    [{ OPENAI_API_KEY: "k" }, /^Model: +gpt-\S+ at api\.openai\.com$/],
    [listing("only"), /^Model: +only at 127\.0\.0\.1$/],
    [listing("a,b"), /^Exit: Set OPENAI_MODEL\. The endpoint has: a, b$/],
    [listing("none"), /^Exit: Set OPENAI_MODEL\. The endpoint does not list its models: .*404/],
    [{ OPENAI_MODEL: "m" }, /^Exit: Set OPENAI_API_KEY or OPENAI_BASE_URL/],
    [{ OPENAI_API_KEY: " ", OPENAI_BASE_URL: "" }, /^Model: +a stand-in/],
  ];

  // In one process, since the imports take seconds.
  const script = `
import importlib, json, os, sys, unittest.mock
sys.path.insert(0, sys.argv[1])
from chat import endpoint, settings
for env in json.loads(sys.argv[2]):
    with unittest.mock.patch.dict(os.environ, env):
        importlib.reload(settings)
        try:
            endpoint.connect()
        except SystemExit as exit:
            print("Exit:", exit)
print("Done")`;
  const command = [process.env.PYTHON, "-c", script, APP, JSON.stringify(cases.map(([env]) => env))];
  const lines = (await new Process(command, /Done/, { CHAT_SECRET: "s" }).start()).log.split("\n");
  cases.forEach(([, expected], index) => assert.match(lines[index], expected));
});

test("the user learns what kind of failure it was, and only the log has the endpoint's words", async (t) => {
  const tab = await open(t);
  await tab.send("Hi");
  for (const [status, message, code, shown] of [
    [401, "Incorrect API key", null, /^The model is not set up/],
    [429, "Slow down", null, /^The model is busy/],
    [429, "Out of credit", "insufficient_quota", /^The model is not set up/],
    [500, "image input is not supported", null, /^The model refused this/],
    [404, "No such model", null, /^The model is not set up/],
    [503, "Down for now", null, /^The model could not be reached/],
  ]) {
    (await model.next()).refuse(status, message, code);
    await tab.shows("Hi", shown);
    await app.prints(message);
    assert.ok(!(await tab.log.innerText()).includes(message));
    await tab.button("Retry").click();
  }
  await model.reply("Hello");
  await tab.shows("Hi", "Hello");
});

test("an endpoint without stream_options or tools is asked again without them", async (t) => {
  const tab = await open(t);
  await tab.send("Hi");
  (await model.next()).refuse(422, "Extra inputs are not permitted: stream_options");
  (await model.next()).refuse(400, "scripted does not support tools");
  const call = await model.next();
  assert.deepEqual(Object.keys(call.body).sort(), ["messages", "model", "stream"]);
  call.end("Hello");
  await tab.shows("Hi", "Hello");
  await app.prints("does not support tools");

  await tab.send("More");
  (await model.next()).refuse(400, "Invalid schema in tools[0]");
  await tab.shows("Hi", "Hello", "More", /^The model refused this/);
});

test("tool calls stay apart without an index or an id, and chunks may lack fields", async (t) => {
  const tab = await open(t);
  await tab.send("Roll");
  const signed = { google: { thought_signature: "s" } };
  const roll = (text, fields) => ({ ...fields, function: { name: "roll_dice", arguments: text } });
  const first = await model.next();
  for (const part of [
    roll('{"count": 1}', { extra_content: signed }),
    roll('{"count"'),
    { function: { arguments: ": 2}" } },
    roll('{"count": 3}', { index: 0, id: "a" }),
    roll('{"count"', { index: 0, id: "b" }),
    roll("", { index: 1, id: "c" }),
    roll(": 4}", { index: 0, id: "b" }),
  ]) {
    first.write({ choices: [{ delta: { tool_calls: [part] } }] });
  }
  first.write({ choices: [{ finish_reason: "stop" }] });
  first.write({ choices: null, usage: { total_tokens: 3 } });
  first.response.end();

  const second = await model.next();
  assert.deepEqual(
    second.messages[1].tool_calls.map((call) => call.extra_content),
    [signed, undefined, undefined, undefined, undefined],
  );
  second.end("Rolled");
  const rolls = [0, 1, 2, 3].map((more) => new RegExp(`^roll_dice \\d(, \\d){${more}}$`));
  await tab.shows("Roll", ...rolls, /^roll_dice Not run/, "Rolled");
  assert.equal(await tab.page.locator(".tool").last().locator("pre").first().textContent(), "{}");
});
