// A process that writes to a thread: `chat <thread> <name> <turns>`, or `compact <thread> <bytes>`.

import { RemoveMessage } from "@langchain/core/messages";
import { REMOVE_ALL_MESSAGES } from "@langchain/langgraph";
import { Client } from "sessiond";
import { SessiondSaver } from "sessiond/langgraph";
import { Worker } from "sessiond/worker";

import { asks, says, sequence, thread } from "./langgraph-parts.js";

const [mode, id, ...rest] = process.argv.slice(2);

async function chat(name, turns) {
  const graph = sequence({ reply: () => says("heard") }, { checkpointer: new SessiondSaver() });
  const worker = new Worker(new Client(), { agent: "chat" });
  const handler = async ({ input }) => void (await graph.invoke(asks(input), thread(id)));
  for (let turn = 0; turn < turns; turn++) {
    await worker.runTurn(id, { input: `${name} ${turn} ${"x".repeat(500)}`, waitMs: 120_000 }, handler);
  }
  await worker.close();
}

/** Replaces the history with one that takes several calls to store, and dies when the first of them is done. */
async function compact(bytes) {
  const client = new Client();
  const writeRecord = client.writeRecord.bind(client);
  client.writeRecord = async (sessionId, write) => {
    const record = await writeRecord(sessionId, write);
    if (Object.values(write.values).reduce((sum, { length }) => sum + length, 0) > bytes / 2) {
      process.kill(process.pid, "SIGKILL");
    }
    return record;
  };
  const summary = [new RemoveMessage({ id: REMOVE_ALL_MESSAGES }), ...says("s".repeat(bytes)).messages];
  const graph = sequence({ reply: () => ({ messages: summary }) }, { checkpointer: new SessiondSaver({ client }) });
  await graph.invoke(asks("compact"), { ...thread(id), durability: "sync" });
}

await { chat, compact }[mode](...rest);
