import { clipped, el, facts, sync } from "./dom.js";
import { conversationLength, count, number } from "./format.js";
import { ago } from "./time.js";

// A fact is a name, a value, and perhaps how to draw it.
function groups({ record, status }) {
  const { totals = {}, budgetOverride: budget } = record;
  const limits = budget && [
    budget.maxIterations !== undefined && ["Iterations", number(budget.maxIterations)],
    budget.maxTokens !== undefined && ["Tokens", number(budget.maxTokens)],
    budget.compactionTokenThreshold !== undefined && ["Compact at", count(budget.compactionTokenThreshold, "token")],
    budget.maxWallClock && ["Time", budget.maxWallClock],
    budget.maxCostAmount && ["Cost", `${budget.maxCostAmount} ${budget.maxCostCurrency ?? "USD"}`],
  ].filter(Boolean);
  return Object.entries({
    Lease: [
      ["Holder", status.holder ?? "nobody"],
      status.leaseExpiresAt && ["Expires", status.leaseExpiresAt, ago],
      ["Fence", number(status.fence)],
    ],
    Queue: [
      ["Running", count(status.runningTurn ? 1 : 0, "turn")],
      ["Queued", count(status.queueDepth, "turn")],
      status.scheduled && ["Scheduled", count(status.scheduled, "turn")],
      status.lastEventAt && ["Last event", status.lastEventAt, ago],
    ],
    Totals: [
      ["Turns", number(totals.turnCount)],
      ["Iterations", number(totals.iterations)],
      ["Prompt tokens", number(totals.promptTokens)],
      ["Completion tokens", number(totals.completionTokens)],
      ["Total tokens", number(totals.totalTokens)],
    ],
    "Budget for a turn": limits && (limits.length ? limits : [["Limits", "none"]]),
    Record: [
      ["Messages", number(conversationLength(record))],
      record.compactedCount && ["Compacted", `the first ${number(record.compactedCount)}, into ${number(record.summaryCount)}`],
      ["Version", number(record.version)],
      record.compactionFailureCount && ["Failed compactions", number(record.compactionFailureCount)],
      ["Created", record.createdAt, ago],
      ["Updated", record.updatedAt, ago],
    ],
  }).filter(([, rows]) => rows);
}

const group = ([title, rows]) => el("div", null, el("h2", null, title), facts(rows.filter(Boolean).map(([name, value, draw = String]) => [name, draw(value)])));

export function detailsPanel(watch) {
  const list = el("div");
  const state = el("div");
  watch.on("state", () => {
    sync(list, groups(watch), group);
    sync(state, [watch.record.state].filter(Boolean), (text) => el("div", null, el("h2", null, "Worker's state"), clipped("pre", text)), String);
  });
  return el("section.panel.details", null, list, state);
}
