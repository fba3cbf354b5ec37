// The OpenAI Agents SDK on sessiond: a session for its runs, and an agent as a durable handler.

export { type DurableAgentOptions, durableAgent } from "./openai-agents/durable-agent.js";
export { SessiondSession, type SessiondSessionOptions } from "./openai-agents/session.js";
