"""Turns that the holder's own process begins."""

import asyncio
import copy
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from opentelemetry import trace

from ._claim import Claim
from ._client import has_ended
from ._current import current_turns, inside
from ._errors import SessiondError, TurnEndedError, TurnInterruptedError, TurnSuspendedError, error_for
from ._execute import execute
from ._failures import is_refusal
from ._fork import ending_children
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import BeginTurnRequest, Compaction
from ._gen.aimon.session.v1.record_pb import SessionRecord
from ._gen.aimon.session.v1.turn_pb import Turn, TurnState
from ._limits import checked
from ._records import present
from ._running_turn import Handler, RunningTurn, is_durable
from ._stage import Stage, finish, finish_within
from ._text import well_formed
from ._trace import in_span
from ._transport import random_id

_CALLER_GONE = "the code that began the turn was cancelled"


class LiveSession:
    """A session that a worker holds, from `Worker.open`. It runs one turn at a time.

    It lets go at the end of its block, when asked to yield, when idle for too long and when its worker closes.
    """

    def __init__(self, claim: Claim) -> None:
        self._claim = claim

    @property
    def record(self) -> SessionRecord:
        """The session's record as this worker last saw it."""
        return copy.deepcopy(self._claim.stored.record)

    async def compact(self, through_seq: int, messages: Iterable[str]) -> None:
        """Do as `RunningTurn.compact` does, between turns, and store it now. An open durable chain raises BusyError."""
        claim, compaction = self._claim, Compaction(through_seq=through_seq, messages=checked(messages))
        if claim.running and claim.session_id in current_turns.get():  # it would wait for its own turn
            raise RuntimeError("inside a turn, use the turn's own `compact`")
        with claim.open.scope():
            await claim.host.lease.ready()
        async with claim.working(Stage()):
            with claim.held.scope(), claim.host.lease.confirmed().scope():
                await claim.stored.compact(compaction)

    async def run_turn(self, input: str, handler: Handler, *, idempotency_key: str = "", resumes: str = "") -> Turn:
        """Begin a turn, run the handler on it, commit it and return it as it ended.

        A handler's failure is in that turn. An exception means that the turn could not be begun, as BusyError
        does when others are queued, or that its commit was not confirmed. If the key names a turn that has ended,
        the handler is not called. Cancelling this interrupts the turn, and still commits that outcome.
        """
        caller = Stage()
        run = self._claim.host.spawn(self._run(input, idempotency_key, resumes, is_durable(handler), handler, caller))
        return await self._outcome(run, caller)

    @asynccontextmanager
    async def begin_turn(
        self, input: str, *, idempotency_key: str = "", resumes: str = "", durable: bool = False
    ) -> AsyncIterator[RunningTurn]:
        """`run_turn` with a block for a handler. See `Worker.begin_turn`."""
        loop, caller = asyncio.get_running_loop(), Stage()
        entered: asyncio.Future[tuple[RunningTurn, trace.Span]] = loop.create_future()
        left: asyncio.Future[Exception | None] = loop.create_future()

        async def stand_in(turn: RunningTurn) -> None:
            entered.set_result((turn, trace.get_current_span()))
            with suppress(asyncio.CancelledError):  # the block is cancelled too, and decides what becomes of that
                await finish(left)
            if (error := left.result()) is not None:
                raise error

        run = self._claim.host.spawn(self._run(input, idempotency_key, resumes, durable, stand_in, caller))
        try:
            either: list[asyncio.Future[Any]] = [entered, run]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not entered.done():
                raise TurnEndedError(run.result())
            turn, span = entered.result()
            try:
                with turn._running.scope(), in_span(span), inside(turn), ending_children():
                    yield turn
            except Exception:
                if not turn._journal.suspends:
                    raise
            turn._journal.close()
        except BaseException as error:
            if isinstance(error, Exception):
                left.set_result(error)
            else:
                caller.end(TurnInterruptedError(_CALLER_GONE))
                left.set_result(caller.cause)
            await finish_within(self._claim.host.lease.confirmed(), run)  # the block's own error says more
            raise
        left.set_result(None)
        ended = await self._outcome(run, caller)
        if ended.state == TurnState.FAILED:
            raise error_for(present(ended.error).reason, present(ended.error).message)
        if ended.waits:
            raise TurnSuspendedError(f"the turn {ended.turn_id} is suspended until its waits are answered")
        if turn._abandoned:
            turn._running.check()

    async def _outcome(self, run: asyncio.Task[Turn], caller: Stage) -> Turn:
        """A cancelled caller waits for the commit too, but not through an outage: the commit goes on without it."""
        try:
            await asyncio.wait([run])
        except asyncio.CancelledError:
            caller.end(TurnInterruptedError(_CALLER_GONE))
            await finish_within(self._claim.host.lease.confirmed(), run)
            raise
        return run.result()

    async def _run(self, input: str, key: str, resumes: str, durable: bool, handler: Handler, caller: Stage) -> Turn:
        claim, host, input = self._claim, self._claim.host, well_formed(input)
        host.transport.check_owner()
        request = BeginTurnRequest(claim=claim.token, input=input, idempotency_key=key or random_id(), resumes=resumes)
        request.durable, request.max_wall_clock = durable, host.max_wall_clock
        with claim.open.scope(), caller.scope():
            await host.lease.ready()
        async with claim.working(caller):
            request.known_version = claim.stored.known_version
            # The caller cannot cancel this call: that could leave a running turn that nobody knows of.
            try:
                with claim.held.scope(), host.lease.confirmed().scope():
                    started = await host.transport.call(Gateway.begin_turn, request)
            except SessiondError as error:
                if not is_refusal(error):
                    claim.retire()  # so that sessiond ends the turn, if it did begin
                raise
            return turn if has_ended(turn := present(started.turn)) else await execute(claim, started, handler, caller)
