"""The session that the framework's runs keep their items in."""

import json
from collections.abc import Callable, Iterable
from itertools import dropwhile
from typing import Any, cast

from agents import RunContextWrapper, SessionSettings, TResponseInputItem
from agents.memory import SessionABC, await_session_mutation, coerce_session_settings, resolve_session_limit

from .._client import Client, shared_client
from .._current import current_turns
from .._running_turn import RunningTurn
from ._compaction import Change, can_carry, summarized
from ._history import History, history_of
from ._items import decode, encode, repaired
from ._private import CompactionSnapshot, report_limit
from ._record_store import RecordStore
from ._runs import Run, Runs, take_first_read
from ._turn_store import TurnStore

Wrapper = RunContextWrapper[Any] | None


class SessiondSession(SessionABC):
    """Keeps an agent's items in a session's transcript, one message each.

    Inside a turn of that session, in a handler or a `begin_turn` block, it works on the turn's history, and the run
    stops when the turn does. Elsewhere each change is one write. Either way, added items are stored at once.
    If the session is deleted during a run, that run's changes raise SessionNotFoundError. The next run starts afresh.

    Args:
        client: Used outside a turn. The default is a `Client()` that the process shares.
        agent: The agent of a session that a change outside a turn creates.
        owner: The end user of such a session.
        wait: How many seconds such a change waits for a holder to finish its turn.
        session_settings: The framework's settings, or a dictionary of them.
    """

    def __init__(
        self,
        session_id: str,
        *,
        client: Client | None = None,
        agent: str = "openai-agents",
        owner: str = "",
        wait: float = 60,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings = coerce_session_settings({} if session_settings is None else session_settings)
        self._client = client
        self._agent = agent
        self._owner = owner
        self._wait = wait
        self._runs = Runs()

    async def get_items(self, limit: int | None = None, *, wrapper: Wrapper = None) -> list[TResponseInputItem]:
        """Return the items, or the last `limit` of them, oldest first. The framework passes `wrapper`.

        A run gets them as a model accepts them: without an output whose call is gone, for one.
        """
        last = resolve_session_limit(limit, self.session_settings)
        starting = report_limit(self, last) | take_first_read()
        # With a wrapper, the read of a few last items is the framework checking its own writes.
        checking = wrapper is not None and limit is not None
        store = self._store(self._runs.current if checking else self._runs.current_or_new, wrapper)
        if not starting:
            return _items(await store.read(last))
        return cast(list[TResponseInputItem], repaired(list(map(decode, await store.read_for_run(last)))))

    async def add_items(self, items: list[TResponseInputItem], *, wrapper: Wrapper = None) -> None:
        """Add items at the end, all or none."""
        if messages := list(map(encode, items)):
            await await_session_mutation(self._store(self._runs.current, wrapper).append(messages))

    async def pop_item(self, *, wrapper: Wrapper = None) -> TResponseInputItem | None:
        """Remove and return the last item. A summary stays, since its originals would go with it."""
        return await self._pop_item_with_validation(wrapper=wrapper)

    async def clear_session(self, *, wrapper: Wrapper = None) -> None:
        """Remove every item, also those that were compacted. `Client.delete_record` erases the rest of the session."""
        await await_session_mutation(self._store(self._removing, wrapper).clear())

    # The framework's wrappers for compaction and encryption look for these six by name, as its own sessions have them.

    _preserves_history_on_append = True
    _windowed_get_items = get_items
    _validatable_pop = pop_item

    async def _pop_item_with_validation(
        self, validate: Callable[[TResponseInputItem], None] | None = None, *, wrapper: Wrapper = None
    ) -> TResponseInputItem | None:
        """An item that `validate` raises for stays."""
        store = self._store(self._removing, wrapper)
        message = await await_session_mutation(store.pop(lambda last: validate and validate(json.loads(last))))
        return None if message is None else cast(TResponseInputItem, json.loads(message))

    async def _get_compaction_snapshot(
        self, limit: int, *, prune_prefix: Callable[[TResponseInputItem], bool] | None = None
    ) -> Any:
        """Serve an automatic compaction. `prune_prefix` says which of the oldest items have expired."""
        if self._is_overridden:
            return None
        store = self._store(self._runs.current, None)
        seen = await store.read()
        hidden = max(len(seen) - limit, 0)

        def carried(count: int) -> list[str]:
            return list(dropwhile(lambda message: prune_prefix and prune_prefix(json.loads(message)), seen[:count]))

        async def replace_suffix(start: int, output: list[Any]) -> bool:
            def plan(messages: list[str]) -> Change | None:
                if messages != seen or not output or not can_carry(before := carried(hidden + start)):
                    return None
                return summarized(messages, len(seen), before + list(map(encode, output)))

            return await store.compact(plan)

        if not can_carry(carried(hidden)):
            return None
        return CompactionSnapshot(_items(seen[hidden:]), not hidden, replace_suffix)

    async def _atomic_replace_items(self, items: list[TResponseInputItem]) -> bool:
        """Serve `run_compaction`, which has just read the history. What others have added since then stays."""
        if self._is_overridden:
            return False
        store = self._store(self._runs.current, None)
        last_read = store.run.last_read if isinstance(store, RecordStore) else None

        def plan(messages: list[str]) -> Change | None:
            count, digest = last_read or (len(messages), hash(tuple(messages)))
            if hash(tuple(messages[:count])) != digest:
                return None
            return summarized(messages, count, list(map(encode, items)))

        await store.compact(plan)
        return True  # or the framework would clear the session, and add the items

    @property
    def _is_overridden(self) -> bool:
        """A subclass may change the items, as by redacting them, so nothing may be stored past its methods."""
        own = type(self)
        return own.add_items is not SessiondSession.add_items or own.get_items is not SessiondSession.get_items

    @property
    def _turn(self) -> RunningTurn | None:
        return cast(RunningTurn | None, current_turns.get().get(self.session_id))

    def _store(self, find_run: Callable[[Wrapper], Run], wrapper: Wrapper) -> History | TurnStore | RecordStore:
        if (turn := self._turn) is None:
            client = self._client or shared_client()
            return RecordStore(client, self.session_id, find_run(wrapper), self._agent, self._owner, self._wait)
        return history_of(turn) or TurnStore(turn)

    def _removing(self, wrapper: Wrapper) -> Run:
        """The program's own removal brings nothing back, so it is not bound to what the program read before."""
        return self._runs.current_or_new(None) if wrapper is None else self._runs.current(wrapper)


def _items(messages: Iterable[str]) -> list[Any]:
    return [json.loads(message) for message in messages]
