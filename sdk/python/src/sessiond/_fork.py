"""What keeps a forked child and its parent out of each other's way."""

import asyncio
import concurrent.futures
import os
import signal
import socket
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from . import _background

T = TypeVar("T")

# How long a fork waits for the background thread, which may need a lock that the forking thread holds.
_PAUSE_TIMEOUT = 1

_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
_forking = threading.local()

# Held around brief native code that takes locks of its own without the GIL. A child would find those held for ever.
no_fork = threading.RLock()

# Never collected in a child: asyncio's finalizers would take descriptors out of the epoll that the parent shares.
_inherited: list[object] = []


class PerProcess(Generic[T]):
    """A value that each process makes for itself at its first use. The parent's is kept, so that no finalizer runs."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[int, T] = {}

    def get(self) -> T:
        if (pid := os.getpid()) not in self._values:
            self._values.setdefault(pid, self._make())
        return self._values[pid]


def close_in_children(connection: socket.socket) -> None:
    """A child's copy would keep the connection open, and so a call parked, after the parent has closed it or died."""
    _sockets.add(connection)


@contextmanager
def ending_children() -> Iterator[None]:
    """End a process that was forked inside the block when it leaves the block, as multiprocessing does.

    Otherwise it would go on to run the parent's tasks, or close the parent's event loop.
    """
    pid, failure = os.getpid(), None
    try:
        yield
    except BaseException as error:
        # These two end a block that was merely suspended when other code forked.
        if os.getpid() == pid or isinstance(error, GeneratorExit | asyncio.CancelledError):
            raise
        failure = error
    if os.getpid() != pid:
        _exit(failure)


def _exit(failure: BaseException | None) -> None:
    status = 1
    try:
        match failure:
            case None | SystemExit(code=None):
                status = 0
            case SystemExit(code=int(code)):
                status = code
            case _:
                traceback.print_exception(failure)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def _pause_background() -> None:
    """Hold the thread between two callbacks, and let lookups end, so that no lock of OpenSSL's or libc's is held."""
    paused, resumed = threading.Event(), threading.Event()
    _forking.resumed = resumed

    def pause() -> None:
        paused.set()
        resumed.wait(3 * _PAUSE_TIMEOUT)

    if (loop := _background.loops.get(os.getpid())) is not None:
        loop.call_soon_threadsafe(pause)
        paused.wait(_PAUSE_TIMEOUT)
        concurrent.futures.wait(_background.lookups.copy(), _PAUSE_TIMEOUT)


def _resume_background() -> None:
    _forking.resumed.set()


def _start_child() -> None:
    if not _background.loops:
        return
    _inherited.extend(_background.loops.values())
    _background.loops.clear()
    _background.lookups.clear()
    for connection in list(_sockets):
        connection.close()
    if sys.version_info < (3, 12):
        # Later versions do both themselves. On the parent's default loop the two processes would
        # take each other's wake-ups, and a signal to the child would run the parent's handler.
        _inherited.append(policy := asyncio.get_event_loop_policy())
        asyncio.set_event_loop_policy(type(policy)())
        signal.set_wakeup_fd(-1)


if sys.platform != "win32":
    os.register_at_fork(before=_pause_background, after_in_parent=_resume_background, after_in_child=_start_child)
    os.register_at_fork(before=no_fork.acquire, after_in_parent=no_fork.release, after_in_child=no_fork.release)
