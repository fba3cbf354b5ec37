"""The turns that the running code is inside, for adapters to find."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Protocol

from ._draft import TranscriptBuffer


class CurrentTurn(Protocol):
    session_id: str

    @property
    def history(self) -> TranscriptBuffer: ...
    def _check_active(self) -> None: ...


# By session id.
current_turns: ContextVar[Mapping[str, CurrentTurn]] = ContextVar("sessiond_turns", default=MappingProxyType({}))


@contextmanager
def inside(turn: CurrentTurn) -> Iterator[None]:
    outer = current_turns.get()
    current_turns.set({**outer, turn.session_id: turn})
    try:
        yield
    finally:
        current_turns.set(outer)  # `reset` would fail in a generator that another task closes
