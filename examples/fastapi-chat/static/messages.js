// The page's side of chat/messages.py.

export const MAX_TEXT = 100_000;
export const MAX_FILES = 10;
export const MAX_FILE_BYTES = 32 * 2 ** 20;
export const IMAGE_TYPES = ["image/gif", "image/jpeg", "image/png", "image/webp"];

export function newId() {
  return crypto.getRandomValues(new BigUint64Array(2)).join("");
}

/** The input's id becomes its message's. */
export function toInput({ text, files }) {
  const attachments = files.map(({ id, name, type }) => ({ id, name: name.toWellFormed(), type }));
  return JSON.stringify({ id: newId(), text: text.toWellFormed(), files: attachments });
}

/** Other callers, such as the console, submit plain text. */
export function question(input, fallbackId = "") {
  const { id, text, files } = parse(input);
  const areStrings = (...values) => values.every((value) => typeof value === "string");
  return areStrings(id, text) && Array.isArray(files) && files.every((f) => areStrings(f?.id, f?.name, f?.type))
    ? { id, role: "user", content: text, files, calls: [] }
    : { id: fallbackId, role: "user", content: input, files: [], calls: [] };
}

const parsed = new WeakMap(); // an exchange that has not changed keeps its identity

/** Returns the exchanges to show, each with its messages. */
export function arrange(exchanges) {
  const shown = [];
  const seen = new Set();
  for (const exchange of exchanges) {
    const messages = parsed.get(exchange) ?? parsed.set(exchange, messagesOf(exchange)).get(exchange);
    const [first, before] = [messages[0], shown.at(-1)];
    if (!exchange.turn && first.role !== "user" && before) {
      // A copy has no turns to tell that what came after an approval belongs with what came before.
      before.messages = [...before.messages, ...messages];
    } else if (!seen.has(first.id)) {
      // Steering stays queued until the turn that has taken it ends.
      shown.push({ exchange, messages });
    }
    messages.forEach((message) => seen.add(message.id));
  }
  return shown;
}

/** Returns the questions of the failed and stopped turns just before an exchange, which the transcript lacks. */
export function unstoredBefore(exchanges, { id }) {
  const position = exchanges.findIndex((exchange) => exchange.id === id);
  const before = exchanges.slice(0, position).filter((exchange) => !neverRan(exchange));
  const lastStored = before.findLastIndex((exchange) => exchange.messages.length > 0);
  const messages = before.slice(Math.max(0, lastStored)).flatMap(messagesOf);
  return messages.filter((message) => message.role === "user" && !message.seq);
}

export function neverRan({ turns, turn }) {
  return turns.length === 1 && turn.attempt === 0 && !turn.joined;
}

/** Lays an exchange's events over its stored messages. Both name a message by its id, so none shows twice. */
function messagesOf({ id, turn, input, messages, output }) {
  const byId = new Map();
  const put = (message) => byId.set(message.id, { files: [], calls: [], ...byId.get(message.id), ...message });
  for (const entry of messages) {
    put({ ...parse(entry.message), seq: entry.seq });
  }
  for (const event of output.map(parse)) {
    put(
      event.message ?? { id: event.id, role: "assistant", content: (byId.get(event.id)?.content ?? "") + event.text },
    );
  }
  // A recalled message shows in the exchange that it came from, unless this is a copy, which has no turns.
  const shown = [...byId.values()].filter((message) => !(message.recalled && turn));
  return shown.length > 0 ? shown : [question(input, id)];
}

function parse(json) {
  try {
    return JSON.parse(json) ?? {};
  } catch {
    return {};
  }
}
