// The product's features, with a scripted model.

import axe from "axe-core";
import assert from "node:assert/strict";
import { text as textOf } from "node:stream/consumers";
import { after, before, test } from "node:test";

import { launchBrowser, openTab, visitor } from "./browser.js";
import { startModel } from "./model.js";
import { startServers } from "./servers.js";

const AGENT = "fastapi-chat";
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const email = (subject) => ["send_email", { to: "a@example.com", subject, body: "Hello" }];
const file = (name, mimeType, content) => ({ name, mimeType, buffer: Buffer.from(content) });

let model, servers, browser, app;

before(async () => {
  model = await startModel();
  servers = await startServers(model.env);
  [app] = servers.apps;
  [browser] = await Promise.all([launchBrowser(), app.start()]);
});
after(() => Promise.all([browser?.close(), servers?.stop(), model.close()]));

const open = async (t, options) => openTab(await visitor(t, browser, options), app.url);
const pick = (tab, ...files) => tab.page.locator("input[type=file]").setInputFiles(files);
const emailsSent = (subject) => app.log.split(`subject='${subject}'`).length - 1;

async function chatOf(tab, ...texts) {
  for (let index = 0; index < texts.length; index += 2) {
    await tab.send(texts[index]);
    await model.reply(texts[index + 1]);
    await tab.shows(...texts.slice(0, index + 2));
  }
}

test("files that are picked, pasted and dropped reach the model, and are in no message", async (t) => {
  const tab = await open(t);
  const chooser = tab.page.waitForEvent("filechooser");
  await tab.button("Attach files").click();
  await (
    await chooser
  ).setFiles([file("dot.png", "image/png", Buffer.from(PNG, "base64")), file("a.zip", "", [255, 0])]);
  await tab.box.evaluate((box) => {
    const holding = (...files) => files.reduce((data, each) => (data.items.add(each), data), new DataTransfer());
    const options = { bubbles: true, cancelable: true };
    const clipboardData = holding(new File(["pasted"], "notes.txt"));
    box.dispatchEvent(new ClipboardEvent("paste", { ...options, clipboardData }));
    const huge = new File([new Uint8Array(2 ** 25 + 1)], "huge.bin");
    const dataTransfer = holding(new File(["dropped é"], "notes.txt"), huge, new File([], "unwanted"));
    box.dispatchEvent(new DragEvent("drop", { ...options, dataTransfer }));
  });
  await tab.alert("huge.bin is larger than 32 MB.");
  await tab.button("Remove unwanted").click();
  await tab.send("Look");

  const [parts] = await model.reply("Seen");
  assert.deepEqual(
    parts.map((part) => part.text ?? part.image_url.url),
    [
      ...[
        "[Attached: dot.png]",
        `data:image/png;base64,${PNG}`,
        "[Attached: a.zip]",
        "[Its content is not available.]",
      ],
      ...["[Attached: notes.txt]", "pasted", "[Attached: notes.txt]", "dropped é", "Look"],
    ],
  );
  await tab.shows("Look", "Seen");
  await tab.page.reload();
  await tab.page.waitForFunction(() => document.querySelector("[role=log] img")?.naturalWidth === 1);
  const download = tab.page.waitForEvent("download");
  await tab.button("notes.txt").last().click();
  assert.equal(await textOf(await (await download).createReadStream()), "dropped é");

  const stored = await tab.page.evaluate(async (id) => {
    const { client } = await import("/static/client.js");
    return (await client.readTranscript(id)).map((entry) => entry.message).join();
  }, tab.chatId);
  assert.match(stored, /notes\.txt/);
  assert.doesNotMatch(stored, /pasted|base64/);
});

test("a PDF goes to the model whole, and text from Windows as text", async (t) => {
  const tab = await open(t);
  const text = "\ufeffé\r\nb";
  const utf16 = Buffer.from(text, "utf16le");
  await pick(tab, file("a.pdf", "application/pdf", "%PDF-1.4"), file("8", "", text), file("16", "", utf16));
  await tab.send("");
  const [parts] = await model.reply("Read");
  const pdf = { filename: "a.pdf", file_data: `data:application/pdf;base64,${btoa("%PDF-1.4")}` };
  assert.deepEqual(
    parts.map((part) => part.text ?? part.file),
    ["[Attached: a.pdf]", pdf, "[Attached: 8]", "é\r\nb", "[Attached: 16]", "é\r\nb"],
  );
});

test("an attachment that the model refuses does not fail later turns", async (t) => {
  const tab = await open(t);
  await pick(tab, file("bad.png", "image/png", "not an image"));
  await tab.send("Look");
  await model.next();
  await tab.button("Stop").click();
  await tab.shows("Look", "Stopped. Retry");
  await tab.send("Again");
  const call = await model.next();
  assert.equal(call.texts[0][1].type, "image_url");
  call.refuse();
  await tab.shows("Look", "Stopped.", "Again", /^The model refused this/);
  await tab.send("Never mind");
  const cut = "[This answer was cut off.]";
  assert.deepEqual(await model.reply("Fine"), ["Look", cut, "Again", cut, "Never mind"]);
});

test("an approval survives a reload, and only what is approved runs, once", async (t) => {
  const tab = await open(t);
  await tab.send("Write");
  (await model.next()).callTools(email("wanted"), email("unwanted"), ["roll_dice", '{"count": '], ["nothing", {}]);
  await tab.lists("Write Needs you");
  await tab.page.reload();
  await tab.has(".approval p", ["Send this email? To: a@example.com Subject: wanted Hello"]);
  assert.equal(emailsSent("wanted"), 0);
  await tab.button("Approve").click();
  await tab.has(".approval p", [/Subject: unwanted/]);
  await tab.button("Reject").click();

  const call = await model.next();
  const results = [
    /^send_email Done/,
    /^send_email Not run: the user rejected/,
    /^roll_dice Not run/,
    /^nothing Not run/,
  ];
  call.say("All");
  await tab.shows("Write", ...results, "All", "Answering…");
  call.breakOff();
  await tab.button("Retry").click();
  await model.reply("All done");
  await tab.shows("Write", ...results, "All done");
  assert.deepEqual([emailsSent("wanted"), emailsSent("unwanted")], [1, 0]);

  await tab.send("Thanks");
  await model.reply("Welcome");
  await tab.shows("Write", ...results, "All done", "Thanks", "Welcome");
  await tab.button("Regenerate").last().click();
  await model.reply("In a copy");
  await tab.shows("Write", ...results, "All done", "Thanks", "In a copy");
});

test("the second half of a double click does not approve the next email", async (t) => {
  const tab = await open(t);
  await tab.send("Write");
  (await model.next()).callTools(email("read"), email("unread"));
  await tab.button("Approve").click();
  await tab.has(".approval p", [/Subject: unread/]);
  await tab.button("Approve").hover();
  await tab.page.mouse.down({ clickCount: 2 });
  await tab.page.mouse.up({ clickCount: 2 });
  await tab.button("Reject").click();
  assert.equal((await model.reply("Done")).at(-1), "Not run: the user rejected it.");
});

test("Stop withdraws an approval, and the chat goes on", async (t) => {
  const tab = await open(t);
  await tab.send("Write");
  (await model.next()).callTools(["roll_dice", { count: 1 }], email("stopped"));
  await tab.button("Approve").waitFor();
  await tab.button("Stop").click();
  await tab.shows("Write", /^roll_dice \d$/, "send_email No result", "Stopped.");
  await tab.send("Next");
  const heard = await model.reply("Fine");
  const rolled = heard[2];
  const none = "The turn ended before this call had a result.";
  assert.deepEqual(heard, ["Write", "", rolled, none, "[The user wrote again first.]", "Next"]);
  await tab.shows("Write", `roll_dice ${rolled}`, "send_email No result", "Stopped.", "Next", "Fine");
});

test("steering joins the running turn, and a queued message waits for its own", async (t) => {
  const tab = await open(t);
  await tab.send("Plan");
  const first = await model.next();
  await tab.send("Later");
  await tab.box.fill("Shorter");
  await tab.button("Steer").click();
  await tab.shows("Plan", "Answering…", "Later", "Queued", "Shorter", "Queued");
  first.end("Long");

  const second = await model.next();
  assert.deepEqual(second.texts, ["Plan", "Long", "Shorter"]);
  second.say("Short");
  await tab.shows("Plan", "Long", "Shorter", "Short", "Answering…", "Later", "Queued");
  second.end("");
  await model.reply("Last");
  await tab.shows("Plan", "Long", "Shorter", "Short", "Later", "Last");
  await tab.page.reload();
  await tab.shows("Plan", "Long", "Shorter", "Short", "Later", "Last");
});

test("steering that a stopped turn had taken is shown and told once", async (t) => {
  const tab = await open(t);
  await tab.send("Plan");
  const first = await model.next();
  await tab.send("Shorter", "Control+Enter");
  await tab.shows("Plan", "Answering…", "Shorter", "Queued");
  first.end("Long");
  await model.next();
  await tab.button("Stop").click();
  await tab.shows("Plan", "Long", "Shorter", "Stopped. Retry");
  await tab.draft("");
  await tab.send("Next");
  assert.deepEqual(await model.reply("Fine"), ["Plan", "Long", "Shorter", "[This answer was cut off.]", "Next"]);
});

test("edit and regenerate make copies, with the files, and keep the original", async (t) => {
  const tab = await open(t);
  await pick(tab, file("a.txt", "text/plain", "inside"));
  await chatOf(tab, "One", "1", "Two", "2");
  const one = "[Attached: a.txt]\n\ninside\n\nOne";

  await tab.button("Edit").last().click();
  await tab.page.getByLabel("Edited message").fill("Deux");
  await tab.button("Send edit").click();
  assert.deepEqual(await model.reply("II"), [one, "1", "Deux"]);
  await tab.shows("One", "1", "Deux", "II");

  await tab.button("Regenerate").first().click();
  assert.deepEqual(await model.reply("Uno"), [one]);
  await tab.shows("One", "Uno");
  await tab.lists("One (3)", "One (2)", "One");
  await tab.sidebar.getByRole("link", { name: "One", exact: true }).click();
  await tab.shows("One", "1", "Two", "2");
});

test("a copy that starts among failed turns keeps their questions and files", async (t) => {
  const tab = await open(t);
  await chatOf(tab, "One", "1");
  await pick(tab, file("a.txt", "text/plain", "inside"));
  for (const text of ["Two", "Three"]) {
    await tab.send(text);
    (await model.next()).refuse(503);
  }
  await tab.shows("One", "1", "Two", /broke off\.$/, "Three", /Retry$/);
  await tab.button("Edit").last().click();
  await tab.page.getByLabel("Edited message").fill("Trois");
  await tab.button("Send edit").click();
  assert.deepEqual(await model.reply("III"), ["One", "1", "[Attached: a.txt]\n\ninside\n\nTwo\n\nTrois"]);
  await tab.shows("One", "1", "Two Trois", "III");
});

test("the sidebar pages, renames and follows another tab, and each chat keeps its draft", async (t) => {
  const tab = await open(t);
  const titles = Array.from({ length: 32 }, (_, index) => `Chat ${index}`);
  for (const title of titles.toReversed()) {
    await tab.call("createRecord", { agent: AGENT, title });
  }
  await tab.page.reload();
  await tab.lists(...titles.slice(0, 30));
  await tab.button("Show more").click();
  await tab.lists(...titles);

  const other = await openTab(tab.page.context(), app.url);
  await tab.box.fill("For a new chat");
  await tab.sidebar.getByRole("link", { name: "Chat 31" }).click();
  await tab.draft("");
  await tab.button("Rename Chat 31").click();
  await tab.page.keyboard.type("  Renamed \n");
  await tab.has("h1", ["Renamed"]);
  await tab.send("Hello");
  const call = await model.next();
  await other.lists("Renamed Answering", ...titles.slice(0, 29));
  call.end("Hi");
  await other.lists("Renamed", ...titles.slice(0, 29));
  await tab.page.goBack();
  await tab.draft("For a new chat");
});

test("earlier messages load without moving the view", async (t) => {
  const tab = await open(t);
  const sessionId = await tab.call("createRecord", { agent: AGENT });
  const texts = [];
  for (let number = 0; number < 35; number++) {
    await tab.call("submit", { sessionId, agent: AGENT, input: `Q${number}` });
    await model.reply(`A${number}`);
    texts.push(`Q${number}`, `A${number}`);
  }
  await tab.page.goto(`${app.url}/#${sessionId}`);
  await tab.log.getByText("A34").waitFor();
  await tab.scroll();
  await tab.button("Earlier messages").scrollIntoViewIfNeeded();
  const top = tab.log.getByText(await tab.log.locator(".markdown").first().innerText(), { exact: true });
  const { y } = await top.boundingBox();
  await tab.button("Earlier messages").click();
  await tab.shows(...texts);
  await tab.scroll();
  assert.ok(Math.abs((await top.boundingBox()).y - y) < 2);
});

test("hostile text and files run nothing and fetch nothing", async (t) => {
  const tab = await open(t);
  const bait = [];
  tab.page.context().on("request", (request) => request.url().includes("bait") && bait.push(request.url()));
  const tag = "<img src=/bait onerror=alert(1)>";
  await pick(tab, file(`${tag}.svg`, "image/svg+xml", '<svg onload="alert(1)"/>'), file("..", "text/html", tag));
  await tab.send(tag);
  const links = `[run](javascript:alert(1)) ![pixel](${app.url}/bait) [sign](/sign-in)`;
  await model.reply(`${tag}\n\n${links}\n\n| a &amp; b |\n|--:|\n| **c** |`);
  await tab.shows(tag, `${tag} [run](javascript:alert(1)) pixel [sign](/sign-in) a & b c`);
  await tab.lists(tag);
  await tab.has(".attachment", [`${tag}.svg`, ".."]);
  await tab.has(".markdown :is(a, strong), img, iframe", ["pixel", "c"]);
  assert.deepEqual(bait, []);
  await tab.send("Deep");
  await model.reply(`${"*".repeat(10_000)}bottom${"*".repeat(10_000)}`);
  await tab.log.getByText("bottom").waitFor();
  const policy = (await tab.page.reload()).headers()["content-security-policy"];
  assert.match(policy, /^default-src 'none'; script-src 'self';/);
});

test("whatever a user token submits is answered and shown", async (t) => {
  const tab = await open(t);
  await chatOf(tab, "Hi", "Hello");
  const wrongFiles = '{"id": "x", "text": "t", "files": [null]}';
  const missing = '{"id": "y", "text": "t", "files": [{"id": "", "name": "gone", "type": "image/png"}]}';
  for (const [input, heard] of [
    ["", "[Empty]"],
    ["null", "null"],
    [wrongFiles, wrongFiles],
    [missing, "[Attached: gone]\n\n[Its content is not available.]\n\nt"],
    ["[ ".repeat(2 ** 20), `${"[ ".repeat(50_000)}\n[The rest is left out.]`],
  ]) {
    await tab.call("submit", { sessionId: tab.chatId, agent: AGENT, input });
    assert.equal((await model.reply("ok")).at(-1), heard);
  }
  await tab.shows("Hi", "Hello", "ok", "null", "ok", wrongFiles, "ok", "t", "ok", /^\[ \[/, "ok");

  await tab.send("x ".repeat(50_001));
  await tab.alert("A message can have 100,000 characters, and this has 100,001.");
  await tab.draft("x ".repeat(50_001));
});

test("two users are apart, and a token needs the cookie and the page's own origin", async (t) => {
  const [ann, bob] = [await open(t), await open(t)];
  await chatOf(ann, "Secret", "Kept");
  await bob.page.goto(ann.page.url());
  await bob.notice("This chat does not exist, or has been deleted.");
  await bob.sidebar.getByText("No chats yet").waitFor();
  await bob.shows();

  const [{ name, value }] = await ann.page.context().cookies();
  const status = async (headers) => (await fetch(`${app.url}/token`, { method: "POST", headers })).status;
  const ours = { "X-Requested-With": "chat" };
  const forged = value.replace(/^[^.]+/, btoa('{"user": ["guest-1", ""]}'));
  assert.equal(await status({ ...ours, Cookie: `${name}=${value}` }), 200);
  assert.equal(await status({ Cookie: `${name}=${value}` }), 403);
  assert.equal(await status({ ...ours, Cookie: `${name}=${forged}` }), 401);
  assert.equal(await status(ours), 401);
});

async function checkAccessibility({ page }) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => globalThis.axe.run());
    assert.deepEqual(
      violations.flatMap(({ id, nodes }) => nodes.map((node) => `${colorScheme}: ${id}: ${node.html}`)),
      [],
    );
  }
}

test("the keyboard alone does everything, and axe finds no fault", async (t) => {
  const tab = await open(t);
  const { keyboard } = tab.page;
  const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);
  async function press(name) {
    for (let presses = 0; !(await hasFocus(tab.button(name).last())); presses++) {
      assert.ok(presses < 30, `Tab does not reach ${name}`);
      await keyboard.press("Shift+Tab");
    }
    await keyboard.press("Enter");
  }
  await tab.page.locator("#message:focus").waitFor();
  await keyboard.type("Two");
  await keyboard.press("Shift+Enter");
  await tab.box.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await keyboard.type("lines\n");
  const call = await model.next();
  assert.deepEqual(call.texts, ["Two\nlines"]);
  call.say("# Title\n\n[a link](https://example.com) and `code`\n\n> quoted");
  call.callTools(email("keyboard"));
  await tab.lists("Two lines Needs you");
  await checkAccessibility(tab);

  await press("Approve");
  await model.next();
  await press("Stop");
  await press("Retry");
  await model.reply("Sent");
  await tab.button("Regenerate").waitFor();
  assert.ok(await hasFocus(tab.box));
  await press("Edit");
  await tab.page.locator(".question textarea:focus").waitFor();
  await keyboard.press("Control+A");
  await keyboard.type("Edited\n");
  await model.reply("Again");
  await tab.shows("Edited", "Again");

  await press("Rename Two lines");
  await tab.page.locator("nav input:focus").waitFor();
  await keyboard.type("Old\n");
  await tab.has("nav a:focus", ["Old"]);
  tab.page.on("dialog", (dialog) => dialog.accept());
  await keyboard.press("Tab");
  await keyboard.press("Tab");
  await keyboard.press("Enter");
  await tab.lists("Two lines (2)");
});

test("at phone width nothing overflows, and the sidebar is a drawer", async (t) => {
  const tab = await open(t, { viewport: { width: 340, height: 640 }, hasTouch: true, isMobile: true });
  const wide = "w".repeat(200);
  await pick(tab, file(wide, "text/plain", "text"));
  await tab.box.fill(wide);
  await tab.button("Send").tap();
  const call = await model.next();
  call.say(`\`\`\`\n${wide}\n\`\`\`\n\n| ${wide} |\n|-|\n| a |\n\n${wide}`);
  call.callTools(email(wide));
  await tab.button("Approve").waitFor();
  const overflows = (all) => all.map((each) => each.scrollWidth > each.clientWidth || each.clientWidth > 340);
  assert.deepEqual(await tab.page.locator("html, [role=log], .box").evaluateAll(overflows), [false, false, false]);

  assert.equal(await tab.sidebar.isVisible(), false);
  await tab.button("Chats").tap();
  await tab.lists(/Needs you$/);
  await checkAccessibility(tab);
  await tab.sidebar.getByRole("link", { name: "New chat" }).tap();
  await tab.sidebar.waitFor({ state: "hidden" });
  await tab.has("h1", ["New chat"]);
});
