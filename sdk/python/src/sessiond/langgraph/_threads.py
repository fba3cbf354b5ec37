"""The threads that this process has used last, and the one that each run has begun with."""

import os
import threading
from contextvars import ContextVar
from typing import NamedTuple, cast

from .. import _background
from .._client import Client, shared_client
from .._current import current_turns
from .._running_turn import RunningTurn
from ._calls import Calls, call
from ._thread import ClientThread, Thread, TurnThread

_CACHED_THREADS = 10_000
_CACHED_BYTES = 128 << 20


class Address(NamedTuple):
    client: Client
    session_id: str
    agent: str
    owner: str


class _Cache:
    def __init__(self) -> None:
        self.in_turns: dict[RunningTurn, TurnThread] = {}
        self._threads: dict[Address, tuple[ClientThread, int]] = {}  # with their sizes, the least recently used first
        self._size = 0
        self._lock = threading.Lock()

    def get(self, address: Address, replace_deleted: bool) -> ClientThread:
        with self._lock:
            thread = self._drop(address)
            if thread is None or (thread.deleted and replace_deleted):
                thread = ClientThread(*address)
            while self._threads and (len(self._threads) >= _CACHED_THREADS or self._size > _CACHED_BYTES):
                self._drop(next(iter(self._threads)))
            self._threads[address] = thread, (size := thread.chains.size)
            self._size += size
            return thread

    def forget(self, address: Address) -> None:
        with self._lock:
            self._drop(address)

    def _drop(self, address: Address) -> ClientThread | None:
        thread, size = self._threads.pop(address, (None, 0))
        self._size -= size
        return thread


_caches: dict[int, _Cache] = {}  # by process id, since a thread's loop does not survive a fork

# LangGraph reads a thread before a run, and the run's tasks inherit this. So a run that began before its thread was
# deleted cannot write to a later one of the same id.
_begun: ContextVar[tuple[int, Address, ClientThread] | None] = ContextVar("sessiond_langgraph_thread", default=None)


class Threads:
    """Finds the threads of one saver."""

    def __init__(self, client: Client | None, agent: str, owner: str) -> None:
        self._client = client
        self._agent = agent
        self._owner = owner

    @property
    def client(self) -> Client:
        return self._client or shared_client()

    def address(self, session_id: str) -> Address:
        return Address(self.client, session_id, self._agent, self._owner)

    def current(self, session_id: str) -> Thread:
        """Return the thread as it is now."""
        return self._of_turn(session_id) or _cache().get(self.address(session_id), replace_deleted=True)

    def of_run(self, session_id: str) -> Thread:
        """Return the thread that the caller's run has begun with."""
        if thread := self._of_turn(session_id):
            return thread
        begun, address = _begun.get(), self.address(session_id)
        if begun is not None and begun[:2] == (os.getpid(), address):
            return begun[2]
        return _cache().get(address, replace_deleted=False)

    def fresh(self, session_id: str, owner: str = "") -> Thread:
        """Return a thread that knows nothing of its session, and is not cached."""
        return self._of_turn(session_id) or ClientThread(self.client, session_id, self._agent, owner or self._owner)

    def all_ids(self) -> Calls[list[str]]:
        async def read() -> list[str]:
            return [record.session_id async for record in self.client.list_records(owner=self._owner or None)]

        return call(_background.loop(), read())

    def begin(self, thread: Thread) -> None:
        if isinstance(thread, ClientThread):
            _begun.set((os.getpid(), self.address(thread.id), thread))

    def account(self, session_id: str) -> None:
        """Count what a read or a write has added to the cache."""
        _cache().get(self.address(session_id), replace_deleted=False)

    def forget(self, session_id: str) -> None:
        _cache().forget(address := self.address(session_id))
        if (begun := _begun.get()) is not None and begun[1] == address:
            _begun.set(None)

    def _of_turn(self, session_id: str) -> TurnThread | None:
        if (turn := cast(RunningTurn | None, current_turns.get().get(session_id))) is None:
            return None
        threads = _cache().in_turns
        if (thread := threads.get(turn)) is None:
            chains = _cache().get(self.address(session_id), replace_deleted=True).chains
            thread = threads.setdefault(turn, TurnThread(turn, chains))
            turn._loop.call_soon_threadsafe(turn._active.on_end, lambda _: threads.pop(turn, None))
        return thread


def _cache() -> _Cache:
    return _caches.get(os.getpid()) or _caches.setdefault(os.getpid(), _Cache())
