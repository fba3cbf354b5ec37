// A message is any JSON value. This finds the role, texts and tool calls of the common forms: sessiond's own,
// OpenAI's chat messages and response items, and Anthropic's blocks. What it does not know is shown as JSON.

// Indenting can make deep JSON a thousand times longer.
const indentedUpTo = 20_000;

// Numbers keep their digits, however many.
const parse = (json) => JSON.parse(json, (_, value, { source }) => (typeof value === "number" ? JSON.rawJSON(source) : value));

const isText = (value) => typeof value === "string";
const listOf = (value) => [value ?? []].flat();

function show(value) {
  if (isText(value)) return value;
  const compact = JSON.stringify(value ?? null);
  return compact.length > indentedUpTo ? compact : JSON.stringify(value ?? null, null, 2);
}

function toolCall(id, name, input) {
  try {
    if (isText(input)) input = parse(input);
  } catch {
    // A model may write arguments that are not JSON.
  }
  return { kind: "call", id: show(id ?? ""), name: show(name ?? "tool"), text: show(input) };
}

function toolResult(id, output, failed) {
  const texts = listOf(output).map((block) => block?.text);
  return { kind: "result", id: show(id ?? ""), text: texts.length && texts.every(isText) ? texts.join("\n") : show(output), failed: failed === true };
}

function partOf(block) {
  if (isText(block)) return { kind: "text", text: block };
  switch (block?.type) {
    case "tool_use":
      return toolCall(block.id, block.name, block.input);
    case "function":
      return toolCall(block.id, block.function?.name, block.function?.arguments);
    case "function_call":
      return toolCall(block.call_id ?? block.callId, block.name, block.arguments);
    case "tool_result":
      return toolResult(block.tool_use_id, block.content, block.is_error);
    case "function_call_output":
    case "function_call_result":
      return toolResult(block.call_id ?? block.callId, block.output);
    case "image":
    case "image_url":
    case "input_image":
    case "document":
    case "input_file":
      return { kind: "file", text: [block.type, block.fileName, block.mimeType, block.url].filter(isText).join(" · ") };
    default:
      return isText(block?.text) ? { kind: "text", text: block.text } : { kind: "json", text: show(block) };
  }
}

export function partsOf(json) {
  const message = parse(json);
  if (!isText(message?.role)) {
    const part = partOf(message);
    return { role: { call: "assistant", result: "tool" }[part.kind] ?? "message", parts: [part] };
  }
  const parts = [
    ...(message.tool_call_id ? [toolResult(message.tool_call_id, message.content)] : listOf(message.content).map(partOf)),
    ...listOf(message.tool_calls).map(partOf),
    ...listOf(message.toolUses).map((use) => toolCall(use?.id, use?.name, use?.input)),
    ...listOf(message.toolResults).map((result) => toolResult(result?.toolUseId, result?.content, result?.isError)),
    ...listOf(message.artifacts).map((artifact) => ({ kind: "file", text: `artifact · ${show(artifact?.fileName)}` })),
  ].filter((part) => part.kind !== "text" || part.text);
  return { role: message.role.toLowerCase(), parts: parts.length ? parts : [{ kind: "json", text: show(message) }] };
}
