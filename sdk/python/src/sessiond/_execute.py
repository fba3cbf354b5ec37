"""Taking a turn that has been started to its end."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from ._claim import Claim
from ._current import inside
from ._draft import Edit
from ._errors import (
    LeaseLostError,
    LeaseUnconfirmedError,
    SessiondError,
    ShutdownError,
    StepFailedError,
    TurnNotRunningError,
    TurnSuspendedError,
)
from ._failures import REFUSAL_BYTES, is_refusal, turn_error
from ._fork import ending_children
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import BeginTurnResponse, ClaimNextResponse, CompleteTurnRequest, NextTurnResponse
from ._gen.aimon.session.v1.turn_pb import Turn, TurnError, TurnState
from ._journal import read_steps
from ._records import present
from ._running_turn import Handler, RunningTurn, record_for
from ._stage import Stage
from ._text import well_formed
from ._trace import end_turn_span, in_span, start_turn_span
from ._transport import log, random_id

Started = ClaimNextResponse | NextTurnResponse | BeginTurnResponse


async def execute(claim: Claim, started: Started, handler: Handler, caller: Stage) -> Turn:
    """Run and commit a turn, inside `claim.working`. An error retires the session, and leaves the turn to sessiond."""
    attempt, span, ended = _Attempt(claim, started, caller), start_turn_span(present(started.turn)), None
    try:
        with in_span(span):
            request, edit = await attempt.run(handler)
            with claim.host.alive.scope():  # not `held`: a commit that releases the session ends the claim too
                ended = await attempt.complete(request, edit)
        return ended
    except ShutdownError:
        if claim.queued and attempt.given is not None:
            claim.release.begun_turn_id = attempt.given.id  # if a commit did land, sessiond sees that first
        raise
    except (LeaseLostError, LeaseUnconfirmedError) as error:
        claim.lose(error)
        raise
    finally:
        end_turn_span(span, ended)
        if attempt.given is not None:
            attempt.given.result = ended
            attempt.given._events.settle(TurnNotRunningError("the turn has ended"))
        if ended is None:
            claim.retire()


class _Attempt:
    def __init__(self, claim: Claim, started: Started, caller: Stage) -> None:
        self.given: RunningTurn | None = None  # None if the turn never reached the handler
        self._claim = claim
        self._started = started
        self._turn = present(started.turn)
        self._active = Stage(claim.held, claim.host.lease.confirmed())  # until the handler returns
        # Until it returns or is cancelled.
        self._running = Stage(self._active, caller, claim.host.working, claim.interrupts[self._turn.turn_id])

    async def run(self, handler: Handler) -> tuple[CompleteTurnRequest, Edit | None]:
        """Return the turn's outcome, and its changes unless they are dropped."""
        claim, request, edit, failure = self._claim, CompleteTurnRequest(outcome=TurnState.SUCCEEDED), None, None
        try:
            request.answer = await self._guard(handler)
        except (Exception, BaseExceptionGroup) as error:
            failure = error
            unexpected = error.__cause__ if isinstance(error, StepFailedError) else error
            if claim.queued and unexpected is not None and not isinstance(unexpected, SessiondError):
                log.exception("the turn %s of the session %r failed", self._turn.turn_id, claim.session_id)
        cause, turn = self._running.cause, self.given
        if turn is not None:
            await turn._journal.flush(0 if turn._abandoned else claim.host.interrupt_grace)
        if claim.queued and isinstance(cause, ShutdownError):
            raise cause
        if isinstance(self._active.cause, LeaseUnconfirmedError):
            raise self._active.cause
        stopped = not isinstance(cause, TurnNotRunningError | TurnSuspendedError)
        if turn is not None:
            try:
                with claim.held.scope():
                    async with turn._write_lock:  # a write of a task that the handler left behind has been cancelled
                        events, request.seq = await turn._events.flush()
                        request.events.extend(events)
            except SessiondError as error:
                failure = failure or error
            request.usage = turn.budget._take_rest()
            request.used_turn_ids.extend(turn._used)
            if failure is None and not turn._abandoned:
                edit = turn._for_commit(final=not stopped and not turn._journal.waits)
        claim.held.check()
        if stopped:
            request.outcome, request.error = TurnState.INTERRUPTED, TurnError(reason="INTERRUPTED", message=str(cause))
        elif failure is not None:
            request.outcome, request.error = TurnState.FAILED, turn_error(failure)
        elif turn is not None and (turn._suspended or turn._journal.waits):
            request.outcome = TurnState.SUSPENDED
            request.waits.extend(turn._journal.waits)
        return request, edit

    async def _guard(self, handler: Handler) -> str:
        """Run the handler, and abandon it if it has not returned within the grace after its cancellation."""
        claim, patience, timers = self._claim, Stage(self._claim.host.alive), []
        abandoned = TurnNotRunningError("the handler ignored its cancellation, and has been abandoned")

        def start_grace(cause: SessiondError) -> None:
            if not isinstance(cause, TurnNotRunningError | ShutdownError):  # a shutdown has a limit of its own
                timers.append(
                    asyncio.get_running_loop().call_later(claim.host.interrupt_grace, patience.end, abandoned)
                )

        self._running.on_end(start_grace)
        try:
            return await claim.host.guard(self._handle(handler), patience)
        except TurnNotRunningError as error:
            if error is not abandoned:
                raise
            log.warning("abandoning the turn %s of the session %r: %s", self._turn.turn_id, claim.session_id, error)
            self._active.end(abandoned)
            claim.retire()  # the handler still has a good fence
            if self.given is not None:
                self.given._abandoned = True
            return ""
        finally:
            patience.end(abandoned)
            for timer in timers:
                timer.cancel()

    async def _handle(self, handler: Handler) -> str:
        claim = self._claim
        try:
            with self._running.scope():
                await claim.stored.load(self._started.record, self._started.transcript)
                steps = await read_steps(claim, self._turn)
                runtime = await claim.host.runtimes.get(record_for(self._turn, claim.stored.record))
                # Nothing is awaited from here to the call, so a turn that is handed back never reaches the handler.
                self._running.check()
                self.given = turn = RunningTurn(claim, self._turn, steps, self._active, self._running, runtime)
                claim.release.requeue = False
                answer = await _call(handler, turn)
        finally:
            self._active.end(TurnNotRunningError("the turn's handler has returned"))
        answer = turn.answer if answer is None else answer
        for name, text in (("answer", answer), ("state", turn.state), ("system_prompt", turn.system_prompt)):
            if not isinstance(text, str):
                raise TypeError(f"the {name} must be a str, not a {type(text).__name__}")
        return well_formed(answer)

    async def complete(self, request: CompleteTurnRequest, edit: Edit | None) -> Turn:
        """Commit. If that is refused, fail the turn with the refusal and no content, so that no caller hangs."""
        try:
            return await self._commit(request, edit)
        except LeaseLostError:
            raise
        except SessiondError as error:
            log.warning("cannot commit the turn %s; failing it: %s", self._turn.turn_id, error)
            self._claim.stored.trusted &= is_refusal(error)  # if it has landed, the repeat returns that outcome
            failure = turn_error(error, "commit the turn: ", REFUSAL_BYTES)
        spent: dict[str, Any] = {"usage": request.usage, "used_turn_ids": list(request.used_turn_ids)}
        failed = partial(CompleteTurnRequest, outcome=TurnState.FAILED, error=failure, **spent)
        if request.events:
            with suppress(SessiondError):  # it may be the events that a proxy refuses
                return await self._commit(failed(events=request.events, seq=request.seq))
        return await self._commit(failed())

    async def _commit(self, request: CompleteTurnRequest, edit: Edit | None = None) -> Turn:
        claim, stored = self._claim, self._claim.stored
        request.claim, request.turn_id, request.run = claim.token, self._turn.turn_id, self._started.run
        request.release = claim.open.cause is not None
        if edit is not None:
            for name, value in (("state", edit.state), ("system_prompt", edit.system_prompt)):
                if value is not None:
                    setattr(request, name, value)
            if not edit.is_empty:
                # A database that has lost an earlier write refuses this one, which builds on it.
                request.keep, request.write_id, request.after_write_id = edit.keep, random_id(), stored.last_write_id
                request.messages.extend(edit.messages)
                request.compaction = edit.compaction
                request.values.update({key: value for key, value in edit.values.items() if value is not None})
                request.remove_values.extend(key for key, value in edit.values.items() if value is None)
        reply = await claim.persist(Gateway.complete_turn, request)
        stored.advance(present(reply.record), edit if request.write_id else None, request.write_id)
        claim.release.requeue = False
        if reply.input_waiting:
            claim.note_input()
        if request.release:
            claim.held.end(LeaseLostError("the session has been released"))
        return present(reply.turn)


async def _call(handler: Handler, turn: RunningTurn) -> str | None:
    """Once the handler has reached a wait that has no answer, it does not matter how it ends."""
    try:
        with inside(turn), ending_children():
            answer = await handler(turn)
    except (Exception, asyncio.CancelledError, BaseExceptionGroup):
        if not turn._journal.suspends:
            raise
        return None
    finally:
        # At once, so that a handler which has blocked through an outage is not cancelled after it has finished.
        turn._journal.close()
        await turn._journal.drain(turn._claim.host.interrupt_grace)
    return None if turn._journal.suspends else answer
