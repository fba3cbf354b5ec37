"""An event loop on a thread of its own, for what must go on while the program's loop is blocked.

Each process has its own, since no thread survives a fork.
"""

import asyncio
import concurrent.futures
import contextvars
import os
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

from opentelemetry import context as otel

P = ParamSpec("P")
T = TypeVar("T")

# By process id. It has no lock, which a fork could copy while it is held.
loops: dict[int, asyncio.AbstractEventLoop] = {}
lookups: set[concurrent.futures.Future[Any]] = set()  # those under way

# A connection keeps the context that it was opened in, which must not hold a turn and its transcript.
# And where the program instruments aiohttp, every parked call would be a trace.
_REQUEST_CONTEXT = contextvars.Context()
_REQUEST_CONTEXT.run(otel.attach, otel.set_value(otel._SUPPRESS_INSTRUMENTATION_KEY, True, otel.Context()))


class _ThreadPerCall(concurrent.futures.ThreadPoolExecutor):
    """Looks names up. A pool refuses work once the main thread has ended, which would fail calls made at exit."""

    def submit(self, call: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> concurrent.futures.Future[T]:
        future: concurrent.futures.Future[T] = concurrent.futures.Future()
        lookups.add(future)
        future.add_done_callback(lookups.discard)

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call(*args, **kwargs))
                except Exception as error:
                    future.set_exception(error)

        threading.Thread(target=run, name="sessiond-lookup", daemon=True).start()
        return future


def loop() -> asyncio.AbstractEventLoop:
    """Return this process's background loop, which the first use starts."""
    if (pid := os.getpid()) not in loops:
        # Not the program's kind of loop: uvloop does not let a forked child close its sockets.
        if sys.platform == "win32":
            new = asyncio.ProactorEventLoop()
        else:
            new = asyncio.SelectorEventLoop()
        new.set_default_executor(_ThreadPerCall())
        if loops.setdefault(pid, new) is new:
            threading.Thread(target=new.run_forever, name="sessiond", daemon=True).start()
        else:
            new.close()
    return loops[pid]


def submit(coroutine: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    """Run a coroutine in the background, with the caller's context variables."""
    return asyncio.run_coroutine_threadsafe(coroutine, loop())


def spawn(coroutine: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    """Run a coroutine that nobody awaits in the background, without the caller's context variables."""
    future = _REQUEST_CONTEXT.copy().run(submit, coroutine)
    future.add_done_callback(lambda done: done.cancelled() or done.result())  # which logs an exception
    return future


def call_soon(callback: Callable[[], object]) -> None:
    loop().call_soon_threadsafe(callback, context=_REQUEST_CONTEXT.copy())


async def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine in the background, without the caller's context variables, and await it on any loop."""
    context = _REQUEST_CONTEXT.copy()
    if asyncio.get_running_loop() is loop():
        return await asyncio.create_task(coroutine, context=context)
    return await asyncio.wrap_future(context.run(submit, coroutine))


async def iterate(items: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
    """Run a generator in the background, and yield its items on any loop."""
    home, running = loop(), asyncio.Lock()  # a cancelled step ends later, and the closing must wait for it

    async def step() -> T | None:
        async with running:
            return await anext(items, None)

    async def close() -> None:
        async with running:
            await items.aclose()

    try:
        while (item := await run(step())) is not None:
            yield item
            if home is not loop():
                raise ConnectionError("the stream belongs to the parent process")
    finally:
        if home is loops.get(os.getpid()):
            submit(close())


def on_this_loop(callback: Callable[P, object]) -> Callable[P, None]:
    """Wrap a callback so that the background can call it."""
    caller = asyncio.get_running_loop()

    def schedule(*args: P.args, **kwargs: P.kwargs) -> None:
        with suppress(RuntimeError):  # the loop has closed, so nobody is left to tell
            caller.call_soon_threadsafe(lambda: callback(*args, **kwargs))

    return schedule
