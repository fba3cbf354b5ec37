import { call } from "./api.js";
import { ask } from "./dialog.js";
import { button, clipped, el, empty, pill, problemBox, sync } from "./dom.js";
import { ago, poll } from "./time.js";

export function tasksPanel(watch) {
  let pages = 1;
  const list = el("ul.tasks");
  const nothing = el("div");
  const problem = problemBox();
  const more = button(".quiet.wide", "Show more tasks", () => refresh(++pages), { hidden: true });
  const node = el("section.panel", { onshown: () => refresh() }, el("div.column", null, problem.node, list, nothing, more));

  // Every role may kill a task.
  const kill = ({ taskId }) => ask({
    title: "Kill this task?",
    body: el("p", null, el("strong", null, taskId), " ends as killed. Its runner learns of that at its next heartbeat."),
    verb: "Kill",
    danger: true,
    act: () => call("TaskService/TransitionTask", { taskId, state: "TASK_STATE_KILLED" }).then(refresh),
  });

  function row(task) {
    const open = ["TASK_STATE_PENDING", "TASK_STATE_RUNNING"].includes(task.state);
    const when = (what, time) => time && el("span", null, `${what} `, ago(time));
    return el("li", null,
      el("div.line", null, el("strong", null, task.name || task.taskId), pill(task.state)),
      task.description && clipped("p.text", task.description),
      el("div.byline", null, el("code", null, task.taskId), when("started", task.startedAt), open ? when("heartbeat", task.lastHeartbeatAt) : when("ended", task.endedAt),
        open && button(".link", "Kill", () => kill(task))));
  }

  async function load() {
    if (!node.classList.contains("selected")) return;
    try {
      const tasks = [];
      let pageToken;
      for (let n = 0; n < pages && (n === 0 || pageToken); n++) {
        const page = await watch.call("TaskService/ListTasks", { pageToken });
        tasks.push(...(page.tasks ?? []));
        pageToken = page.nextPageToken;
      }
      sync(list, tasks, row);
      sync(nothing, tasks.length ? [] : [true], () => empty("No tasks", "Background work that this session starts is listed here."));
      more.hidden = !pageToken;
      problem.show(null);
    } catch (error) {
      problem.show(error);
    }
  }

  const refresh = poll(load, 2000, watch.signal);
  return node;
}
