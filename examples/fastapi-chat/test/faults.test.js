// What goes wrong around an answer that is being written.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { launchBrowser, openTab, visitor } from "./browser.js";
import { startModel } from "./model.js";
import { startServers } from "./servers.js";

let model, servers, browser, app, other;

before(async () => {
  model = await startModel();
  servers = await startServers(model.env, model.env);
  [app, other] = servers.apps;
  [browser] = await Promise.all([launchBrowser(), app.start()]);
});
after(() => Promise.all([browser?.close(), servers?.stop(), model.close()]));

async function midAnswer(context) {
  const tab = await openTab(context, app.url);
  await tab.send("Question");
  const call = await model.next();
  call.say("Half");
  await tab.shows("Question", "Half", "Answering…");
  return { tab, call };
}

test("a stopped turn keeps its question and partial answer through a reload, and can be retried", async (t) => {
  const { tab, call } = await midAnswer(await visitor(t, browser));
  await tab.button("Stop").click();
  await call.closed;
  await tab.shows("Question", "Half", "Stopped. Retry");
  await tab.page.reload();
  await tab.shows("Question", "Half", "Stopped. Retry");

  await tab.button("Retry").click();
  assert.deepEqual(await model.reply("Whole"), ["Question"]);
  await tab.shows("Question", "Whole");
});

test("a failed turn keeps them too, with its reason, and the model hears of it once", async (t) => {
  const { tab, call } = await midAnswer(await visitor(t, browser));
  call.breakOff();
  const reason = "The model could not be reached, or broke off.";
  await tab.shows("Question", "Half", `${reason} Retry`);
  await tab.page.reload();
  await tab.shows("Question", "Half", `${reason} Retry`);

  const heard = ["Question", "Half\n\n[This answer was cut off.]", "Go on"];
  await tab.send("Go on");
  assert.deepEqual(await model.reply("Rest"), heard);
  await tab.send("Thanks");
  assert.deepEqual(await model.reply("Welcome"), [...heard, "Rest", "Thanks"]);
  await tab.shows("Question", "Half", reason, "Go on", "Rest", "Thanks", "Welcome");
});

test("two tabs show the same", async (t) => {
  const context = await visitor(t, browser);
  const { tab: one, call } = await midAnswer(context);
  const two = await openTab(context, one.page.url());
  const both = (...texts) => Promise.all([one.shows(...texts), two.shows(...texts)]);
  await both("Question", "Half", "Answering…");
  await two.send("Second");
  await both("Question", "Half", "Answering…", "Second", "Queued");
  call.end(" and half");
  await model.reply("Two");
  await both("Question", "Half and half", "Second", "Two");

  await one.send("Third");
  const last = await model.next();
  await one.button("Stop").waitFor();
  two.page.on("dialog", (dialog) => dialog.accept());
  await two.sidebar.getByRole("listitem").hover();
  await two.button("Delete Question").click();
  await one.notice("This chat does not exist, or has been deleted.");
  await one.lists();
  await one.shows();
  await one.has(".composer .row button", ["", "Send"]);
  await last.closed;
});

test("Stop ends the answer and six queued messages, and gives those back", async (t) => {
  const { tab, call } = await midAnswer(await visitor(t, browser));
  const six = ["a", "b", "c", "d", "e", "f"];
  for (const text of six) {
    await tab.send(text);
  }
  await tab.shows("Question", "Half", "Answering…", ...six.flatMap((text) => [text, "Queued"]));
  await tab.box.fill("typing");
  await tab.button("Stop").click();
  await call.closed;
  await tab.shows("Question", "Half", "Stopped. Retry", ...six.flatMap((text) => [text, "Stopped before it ran."]));
  await tab.draft([...six, "typing"].join("\n\n"));

  await tab.send("Next");
  assert.deepEqual(await model.reply("Fine"), ["Question", "Half\n\n[This answer was cut off.]", "Next"]);
});

test("the view follows an answer, and stays put once it is scrolled up", async (t) => {
  const { tab, call } = await midAnswer(await visitor(t, browser));
  const write = async (word) => {
    call.say(`${"\n\nline".repeat(40)} ${word}`);
    await tab.log.getByText(word).waitFor();
    return tab.scroll();
  };
  assert.equal((await write("first")).rest, 0);

  await tab.log.hover();
  await tab.page.mouse.wheel(0, -10_000);
  await tab.page.waitForFunction(() => document.querySelector("[role=log]").scrollTop === 0);
  assert.equal((await write("second")).top, 0);

  await tab.button("Jump to latest").click();
  assert.equal((await write("third")).rest, 0);
  call.end("");
});

test("an outage of sessiond that outlasts the client's retries is Reconnecting, and then the answer", async (t) => {
  const context = await visitor(t, browser);
  await context.clock.install();
  const { tab, call } = await midAnswer(context);
  await servers.sessiond.stop();
  await tab.notice("Reconnecting…");
  await tab.send("Unlucky");
  const alert = tab.page.getByRole("main").getByRole("alert");
  const began = await tab.page.evaluate(() => Date.now());
  while (!(await alert.isVisible())) {
    await context.clock.fastForward(10_000);
  }
  assert.ok((await tab.page.evaluate(() => Date.now())) - began > 30_000);
  await tab.alert("Not sent. The server cannot be reached.");
  await tab.draft("Unlucky");
  await tab.notice("Reconnecting…");
  await tab.shows("Question", "Half", "Answering…");

  const late = await openTab(context, tab.page.url());
  await late.notice("Connecting…");

  await call.closed; // the outage has outlasted the worker's lease too
  await servers.sessiond.start();
  await model.reply("Whole");
  for (const each of [tab, late]) {
    await each.shows("Question", "Whole");
    await each.notice("");
  }
  await tab.page.reload();
  await tab.draft("Unlucky");
});

test("the answer comes whole after the replica that serves the page is killed, and the next is stopped", async (t) => {
  const tab = await openTab(await visitor(t, browser), app.url);
  await tab.send("Question");
  const first = await model.next();
  first.say("Rolling");
  first.callTools(["roll_dice", { count: 20 }]);
  const second = await model.next();
  const start = ["Question", "Rolling", `roll_dice ${second.texts[2]}`];
  second.say("First try");
  await tab.shows(...start, "First try", "Answering…");

  await other.start();
  await app.stop("SIGKILL");
  const third = await model.next();
  assert.deepEqual(third.messages, second.messages, "the dice are not rolled again");
  third.say("Second try");
  await tab.shows(...start, "Second try", "Answering…");

  await app.start();
  await other.stop("SIGTERM");
  await model.reply("Third try");
  await tab.shows(...start, "Third try");

  const turns = await fetch(`${servers.sessiond.url}/aimon.session.v1.TurnService/ListTurns`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ sessionId: tab.chatId }),
  });
  const [{ earlierAttempts }] = (await turns.json()).turns;
  assert.deepEqual(
    earlierAttempts.map((attempt) => attempt.reason),
    ["HOLDER_LOST", "SHUTDOWN"],
  );
});
