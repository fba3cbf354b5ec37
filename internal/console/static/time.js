import { el } from "./dom.js";
import { relative } from "./format.js";

const stamp = (selector, time, text) => time && el(selector, { datetime: time, title: time }, text);

export const clock = (time) => stamp("time", time, new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }));

// It keeps itself up to date.
export const ago = (time) => stamp("time.ago", time, relative(time));

setInterval(() => {
  for (const node of document.querySelectorAll("time.ago")) {
    const text = relative(node.dateTime);
    if (node.textContent !== text) node.textContent = text;
  }
}, 1000);

// Calls work now, and again after each pause while the page is visible. The function that it
// returns asks for a call sooner. Calls never overlap, so an old reply cannot overwrite a newer one.
export function poll(work, pause, signal) {
  let wanted = true;
  let wake;
  const soon = () => {
    wanted = true;
    wake?.();
  };
  document.addEventListener("visibilitychange", soon, { signal });
  (async () => {
    while (!signal.aborted) {
      const due = wanted || !document.hidden;
      wanted = false;
      if (due) await work();
      await sleep(100);
      if (!wanted) await new Promise((resolve) => setTimeout((wake = resolve), pause));
    }
  })();
  return soon;
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
