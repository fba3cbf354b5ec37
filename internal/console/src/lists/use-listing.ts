import { useEffect, useState } from "preact/hooks";

import { poll } from "../poll.js";

/** Yields a list from its start, and `undefined` for each item that it has looked at and left out. */
export type Source<T> = (request: { pageSize: number; signal: AbortSignal }) => AsyncIterable<T | undefined>;

export interface Listing<T> {
  /** Absent until the first read. */
  items?: T[];
  /** The list goes on, or may. */
  more: boolean;
  /** `items` are from before the last change of the source or its length. */
  stale: boolean;
  error?: unknown;
  showMore(): void;
}

// What the API cannot filter by is looked for here, at first in so many items.
const SCANNED = 5000;
const MAX_PAGE_SIZE = 1000;
const PAUSE_MS = 3000;
// A long list is read less often, so that an open tab is busy for at most a tenth of the time.
const PAUSE_PER_READ = 9;
const MAX_PAUSE_MS = 60_000;

/** Keeps the start of a list fresh while the page is visible. `source` must keep its identity until it means another list. */
export function useListing<T>(source: Source<T>, step: number, scanned = SCANNED): Listing<T> {
  const [asked, setAsked] = useState({ source, steps: 1 });
  const steps = asked.source === source ? asked.steps : 1;
  const [read, setRead] = useState<{ source: Source<T>; steps: number; items: T[]; more: boolean }>();
  const [error, setError] = useState<unknown>();

  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    poll(async () => {
      const began = performance.now();
      try {
        const found = await take(source, lengthAt(steps, step), lengthAt(steps, scanned), signal);
        signal.throwIfAborted();
        setRead({ source, steps, ...found });
        setError(undefined);
      } catch (failure) {
        if (!signal.aborted) {
          setError(failure);
        }
      }
      return Math.min(Math.max(PAUSE_MS, PAUSE_PER_READ * (performance.now() - began)), MAX_PAUSE_MS);
    }, signal);
    return () => left.abort();
  }, [source, steps, step, scanned]);

  // Another list stands in while this one loads, but not once it has failed.
  const shown = error && read?.source !== source ? undefined : read;
  return {
    items: shown?.items,
    more: shown?.more ?? false,
    stale: read?.source !== source || read.steps !== steps,
    error,
    showMore: () => setAsked({ source, steps: steps + 1 }),
  };
}

/** The list is read from its start each time. Doubling it keeps the cost of reaching its end in line with its length. */
function lengthAt(steps: number, step: number): number {
  return step * 2 ** (steps - 1);
}

async function take<T>(
  source: Source<T>,
  wanted: number,
  scanned: number,
  signal: AbortSignal,
): Promise<{ items: T[]; more: boolean }> {
  const items: T[] = [];
  let skipped = 0;
  for await (const item of source({ pageSize: Math.min(wanted + 1, MAX_PAGE_SIZE), signal })) {
    if (item === undefined ? ++skipped > scanned : items.length === wanted) {
      return { items, more: true };
    }
    if (item !== undefined) {
      items.push(item);
    }
  }
  return { items, more: false };
}
