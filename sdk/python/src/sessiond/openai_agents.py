"""A session backend for the OpenAI Agents SDK. Install it with the extra `openai-agents`."""

import functools
import json
import os
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from agents import RunContextWrapper, SessionSettings, TResponseInputItem
from agents.memory import resolve_session_limit

from ._agent_runs import Run, Runs
from ._claim import Claim, claim_session
from ._client import Client
from ._current import current_turns
from ._draft import Edit, TranscriptBuffer
from ._errors import HeldError, SessionNotFoundError, VersionMismatchError
from ._gen.aimon.session.v1.record_pb import View
from ._host import Host
from ._messages import to_json
from ._replica import Replica
from ._stage import Stage
from ._worker import Worker

__all__ = ["SessiondSession"]

# How long a change waits before it asks for the session again, in case another holder has come between.
_YIELD_INTERVAL = 1


class SessiondSession:
    """Keeps an agent's items in a session's transcript, one message each.

    Inside a turn of that session, in a handler or a `begin_turn` block, it works on the turn's history, and
    the items commit with the turn. Elsewhere each change is stored at once, under a short claim of its own.
    If the session is deleted during a run, that run's changes raise SessionNotFoundError. The next run starts afresh.

    Args:
        client: Used outside a turn. The default is a `Client()` that the process shares.
        agent: The agent that the session is bound to, for changes outside a turn.
        owner: The end user of a session that such a change creates.
        wait: How many seconds such a change waits for another holder to finish its turn.
    """

    def __init__(
        self,
        session_id: str,
        *,
        client: Client | None = None,
        agent: str = "openai-agents",
        owner: str = "",
        wait: float = 60,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        self._given_client = client
        self._agent = agent
        self._owner = owner
        self._wait = wait
        self._runs = Runs()

    async def get_items(
        self, limit: int | None = None, *, wrapper: RunContextWrapper[Any] | None = None
    ) -> list[TResponseInputItem]:
        """Return the items, or the last `limit` of them, oldest first. The framework passes `wrapper`."""
        # With a wrapper, the read of a few last items is the framework checking its own writes.
        checking = wrapper is not None and limit is not None
        limit = resolve_session_limit(limit, self.session_settings)
        if (history := self._history()) is not None:
            return _items(history if limit is None else history[-limit:] if limit > 0 else [])
        # The generation is read first, so it is never newer than the items.
        run = self._runs.current(wrapper) if checking else self._runs.current_or_new(wrapper)
        if not await self._find(run) and wrapper is not None and wrapper.usage.requests == 0:
            # Deleting a session that does not exist leaves no trace, so a run creates its session before it acts.
            async with self._holding(run):
                pass
        if run.generation is None or (limit is not None and limit <= 0):
            return []
        return await self._read(limit or 0)

    async def add_items(
        self, items: list[TResponseInputItem], *, wrapper: RunContextWrapper[Any] | None = None
    ) -> None:
        """Add items at the end, all or none."""
        messages = [to_json(item) for item in items]
        if (history := self._history()) is not None:
            history.append(*messages)
        elif messages:
            run = self._runs.current(wrapper)
            if run.has_wrapper and not run.has_written:
                await self._check_resumed(run, items)
            async with self._holding(run) as stored:
                await stored.store(Edit(stored.record.message_count, messages))
            run.has_written = True

    async def pop_item(self, *, wrapper: RunContextWrapper[Any] | None = None) -> TResponseInputItem | None:
        """Remove and return the last item, if there is one. A summary stays, since its originals would go with it."""
        last: list[TResponseInputItem] = []
        if (history := self._history()) is not None:
            if len(history) > history._summary_count and (last := _items(history[-1:])):
                history.truncate(len(history) - 1)
        elif await self._find(run := self._removing(wrapper)):
            async with self._holding(run) as stored:
                if stored.record.message_count > stored.record.summary_count and (last := await self._read(1)):
                    await stored.store(Edit(stored.record.message_count - 1, [], truncates=True))
        return last[0] if last else None

    async def clear_session(self, *, wrapper: RunContextWrapper[Any] | None = None) -> None:
        """Remove every item, also those that were compacted. `Client.delete_record` erases the rest of the session."""
        if (history := self._history()) is not None:
            history.truncate(0)
        elif await self._find(run := self._removing(wrapper)):
            async with self._holding(run) as stored:
                await stored.store(Edit(0, [], truncates=True))

    @property
    def _client(self) -> Client:
        return self._given_client or _shared_client(os.getenv("SESSIOND_URL", ""), os.getenv("SESSIOND_TOKEN", ""))

    def _history(self) -> TranscriptBuffer | None:
        if (turn := current_turns.get().get(self.session_id)) is None:
            return None
        turn._check_active()  # a run that outlives its turn must not store what the turn dropped
        return turn.history

    def _removing(self, wrapper: RunContextWrapper[Any] | None) -> Run:
        """The program's own removal brings nothing back, so it is not bound to what the program read before."""
        return self._runs.current_or_new(None) if wrapper is None else self._runs.current(wrapper)

    async def _find(self, run: Run) -> bool:
        """Note the session's generation, unless the run has one. Return whether it has one now."""
        if run.generation is None:
            with suppress(SessionNotFoundError):
                run.generation = (await self._client.get_record(self.session_id)).generation
        return run.generation is not None

    async def _read(self, last: int = 0, view: View | None = None) -> list[TResponseInputItem]:
        try:
            entries = await self._client.read_transcript(self.session_id, last=last, view=view)
        except SessionNotFoundError:
            return []
        return _items(entry.message for entry in entries)

    async def _check_resumed(self, run: Run, items: list[TResponseInputItem]) -> None:
        """A run resumed from a RunState has read nothing. Its session must still hold the calls that it answers."""
        if answered := _call_ids(items, outputs=True) - _call_ids(items, outputs=False):
            if not await self._find(run):
                raise self._deleted()
            if answered <= _call_ids(await self._read(), outputs=False):
                return
            if answered <= _call_ids(await self._read(view=View.ALL), outputs=False):
                # A model refuses a context that has an output without its call.
                raise VersionMismatchError("the calls that the run answers have been compacted: nothing was stored")
            if run.generation:
                raise self._deleted()

    @asynccontextmanager
    async def _holding(self, run: Run) -> AsyncIterator[Replica]:
        async with Worker(self._client, self._agent) as worker:
            try:
                claim = await self._claim(worker._host, run.generation)
            except SessionNotFoundError as error:
                raise self._deleted() from error
            run.generation = claim.stored.record.generation
            async with claim.working(Stage()):  # or another writer's request to yield would cut the write short
                with claim.held.scope(), claim.host.lease.confirmed().scope():
                    yield claim.stored

    async def _claim(self, host: Host, generation: int | None) -> Claim:
        deadline, wait = time.monotonic() + self._wait, 0.0
        while True:
            try:
                return await claim_session(host, self.session_id, wait, {}, generation, self._owner)
            except HeldError:
                with suppress(SessionNotFoundError):  # its holder is still creating it
                    await self._client.request_yield(self.session_id)  # or a worker would keep it while it is idle
                if (wait := min(deadline - time.monotonic(), _YIELD_INTERVAL)) <= 0:
                    raise

    def _deleted(self) -> SessionNotFoundError:
        return SessionNotFoundError(f"the session {self.session_id!r} was deleted during the run: nothing was stored")


@functools.lru_cache(maxsize=1)
def _shared_client(url: str, token: str) -> Client:
    return Client(url, token=token)


def _items(messages: Iterable[str]) -> list[TResponseInputItem]:
    return [json.loads(message) for message in messages]


def _call_ids(items: Iterable[Any], *, outputs: bool) -> set[str]:
    """Return the ids of the tool calls among the items, or else those that tool outputs answer."""
    return {
        item["call_id"] for item in items if item.get("call_id") and item.get("type", "").endswith("_output") == outputs
    }
