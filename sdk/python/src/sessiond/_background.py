"""An event loop on a thread of its own, for what must go on while the program's loop is blocked."""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_starting = threading.Lock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process id, since no thread survives a fork


def submit(coroutine: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    """Run a coroutine in the background, with the caller's context variables."""
    with _starting:
        if (loop := _loops.get(os.getpid())) is None:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="sessiond", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


def on_this_loop(callback: Callable[P, object]) -> Callable[P, None]:
    """Wrap a callback so that the background can call it."""
    loop = asyncio.get_running_loop()

    def schedule(*args: P.args, **kwargs: P.kwargs) -> None:
        with suppress(RuntimeError):  # the loop has closed, so nobody is left to tell
            loop.call_soon_threadsafe(lambda: callback(*args, **kwargs))

    return schedule
