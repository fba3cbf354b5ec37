// What has been typed and not sent. It is kept in the tab's storage, since a sign-in through the issuer leaves the page.
import type { Identity } from "sessiond";

const PREFIX = "sessiond-draft:";
const AUTHOR = "sessiond-drafts-by";

/** One person's texts, by the names of their fields. It sends "change" events. */
export class Drafts extends EventTarget {
  readonly #texts = new Map(storedKeys().map((key) => [key.slice(PREFIX.length), sessionStorage.getItem(key)!]));

  names(): string[] {
    return [...this.#texts.keys()];
  }

  get(name: string): string {
    return this.#texts.get(name) ?? "";
  }

  set(name: string, text: string): void {
    if (text) this.#texts.set(name, text);
    else this.#texts.delete(name);
    // A call may fail, and give its text back, after its author has signed out.
    if (this === current) store(PREFIX + name, text);
    this.dispatchEvent(new Event("change"));
  }
}

let current: Drafts | undefined;

/** Gives their drafts back to whoever wrote them, and erases them if someone else has signed in. */
export function draftsOf({ tenant, subject }: Identity): Drafts {
  const author = JSON.stringify([tenant, subject]);
  if (sessionStorage.getItem(AUTHOR) !== author) eraseDrafts();
  sessionStorage.setItem(AUTHOR, author);
  return (current ??= new Drafts());
}

export function eraseDrafts(): void {
  current = undefined;
  for (const key of [AUTHOR, ...storedKeys()]) sessionStorage.removeItem(key);
}

function storedKeys(): string[] {
  return Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
}

// The storage holds a few megabytes, and must have room for the next token. A longer text is only in memory.
const MAX_STORED = 2_000_000;

function store(key: string, text: string): void {
  sessionStorage.removeItem(key);
  const stored = storedKeys().reduce((sum, other) => sum + sessionStorage.getItem(other)!.length, 0);
  if (text && stored + text.length <= MAX_STORED) sessionStorage.setItem(key, text);
}
