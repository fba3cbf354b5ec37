"""A listing of checkpoints, which reads no further than its caller does."""

from collections.abc import AsyncGenerator, Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol

from ._calls import Calls, call
from ._reading import Found, history
from ._rows import Row
from ._thread import PrunedError, Thread
from ._threads import Threads


class Listing:
    def __init__(
        self,
        threads: Threads,
        serde: SerializerProtocol,
        config: RunnableConfig | None,
        wanted: Mapping[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> None:
        options = (config or {}).get("configurable") or {}
        self._threads = threads
        self._serde = serde
        self._ids = None if options.get("thread_id") is None else [str(options["thread_id"])]
        self._find = threads.fresh if self._ids is None else threads.current  # a scan would empty the cache
        self._namespace: str | None = options.get("checkpoint_ns")
        self._only: str = options.get("checkpoint_id") or ""
        self._before: str = ((before or {}).get("configurable") or {}).get("checkpoint_id") or ""
        self._wanted = wanted or {}
        self._left = float("inf") if limit is None else limit
        self._open: tuple[Thread, AsyncGenerator[Row, None]] | None = None

    def next(self) -> Calls[CheckpointTuple | None]:
        if self._ids is None:
            self._ids = (yield from self._threads.all_ids())[::-1]
        while self._left > 0 and (self._open or self._ids):
            if self._open is None:
                thread = self._find(self._ids.pop())
                self._open = thread, history(thread, self._namespace, self._only, self._before)
            if found := (yield from call(self._open[0].loop, self._next_match(*self._open))):
                self._left -= 1
                return found.decode(self._serde)
            self._open = None
        return None

    async def _next_match(self, thread: Thread, rows: AsyncGenerator[Row, None]) -> Found | None:
        async for row in rows:
            try:
                if self._wanted:
                    metadata = row.metadata.load(self._serde, await thread.load([row.metadata]))
                    if any(metadata.get(name) != value for name, value in self._wanted.items()):
                        continue
                return Found(thread.id, row, await thread.load(row.blobs))
            except PrunedError:
                if await thread.exists(row.key):
                    raise
        return None
