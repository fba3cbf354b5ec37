// For LangGraph: a checkpointer, and a compiled graph as a durable handler.

export { durableGraph } from "./durable-graph.js";
export type { DurableGraphOptions } from "./graph-types.js";
export { SessiondSaver, type SessiondSaverOptions } from "./saver.js";
