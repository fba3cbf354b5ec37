import { button, clipped, el, fill } from "./dom.js";
import { partsOf } from "./parts.js";
import { clock } from "./time.js";

function tool(part, ...heading) {
  const preview = part.text.slice(0, 300).replace(/\s+/g, " ");
  return el("details.tool", { "data-failed": part.failed },
    el("summary", { title: part.id }, heading, el("span.preview", null, preview)),
    clipped("pre", part.text));
}

const draw = {
  text: (part) => clipped("p.text", part.text),
  json: (part) => clipped("pre", part.text),
  // Nothing that a message points to is fetched.
  file: (part) => clipped("p.file", part.text),
  call: (part) => tool(part, el("span.verb", null, "Call"), el("strong", null, part.name)),
  result: (part) => tool(part, el("span.verb", null, part.failed ? "Error" : "Result")),
};

export function message(entry) {
  const { role, parts } = partsOf(entry.message);
  const drawParts = () => parts.map((part) => draw[part.kind](part));
  const content = el("div.content", null, drawParts());
  const raw = button(".link.raw", "Raw", () => {
    raw.ariaPressed = raw.ariaPressed !== "true";
    fill(content, raw.ariaPressed === "true" ? clipped("pre", entry.message) : drawParts());
  }, { "aria-pressed": "false", title: "The message as it is stored" });
  return el("li.message", { "data-role": role, "data-seq": entry.seq },
    el("div.byline", null, el("span.role", null, role), el("span", { title: entry.turnId && `Turn ${entry.turnId}` }, `#${entry.seq}`), clock(entry.createdAt), raw),
    content);
}
