import { durationMs } from "@bufbuild/protobuf/wkt";
import type { JSX } from "preact";
import type { SessionRecord, Status } from "sessiond";

import { conversationLength, count, duration, number } from "../format.js";
import { LongText } from "../ui/long-text.js";
import { Ago } from "../ui/time.js";
import { Facts } from "./facts.js";

export function Details({ record, status }: { record: SessionRecord; status?: Status }): JSX.Element {
  const { totals, budgetOverride: budget } = record;
  const limits = budget && {
    Iterations: budget.maxIterations !== undefined && number(budget.maxIterations),
    Tokens: budget.maxTokens !== undefined && number(budget.maxTokens),
    "Compact at": budget.compactionTokenThreshold !== undefined && count(budget.compactionTokenThreshold, "token"),
    Time: budget.maxWallClock && duration(durationMs(budget.maxWallClock)),
    Cost: budget.maxCostAmount && `${budget.maxCostAmount} ${budget.maxCostCurrency || "USD"}`,
  };
  const groups = {
    Lease: status && {
      Holder: status.holder || "nobody",
      Expires: status.leaseExpiresAt && <Ago time={status.leaseExpiresAt} />,
      Fence: number(status.fence),
    },
    Queue: status && {
      Running: count(status.runningTurn ? 1 : 0, "turn"),
      Queued: count(status.queueDepth, "turn"),
      Scheduled: status.scheduled && count(status.scheduled, "turn"),
      "Last event": status.lastEventAt && <Ago time={status.lastEventAt} />,
    },
    Totals: {
      Turns: number(totals?.turnCount ?? 0),
      Iterations: number(totals?.iterations ?? 0),
      "Prompt tokens": number(totals?.promptTokens ?? 0),
      "Completion tokens": number(totals?.completionTokens ?? 0),
      "Total tokens": number(totals?.totalTokens ?? 0),
    },
    "Budget for a turn": limits && (Object.values(limits).some(Boolean) ? limits : { Limits: "none" }),
    Record: {
      Messages: number(conversationLength(record)),
      Compacted:
        record.compactedCount && `the first ${number(record.compactedCount)}, into ${number(record.summaryCount)}`,
      "Failed compactions": record.compactionFailureCount && number(record.compactionFailureCount),
      Files: record.fileBytes > 0 && count(record.fileBytes, "byte"),
      Version: number(record.version),
      Created: <Ago time={record.createdAt} />,
      Updated: <Ago time={record.updatedAt} />,
    },
  };
  return (
    <div class="session-details">
      {Object.entries(groups).map(
        ([title, facts]) =>
          facts && (
            <div key={title}>
              <h2>{title}</h2>
              <Facts of={facts} />
            </div>
          ),
      )}
      {record.state && (
        <div>
          <h2>Worker's state</h2>
          <LongText text={record.state} code />
        </div>
      )}
    </div>
  );
}
