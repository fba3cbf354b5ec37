// A message is any JSON value. This finds the role, texts and tool calls in the forms of sessiond, OpenAI, Anthropic,
// Claude Code, the AI SDK, Pydantic AI and LangChain. What it does not know is shown as JSON.

import { type Fields, fieldsOf, indented, isText, listOf, parse, show } from "./json.js";

export interface Part {
  kind: "text" | "reasoning" | "call" | "result" | "error" | "file" | "json";
  text: string;
  /** The tool, or what kind of JSON it is. */
  name?: string;
}

export interface Said {
  role: string;
  parts: Part[];
}

const LANGCHAIN_ROLES = new Map([
  ["human", "user"],
  ["ai", "assistant"],
  ["system", "system"],
  ["tool", "tool"],
]);

export function readMessage(stored: string): Said {
  const value = parse(stored);
  if (value === undefined) return { role: "message", parts: [{ kind: "json", text: stored }] };
  const message = unwrap(fieldsOf(value));
  const { role } = message;
  const parts = (isText(role) ? contentOf(message) : partsOf(value)).filter(
    (part) => part.kind !== "text" || part.text,
  );
  if (!parts.length) parts.push({ kind: "json", text: show(value) });

  // Some forms give a tool's result the user's role.
  if (parts.every(({ kind }) => kind === "result" || kind === "error")) return { role: "tool", parts };
  if (isText(role)) return { role: role.toLowerCase(), parts };
  return { role: parts.some(({ kind }) => kind === "call" || kind === "reasoning") ? "assistant" : "message", parts };
}

/** A turn's input is plain text, or from the AI SDK a user's message. */
export function readInput(input: string): Part[] {
  const message = fieldsOf(input.startsWith("{") && parse(input));
  return message.role === "user" && Array.isArray(message.parts) ? contentOf(message) : [{ kind: "text", text: input }];
}

export function toolCall(name: unknown, input: unknown): Part {
  return { kind: "call", name: show(name ?? "tool"), text: isText(input) ? indented(input) : show(input) };
}

export function toolResult(output: unknown, failed: boolean, name?: unknown): Part {
  const texts = listOf(output).map((block) => fieldsOf(block).text);
  const text = texts.length && texts.every(isText) ? texts.join("\n") : show(output);
  return { kind: failed ? "error" : "result", text, name: isText(name) ? name : undefined };
}

/** Gives a framework's message the usual `role` and `content`. */
function unwrap(value: Fields): Fields {
  const { role, type, kind, message } = value;
  if (isText(role)) return value;
  // Claude Code
  if (isText(fieldsOf(message).role)) return fieldsOf(message);
  // Pydantic AI
  if (kind === "request" || kind === "response")
    return { role: kind === "request" ? "user" : "assistant", parts: value.parts };
  // LangChain, which names the role in the type or in the class
  const name = value.lc ? listOf(value.id).at(-1) : type;
  const known = isText(name) && LANGCHAIN_ROLES.get(name.replace(/Message(Chunk)?$/, "").toLowerCase());
  const fields = fieldsOf(value.kwargs ?? value.data ?? value);
  return known && "content" in fields ? { ...fields, role: known } : value;
}

function contentOf(message: Fields): Part[] {
  if (message.tool_call_id) return [toolResult(message.content, message.status === "error", message.name)];
  const each = (name: string): Fields[] => listOf(message[name]).map(fieldsOf);
  const content = listOf(message.content ?? message.parts).flatMap(partsOf);
  // LangChain repeats the calls that a provider has put in the content.
  const calls = content.some(({ kind }) => kind === "call") ? [] : each("tool_calls");
  return [
    ...content,
    ...calls
      .map((call) => fieldsOf(call.function ?? call))
      .map((call) => toolCall(call.name, call.arguments ?? call.args)),
    ...each("toolUses").map((use) => toolCall(use.name, use.input)),
    ...each("toolResults").map((result) => toolResult(result.content, result.isError === true)),
    ...each("artifacts").map((artifact) => file("artifact", artifact.fileName)),
  ];
}

function partsOf(value: unknown): Part[] {
  if (isText(value)) return [{ kind: "text", text: value }];
  const block = fieldsOf(value);
  const type = block.type ?? block.part_kind;
  switch (type) {
    case "step-start":
      return [];
    case "tool_use":
    case "server_tool_use":
    case "function_call":
    case "tool_call":
      return [toolCall(block.name, block.input ?? block.arguments ?? block.args)];
    case "tool_result":
    case "function_call_output":
    case "function_call_result":
      return [toolResult(block.content ?? block.output, block.is_error === true, block.name)];
    case "thinking":
    case "reasoning": {
      const blocks = listOf(block.thinking ?? block.text ?? block.summary ?? block.content);
      return [{ kind: "reasoning", text: blocks.map((each) => show(fieldsOf(each).text ?? each)).join("\n") }];
    }
    case "image":
    case "image_url":
    case "input_image":
    case "document":
    case "input_file":
    case "file":
      return [file(type, block.fileName ?? block.filename, block.mimeType ?? block.mediaType, block.url)];
  }
  if (block.part_kind) return pydanticParts(block);
  if (isText(type) && isText(block.toolCallId)) return aiToolParts(type, block);
  return [
    isText(block.text)
      ? { kind: "text", text: block.text }
      : { kind: "json", text: show(value), name: isText(type) ? type : undefined },
  ];
}

function pydanticParts(part: Fields): Part[] {
  switch (part.part_kind) {
    case "text":
    case "user-prompt":
      return listOf(part.content).flatMap(partsOf);
    case "tool-call":
    case "builtin-tool-call":
      return [toolCall(part.tool_name, part.args)];
    case "tool-return":
    case "builtin-tool-return":
      return [toolResult(part.content, (part.outcome ?? "success") !== "success", part.tool_name)];
    case "retry-prompt":
      return [toolResult(part.content, true, part.tool_name)];
    default:
      return [{ kind: "json", name: show(part.part_kind), text: show(part.content ?? part) }];
  }
}

/** One part of the AI SDK holds both a call and what came of it. */
function aiToolParts(type: string, part: Fields): Part[] {
  const name = part.toolName ?? type.replace(/^tool-/, "");
  const call = toolCall(name, part.input);
  if (part.state === "output-denied")
    return [call, toolResult(fieldsOf(part.approval).reason ?? "Not approved", true, name)];
  if (part.state === "output-error") return [call, toolResult(part.errorText, true, name)];
  return "output" in part ? [call, toolResult(part.output, false, name)] : [call];
}

/** A data URL is the file itself, and says nothing to a reader. */
function file(...facts: unknown[]): Part {
  return { kind: "file", text: facts.filter((fact) => isText(fact) && !fact.startsWith("data:")).join(" · ") };
}
