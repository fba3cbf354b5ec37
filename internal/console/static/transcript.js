import { button, clipped, el, empty, keepingEnd, problemBox, sync } from "./dom.js";
import { conversationLength, count, number } from "./format.js";
import { message } from "./message.js";
import { turnCard } from "./turns.js";

// Only a stretch of the transcript is read and drawn, so its length does not matter.
const pageSize = 50;
const longestStretch = 500;
const queuedShown = 5;

const identityOf = (entry) => `${entry.seq} ${entry.createdAt} ${entry.message}`;

export function transcriptPanel(watch, identity, interrupt) {
  let entries = [];
  let version;
  let loaded = false;
  let total = 0;
  const firstSeq = () => entries[0]?.seq ?? 1;
  const lastSeq = () => entries.at(-1)?.seq ?? 0;
  const read = async (range) => (await watch.call("RecordService/ReadTranscript", { view: "VIEW_ALL", pageSize, ...range })).entries ?? [];

  const problem = problemBox();
  let queue = Promise.resolve();
  // Each change starts from the stretch that the one before has left.
  const inTurn = (change) => () => (queue = queue.then(change).then(() => problem.show(null), problem.show));

  const showEnd = inTurn(async () => {
    if (loaded && lastSeq() >= total) return toBottom();
    entries = await read({ last: pageSize });
    draw();
    toBottom();
  });

  const showEarlier = inTurn(async () => {
    const fromSeq = Math.max(firstSeq() - pageSize, 1);
    if (fromSeq === firstSeq()) return;
    const page = await read({ fromSeq, pageSize: firstSeq() - fromSeq });
    // A page of large messages is short, and then does not reach those that are shown.
    const joins = page.at(-1)?.seq === firstSeq() - 1;
    const anchor = list.firstChild;
    const before = anchor.getBoundingClientRect().top;
    entries = (joins ? [...page, ...entries] : page).slice(0, longestStretch);
    draw();
    node.scrollTop += joins ? anchor.getBoundingClientRect().top - before : -node.scrollTop;
  });

  // A rewrite replaces all that follows some message. So if the last one shown is unchanged, the others are too.
  async function extend(wanted) {
    const last = entries.at(-1);
    const page = await read(last ? { fromSeq: last.seq, pageSize: wanted + 1 } : { last: pageSize });
    if (!last) entries = page;
    else if (!page.length || identityOf(page[0]) !== identityOf(last)) entries = await read({ last: pageSize });
    else if (page.length > 1 || !wanted || last.seq >= conversationLength(watch.record)) entries = [...entries, ...page.slice(1)];
    else entries = [...entries, ...(await read({ fromSeq: last.seq + 1 }))]; // The last one filled the page by itself.
    entries = entries.slice(-longestStretch);
  }

  const showLater = inTurn(async () => {
    await extend(pageSize);
    draw();
  });

  const catchUp = inTurn(async () => {
    const now = watch.record.version;
    if (loaded && now === version) return;
    await extend(lastSeq() >= total ? pageSize : 0);
    [version, loaded] = [now, true];
    keepingEnd(node, draw);
  });

  const jump = el("input", { type: "number", min: 1, required: true, placeholder: "Go to #", "aria-label": "Go to message" });
  const showWanted = inTurn(async () => {
    entries = await read({ fromSeq: Math.min(jump.valueAsNumber, total) });
    draw();
    node.scrollTop = 0;
  });
  const onsubmit = (event) => {
    event.preventDefault();
    showWanted();
  };

  const range = el("span.muted");
  const latest = button(".link", "Latest", showEnd);
  const bar = el("form.bar", { onsubmit, hidden: true }, range, latest, jump);
  const prompt = el("div");
  const earlier = button(".quiet.wide", "", showEarlier, { hidden: true });
  const later = button(".quiet.wide", "", showLater, { hidden: true });
  const list = el("ol.messages");
  const nothing = el("div");
  const pending = el("ol.pending");
  const hint = el("p.hint.muted", { hidden: true });
  const output = el("p.text.output");
  const node = el("section.panel", { onshown: () => lastSeq() >= total && toBottom() }, bar, el("div.column", null, prompt, earlier, list, later, nothing, pending, hint, problem.node));
  const toBottom = () => (node.scrollTop = node.scrollHeight);

  function draw() {
    total = Math.max(conversationLength(watch.record), lastSeq());
    sync(list, entries, message, identityOf);
    const { systemPrompt } = watch.record;
    sync(prompt, systemPrompt && firstSeq() === 1 ? [systemPrompt] : [], (text) =>
      el("details.tool.prompt", null, el("summary", null, el("span.verb", null, "System prompt"), el("span.preview", null, text.slice(0, 300))), clipped("p.text", text)), String);
    Object.assign(earlier, { hidden: firstSeq() === 1, textContent: `Show earlier (${count(firstSeq() - 1, "message")})` });
    Object.assign(later, { hidden: lastSeq() >= total, textContent: `Show later (${count(total - lastSeq(), "message")})` });
    range.textContent = `${number(firstSeq())}–${number(lastSeq())} of ${number(total)}`;
    bar.hidden = total <= pageSize;
    latest.hidden = later.hidden;
    drawPending();
  }

  // What the transcript does not tell: the running turn, the queue, and a last turn that failed or wrote no message.
  function drawPending() {
    if (!loaded) return;
    const turns = [...(watch.turns?.values() ?? [])];
    const running = watch.status.runningTurn;
    const isAhead = (turn) => !turn.endedAt && Date.parse(turn.notBefore) > Date.now();
    const queued = turns.filter((turn) => turn.state === "TURN_STATE_QUEUED" && turn.turnId !== running?.turnId).sort((a, b) => isAhead(a) - isAhead(b));
    const last = watch.turns?.get(watch.status.waitingTurn?.turnId) ?? turns.findLast((turn) => !isAhead(turn));
    const untold = !running && last?.endedAt && (last.state !== "TURN_STATE_SUCCEEDED" || !entries.some((entry) => entry.turnId === last.turnId));
    const shown = later.hidden ? [untold && last, running, ...queued.slice(0, queuedShown)].filter(Boolean) : [];
    sync(pending, shown, (turn) => turnCard(turn, identity, interrupt, turn === running && output));
    sync(nothing, total || shown.length ? [] : [true], () => empty("No messages yet", "A worker adds them when it completes a turn."));
    Object.assign(hint, { hidden: !later.hidden || !watch.status.queueDepth || Boolean(watch.status.holder || watch.status.waitingTurn), textContent: `Waiting for a worker of the agent ${watch.record.agent}.` });
    const text = watch.output.turnId === running?.turnId ? watch.output.text : "";
    if (output.textContent !== text) output.textContent = text;
  }

  watch.on("state", catchUp);
  for (const kind of ["state", "turns", "events"]) watch.on(kind, () => keepingEnd(node, drawPending));
  return { node, showEnd };
}
