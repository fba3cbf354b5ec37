// The models, tools and graphs of LangGraph's tests.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { z } from "zod";

/** Gives its replies in order, or what a function makes of each prompt. A reply is a text, calls or an error. */
export class ScriptedModel extends BaseChatModel {
  /** What it was asked, as {@link linesOf} has it. */
  prompts = [];

  constructor(script) {
    super({});
    this.script = script;
  }

  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate(messages) {
    this.prompts.push(linesOf(messages));
    const reply = Array.isArray(this.script) ? this.script[this.prompts.length - 1] : await this.script(messages);
    if (reply instanceof Error) {
      throw reply;
    }
    const [content, calls] = typeof reply === "string" ? [reply, []] : ["", reply];
    const usage = { input_tokens: 10, output_tokens: 1, total_tokens: 11 };
    const message = new AIMessage({ content, tool_calls: calls, usage_metadata: usage });
    return { generations: [{ text: content, message }] };
  }
}

export const call = (name, key, id = `${name}-${key}`) => ({ type: "tool_call", id, name, args: { key } });

/** A tool that notes each of its runs in `ran`. */
export function noting(ran, name, body = (key) => `${name} of ${key}`) {
  const run = ({ key }, config) => (ran.push(`${name} ${key}`), body(key, config));
  return tool(run, { name, description: name, schema: z.object({ key: z.string() }) });
}

export function linesOf(messages) {
  return messages.map(({ type, text, tool_calls: calls }) => `${type}: ${calls?.map(({ id }) => id).join() || text}`);
}

/** A graph that runs its nodes one after the other. */
export function sequence(nodes, options, state = MessagesAnnotation) {
  return new StateGraph(state).addSequence(nodes).addEdge(START, Object.keys(nodes)[0]).compile(options);
}

export const says = (content) => ({ messages: [new AIMessage(content)] });
export const asks = (content) => ({ messages: [{ role: "user", content }] });
export const thread = (id) => ({ configurable: { thread_id: id } });
