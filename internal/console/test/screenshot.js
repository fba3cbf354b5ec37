// Takes the README's picture, of made-up sessions on a real server.
import { client, launchBrowser, said, startServer } from "./harness.js";

const [browser, server] = await Promise.all([launchBrowser(), startServer({ secured: true })]);
try {
  const { hold, rpc, token } = client(server, server.key("acme", "admin"));
  const others = [
    ["refund-2207", "billing", "SUSPENDED"],
    ["refund-2214", "billing", "SUCCEEDED"],
    ["review-pr-981", "reviewer", "FAILED"],
    ["trip-lisbon", "planner", "SUCCEEDED"],
  ];
  for (const [id, agent, outcome] of others) {
    await (
      await (await hold(id, { agent })).begin("Hello")
    ).complete([said("USER", "Hello"), said("ASSISTANT", "Hello")], { outcome: `TURN_STATE_${outcome}` });
  }

  const sessionId = "order-48213";
  const held = await hold(sessionId, {
    holder: "support-7d9f-2",
    labels: { user: "u-1042", channel: "web" },
    lease: "30s",
  });
  const question = "My order was due on Tuesday. Where is it?";
  await (
    await held.begin(question)
  ).complete(
    [
      said("USER", question),
      {
        ...said("ASSISTANT", "Let me check with the carrier."),
        toolUses: [{ id: "c1", name: "track_parcel", input: { order: 48213 } }],
      },
      {
        role: "TOOL",
        toolResults: [{ toolUseId: "c1", content: '{"status": "held at depot", "reason": "no flat number"}' }],
      },
      said("ASSISTANT", "It is waiting at the depot, because the address has no flat number. Which flat is it?"),
    ],
    { usage: { iterations: 2, promptTokens: 1874, completionTokens: 96 } },
  );
  await (
    await held.begin("Flat 4B. Can it come tomorrow?")
  ).emit("Thank you. I have added flat 4B, ", "and the carrier has a slot tomorrow between");
  await rpc("TurnService/Submit", { sessionId, agent: "support", input: "Please email me the tracking link too." });
  await rpc("TaskService/PutTask", {
    task: {
      taskId: "rebook-1",
      sessionId,
      name: "carrier",
      description: "Book a new delivery slot.",
      state: "TASK_STATE_RUNNING",
    },
  });

  const page = await browser.newPage({ viewport: { width: 1200, height: 740 }, reducedMotion: "reduce" });
  await page.goto(`${server.url}/console/#session=${sessionId}`);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByText("slot tomorrow").waitFor();
  await page.getByText("tracking link").waitFor();
  await page.screenshot({ path: process.argv[2] });
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
