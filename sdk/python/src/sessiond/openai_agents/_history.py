"""A durable turn's history, which holds what the framework has yet to save, so that no ending loses it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from agents.memory import await_session_mutation

from .._errors import SessiondError
from .._messages import to_json
from .._running_turn import RunningTurn
from ._compaction import Plan
from ._items import Item, call_id, decode, last_of
from ._unfinished import missing_outputs, step_output


class History:
    """The store of a durable run's session. The framework saves a model's calls only once their tools have ended."""

    def __init__(self, turn: RunningTurn) -> None:
        self.call_ids: set[str | None] = set()
        """Those of the earlier turns."""
        self.partial: list[str] = []
        """The text of the model call under way."""
        self.results: dict[str, Any] = {}
        """The steps' results for the unsaved calls, by their ids."""
        self.replays = bool(turn._journal.steps)
        self._turn = turn
        self._saved = len(turn.history)
        self._unsaved: list[Item] = []
        # A run that is still replaying has less than is stored.
        self._caught_up = not self.replays

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Make this the store of every SessiondSession for the turn's session."""
        token = _serving.set(self)
        try:
            yield
        finally:
            _serving.reset(token)

    async def begin(self) -> None:
        """Answer the calls that unfinished turns have left open, and note the question."""
        items = list(map(decode, await self.read()))
        self.call_ids = set(map(call_id, items))
        if self._turn.unfinished:
            self._save(list(map(to_json, await missing_outputs(self._turn, items))))
        self.hold([{"content": self._turn.input, "role": "user"}])

    def hold(self, items: list[Item]) -> None:
        """Keep these at the end of the history until the framework saves its own."""
        self._unsaved = items
        self._turn.history.replace(self._saved, *map(to_json, items))

    async def checkpoint(self) -> None:
        """Store the history before something new is done."""
        self._caught_up = True
        await self._turn.checkpoint()

    def drop_rejected(self) -> None:
        """Leave out the text that a guardrail has rejected. A call stays, since its tool may have run."""
        self.partial.clear()
        self.hold([item for item in self._unsaved if call_id(item)])

    async def keep_what_happened(self) -> None:
        """Store the results and the text so far, for a turn that is failing or stopped."""
        calls = ((call, self.results.get(call_id(call) or "")) for call in self._unsaved)
        outputs = [item for call, result in calls if result and (item := step_output(call, result))]
        text = [{"role": "assistant", "content": "".join(self.partial)}] if self.partial else []
        self.hold(self._unsaved + outputs + text)
        if self._caught_up:
            with suppress(SessiondError):  # the turn's own error says more, and the next turn has the steps
                await await_session_mutation(self._turn.checkpoint())

    async def read(self, last: int | None = None) -> list[str]:
        return last_of(self._turn.history[: self._saved], last)

    read_for_run = read

    async def append(self, messages: list[str]) -> None:
        self._check_change()
        self._save(messages)
        # After a tool's failure the framework saves only the calls that have ended.
        saved = {None, *(call_id(decode(message)) for message in messages)}
        self.hold([item for item in self._unsaved if call_id(item) not in saved])

    async def pop(self, check: Callable[[str], object]) -> str | None:
        self._check_change()
        if self._saved <= self._turn.history._summary_count:
            return None
        check(message := self._turn.history[self._saved - 1])
        self._saved -= 1
        self.hold(self._unsaved)
        return message

    async def clear(self) -> None:
        self._check_change()
        self._saved = 0
        self.hold(self._unsaved)

    async def compact(self, plan: Plan) -> bool:
        self._check_change()
        if (change := plan(await self.read())) is not None:
            self._save(change.added)
            self._turn.compact(change.through_seq, change.summary)
            self._saved = len(self._turn.history)
            self.hold(self._unsaved)
        return change is not None

    def _check_change(self) -> None:
        self._turn._check_active()
        self._turn._check_outside_step("change the session's items")

    def _save(self, messages: list[str]) -> None:
        self._turn.history.replace(self._saved, *messages)
        self._saved += len(messages)


_serving: ContextVar[History | None] = ContextVar("sessiond_agent_history", default=None)


def history_of(turn: RunningTurn) -> History | None:
    """Return the turn's history, if the caller is within its durable agent."""
    return history if (history := _serving.get()) is not None and history._turn is turn else None
