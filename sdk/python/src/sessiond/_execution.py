"""Background tasks."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from . import _background
from ._budget import BudgetTracker, ExecutionBudget
from ._current import current_turns
from ._errors import SessiondError, ShutdownError, TaskEndedError, TaskNotFoundError
from ._fork import ending_children
from ._gateways import Gateway
from ._gen.aimon.session.v1 import task_pb
from ._gen.aimon.session.v1.record_pb import Usage
from ._gen.aimon.session.v1.task_pb import Principal, Task, TaskState
from ._host import Host
from ._stage import Stage
from ._text import well_formed
from ._transport import log, random_id

TaskFunc = Callable[["Execution"], Awaitable[object]]

_OVER = (TaskEndedError, TaskNotFoundError)


class Execution:
    """A background task that runs in this process. It cannot write to a session: submit a turn to report back.

    It is completed if its function returns, and failed if that raises. `RunningTurn.start_task` makes one.
    """

    def __init__(self, host: Host, invoking_session_id: str, budget: ExecutionBudget, runtime: Any) -> None:
        self.id = f"exec-{random_id()}"
        self.task_id = f"task-{random_id()}"
        self.invoking_session_id = invoking_session_id
        self.budget = BudgetTracker(budget)
        """Has the limits of the invoking turn, and a count of its own."""
        self.runtime = runtime
        """The invoking turn's. It is borrowed: do not close it."""
        self._host = host
        self._error: Exception | None = None

    @property
    def cancel_cause(self) -> SessiondError | None:
        """Why the task was cancelled: TaskEndedError (killed), TaskNotFoundError (deleted) or ShutdownError."""
        return self._running.cause

    async def start_task(
        self,
        run: TaskFunc,
        *,
        name: str,
        description: str = "",
        owner: Principal | None = None,
        context_id: str = "",
        lost_input: str | bool = False,
    ) -> "Execution":
        """Start a nested task, which has the same invoking session and may outlive this one."""
        nested = Execution(self._host, self.invoking_session_id, self.budget.budget, self.runtime)
        return await nested._start(run, name, description, owner, context_id, lost_input)

    async def wait(self) -> None:
        """Wait for the task's end, and raise what it raised."""
        await asyncio.wait([self._task])
        if self._error is not None:
            raise self._error

    async def _start(
        self,
        run: TaskFunc,
        name: str,
        description: str,
        owner: Principal | None,
        context_id: str,
        lost_input: str | bool,
    ) -> "Execution":
        if lost_input is True:
            lost_input = f'The background task "{name}" ({self.task_id}) was lost: its worker stopped before it ended.'
        task = Task(
            task_id=self.task_id,
            session_id=self.invoking_session_id,
            execution_id=self.id,
            state=TaskState.RUNNING,
            name=well_formed(name),
            description=well_formed(description),
            owner=owner,
            context_id=context_id,
            lost_input=well_formed(lost_input or ""),
        )
        with self._host.working.scope():
            try:
                # A retry must not revive a task that has been killed since the first try.
                await self._host.transport.call(Gateway.put_task, task_pb.PutTaskRequest(task=task, if_absent=True))
            except SessiondError as error:
                if error.reason != "TASK_EXISTS":
                    raise
        self._running = Stage(self._host.working)
        self._task = self._host.spawn(self._run(run))
        return self

    async def _run(self, run: TaskFunc) -> None:
        async def work() -> None:
            with self._running.scope(), ending_children():
                await run(self)

        current_turns.set({})  # a task is inside no turn, and must not keep one's transcript in memory
        heartbeats = _background.spawn(self._send_heartbeats(_background.on_this_loop(self._running.end)))
        try:
            try:
                await self._host.guard(work())
            except Exception as error:
                self._error = error
                if error is not self._running.cause:
                    log.exception("the task %s failed", self.task_id)
            await self._record_end()
        finally:
            heartbeats.cancel()
            self._running.end(TaskEndedError("the task has ended"))

    async def _record_end(self) -> None:
        request = task_pb.TransitionTaskRequest(
            task_id=self.task_id, state=TaskState.COMPLETED, usage=self.budget.usage
        )
        if isinstance(self._running.cause, ShutdownError):
            request.state = TaskState.KILLED
        elif self._error is not None:
            request.state = TaskState.FAILED
        try:
            with suppress(*_OVER), self._host.alive.scope():
                await self._host.transport.call(Gateway.transition_task, request)
        except SessiondError as error:
            log.warning("cannot record the end of the task %s; it will be given up for dead: %s", self.task_id, error)

    async def _send_heartbeats(self, cancel: Callable[[SessiondError], None]) -> None:
        reported = Usage()
        while True:
            await asyncio.sleep(self._host.task_heartbeat)
            usage = self.budget.usage
            request = task_pb.HeartbeatTaskRequest(task_id=self.task_id, usage=None if usage == reported else usage)
            try:
                await self._host.transport.persist(Gateway.heartbeat_task, request)
                reported = usage
            except SessiondError as error:
                if isinstance(error, _OVER):
                    cancel(error)
                    return
                log.warning("cannot report that the task %s is alive: %s", self.task_id, error)
