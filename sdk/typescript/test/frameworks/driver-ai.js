// The AI SDK's driver for sdk/scenarios/frameworks, for the version in AI_VERSION.

import { randomUUID } from "node:crypto";

import { z } from "zod";

import "./ai-version.js";
import { MAX_MODEL_CALLS, MODEL, MODEL_URL, callTool, drive } from "./driving.js";

const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
const { stepCountIs, tool } = await import("ai");
const { durableChat } = await import("sessiond/ai/worker");

const lookup = tool({ inputSchema: z.object({ key: z.string() }), execute: (input) => callTool("lookup", input) });
const refund = tool({
  inputSchema: z.object({ order: z.string() }),
  needsApproval: true,
  execute: (input) => callTool("refund", input),
});

drive({
  durable: durableChat(
    {
      model: createOpenAICompatible({ name: "scripted", baseURL: MODEL_URL, includeUsage: true })(MODEL),
      tools: { lookup, refund },
      stopWhen: stepCountIs(MAX_MODEL_CALLS),
      maxRetries: 0,
    },
    { staffOnly: ["refund"] },
  ),
  toInput: (text) => JSON.stringify({ id: randomUUID(), role: "user", parts: [{ type: "text", text }] }),
  fromEvents: (events) =>
    events
      .map((event) => JSON.parse(event))
      .map((chunk) => (chunk.type === "text-delta" && !chunk.repeated ? chunk.delta : ""))
      .join(""),
});
