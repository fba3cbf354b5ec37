// What the frameworks' drivers have in common. Their contract is in sdk/scenarios/frameworks/README.md.

import { createInterface } from "node:readline";

import { Client } from "sessiond";
import { Worker } from "sessiond/worker";

export const MODEL = process.env.MODEL;
export const MODEL_URL = process.env.OPENAI_BASE_URL;
export const MAX_MODEL_CALLS = 200;

/** The whole body of each tool. It rejects if the scenario makes the tool fail. */
export async function callTool(name, args) {
  const body = JSON.stringify({ name, arguments: args, startedMs: Date.now() });
  const response = await fetch(process.env.TOOLS_URL, { method: "POST", body });
  const text = await response.text();
  if (!response.ok) {
    throw new Error(text);
  }
  return text;
}

/** Obeys the commands on stdin until it ends. */
export function drive({
  durable,
  run,
  append,
  read,
  toInput = (text) => text,
  fromEvents = (events) => events.join(""),
  fromAnswer = (answer) => answer,
  fromQuestion = JSON.parse,
  toApproval = (approved) => (approved ? "yes" : "no"),
}) {
  // A framework's logs must not get among the replies.
  console.log = console.info = console.debug = console.error;
  const client = new Client();
  const runs = new Map();
  const handlers = {
    durable,
    plain: (turn) => run(turn.sessionId, turn.input, { signal: turn.signal }),
    withoutSignal({ sessionId, input }) {
      runs.set(sessionId, run(sessionId, input, {}));
      return runs.get(sessionId);
    },
  };
  const commands = {
    work: ({ agent, handler, leaseMs }) => void new Worker(client, { agent, leaseMs }).run(handlers[handler]),
    run: ({ sessionId, text, image, limit }) => run(sessionId, text, { image, limit }),
    awaitRun: async ({ sessionId }) => void (await Promise.allSettled([runs.get(sessionId)])),
    append: async ({ sessionId, text }) => void (await append(sessionId, text)),
    read: ({ sessionId }) => read(sessionId),
    toInput: ({ value }) => toInput(value),
    fromEvents: ({ value }) => fromEvents(value),
    fromAnswer: ({ value }) => fromAnswer(value),
    fromQuestion: ({ value }) => fromQuestion(value),
    toApproval: ({ value }) => toApproval(value),
  };

  async function obey({ id, op, ...fields }) {
    let reply;
    try {
      reply = { result: (await commands[op](fields)) ?? null };
    } catch (error) {
      console.error(error);
      reply = { error: { reason: error.reason ?? "", message: String(error) } };
    }
    process.stdout.write(`${JSON.stringify({ id, ...reply })}\n`);
  }

  createInterface({ input: process.stdin })
    .on("line", (line) => obey(JSON.parse(line)))
    .on("close", () => process.exit());
}
