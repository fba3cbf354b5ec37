/* global document, location, fetchToken */

// A chat page as an author would write it. The tests bundle it with either version of the AI SDK.

import { useChat } from "@ai-sdk/react";
import { StrictMode, createElement as h, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { SessiondChatTransport } from "sessiond/ai";

const query = new URLSearchParams(location.search);
const transport = new SessiondChatTransport({
  url: query.get("url"),
  agent: query.get("agent"),
  token: () => fetchToken(),
  retryTimeoutMs: query.has("impatient") ? 0 : undefined,
});

function Chat({ id }) {
  const chat = useChat({
    id,
    transport,
    sendAutomaticallyWhen: transport.hasAnswers,
    async onToolCall({ toolCall: { toolName, toolCallId } }) {
      const output = ["locate", "track"].includes(toolName) && (await globalThis.locate());
      if (output) {
        void chat.addToolOutput({ tool: toolName, toolCallId, output });
      }
    },
  });
  useEffect(() => transport.connect(chat), [chat.id]);
  useEffect(() => void (globalThis.chat = chat));

  const button = (name, onClick) => h("input", { type: "button", value: name, onClick });
  const show = (part) => {
    if (part.type === "file") {
      return h("img", { src: part.url });
    }
    if (!part.toolCallId) {
      return part.text;
    }
    const respond = (approved) => () =>
      chat.addToolApprovalResponse({ id: part.approval.id, approved, reason: "dear" });
    return h(
      "span",
      { id: part.toolCallId },
      `[${part.type} ${part.output?.photo?.length ?? part.output ?? part.state}]`,
      ...(part.state === "approval-requested"
        ? [button("Approve", respond(true)), button("Deny", respond(false))]
        : []),
    );
  };
  return h(
    "main",
    null,
    chat.messages.map(({ id, parts }) => h("p", { key: id }, ...parts.map(show))),
    h("p", null, chat.error ? `error: ${chat.error.reason}` : chat.status),
    h("input", { type: "file" }),
    button("Stop", () => chat.stop()),
    button("Regenerate", () => chat.regenerate()),
  );
}

function App() {
  const [id, open] = useState(query.get("id"));
  Object.assign(globalThis, { transport, openChat: open });
  return id && h(Chat, { id });
}

createRoot(document.body.appendChild(document.createElement("div"))).render(h(StrictMode, null, h(App)));
