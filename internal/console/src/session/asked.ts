// What is typed for a question belongs to that question alone, and keeps it on the screen after others have answered it.

import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Client, Turn, Wait } from "sessiond";

import { useConsole, useDrafts } from "../context.js";
import type { Drafts } from "../drafts.js";

/** Without a wait, it is a suspension that new input resumes. */
export interface Asked {
  turn: Turn;
  wait?: Wait;
}

const DRAFT = "answer ";

function keyOf({ turn, wait }: Asked): string {
  return DRAFT + JSON.stringify([turn.sessionId, turn.turnId, wait?.name]);
}

/** The questions that someone has begun to answer. */
class Answers {
  readonly #begun = new Map<string, Asked>();

  constructor(
    private readonly drafts: Drafts,
    client: Client,
  ) {
    // A draft from before this sign-in names its question, which may have closed since.
    for (const key of drafts.names().filter((name) => name.startsWith(DRAFT))) {
      const [sessionId, turnId, name]: [string, string, string | null] = JSON.parse(key.slice(DRAFT.length));
      client.getTurn(sessionId, turnId).then(
        (turn) => drafts.get(key) && this.keep({ turn, wait: turn.waits.find((wait) => wait.name === name) }),
        () => {}, // The draft still shows under its question, if that is open.
      );
    }
  }

  textFor(asked: Asked): string {
    return this.drafts.get(keyOf(asked));
  }

  keep(asked: Asked, text = this.textFor(asked)): void {
    this.#begun.set(keyOf(asked), asked);
    this.drafts.set(keyOf(asked), text);
  }

  drop(asked: Asked): void {
    this.#begun.delete(keyOf(asked));
    this.drafts.set(keyOf(asked), "");
  }

  begun(): Asked[] {
    return [...this.#begun.values()];
  }
}

// Each sign-in has its own client.
const byClient = new WeakMap<Client, Answers>();

export function useAnswers(): Answers {
  const { client } = useConsole();
  const drafts = useDrafts();
  if (!byClient.has(client)) byClient.set(client, new Answers(drafts, client));
  return byClient.get(client)!;
}

/** The open questions, and those that have closed while someone was answering them. The newest turn comes first. */
export function useQuestions(open: readonly Asked[], sessionId?: string): (Asked & { key: string; closed: boolean })[] {
  const kept = useAnswers()
    .begun()
    .filter(({ turn }) => sessionId === undefined || turn.sessionId === sessionId);
  const openKeys = new Set(open.map(keyOf));
  const position = ({ turn, wait }: Asked): number => turn.waits.findIndex(({ name }) => name === wait?.name);
  return [...open, ...kept.filter((asked) => !openKeys.has(keyOf(asked)))]
    .map((asked) => ({ ...asked, key: keyOf(asked), closed: !openKeys.has(keyOf(asked)) }))
    .sort((a, b) => timestampMs(b.turn.createdAt!) - timestampMs(a.turn.createdAt!) || position(a) - position(b));
}
