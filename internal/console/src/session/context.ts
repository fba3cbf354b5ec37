import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Conversation, ConversationState, Turn } from "sessiond";

export interface OpenSession {
  sessionId: string;
  conversation: Conversation;
}

export const SessionContext = createContext<OpenSession | undefined>(undefined);

export function useSession(): OpenSession {
  return useContext(SessionContext)!;
}

export function findTurn({ exchanges }: ConversationState, turnId: string): Turn | undefined {
  return exchanges.flatMap(({ turns, joined }) => [...turns, ...joined]).find((turn) => turn.turnId === turnId);
}

/** Resolves once the page shows what an action has done, or can show nothing more. */
export function until(conversation: Conversation, holds: (state: ConversationState) => unknown): Promise<void> {
  return new Promise((resolve) => {
    const unsubscribe = conversation.subscribe(check);
    function check(): void {
      if (conversation.state.connection === "closed" || holds(conversation.state)) {
        unsubscribe();
        resolve();
      }
    }
    check();
  });
}
