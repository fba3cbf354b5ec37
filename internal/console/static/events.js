import { clipped, el, empty, keepingEnd, pill, sync } from "./dom.js";

function row(event) {
  return el("li", null,
    pill(event.turn?.state ?? event.kind),
    el("code.muted", { title: event.turnId && `Turn ${event.turnId}, attempt ${event.attempt ?? 0}` }, event.turnId?.slice(0, 6)),
    clipped("p.text", event.data ?? event.turn?.error?.message ?? ""));
}

export function eventsPanel(watch) {
  const connection = el("span", { role: "status" });
  const list = el("ol.events");
  const nothing = el("div");
  const onshown = () => {
    draw();
    node.scrollTop = node.scrollHeight;
  };
  const node = el("section.panel", { onshown }, el("div.bar", null, el("span.muted", null, "The latest events, as they happen"), connection), el("div.column", null, list, nothing));

  function draw() {
    if (!node.classList.contains("selected")) return;
    sync(connection, [watch.live ? "live" : "connecting"], pill);
    sync(list, watch.events, row, (event) => event.number);
    sync(nothing, watch.events.length ? [] : [true], () => empty("No recent events", "They appear here while a turn runs, and are kept for a few minutes after it."));
  }

  watch.on("events", () => keepingEnd(node, draw));
  return node;
}
