"""A session backend for the OpenAI Agents SDK. Install it with the extra `openai-agents`."""

import functools
import json
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from agents import SessionSettings, TResponseInputItem
from agents.memory import resolve_session_limit

from ._client import Client
from ._current import current_turns
from ._draft import Edit, TranscriptBuffer
from ._errors import HeldError, SessionNotFoundError
from ._messages import to_json
from ._replica import Replica
from ._worker import Worker

__all__ = ["SessiondSession"]


class SessiondSession:
    """Keeps an agent's items in a session's transcript, one message each.

    Inside a turn of that session, in a handler or a `begin_turn` block, it works on the turn's history, and
    the items commit with the turn. Elsewhere each change is stored at once, under a short claim of its own.

    Args:
        client: Used outside a turn. The default is a `Client()` that the process shares.
        agent: The agent that the session is bound to, for changes outside a turn.
        wait: How many seconds such a change waits for another holder to finish its turn.
    """

    def __init__(
        self,
        session_id: str,
        *,
        client: Client | None = None,
        agent: str = "openai-agents",
        wait: float = 60,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        self._given_client = client
        self._agent = agent
        self._wait = wait

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Return the items, or the last `limit` of them, oldest first."""
        limit = resolve_session_limit(limit, self.session_settings)
        if limit is not None and limit <= 0:
            return []
        if (history := self._history()) is not None:
            return _items(history[-limit:] if limit else history)
        try:
            entries = await self._client.read_transcript(self.session_id, last=limit or 0)
        except SessionNotFoundError:
            return []
        return _items(entry.message for entry in entries)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Add items at the end, all or none."""
        messages = [to_json(item) for item in items]
        if (history := self._history()) is not None:
            history.append(*messages)
        elif messages:
            async with self._holding() as stored:
                await stored.store(Edit(stored.record.message_count, messages))

    async def pop_item(self) -> TResponseInputItem | None:
        """Remove and return the last item, if there is one."""
        if (history := self._history()) is not None:
            if last := await self.get_items(1):
                history.truncate(len(history) - 1)
        else:
            async with self._holding() as stored:
                if last := await self.get_items(1):
                    await stored.store(Edit(stored.record.message_count - 1, [], truncates=True))
        return last[0] if last else None

    async def clear_session(self) -> None:
        """Remove every item. The session's state, labels and totals stay: `Client.delete_record` erases them."""
        if (history := self._history()) is not None:
            history.truncate(0)
        else:
            async with self._holding() as stored:
                await stored.store(Edit(0, [], truncates=True))

    @property
    def _client(self) -> Client:
        return self._given_client or _shared_client(os.getenv("SESSIOND_URL", ""), os.getenv("SESSIOND_TOKEN", ""))

    def _history(self) -> TranscriptBuffer | None:
        if (turn := current_turns.get().get(self.session_id)) is None:
            return None
        turn._active.check()  # a run that outlives its turn must not store what the turn dropped
        return turn.history

    @asynccontextmanager
    async def _holding(self) -> AsyncIterator[Replica]:
        async with Worker(self._client, self._agent) as worker, AsyncExitStack() as stack:
            try:
                live = await stack.enter_async_context(worker.open(self.session_id))
            except HeldError:
                await self._client.request_yield(self.session_id)  # or a worker would keep it while it is idle
                live = await stack.enter_async_context(worker.open(self.session_id, wait=self._wait))
            with live._hold.held.scope():
                yield live._hold.stored


@functools.lru_cache(maxsize=1)
def _shared_client(url: str, token: str) -> Client:
    return Client(url, token=token)


def _items(messages: Iterable[str]) -> list[TResponseInputItem]:
    return [json.loads(message) for message in messages]
