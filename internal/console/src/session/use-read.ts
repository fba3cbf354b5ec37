import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { poll } from "../poll.js";

const AFTER_FAILURE_MS = 2000;

interface Options<T> {
  /** How long until the next read, for what no event tells of. Undefined means that there is none. */
  againIn?(value: T): number | undefined;
  /** It reads again whenever this changes. */
  version?: unknown;
}

/** Reads something, one read at a time, and keeps the last value through a failure. A hidden page does not read. */
export function useRead<T>(
  read: (signal: AbortSignal) => Promise<T>,
  options: Options<T>,
): { value?: T; error?: unknown } {
  const [outcome, setOutcome] = useState<{ value?: T; error?: unknown }>({});
  const latest = useRef({ read, options, wake: (): void => {} });
  useLayoutEffect(() => void Object.assign(latest.current, { read, options }));
  useEffect(() => latest.current.wake(), [options.version]);

  useEffect(() => {
    const stop = new AbortController();
    latest.current.wake = poll(async () => {
      try {
        const value = await latest.current.read(stop.signal);
        setOutcome({ value });
        return latest.current.options.againIn?.(value);
      } catch (error) {
        setOutcome(({ value }) => ({ value, error }));
        return AFTER_FAILURE_MS;
      }
    }, stop.signal);
    return () => stop.abort();
  }, []);
  return outcome;
}
