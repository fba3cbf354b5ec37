import type { ChatTransport, UIMessage, UIMessageChunk } from "ai";

import { invalid } from "../check.js";
import { Client } from "../client.js";
import type { ClientOptions } from "../types.js";
import { Chat, type ChatView, type SendOptions } from "./chat.js";

export interface SessiondChatTransportOptions extends ClientOptions {
  /** Names the workers that run `durableChat`. */
  agent: string;
  /** One gateway, or several with commas between them. */
  url?: string;
}

/**
 * Lets `useChat` talk to sessiond itself, with a user token. Make one for the page, outside any component.
 *
 * ```tsx
 * const chat = useChat({ id, transport, sendAutomaticallyWhen: transport.hasAnswers });
 * useEffect(() => transport.connect(chat), [chat.id]);
 * ```
 *
 * A chat's `id` is a session's id, as `client.listRecords` gives it, or any other text. For that, the first message
 * makes a session, which the same user finds again by the same text.
 */
export class SessiondChatTransport<Message extends UIMessage = UIMessage> implements ChatTransport<Message> {
  readonly resumeStreamIsReplay = true;
  /** Has the same token. It lists, renames and deletes the user's chats. */
  readonly client: Client;
  readonly #agent: string;
  readonly #chats = new Map<string, Chat>();

  constructor({ agent, url, ...options }: SessiondChatTransportOptions) {
    if (!agent) {
      throw invalid("agent is required");
    }
    this.client = new Client(url, options);
    this.#agent = agent;
  }

  /**
   * Loads a chat's messages into what `useChat` has returned, and shows an answer that is under way. From then on the
   * transport can take back the text of a worker that has died. Call the result when the user leaves the chat: `useChat`
   * then stops as it does for Stop, and this is how the transport knows to let the turn go on.
   */
  connect(chat: ChatView<Message>): () => void {
    return this.#chat(chat.id).connect(chat);
  }

  /** For `sendAutomaticallyWhen`: whether the messages hold an approval or a tool's output that a turn waits for. */
  readonly hasAnswers = ({ messages }: { messages: Message[] }): boolean =>
    [...this.#chats.values()].some((chat) => chat.hasAnswers(messages));

  /** Returns a chat's messages, without an answer that is still being written. {@link connect} does this for you. */
  loadMessages(chatId: string): Promise<Message[]> {
    return this.#chat(chatId).loadMessages() as Promise<Message[]>;
  }

  /** Returns the id of a chat's session, if it has one yet. */
  sessionId(chatId: string): Promise<string | undefined> {
    return this.#chat(chatId).session.find();
  }

  sendMessages({ chatId, ...options }: SendOptions & { chatId: string }): Promise<ReadableStream<UIMessageChunk>> {
    return Promise.resolve(this.#chat(chatId).send(options));
  }

  reconnectToStream(options: {
    chatId: string;
    abortSignal?: AbortSignal;
  }): Promise<ReadableStream<UIMessageChunk> | null> {
    return this.#chat(options.chatId).resume(options.abortSignal);
  }

  #chat(id: string): Chat {
    if (!this.#chats.has(id)) {
      this.#chats.set(id, new Chat(this.client, this.#agent, id));
    }
    return this.#chats.get(id)!;
  }
}
