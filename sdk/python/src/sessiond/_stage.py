"""Cancellation that has a cause, which asyncio's own lacks."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from ._errors import SessiondError

T = TypeVar("T")


class Stage:
    """A period that ends once, for a cause, and no later than its parents. It belongs to one event loop."""

    def __init__(self, *parents: "Stage") -> None:
        self.cause: SessiondError | None = None
        self._callbacks: dict[object, Callable[[SessiondError], object]] = {}
        links = [parent.on_end(self.end) for parent in parents]
        self.on_end(lambda _: [forget() for forget in links])

    def end(self, cause: SessiondError) -> None:
        if self.cause is None:
            self.cause = cause
            for callback in list(self._callbacks.values()):
                callback(cause)
            self._callbacks.clear()

    def on_end(self, callback: Callable[[SessiondError], object]) -> Callable[[], object]:
        """Call back at the end, or now if that has passed. The result takes the callback back."""
        key = object()
        if self.cause is None:
            self._callbacks[key] = callback
        else:
            callback(self.cause)
        return lambda: self._callbacks.pop(key, None)

    def check(self) -> None:
        if self.cause is not None:
            raise self.cause.with_traceback(None)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Cancel the block when the stage ends, and raise the cause in place of that CancelledError."""
        self.check()
        task = cast(asyncio.Task[Any], asyncio.current_task())
        others, inside, cancelled = task.cancelling(), True, False

        def cancel() -> None:
            nonlocal cancelled
            cancelled = inside and task.cancel(str(self.cause))

        # Deferred for a task that ends the stage itself, since it could leave the block before the cancellation lands.
        loop = task.get_loop()
        forget = self.on_end(lambda _: loop.call_soon(cancel) if asyncio.current_task(loop) is task else cancel())
        try:
            yield
        except asyncio.CancelledError:
            if cancelled and task.cancelling() <= others + 1:
                self.check()
            raise
        finally:
            inside = False
            forget()
            if cancelled:
                task.uncancel()


async def finish(future: asyncio.Future[T], on_cancel: Callable[[], object] = lambda: None) -> T:
    """Await a future to its end. A cancellation meanwhile is raised only then."""
    cancellation = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancellation = error
            on_cancel()
    try:
        return future.result()
    finally:
        if cancellation is not None:
            raise cancellation


async def finish_within(stage: Stage, future: asyncio.Future[T]) -> None:
    """Like `finish`, but wait no longer than the stage lasts, and drop the future's outcome."""
    either = Stage(stage)
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    future.add_done_callback(lambda _: either.end(SessiondError("the future is done")))
    either.on_end((ended := future.get_loop().create_future()).set_result)
    await finish(ended)


def keep(tasks: set[asyncio.Task[Any]], task: asyncio.Task[T]) -> asyncio.Task[T]:
    """Hold a task until it is done, since nobody may be left to await it."""
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
