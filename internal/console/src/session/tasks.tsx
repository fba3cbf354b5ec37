import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { TaskState } from "sessiond";

import { useConsole } from "../context.js";
import { Dialog } from "../ui/dialog.js";
import { LongText } from "../ui/long-text.js";
import { Pill } from "../ui/pill.js";
import { Problem } from "../ui/problem.js";
import { Ago } from "../ui/time.js";
import { useSession } from "./context.js";
import { take, useRead } from "./use-read.js";

const PAGE = 100;

export function Tasks(): JSX.Element {
  const { client, refresh } = useConsole();
  const { sessionId } = useSession();
  const [limit, setLimit] = useState(PAGE);
  const [killing, setKilling] = useState<string>();
  const { value, error } = useRead((signal) => take(client.listTasks({ sessionId, signal }), limit), {
    version: limit,
    againIn: () => 2000,
  });
  return (
    <div class="session-column">
      <Problem error={error} />
      <ul class="tasks">
        {value?.items.map((task) => {
          const open = task.state === TaskState.PENDING || task.state === TaskState.RUNNING;
          const times = {
            started: task.startedAt,
            heartbeat: open ? task.lastHeartbeatAt : undefined,
            ended: task.endedAt,
          };
          return (
            <li key={task.taskId}>
              <div class="line">
                <strong class="clip">{task.name || task.taskId}</strong>
                <Pill state={TaskState[task.state]} />
              </div>
              {task.description && <LongText text={task.description} />}
              <div class="byline">
                <code>{task.taskId}</code>
                {Object.entries(times).map(
                  ([what, time]) =>
                    time && (
                      <span key={what}>
                        {what} <Ago time={time} />
                      </span>
                    ),
                )}
                {open && <button onClick={() => setKilling(task.taskId)}>Kill</button>}
              </div>
            </li>
          );
        })}
      </ul>
      {value?.items.length === 0 && (
        <div class="empty">
          <h2>No tasks</h2>
          <p>Background work that this session starts is listed here.</p>
        </div>
      )}
      {value?.more && (
        <button class="quiet wide" onClick={() => setLimit(limit + PAGE)}>
          Show more tasks
        </button>
      )}
      {killing !== undefined && (
        <Dialog
          title="Kill this task?"
          verb="Kill"
          progress="Killing…"
          danger
          act={() => client.killTask(killing).then(refresh)}
          onClose={() => setKilling(undefined)}
        >
          <p>
            <strong>{killing}</strong> ends as killed. Its runner learns of that at its next heartbeat.
          </p>
        </Dialog>
      )}
    </div>
  );
}
