import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

const NEAR_END = 24;

interface Held {
  element: Element;
  at: number;
}

const heldAt = (element: Element): Held => ({ element, at: element.getBoundingClientRect().top });

export interface Scroller {
  /** For the scrolling element, whose last child is its content. */
  ref: RefObject<HTMLDivElement | null>;
  toStart(): void;
  toEnd(): void;
  /** Keeps an element where it is on the screen while content is added above it. */
  hold(element: Element): void;
}

/** Keeps a view at the end of its growing content, unless the reader has scrolled up. */
export function useFollowEnd(): Scroller {
  const ref = useRef<HTMLDivElement>(null);
  const place = useRef({ following: true, top: 0, held: undefined as Held | undefined });

  useLayoutEffect(() => {
    const [view, now] = [ref.current!, place.current];
    function onScroll(): void {
      if (view.scrollTop === now.top || !view.clientHeight) return;
      // The content may have grown since the view was last at its end, so only a move upwards leaves it.
      const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_END;
      now.following = atEnd || (now.following && view.scrollTop > now.top);
      now.top = view.scrollTop;
      now.held &&= heldAt(now.held.element);
    }
    function onResize(): void {
      onScroll();
      now.following ||= !now.held && view.clientHeight > 0 && view.scrollHeight === view.clientHeight;
      if (now.following) view.scrollTop = view.scrollHeight;
      else if (now.held?.element.isConnected)
        view.scrollTop += now.held.element.getBoundingClientRect().top - now.held.at;
      now.top = view.scrollTop;
    }
    // What the reader has just unfolded must not scroll away.
    function onClick({ target }: Event): void {
      if ((target as Element).closest("summary, [aria-expanded], [aria-pressed]")) now.following = false;
    }
    const observer = new ResizeObserver(onResize);
    [view, view.lastElementChild!].forEach((element) => observer.observe(element));
    view.addEventListener("scroll", onScroll);
    view.addEventListener("click", onClick);
    return () => observer.disconnect();
  }, []);

  return useMemo(
    () => ({
      ref,
      toStart() {
        Object.assign(place.current, { following: false, held: heldAt(ref.current!), top: 0 });
        ref.current!.scrollTop = 0;
      },
      toEnd() {
        Object.assign(place.current, { following: true, held: undefined });
        ref.current!.scrollTop = ref.current!.scrollHeight;
      },
      hold(element) {
        Object.assign(place.current, { following: false, held: heldAt(element) });
      },
    }),
    [],
  );
}
