// What is typed for a question belongs to that question alone, and keeps it on the screen after others have answered it.

import { timestampMs } from "@bufbuild/protobuf/wkt";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Client, Turn, Wait } from "sessiond";

import { useConsole } from "../context.js";

/** Without a wait, it is a suspension that new input resumes. */
export interface Asked {
  turn: Turn;
  wait?: Wait;
}

interface Draft extends Asked {
  text: string;
}

class Drafts extends EventTarget {
  readonly #byKey = new Map<string, Draft>();

  textFor(asked: Asked): string {
    return this.#byKey.get(keyOf(asked))?.text ?? "";
  }

  keep(asked: Asked, text: string): void {
    this.#byKey.set(keyOf(asked), { ...asked, text });
    this.dispatchEvent(new Event("change"));
  }

  drop(asked: Asked): void {
    this.#byKey.delete(keyOf(asked));
    this.dispatchEvent(new Event("change"));
  }

  all(): Asked[] {
    return [...this.#byKey.values()].map(({ turn, wait }) => ({ turn, wait }));
  }
}

// Each sign-in has its own client, so nobody sees the drafts of another.
const byClient = new WeakMap<Client, Drafts>();

export function keyOf({ turn, wait }: Asked): string {
  return JSON.stringify([turn.sessionId, turn.turnId, wait?.name]);
}

export function useDrafts(): Drafts {
  const { client } = useConsole();
  if (!byClient.has(client)) byClient.set(client, new Drafts());
  const drafts = byClient.get(client)!;
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    const listener = (): void => redraw({});
    drafts.addEventListener("change", listener);
    return () => drafts.removeEventListener("change", listener);
  }, [drafts]);
  return drafts;
}

/** The open questions, and those that have closed while someone was answering them. The newest turn comes first. */
export function useQuestions(open: readonly Asked[], sessionId?: string): (Asked & { key: string; closed: boolean })[] {
  const kept = useDrafts()
    .all()
    .filter(({ turn }) => sessionId === undefined || turn.sessionId === sessionId);
  const openKeys = new Set(open.map(keyOf));
  const position = ({ turn, wait }: Asked): number => turn.waits.findIndex(({ name }) => name === wait?.name);
  return [...open, ...kept.filter((asked) => !openKeys.has(keyOf(asked)))]
    .map((asked) => ({ ...asked, key: keyOf(asked), closed: !openKeys.has(keyOf(asked)) }))
    .sort((a, b) => timestampMs(b.turn.createdAt!) - timestampMs(a.turn.createdAt!) || position(a) - position(b));
}
