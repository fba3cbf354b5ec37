// LangGraph as a peer. It answers the requests of ../langgraph.go, one JSON object a line.
import { env, stdin, stdout } from "node:process";
import { createInterface } from "node:readline";

import { Annotation, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import pg from "pg";

const pool = new pg.Pool({ connectionString: env.DATABASE_URL, max: Number(env.POOL_SIZE) });
const checkpointer = env.SESSIOND_URL
  ? new (await import("sessiond/langgraph")).SessiondSaver()
  : new PostgresSaver(pool);
const lean = env.GRAPH === "lean";

// The next reply of each thread. In the config it would be stored with the checkpoint.
const replies = new Map();

const PlainState = Annotation.Root({
  messages: Annotation({ reducer: (history, added) => history.concat(added), default: () => [] }),
});
const graph = new StateGraph(lean ? PlainState : MessagesAnnotation)
  .addNode("answer", (_state, config) => ({
    messages: [{ role: "assistant", content: replies.get(config.configurable.thread_id) }],
  }))
  .addEdge(START, "answer")
  .compile({ checkpointer });

async function run({ op, thread, texts }) {
  if (op === "setup") {
    await checkpointer.setup?.();
    return [];
  }
  const config = { configurable: { thread_id: thread }, durability: lean ? "exit" : undefined };
  if (op === "read") {
    return (await graph.getState(config)).values.messages;
  }
  replies.set(thread, texts.pop());
  const messages = texts.map((content, i) => ({ role: i % 2 ? "assistant" : "user", content }));
  const state = await graph.invoke({ messages }, config);
  replies.delete(thread);
  return state.messages;
}

for await (const line of createInterface({ input: stdin })) {
  const request = JSON.parse(line);
  run(request)
    .then((messages) => ({ messages: messages.length, last: messages.at(-1)?.content }))
    .catch((error) => ({ error: String(error) }))
    .then((response) => stdout.write(JSON.stringify({ thread: request.thread, ...response }) + "\n"));
}
await pool.end();
