"""A turn's events, sent in order and in batches."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future

from . import _background
from ._errors import SessiondError
from ._limits import event_size
from ._text import split_open_pair, well_formed

# `emit` waits once this much does. With one more event of the largest size, it still fits in a request.
_MAX_WAITING_EVENTS = 10_000
_MAX_WAITING_BYTES = 4 << 20


class Emitter:
    """What is emitted while a batch is under way becomes the next.

    Batches go out from the background, so that a handler which then blocks its loop does not hold them up.
    """

    def __init__(self, send: Callable[[int, list[str]], Awaitable[object]]) -> None:
        self._send = send
        self._lock = threading.Lock()
        self._waiting: list[str] = []
        self._waiting_bytes = 0
        self._half = ""  # the first half of a surrogate pair, held back for the event that has the second
        self._seq = 0  # of the first that waits
        self._sender: Future[None] | None = None
        self._error: SessiondError | None = None
        self._progress = asyncio.Event()
        self._announce = _background.on_this_loop(self._progress.set)

    def try_emit(self, event: str) -> bool:
        """Queue an event, unless there is no room."""
        if not isinstance(event, str):
            raise TypeError(f"an event is a str, not a {type(event).__name__}")
        text, half = split_open_pair(self._half + event)
        size = event_size(text := well_formed(text))
        with self._lock:
            if self._error is not None:
                raise self._error
            if len(self._waiting) >= _MAX_WAITING_EVENTS or self._waiting_bytes >= _MAX_WAITING_BYTES:
                return False
            self._half = half
            if text or not half:
                self._queue(text, size)
            return True

    async def progress(self) -> None:
        """Wait until there may be room again."""
        self._progress.clear()
        await self._progress.wait()

    async def flush(self) -> None:
        """Wait until every event is acknowledged, or raise why one was not."""
        if self._half:
            with self._lock:
                last, self._half = well_formed(self._half), ""
                self._queue(last, event_size(last))
        while self._sender is not None:
            await self.progress()
        if self._error is not None:
            raise self._error

    def abandon(self) -> None:
        if (sender := self._sender) is not None:
            sender.cancel()

    def _queue(self, event: str, size: int) -> None:
        self._waiting.append(event)
        self._waiting_bytes += size
        self._sender = self._sender or _background.submit(self._send_all())

    async def _send_all(self) -> None:
        while True:
            with self._lock:
                seq, batch = self._seq, self._waiting if self._error is None else []
                self._seq, self._waiting, self._waiting_bytes = seq + len(batch), [], 0
                if not batch:
                    self._sender = None
            self._announce()
            if not batch:
                return
            try:
                await self._send(seq, batch)
            except SessiondError as error:
                self._error = error
