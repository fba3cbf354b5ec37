// LangGraph's driver for the shared scenarios. The durable handler is LangChain's agent, and the ordinary run a graph
// that is made by hand.

import { HumanMessage } from "@langchain/core/messages";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { emptyCheckpoint } from "@langchain/langgraph-checkpoint";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
import { SessiondSaver, durableGraph } from "sessiond/langgraph";
import { z } from "zod";

import { MAX_MODEL_CALLS, MODEL, MODEL_URL, callTool, drive } from "./driving.js";

const model = new ChatOpenAI({ model: MODEL, maxRetries: 0, configuration: { baseURL: MODEL_URL } });
const remote = (name, description, argument) =>
  tool((args) => callTool(name, args), { name, description, schema: z.object({ [argument]: z.string() }) });
const lookup = remote("lookup", "Looks up a key.", "key");
const refund = remote("refund", "Refunds an order.", "order");
const recursionLimit = 3 * MAX_MODEL_CALLS;

const middleware = [humanInTheLoopMiddleware({ interruptOn: { refund: true } })];
const agent = createAgent({ model, tools: [lookup, refund], middleware });

const checkpointer = new SessiondSaver();
const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", async ({ messages }) => ({ messages: await model.bindTools([lookup]).invoke(messages) }))
  .addNode("tools", new ToolNode([lookup]))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile({ checkpointer });

const thread = (id) => ({ configurable: { thread_id: id } });

drive({
  durable: durableGraph(agent, { config: { recursionLimit } }),
  async run(sessionId, text, { image, signal }) {
    const photo = { type: "image_url", image_url: { url: image } };
    const question = new HumanMessage({ content: image ? [{ type: "text", text }, photo] : text });
    const state = await graph.invoke({ messages: [question] }, { ...thread(sessionId), recursionLimit, signal });
    return state.messages.at(-1).text;
  },
  // Runs of one thread at the same time fork its history with any checkpointer, so each text is a checkpoint.
  async append(sessionId, text) {
    const checkpoint = { ...emptyCheckpoint(), channel_values: { text }, channel_versions: { text: 1 } };
    await checkpointer.put(thread(sessionId), checkpoint, { source: "update", step: -1, parents: {} }, { text: 1 });
  },
  async read(sessionId) {
    const texts = [];
    for await (const { checkpoint } of checkpointer.list(thread(sessionId))) {
      texts.unshift(checkpoint.channel_values.text);
    }
    return texts;
  },
});
