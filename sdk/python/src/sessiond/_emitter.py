"""A turn's events, sent in order and in batches."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future

from . import _background
from ._errors import SessiondError
from ._limits import event_size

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
        self._seq = 0  # of the first that waits
        self._sender: Future[None] | None = None
        self._error: SessiondError | None = None
        self._progress = asyncio.Event()
        self._announce = _background.on_this_loop(self._progress.set)

    def try_emit(self, event: str) -> bool:
        """Queue an event, unless there is no room."""
        size = event_size(event)
        with self._lock:
            if self._error is not None:
                raise self._error
            if len(self._waiting) >= _MAX_WAITING_EVENTS or self._waiting_bytes >= _MAX_WAITING_BYTES:
                return False
            self._waiting.append(event)
            self._waiting_bytes += size
            self._sender = self._sender or _background.submit(self._send_all())
            return True

    async def progress(self) -> None:
        """Wait until there may be room again."""
        self._progress.clear()
        await self._progress.wait()

    async def flush(self) -> None:
        """Wait until every event is acknowledged, or raise why one was not."""
        while self._sender is not None:
            await self.progress()
        if self._error is not None:
            raise self._error

    def abandon(self) -> None:
        if (sender := self._sender) is not None:
            sender.cancel()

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
