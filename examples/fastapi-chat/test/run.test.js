// The one command, and the stand-in that answers when there is no model.

import assert from "node:assert/strict";
import { test } from "node:test";

import { launchBrowser, openTab, visitor } from "./browser.js";
import { launcher } from "./launch.js";
import { Process } from "./servers.js";

test("run.py starts everything, stops it on Ctrl-C, and keeps the chats", async (t) => {
  const [run, browser] = await Promise.all([launcher(), launchBrowser()]);
  const context = await visitor(t, browser);
  t.after(() => Promise.all([run.stop("SIGINT"), browser.close()]));
  await run.start();
  const tab = await openTab(context, run.log.match(/Chat: +(\S+)/)[1]);

  await tab.send("Please fail");
  await tab.button("Retry").click();
  await tab.shows("Please fail", "This time it worked.");
  await tab.send("Roll the dice");
  await tab.page.locator("input[type=file]").setInputFiles({ name: "a.txt", mimeType: "", buffer: Buffer.from("a") });
  await tab.send("Read");
  await tab.send("Send an email");
  await tab.log.getByText(/^The tool says: \d, \d$/).waitFor();
  await tab.log.getByText("I received a.txt.").waitFor();
  await tab.button("Approve").waitFor();

  const second = new Process(run.command, run.ready, run.env);
  await assert.rejects(second.start(), new RegExp(`exited with 1:\nPort ${run.port} is in use`));

  assert.equal(await run.stop("SIGINT"), 0);
  assert.doesNotMatch(run.log, /Traceback/);
  for (const port of [run.port, run.sessiondPort]) {
    await assert.rejects(fetch(`http://127.0.0.1:${port}`));
  }

  await run.start();
  await tab.page.reload();
  await tab.button("Approve").click();
  await tab.log.getByText("The tool says: Done.").waitFor();

  const byAddress = await openTab(context, `http://127.0.0.1:${run.port}`);
  await byAddress.button("Give me a tour").click();
  await byAddress.log.getByRole("heading", { name: "While I write this" }).waitFor();
});
