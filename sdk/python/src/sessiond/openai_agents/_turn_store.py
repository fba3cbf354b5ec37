"""A session's messages inside one of its turns."""

import math
from collections import Counter
from collections.abc import Callable
from weakref import WeakKeyDictionary

from .._gen.aimon.session.v1.record_pb import ReadTranscriptRequest
from .._messages import to_json
from .._records import read_transcript
from .._running_turn import RunningTurn
from ._compaction import Plan
from ._items import Item, answered_id, call_id, decode, last_of
from ._unfinished import missing_outputs

# What the earlier attempts at a turn have stored, and this one has not added again.
_stored_before: WeakKeyDictionary[RunningTurn, Counter[str]] = WeakKeyDictionary()
# The responses, each with its tools' outputs so far, that are in a turn's history before the framework has saved them.
_unsaved: WeakKeyDictionary[RunningTurn, list[list[Item]]] = WeakKeyDictionary()


class TurnStore:
    """Works on the turn's history. What is added is stored at once, so it outlasts a failure or a Stop."""

    def __init__(self, turn: RunningTurn) -> None:
        turn._check_active()  # a run that outlives its turn stores nothing more
        self._turn = turn
        self._history = turn.history
        self._unsaved = _unsaved.setdefault(turn, [])
        # A durable handler starts from its chain's base, so it sees nothing of earlier attempts.
        self._again = turn._turn.base is None and bool(turn.attempt > 1 or turn._turn.retries)

    async def read(self, last: int | None = None) -> list[str]:
        return last_of(self._history, last)

    async def read_for_run(self, last: int | None) -> list[str]:
        """Read the history that a run starts from, after closing the calls that were cut short."""
        if (self._turn.unfinished or self._again) and not self._unsaved:
            self._history.append(*map(to_json, await missing_outputs(self._turn, list(map(decode, self._history)))))
        messages = await self.read(last)
        if messages and (await self._stored_before())[messages[-1]] and _is_question(messages[-1]):
            messages.pop()  # an earlier attempt got no further than the question, which the run is about to ask
        return messages

    async def hold(self, unsaved: list[Item], items: list[Item]) -> None:
        """Store more of a response ahead of the framework. `unsaved` collects them, until it saves its own."""
        if not unsaved:
            self._unsaved.append(unsaved)
        unsaved += items
        self._history.append(*map(to_json, items))
        await self._turn.checkpoint()

    async def append(self, messages: list[str]) -> None:
        before, adding = await self._stored_before(), Counter(messages)
        if adding <= before and _is_question(messages[-1]):
            before.subtract(adding)
        else:
            left = self._take_unsaved(messages) if self._unsaved else []
            self._history.append(*messages, *map(to_json, left))
        await self._turn.checkpoint()

    async def pop(self, check: Callable[[str], object]) -> str | None:
        before = await self._stored_before()
        if len(self._history) <= self._history._summary_count:
            return None
        check(message := self._history[-1])
        self._history.truncate(len(self._history) - 1)
        before -= Counter([message])
        return message

    async def clear(self) -> None:
        self._history.truncate(0)
        _stored_before[self._turn] = Counter()

    async def compact(self, plan: Plan) -> bool:
        self._turn._check_active()
        if (change := plan(self._history[:])) is not None:
            self._history.append(*change.added)
            self._turn.compact(change.through_seq, change.summary)
        return change is not None

    def _take_unsaved(self, messages: list[str]) -> list[Item]:
        """Remove what these messages replace. Return the calls that they leave out, as after a tool's error."""
        saved = {call_id(decode(message)) for message in messages} - {None}
        left: list[Item] = []
        for unsaved in [each for each in self._unsaved if saved & set(map(call_id, each))]:
            self._remove(Counter(map(to_json, unsaved)))
            unsaved[:] = [item for item in unsaved if (call_id(item) or answered_id(item)) not in {None, *saved}]
            left += unsaved
        self._unsaved[:] = filter(None, self._unsaved)
        return left

    def _remove(self, messages: Counter[str]) -> None:
        position, others = len(self._history), []
        while position and messages.total():
            position -= 1
            if messages[message := self._history[position]]:
                messages[message] -= 1
            else:
                others.append(message)
        self._history.replace(position, *reversed(others))

    async def _stored_before(self) -> Counter[str]:
        turn, submitted = self._turn, self._turn._turn
        if self._again and turn not in _stored_before:
            attempts = {turn.id, submitted.retries, submitted.retries and submitted.chain_id} - {""}
            with turn._while_active():
                request = ReadTranscriptRequest(session_id=turn.session_id)
                entries, _ = await read_transcript(turn._claim.host.transport, request, math.inf)
            stored = Counter(entry.message for entry in entries if entry.turn_id in attempts)
            _stored_before.setdefault(turn, stored & Counter(self._history))
        return _stored_before.setdefault(turn, Counter())


def _is_question(message: str) -> bool:
    return bool(decode(message).get("role") == "user")
