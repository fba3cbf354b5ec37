// Over HTTP/1.1 a browser has six connections to a host for all its tabs, so a tab that is hidden gives its stream up.

const page = (globalThis as Partial<typeof globalThis>).document;

export function isHidden(): boolean {
  return page?.visibilityState === "hidden";
}

/** Calls the listener each time the page is hidden or shown, until the signal is aborted. */
export function onVisibilityChange(listener: () => void, signal: AbortSignal): void {
  page?.addEventListener("visibilitychange", listener, { signal });
}
