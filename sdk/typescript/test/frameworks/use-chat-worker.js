// The worker behind use-chat-page.js. It is a process of its own, so that a test can kill it.

import "./ai-version.js";

import { Client } from "sessiond";
import { Worker } from "sessiond/worker";
import { z } from "zod";

import { MODEL_URL, callTool } from "./driving.js";

const { stepCountIs, tool } = await import("ai");
const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
const { durableChat } = await import("sessiond/ai/worker");

const inputSchema = z.object({});
const tools = {
  lookup: tool({ inputSchema, execute: () => callTool("lookup") }),
  refund: tool({ inputSchema, needsApproval: true, execute: () => callTool("refund") }),
  waive: tool({ inputSchema, needsApproval: true, execute: () => callTool("waive") }),
  locate: tool({ inputSchema }),
  track: tool({ inputSchema, needsApproval: true }),
  shoot: tool({ inputSchema, execute: () => ({ photo: Buffer.alloc(3_500_000, "photo").toString("base64") }) }),
};
const model = createOpenAICompatible({ name: "scripted", baseURL: MODEL_URL })("scripted");
const handler = durableChat({ model, tools, stopWhen: stepCountIs(10), maxRetries: 0 }, { staffOnly: ["waive"] });

process.stdin.on("close", () => process.exit()).resume();
await new Worker(new Client(), { agent: process.env.AGENT, leaseMs: Number(process.env.LEASE_MS) }).run(handler);
