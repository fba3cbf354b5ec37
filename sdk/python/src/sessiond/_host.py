"""What a worker's sessions and tasks share in one process: its settings, and the stages of its shutdown."""

import asyncio
import contextvars
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from protobuf.wkt import Duration

from ._budget import ExecutionBudget
from ._emitter import Emitter
from ._errors import SessiondError, ShutdownError
from ._lease import Lease
from ._limits import MAX_AHEAD, duration
from ._runtimes import Runtimes
from ._stage import Stage, keep
from ._transport import Transport

T = TypeVar("T")

# How long cancelled turns and tasks have to return before the worker leaves them behind.
_STOP_TIMEOUT = 5


@dataclass(kw_only=True)
class Host:
    transport: Transport
    lease: Lease
    runtimes: Runtimes
    agent: str
    idle_release: float
    shutdown_grace: float
    interrupt_grace: float
    task_heartbeat: float
    budget: ExecutionBudget

    def __post_init__(self) -> None:
        self.emitter = Emitter(self.transport, self.lease)
        self.releasing = Stage()  # releases are retried
        self.alive = Stage()  # turns and tasks are waited for, and commits are retried
        self.working = Stage(self.alive)  # turns and tasks may run
        self.accepting = Stage(self.working)  # sessions are claimed and turns started
        self._active: set[asyncio.Task[Any]] = set()
        self._abandoned: set[asyncio.Task[Any]] = set()
        self._ignored_shutdown = 0
        self._closing: asyncio.Task[None] | None = None

    @property
    def max_wall_clock(self) -> Duration | None:
        """The default budget's, for the gateway to enforce."""
        seconds = self.budget.max_wall_clock
        return None if seconds is None or seconds > MAX_AHEAD else duration(seconds)

    def spawn(self, work: Coroutine[Any, Any, T], context: contextvars.Context | None = None) -> asyncio.Task[T]:
        """Start work that the shutdown waits for."""
        task = asyncio.create_task(work, context=None if context is None else context.copy())
        self._active.add(task)
        task.add_done_callback(self._active.discard, context=contextvars.Context())  # the caller's may hold a turn
        return task

    async def guard(self, work: Coroutine[Any, Any, T], patience: Stage | None = None) -> T:
        """Run the user's code so that its refusal to return cannot take the worker with it.

        It is left behind when `patience` ends, which must be no later than `alive` does.
        """
        task = asyncio.create_task(work)
        try:
            with (patience or self.alive).scope():
                await asyncio.wait([task])
        except SessiondError as cause:
            task.cancel()
            self._ignored_shutdown += isinstance(cause, ShutdownError)
            keep(self._abandoned, task)
            raise
        if task.cancelled():
            raise SessiondError("the handler was cancelled, though not by its worker")
        return task.result()

    def begin_closing(self) -> asyncio.Task[None]:
        if self._closing is None:
            cause = ShutdownError("the worker is shutting down")
            self.accepting.end(cause)
            self.lease.begin_leaving()
            self._closing = asyncio.create_task(self._shut_down(cause))
        return self._closing

    async def _shut_down(self, cause: ShutdownError) -> None:
        await self._drain(self.shutdown_grace)
        self.working.end(cause)
        await self._drain(_STOP_TIMEOUT)
        self.alive.end(cause)
        await self._drain(None)
        self.releasing.end(cause)
        await self.lease.close()
        errors = await self.runtimes.close()
        if self._ignored_shutdown:
            errors.append(
                RuntimeError(f"{self._ignored_shutdown} of the handlers and tasks ignored their cancellation")
            )
        if errors:
            raise ExceptionGroup("the worker did not close cleanly", errors)

    async def _drain(self, seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._active:
                    await asyncio.wait(self._active)
