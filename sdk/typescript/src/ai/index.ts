// The page's side of the AI SDK. It runs in a browser, so nothing that it imports may need Node.

export type { ChatView } from "./chat.js";
export { SessiondChatTransport, type SessiondChatTransportOptions } from "./transport.js";
