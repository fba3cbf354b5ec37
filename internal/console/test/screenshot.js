// Takes the README's pictures, of made-up sessions on a real server, into the directory that is named.
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { client, launchBrowser, said, startServer } from "./harness.js";
import { fail, sees, signIn, suspend } from "./helpers.js";

async function populate({ hold, rpc }) {
  const begin = async (sessionId, agent, title, input) => {
    const turn = await (await hold(sessionId, { agent })).begin(input);
    await rpc("RecordService/UpdateRecord", { sessionId, title });
    return { ...turn, messages: [said("USER", input), said("ASSISTANT", "Done.")] };
  };
  const trip = await begin("trip-lisbon", "support", "Change of dates", "Move my trip to May.");
  await trip.complete(trip.messages);
  await begin("sync-catalogue", "support", "Nightly import", "Import the supplier's catalogue.");
  await rpc("RecordService/RequestYield", { sessionId: "sync-catalogue", force: true });
  await fail(
    await begin("review-pr-981", "reviewer", "Review of the parser", "Review pull request 981."),
    "TOKEN_BUDGET_EXCEEDED",
    "the turn used 204,113 of 200,000 tokens",
  );
  const refund = await runRefund({ hold, rpc });
  const question = JSON.stringify({ tool: "issue_refund", arguments: { order: 2214, amount: "$240.00" } });
  await suspend(await begin("refund-2214", "billing", "Damaged monitor", "The screen came cracked."), {
    name: "approve",
    question,
  });
  await rpc("TurnService/Submit", {
    sessionId: "digest-week-1",
    agent: "digest",
    title: "Weekly digest",
    input: "Sum up the week.",
  });
  await begin("order-48213", "support", "Late parcel", "My order was due on Tuesday.");
  for (const [agent, holder, freeSlots] of [
    ["support", "support-1", 6],
    ["support", "support-2", 8],
    ["billing", "billing-2", 4],
  ]) {
    await rpc("WorkerService/Register", { agent, holder, freeSlots, lease: "600s" });
  }
  return refund;
}

// A turn that loses a worker, asks a person and calls a sub-agent. Its steps take real time, so that their bars have a length.
async function runRefund({ hold, rpc }) {
  const [sessionId, agent] = ["refund-2207", "billing"];
  const input = "I was charged twice for order 2207.";
  const { turn } = await rpc("TurnService/Submit", {
    sessionId,
    agent,
    input,
    title: "Charged twice",
    owner: "u-1042",
    maxAttempts: 3,
  });
  async function step(held, { turnId }, name, ms, usage) {
    await held.call("BeginStep", { turnId, name });
    await setTimeout(ms);
    await held.call("EndStep", { turnId, name, result: "{}", usage });
  }
  const first = await hold(sessionId, { agent, holder: "billing-1" });
  await first.next();
  await step(first, turn, "model:1", 1400, { promptTokens: 1874, completionTokens: 96 });
  await step(first, turn, "find_charges", 500);
  await first.call("Release", { begunTurnId: turn.turnId });

  const second = await hold(sessionId, { agent, holder: "billing-2" });
  const again = await second.next();
  await step(second, turn, "model:2", 1100, { promptTokens: 2210, completionTokens: 64 });
  await suspend(
    again,
    { name: "approve", question: "Refund $20.00?" },
    { name: "apology", call: { agent: "writer", input: "Apologise for the double charge." } },
  );
  const { claim } = await rpc("HolderService/ClaimNext", { agent: "writer", holder: "writer-1", wait: "60s" });
  const { turn: child } = await rpc("HolderService/NextTurn", { claim, wait: "60s" });
  await setTimeout(900);
  await rpc("HolderService/CompleteTurn", {
    claim,
    turnId: child.turnId,
    answer: "We are sorry for the double charge.",
  });
  await setTimeout(900);
  await rpc("TurnService/Answer", { sessionId, turnId: turn.turnId, name: "approve", answer: "yes" });

  const resumed = await second.next();
  await step(second, resumed, "issue_refund", 700);
  const answer = "I have refunded the second charge.";
  await resumed.complete([said("USER", input), said("ASSISTANT", answer)], { answer });
  return turn;
}

const [browser, server] = await Promise.all([launchBrowser(), startServer({ secured: true })]);
try {
  const token = server.keys("create", "--tenant=acme", "--role=admin", "--name=on-call");
  const { sessionId, turnId } = await populate(client(server, token));
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce" });
  await page.goto(server.url);
  await signIn(page, token);
  for (const text of ["issue_refund", "holder lost", "TOKEN_BUDGET", "Late parcel", "2 workers"])
    await sees(page, "li", text);
  await page.screenshot({ path: join(process.argv[2], "console.png") });

  await page.setViewportSize({ width: 1280, height: 1030 });
  await page.goto(`${server.url}/console/#session=${sessionId}&tab=turns&turn=${turnId}`);
  await sees(page, ".span-name", "issue_refund");
  await sees(page, ".session-row", "Late parcel");
  await page.screenshot({ path: join(process.argv[2], "console-timeline.png") });
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
