import { useLayoutEffect, useRef, useSignal } from "../vendor.js";

/** Keeps the end in view until the user scrolls up, and again once they are back or have sent something. */
export function useScroll(justSent) {
  const view = useRef();
  const following = useSignal(true);
  const lastTop = useRef(0);

  function follow() {
    following.value = true;
    view.current.scrollTop = view.current.scrollHeight;
    lastTop.current = view.current.scrollTop;
  }

  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = view.current;
    // Text that arrives also leaves the view short of the end, so only a move upwards counts as leaving.
    following.value = scrollHeight - scrollTop - clientHeight < 2 || (following.value && scrollTop >= lastTop.current);
    lastTop.current = scrollTop;
  }

  async function keepPlace(addAbove) {
    const first = view.current.querySelector(".exchange");
    const place = () => first.offsetTop + first.offsetHeight;
    const before = place() - view.current.scrollTop;
    following.value = false;
    await addAbove();
    await new Promise(requestAnimationFrame);
    view.current?.scrollTo(0, place() - before);
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => following.value && follow());
    observer.observe(view.current);
    observer.observe(view.current.firstElementChild);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => void (justSent && follow()), [justSent]);

  return { view, following, follow, onScroll, keepPlace };
}
