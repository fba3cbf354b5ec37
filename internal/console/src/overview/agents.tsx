import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Agent, Client } from "sessiond";

import { useConsole } from "../context.js";
import { count, number } from "../format.js";
import { List } from "../lists/list.js";
import { type Source, useListing } from "../lists/use-listing.js";
import { linkTo } from "../route.js";
import { Ago } from "../ui/time.js";
import { Panel } from "./panel.js";

const ROWS = 5;

const isUnserved = (agent: Agent): boolean => agent.backlog > 0 && agent.workerCount === 0;

/** All are read, so that a backlog with no worker is first whatever its agent's name. */
function agents(client: Client): Source<Agent> {
  return async function* ({ signal }) {
    const served: Agent[] = [];
    for await (const agent of client.listAgents({ signal })) {
      if (isUnserved(agent)) {
        yield agent;
      } else {
        served.push(agent);
      }
    }
    yield* served;
  };
}

export function Agents(): JSX.Element {
  const { client } = useConsole();
  const listing = useListing(
    useMemo(() => agents(client), [client]),
    ROWS,
  );
  return (
    <Panel title="Agents">
      <List listing={listing} noun="agents" empty="No worker is attached, and no turn waits for one.">
        {(agent) => <AgentRow key={agent.name} agent={agent} />}
      </List>
    </Panel>
  );
}

function AgentRow({ agent }: { agent: Agent }): JSX.Element {
  const { name, workerCount, freeSlots, backlog, backlogSince } = agent;
  const [open, setOpen] = useState(false);
  return (
    <li class={isUnserved(agent) ? "entry agent-entry unserved" : "entry agent-entry"}>
      <a class="clip" href={linkTo({ agent: name })}>
        {name}
      </a>
      <p class="figures">
        {workerCount > 0 ? (
          <>
            <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
              {count(workerCount, "worker")}
            </button>
            <span>{count(freeSlots, "free slot")}</span>
          </>
        ) : (
          <strong>No worker</strong>
        )}
        <span class={backlog ? "backlog" : "muted"}>{number(backlog)} in backlog</span>
      </p>
      {backlogSince && (
        <p class="muted small">
          The oldest turn was ready <Ago time={backlogSince} />.
        </p>
      )}
      {open && workerCount > 0 && <Workers agent={agent} />}
    </li>
  );
}

function Workers({ agent: { name, workers, workerCount } }: { agent: Agent }): JSX.Element {
  return (
    <table class="workers" aria-label={`Workers of ${name}`}>
      <thead>
        <tr>
          <th>Worker</th>
          <th>Running</th>
          <th>Free</th>
          <th>Heartbeat</th>
        </tr>
      </thead>
      <tbody>
        {workers.map((worker, index) => (
          <tr key={index}>
            <td>{worker.holder}</td>
            <td>{number(worker.runningTurns)}</td>
            <td>{number(worker.freeSlots)}</td>
            <td>
              <Ago time={worker.heartbeatAt} />
            </td>
          </tr>
        ))}
        {workerCount > workers.length && (
          <tr>
            <td colSpan={4}>and {number(workerCount - workers.length)} more</td>
          </tr>
        )}
      </tbody>
    </table>
  );
}
