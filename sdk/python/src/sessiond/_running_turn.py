"""What a handler works with."""

import asyncio
import copy
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from ._budget import BudgetTracker, ExecutionBudget, budget_from_proto, budget_to_proto
from ._claim import Claim
from ._draft import Draft
from ._emitter import EventQueue
from ._errors import SessiondError, TurnNotRunningError
from ._execution import Execution, TaskFunc
from ._gateways import Gateway
from ._gen.aimon.session.v1 import holder_pb
from ._gen.aimon.session.v1.record_pb import SessionRecord, SessionTotals
from ._gen.aimon.session.v1.task_pb import Principal
from ._gen.aimon.session.v1.turn_pb import Turn
from ._replica import Write
from ._stage import Stage

Handler = Callable[["RunningTurn"], Awaitable[str | None]]
"""Runs one turn and returns its answer. Returning commits the turn's changes, and raising drops them."""


def record_for(turn: Turn, stored: SessionRecord) -> SessionRecord:
    """Return a copy of the record with the turn's labels, which the holder's copy may lack, or have later ones of."""
    record = copy.deepcopy(stored)
    record.labels.clear()
    record.labels.update(turn.labels)
    return record


class RunningTurn(Draft):
    """One attempt at a turn. The methods that reach sessiond retry until the turn is cancelled."""

    def __init__(self, claim: Claim, turn: Turn, active: Stage, running: Stage, runtime: Any) -> None:
        record = claim.stored.record
        super().__init__(claim.stored.messages, record.state, record.system_prompt)
        override = record.budget_override
        self.session_id = claim.session_id
        self.id = turn.turn_id
        self.input = turn.input
        self.attempt = turn.attempt
        """Counts the starts of this turn, from 1. The history holds what earlier attempts checkpointed."""
        self.resumes = turn.resumes
        """The id of the suspended turn that this one answers, if any."""
        self.budget = BudgetTracker(claim.host.budget if override is None else budget_from_proto(override))
        self.runtime = runtime
        """What the worker's `new_runtime` made, or None. It is borrowed: do not close it."""
        self.answer = ""
        """The answer of a `begin_turn` block, or of a handler that returns None."""
        self.result: Turn | None = None
        """The turn as it ended, once it is committed."""

        self._claim = claim
        self._turn = turn
        self._active = active
        self._running = running
        self._events = EventQueue(claim.host.emitter, claim, self.id)
        self._write_lock = asyncio.Lock()
        self._suspended = False

    @property
    def record(self) -> SessionRecord:
        """The session's record as last stored, with the labels that this turn was submitted under."""
        return record_for(self._turn, self._claim.stored.record)

    @property
    def cancel_cause(self) -> SessiondError | None:
        """Why the worker cancelled the turn, if it did. A handler that never awaits does not see this change.

        It is a TurnInterruptedError, ShutdownError, LeaseLostError or LeaseUnconfirmedError.
        """
        cause = self._running.cause
        return None if isinstance(cause, TurnNotRunningError) else cause

    def suspend(self) -> None:
        """End the turn as suspended. Ask the question in the answer, and keep what the next turn needs in `state`."""
        self._suspended = True

    async def emit(self, event: str) -> None:
        """Send readers up to 4 MiB of text. Events go out in order and in batches, all before the turn's result.

        This waits only while several megabytes do. If sessiond refuses a batch, later calls raise that error
        and the turn fails with it, so that no reader misses events unawares. But if sessiond has lost earlier
        events, the worker logs a warning, drops the rest and commits as usual.
        If the text ends with the first half of a surrogate pair, that half goes out with the next event.
        """
        await asyncio.sleep(0)  # lets a cancellation reach a handler that only emits
        self._check_active()
        while not self._events.try_emit(event):
            with self._active.scope():
                await self._events.progress()

    async def checkpoint(self) -> None:
        """Store the changes to the history, state and system prompt now. They stay, whatever becomes of the turn.

        If this is cancelled they may or may not be stored. Either way the commit stores each message once.
        """
        async with self._writing():
            with self._storing() as edit:
                if not edit.is_empty:
                    await self._claim.stored.store(edit, self.id)

    async def set_budget_override(self, budget: ExecutionBudget | None) -> None:
        """Store the budget of the session's later turns, on any worker. None restores the worker's default."""
        override = None if budget is None else budget_to_proto(budget)
        request = holder_pb.SetTotalsAndBudgetOverrideRequest(budget_override=override)

        def build(base: SessionRecord) -> Write:
            request.totals = base.totals or SessionTotals()
            return Gateway.set_totals_and_budget_override, request

        await self._write(build)

    async def increment_compaction_failures(self) -> int:
        """Count a failed compaction, at once and durably, and return how many there were since the last reset."""
        request = holder_pb.IncrementCompactionFailuresRequest()
        return (await self._write(lambda _: (Gateway.increment_compaction_failures, request))).compaction_failure_count

    async def reset_compaction_failures(self) -> None:
        """Set that count to zero, at once and durably."""
        await self._write(lambda _: (Gateway.reset_compaction_failures, holder_pb.ResetCompactionFailuresRequest()))

    async def start_task(
        self, run: TaskFunc, *, name: str, description: str = "", owner: Principal | None = None, context_id: str = ""
    ) -> Execution:
        """Register a background task, run it and send its heartbeats. It outlives the turn, but not the worker."""
        self._check_active()
        execution = Execution(self._claim.host, self.session_id, self.budget.budget, self.runtime)
        return await execution._start(run, name, description, owner, context_id)

    def _check_active(self) -> None:
        self._claim.host.transport.check_owner()
        self._active.check()

    async def _write(self, build: Callable[[SessionRecord], Write]) -> SessionRecord:
        async with self._writing():
            return await self._claim.stored.write(build)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[None]:
        self._check_active()
        with self._active.scope():
            async with self._write_lock:
                yield
