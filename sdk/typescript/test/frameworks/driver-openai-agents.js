// The OpenAI Agents SDK, for the scenarios in sdk/scenarios/frameworks.

import { Agent, OpenAIChatCompletionsModel, run, setTracingDisabled, tool, user } from "@openai/agents";
import OpenAI from "openai";
import { SessiondSession, durableAgent } from "sessiond/openai-agents";
import { z } from "zod";

import { MAX_MODEL_CALLS, MODEL, MODEL_URL, callTool, drive } from "./driving.js";

setTracingDisabled(true);

const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL: MODEL_URL, maxRetries: 0 }), MODEL);
const lookup = tool({
  name: "lookup",
  description: "Looks a key up.",
  parameters: z.object({ key: z.string() }),
  execute: (args) => callTool("lookup", args),
});
const refund = tool({
  name: "refund",
  description: "Refunds an order.",
  parameters: z.object({ order: z.string() }),
  needsApproval: true,
  execute: (args) => callTool("refund", args),
});
const plain = new Agent({ name: "support", model, tools: [lookup] });

drive({
  durable: durableAgent(plain.clone({ tools: [lookup, refund] }), { maxTurns: MAX_MODEL_CALLS }),
  async run(sessionId, text, { image, limit, signal }) {
    const input = image
      ? [
          user([
            { type: "input_text", text },
            { type: "input_image", image },
          ]),
        ]
      : text;
    const sessionInputCallback = limit ? (history, added) => [...history.slice(-limit), ...added] : undefined;
    const session = new SessiondSession({ sessionId });
    return (await run(plain, input, { session, signal, sessionInputCallback, maxTurns: MAX_MODEL_CALLS })).finalOutput;
  },
  append: (sessionId, content) => new SessiondSession({ sessionId }).addItems([{ role: "user", content }]),
  read: async (sessionId) => (await new SessiondSession({ sessionId }).getItems()).map(({ content }) => content),
});
