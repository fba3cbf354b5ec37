import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from "@langchain/core/callbacks/base";
import { getConfig } from "@langchain/langgraph";

import { invalid } from "../check.js";
import { currentScope } from "./internals.js";

const QUIET_TAGS = ["nostream", "langsmith:nostream"];

/** Follows a graph's run: where its tasks are, and what its models stream. */
export class Watcher extends BaseCallbackHandler {
  readonly name = "sessiond";
  readonly lc_prefer_streaming = true;
  override awaitHandlers = true;
  override raiseError = true;
  readonly #places = new Map<string, string>();

  /** Names the task that the caller is inside, the same in each run. Its namespace has ids that may differ. */
  place(namespace = (getConfig()?.metadata?.langgraph_checkpoint_ns ?? "") as string): string {
    const cut = namespace.lastIndexOf("|");
    return this.#places.get(namespace) ?? (cut < 0 ? namespace : this.#outer(namespace) + namespace.slice(cut));
  }

  override handleChainStart(...[, , , , , metadata]: unknown[]): void {
    const about = (metadata ?? {}) as Record<string, unknown>;
    const namespace = about.langgraph_checkpoint_ns;
    if (typeof namespace === "string" && !this.#places.has(namespace)) {
      const task = JSON.stringify([about.langgraph_step, about.langgraph_node, about.langgraph_path]);
      this.#places.set(namespace, this.#outer(namespace) + task);
    }
  }

  override handleChatModelStart(...[, , runId, , , tags = []]: unknown[]): void {
    const scope = currentScope();
    if (scope && !scope.stream) {
      throw notAStep("model");
    }
    if (scope?.stream && !scope.stream.runId) {
      scope.stream.runId = runId as string;
      scope.stream.quiet ||= QUIET_TAGS.some((tag) => (tags as string[]).includes(tag));
    }
  }

  override handleToolStart(): void {
    if (currentScope()?.within === "") {
      throw notAStep("tool");
    }
  }

  override async handleLLMNewToken(token: string, ...[, runId, , , fields]: unknown[]): Promise<void> {
    const stream = currentScope()?.stream;
    const { chunk } = (fields ?? {}) as HandleLLMNewTokenCallbackFields;
    if (stream && stream.runId === runId) {
      // A token may also be a part of a tool's arguments.
      await stream.emit(chunk && "message" in chunk ? chunk.message.text : token);
    }
  }

  #outer(namespace: string): string {
    return this.place(namespace.slice(0, Math.max(namespace.lastIndexOf("|"), 0)));
  }
}

function notAStep(what: string): Error {
  return invalid(
    `a ${what} call cannot be made a step. Call it with invoke, and load one copy of @langchain/core, as an ES module`,
  );
}
