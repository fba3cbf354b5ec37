"""Which run of the OpenAI Agents SDK a call to its session belongs to, and which generation that run has seen."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from agents import RunContextWrapper, get_current_span


@dataclass
class Run:
    """One run's use of a session, or else a read by the program and the writes that follow it."""

    has_wrapper: bool
    generation: int | None = None  # None until the session is seen to exist
    has_written: bool = False
    last_read: tuple[int, int] | None = None  # how many messages, and their hash


# For the calls that bring no wrapper: those of tools, of the framework's compaction session, and of the program.
_latest: ContextVar[WeakKeyDictionary["Runs", Run]] = ContextVar("sessiond_runs")


class Runs:
    """The runs that share one session object."""

    def __init__(self) -> None:
        self._by_wrapper: WeakKeyDictionary[RunContextWrapper[Any], Run] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[type["Runs"], tuple[()]]:
        """Let a session be pickled, as for multiprocessing. Its runs stay behind."""
        return Runs, ()

    def current(self, wrapper: RunContextWrapper[Any] | None) -> Run:
        """Return the run that is writing."""
        if wrapper is not None:
            return self._by_wrapper.get(wrapper) or self._begin(wrapper)
        run = _latest.get(WeakKeyDictionary()).get(self)
        # A run that has ended leaves itself behind in its caller's context.
        return run if run is not None and (_agent_is_running() or not run.has_wrapper) else Run(has_wrapper=False)

    def current_or_new(self, wrapper: RunContextWrapper[Any] | None) -> Run:
        """Return the run that is reading. A run reads its history before its agent starts."""
        return self.current(wrapper) if _agent_is_running() else self._begin(wrapper)

    def _begin(self, wrapper: RunContextWrapper[Any] | None) -> Run:
        run = Run(has_wrapper=wrapper is not None)
        if wrapper is not None:
            self._by_wrapper[wrapper] = run
        _latest.set(WeakKeyDictionary({**_latest.get(WeakKeyDictionary()), self: run}))
        return run


@dataclass
class _Start:
    has_read: bool


# An object, since a run may read in a task of its own, which has a copy of the context.
_start: ContextVar[_Start | None] = ContextVar("sessiond_run_start", default=None)


@contextmanager
def starting(*, reads_history: bool) -> Iterator[None]:
    """Surround the start of a run. One that is resumed has its history already, and reads only to check its writes."""
    token = _start.set(_Start(has_read=not reads_history))
    try:
        yield
    finally:
        _start.reset(token)


def take_first_read() -> bool:
    """Return whether a read is of the history that a run starts from."""
    if (start := _start.get()) is None or start.has_read:
        return False
    start.has_read = True
    return True


def _agent_is_running() -> bool:
    # The framework keeps a current span even when tracing is off. A "task" is a whole run, its first read included.
    return (span := get_current_span()) is not None and span.span_data.type not in ("task", "custom")
