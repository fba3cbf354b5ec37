import type { JSX } from "preact";
import { useCallback, useState } from "preact/hooks";
import { type Task, TaskState } from "sessiond";

import { useConsole } from "../context.js";
import { List } from "../lists/list.js";
import { type Source, useListing } from "../lists/use-listing.js";
import { Dialog } from "../ui/dialog.js";
import { LongText } from "../ui/long-text.js";
import { Pill } from "../ui/pill.js";
import { Ago } from "../ui/time.js";
import { useSession } from "./context.js";

const PAGE = 100;

export function Tasks(): JSX.Element {
  const { client, refresh } = useConsole();
  const { sessionId } = useSession();
  const [killing, setKilling] = useState<string>();
  const source = useCallback<Source<Task>>(
    ({ signal }) => client.listTasks({ sessionId, signal }),
    [client, sessionId],
  );
  return (
    <div class="session-column tasks">
      <List
        listing={useListing(source, PAGE)}
        noun="tasks"
        empty="Background work that this session starts is listed here."
      >
        {(task) => <TaskItem key={task.taskId} task={task} onKill={() => setKilling(task.taskId)} />}
      </List>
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

function TaskItem({ task, onKill }: { task: Task; onKill(): void }): JSX.Element {
  const open = task.state === TaskState.PENDING || task.state === TaskState.RUNNING;
  const times = { started: task.startedAt, heartbeat: open ? task.lastHeartbeatAt : undefined, ended: task.endedAt };
  return (
    <li>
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
        {open && <button onClick={onKill}>Kill</button>}
      </div>
    </li>
  );
}
