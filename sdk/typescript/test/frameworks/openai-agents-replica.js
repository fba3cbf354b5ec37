// One replica of an agent, as a process of its own. It runs one turn, and prints how the turn ended.

import { parseArgs } from "node:util";

import { Agent, RunState, run, setTracingDisabled, tool } from "@openai/agents";
import { ScriptedModel, assistantMessage, functionCall, modelResponder } from "@openai/agents/testing";
import { Client, toJson } from "sessiond";
import { SessiondSession } from "sessiond/openai-agents";
import { Worker } from "sessiond/worker";
import { z } from "zod";

import { callsOf } from "../calls.js";

setTracingDisabled(true);

const text = { type: "string" };
const { session, input, resumes, approval } = parseArgs({
  options: { session: text, input: text, resumes: text, approval: { type: "boolean" } },
}).values;

// The test holds a replica inside its turn by leaving its stdin open.
const released = new Promise((resolve) => process.stdin.on("end", resolve).resume());

const pay = tool({
  name: "pay",
  description: "Pays a bill.",
  parameters: z.object({ bill: z.string() }),
  needsApproval: Boolean(approval),
  execute: ({ bill }) => released.then(() => `paid ${bill} in process ${process.pid}`),
});

const reply = modelResponder(({ request }) =>
  request.input.at(-1).type === "function_call_result"
    ? [assistantMessage(`saw ${request.input.length} items`)]
    : [functionCall("pay", { bill: input }, { callId: `call-${input}` })],
);
const agent = new Agent({ name: "clerk", model: new ScriptedModel([reply, reply]), tools: [pay] });

async function handler(turn) {
  let input = turn.input;
  if (turn.resumes) {
    input = await RunState.fromString(agent, turn.state);
    for (const request of input.getInterruptions()) {
      input[turn.input === "yes" ? "approve" : "reject"](request);
    }
  }
  const result = await run(agent, input, { session: new SessiondSession(turn), signal: turn.signal });
  if (result.interruptions.length > 0) {
    turn.state = result.state.toString();
    turn.suspend();
    return `May I call ${result.interruptions[0].name}?`;
  }
  turn.state = "";
  return result.finalOutput;
}

const client = new Client("", {
  fetch(target, request) {
    callsOf(target, request).forEach(({ name }) => process.send(name));
    return fetch(target, request);
  },
});
const turn = await new Worker(client, { agent: "clerk" }).runTurn(session, { input, resumes, waitMs: 60_000 }, handler);
console.log(JSON.stringify(toJson(turn)));
