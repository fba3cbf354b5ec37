// An author's code, which ai-types.test.js checks against each version of the AI SDK. It is never run.

import { useChat } from "@ai-sdk/react";
import { type ChatTransport, type LanguageModel, type UIMessage, stepCountIs, tool } from "ai";
import { SessiondChatTransport } from "sessiond/ai";
import { durableChat } from "sessiond/ai/worker";
import type { Worker } from "sessiond/worker";
import { z } from "zod";

declare const model: LanguageModel;
declare const worker: Worker<{ model: LanguageModel }>;

const tools = {
  refund: tool({ inputSchema: z.object({ order: z.string() }), needsApproval: true, execute: ({ order }) => order }),
};

await worker.run(durableChat({ model, tools, stopWhen: stepCountIs(5) }, { staffOnly: ["refund"] }));
await worker.run(
  durableChat((turn, { message }) => ({ model: turn.runtime.model, system: message.id, tools }), {
    repeatable: ["refund"],
    maxMessages: 10,
    summarize: (messages) => messages.map(({ role }) => role).join(),
    messageMetadata: ({ part }) => (part.type === "finish" ? part.totalUsage : undefined),
  }),
);
durableChat({ model, tools, onStepFinish: (step) => void (step.staticToolCalls[0]?.input.order satisfies string) });
// @ts-expect-error There is no such tool.
durableChat({ model, tools }, { staffOnly: ["refnud"] });
// @ts-expect-error The session has the messages.
durableChat({ model, prompt: "Hi" });
// @ts-expect-error There is no model.
durableChat({ tools });

type Message = UIMessage<{ mood: string }>;
const transport = new SessiondChatTransport<Message>({ agent: "chat", token: "" }) satisfies ChatTransport<Message>;
const chat = useChat<Message>({ transport, sendAutomaticallyWhen: transport.hasAnswers });
transport.connect(chat) satisfies () => void;
(await transport.loadMessages(chat.id))[0]?.metadata?.mood satisfies string | undefined;
// @ts-expect-error There is no agent.
new SessiondChatTransport({});

const plain = new SessiondChatTransport({ agent: "chat" });
plain.connect(useChat({ transport: plain, sendAutomaticallyWhen: plain.hasAnswers }));
