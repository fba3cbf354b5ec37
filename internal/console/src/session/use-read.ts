import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { onRefresh } from "../context.js";

const AFTER_FAILURE_MS = 2000;

interface Options<T> {
  /** How long until the next read, for what no event tells of. Undefined means that there is none. */
  againIn?(value: T): number | undefined;
  /** It reads again whenever this changes. */
  version?: unknown;
}

/** Reads something, one read at a time, and keeps the last value through a failure. A hidden page does not read again. */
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
    const { signal } = stop;
    const wake = (): void => latest.current.wake();
    onRefresh(wake, signal);
    document.addEventListener("visibilitychange", () => document.hidden || wake(), { signal });
    void (async () => {
      while (!signal.aborted) {
        const woken = new Promise<void>((resolve) => (latest.current.wake = resolve));
        let delay: number | undefined = AFTER_FAILURE_MS;
        try {
          const value = await latest.current.read(signal);
          setOutcome({ value });
          delay = latest.current.options.againIn?.(value);
        } catch (error) {
          setOutcome(({ value }) => ({ value, error }));
        }
        const timer = delay === undefined || document.hidden ? undefined : setTimeout(wake, delay);
        await woken;
        clearTimeout(timer);
      }
    })();
    return () => {
      stop.abort();
      wake();
    };
  }, []);
  return outcome;
}
