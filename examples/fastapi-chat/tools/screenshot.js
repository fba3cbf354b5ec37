// Retakes the README's screenshot, of the real app with its stand-in.

import { launchBrowser, openTab } from "../test/browser.js";
import { launcher } from "../test/launch.js";

const [run, browser] = await Promise.all([launcher(), launchBrowser()]);
try {
  await run.start();
  const context = await browser.newContext({ viewport: { width: 1100, height: 800 } });
  const tab = await openTab(context, `http://localhost:${run.port}`);
  const ask = async (text, until) => {
    await tab.send(text);
    await tab.log.getByText(until).waitFor();
  };
  const newChat = async () => {
    await tab.sidebar.getByRole("link", { name: "New chat" }).click();
    await tab.has("h1", ["New chat"]);
  };

  await ask("Roll two dice", "The tool says");
  await newChat();
  await ask("Give me a tour", "While I write this");
  await newChat();
  const menu = { name: "menu.txt", mimeType: "text/plain", buffer: Buffer.from("Soup of the day") };
  await tab.page.locator("input[type=file]").setInputFiles(menu);
  await ask("Plan Friday's lunch", "A real model would read text and images.");
  await ask("Email the team about it", "Send this email?");
  await tab.sidebar.getByText("Needs you").waitFor();
  await tab.page.mouse.move(0, 400);
  await tab.page.screenshot({ path: "screenshot.png" });
} finally {
  await Promise.all([run.stop("SIGINT"), browser.close()]);
}
