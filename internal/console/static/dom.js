import { count, sentence } from "./format.js";

// Builds an element from "tag.class.class". Children become text nodes or stay elements: nothing is parsed as HTML.
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const button = (classes, label, onclick, attributes) => el(`button${classes}`, { type: "button", onclick, ...attributes }, label);

const drawn = new WeakMap();

// Draws a node for each item, and keeps those whose key is unchanged, with their focus, selection and folds.
export function sync(parent, items, draw, keyOf = JSON.stringify) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  for (const item of items) {
    const key = keyOf(item);
    after.set(key, before.get(key) ?? draw(item));
  }
  for (const [key, node] of before) if (!after.has(key)) node.remove();
  let next = parent.firstChild;
  for (const node of after.values()) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  drawn.set(parent, after);
}

const clipAt = 4000;

// Laying out megabytes of text would freeze the page, so the rest waits to be asked for.
export function clipped(selector, text) {
  if (text.length <= clipAt) return el(selector, null, text);
  const node = el(selector, null, text.slice(0, clipAt), "… ", button(".link", `Show all ${count(text.length, "character")}`, () => fill(node, text)));
  return node;
}

export const empty = (title, ...advice) => el("div.empty", null, el("h3", null, title), el("p", null, advice));

export const facts = (rows) => el("dl.facts", null, rows.filter(Boolean).map(([name, value]) => [el("dt", null, name), el("dd", null, value)]));

// A state's name is from an enum, such as TURN_STATE_HOLDER_LOST.
export function pill(state) {
  const word = state.replace(/^[A-Z]+_(STATE|KIND)_/, "").toLowerCase();
  return el("span.pill", { "data-state": word }, word.replaceAll("_", " "));
}

// A place for an error, which is hidden while there is none.
export function problemBox() {
  const node = el("p.problem", { role: "alert", hidden: true });
  const show = (error) => {
    if (error?.name === "AbortError") return;
    const text = error ? sentence(error.message) : "";
    if (node.textContent !== text) node.textContent = text;
    node.hidden = !error;
  };
  return { node, show };
}

// Makes a change, and stays at the bottom of the scroller if it was there.
export function keepingEnd(scroller, change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  change();
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

// A session's title and owner, if it has either.
export const caption = ({ title, owner }) =>
  (title || owner) && el("span.caption", { title }, title && el("bdi", null, title), title && owner && " · ", owner && el("bdi.muted", { title: "Owner" }, owner));
