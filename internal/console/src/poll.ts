import { onRefresh } from "./context.js";

/**
 * Reads while the page is visible: at once, after the pause that `read` returns, at each refresh, and when the returned
 * function is called. Reads never overlap, so an old reply cannot overwrite a newer one.
 */
export function poll(read: () => Promise<number | undefined>, signal: AbortSignal): () => void {
  let wake = (): void => {};
  const soon = (): void => wake();
  onRefresh(soon, signal);
  document.addEventListener("visibilitychange", soon, { signal });
  signal.addEventListener("abort", soon);

  void (async () => {
    while (!signal.aborted) {
      const woken = new Promise<void>((resolve) => (wake = resolve));
      const pause = document.hidden ? undefined : await read();
      const timer = pause === undefined ? undefined : setTimeout(soon, pause);
      await woken;
      clearTimeout(timer);
    }
  })();
  return soon;
}
