import { invalid } from "../check.js";
import { type Handler, durable } from "../worker/handler.js";
import { GraphTurn } from "./graph-turn.js";
import { type DurableGraphOptions, type Graph, type Runnable, compiledOf } from "./graph-types.js";
import { unseenBreakpoint } from "./interrupts.js";
import { fieldOf } from "./messages.js";
import { SessiondSaver } from "./saver.js";

/**
 * Returns a durable handler that runs the graph on the thread of each turn's session.
 *
 * A later attempt goes on from the last checkpoint. The graph's model and tool calls are steps, so those of a node that
 * runs again are not made again. Each `interrupt` is a wait.
 */
export function durableGraph<Output, Runtime = undefined>(
  graph: Graph<Output>,
  options: DurableGraphOptions<Output, Runtime> = {},
): Handler<Runtime> {
  const given = graph as unknown as Runnable;
  check(given, options);
  const saver = new SessiondSaver({ serde: fieldOf(given.checkpointer, "serde") as SessiondSaver["serde"] });
  const copy = Object.assign(given.withConfig({}), { checkpointer: saver, store: given.store });
  return durable((turn) => new GraphTurn(copy, saver, options, turn).run());
}

function check(graph: Runnable, { input, repeatable = [] }: { input?: unknown; repeatable?: unknown }): void {
  if (typeof graph?.withConfig !== "function" || !compiledOf(graph).channels) {
    throw invalid("durableGraph needs a compiled graph or an agent; call compile() first");
  }
  const compiled = compiledOf(graph);
  if (!input && !fieldOf(compiled.channels, "messages")) {
    throw invalid("the graph's state has no messages; give durableGraph an input function");
  }
  if (!Array.isArray(repeatable)) {
    throw invalid("repeatable is not an array of tools' names");
  }
  const subgraphs = [...compiled.getSubgraphs(undefined, true)].map(([, subgraph]) => subgraph);
  if (
    compiled.interruptAfter?.length ||
    subgraphs.some((each) => each.interruptAfter?.length || each.interruptBefore?.length)
  ) {
    throw unseenBreakpoint();
  }
}
