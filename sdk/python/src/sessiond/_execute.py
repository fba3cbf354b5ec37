"""Taking a turn that runs under a claim to its end."""

from dataclasses import dataclass, field

from ._current import inside
from ._draft import Edit
from ._errors import LeaseLostError, LeaseUnconfirmedError, SessiondError, ShutdownError, TurnNotRunningError
from ._failures import is_refusal
from ._fork import ending_children
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import CompleteTurnRequest
from ._gen.aimon.session.v1.record_pb import Usage
from ._gen.aimon.session.v1.turn_pb import Turn, TurnError, TurnState
from ._hold import Hold
from ._limits import NOTE_BYTES, as_note, is_id
from ._records import present
from ._running_turn import Handler, RunningTurn, record_for
from ._stage import Stage
from ._text import well_formed
from ._trace import end_turn_span, in_span, start_turn_span
from ._transport import log

# The commit that reports a refusal must be too small to be refused in its turn.
_REFUSAL_BYTES = 512


@dataclass
class _Ending:
    state: TurnState = TurnState.SUCCEEDED
    answer: str = ""
    error: TurnError | None = None
    edit: Edit | None = None  # None if the turn's changes are dropped
    usage: Usage = field(default_factory=Usage)


async def execute(hold: Hold, turn: Turn, handler: Handler, caller: Stage) -> Turn:
    """Run and commit a turn, inside `hold.working`. An error retires the session, which leaves the turn to sessiond."""
    attempt, span, ended = _Attempt(hold, turn, caller), start_turn_span(turn), None
    try:
        with in_span(span):
            ended = await attempt.run(handler)
        return ended
    finally:
        end_turn_span(span, ended)
        if attempt.given is not None:
            attempt.given.result = ended
            attempt.given._events.abandon()
        if ended is None:
            hold.retire()


class _Attempt:
    def __init__(self, hold: Hold, turn: Turn, caller: Stage) -> None:
        self._hold = hold
        self._turn = turn
        self._running = Stage(caller, hold.held, hold.host.working)
        self.given: RunningTurn | None = None  # None if the turn never reached the handler
        hold.watch(turn.turn_id, self._running)

    async def run(self, handler: Handler) -> Turn:
        hold = self._hold
        answer, failure = "", None
        try:
            answer = await hold.host.guard(self._handle(handler))
        except Exception as error:
            failure = error
            if hold.queued and not isinstance(error, SessiondError):
                log.exception("the turn %s of the session %r failed", self._turn.turn_id, hold.session_id)
        cause, over = self._running.cause, TurnNotRunningError("the turn's handler has returned")
        self._running.end(over)
        if self.given is not None:
            await self.given._stop_writes(over)

        try:
            if hold.queued and isinstance(cause, ShutdownError):
                raise cause
            if isinstance(hold.held.cause, LeaseLostError | LeaseUnconfirmedError):
                raise hold.held.cause
            with hold.held.scope():
                ended = await self._complete(await self._conclude(answer, failure, cause))
        except ShutdownError:
            hold.cut_by_shutdown = True  # if a commit that was cut short did land, sessiond sees that first
            raise
        hold.begun_turn_id = ""
        return ended

    async def _handle(self, handler: Handler) -> str:
        hold = self._hold
        with self._running.scope():
            await hold.stored.load()
            runtime = await hold.host.runtimes.get(record_for(self._turn, hold.stored.record))
            # Nothing is awaited from here to the call, so a turn that was handed back never reaches the handler.
            self._running.check()
            self.given = turn = RunningTurn(hold, self._turn, self._running, runtime)
            hold.begun_turn_id = turn.id
            with inside(turn), ending_children():
                answer = await handler(turn)
        answer = turn.answer if answer is None else answer
        if not isinstance(answer, str):
            raise TypeError(f"an answer is a str, not a {type(answer).__name__}")
        return well_formed(answer)

    async def _conclude(self, answer: str, failure: Exception | None, cause: SessiondError | None) -> _Ending:
        ending, turn = _Ending(answer=answer), self.given
        if turn is not None:
            try:
                with self._hold.observing():
                    await turn._events.flush()
            except SessiondError as error:
                failure = failure or error
            ending.usage = turn.budget.usage
            ending.edit = turn._draft.pending() if failure is None else None
        if cause is not None:
            ending.state, ending.error = TurnState.INTERRUPTED, TurnError(reason="INTERRUPTED", message=str(cause))
        elif failure is not None:
            ending.state, ending.error = TurnState.FAILED, _turn_error(failure)
        elif turn is not None and turn._suspended:
            ending.state = TurnState.SUSPENDED
        return ending

    async def _complete(self, ending: _Ending) -> Turn:
        """Commit. If that is refused, fail the turn with the refusal and no content, so that no caller hangs."""
        hold = self._hold
        try:
            return await self._commit(ending)
        except SessiondError as error:
            hold.held.check()
            log.warning("cannot commit the turn %s; failing it: %s", self._turn.turn_id, error)
            hold.stored.trusted &= is_refusal(error)  # it may have landed, and the repeat then returns that outcome
            failure = _turn_error(error, "commit the turn: ", _REFUSAL_BYTES)
        return await self._commit(_Ending(TurnState.FAILED, error=failure, usage=ending.usage))

    async def _commit(self, ending: _Ending) -> Turn:
        hold, edit = self._hold, ending.edit or Edit(0, [])
        request = CompleteTurnRequest(
            claim=hold.claim,
            turn_id=self._turn.turn_id,
            outcome=ending.state,
            answer=ending.answer,
            error=ending.error,
            usage=ending.usage,
            messages=edit.messages,
            keep=edit.keep if edit.truncates else None,
            state=edit.state,
            system_prompt=edit.system_prompt,
        )
        with hold.observing():
            reply = await hold.host.transport.persist(Gateway.complete_turn, request)
        hold.stored.advance(present(reply.record), ending.edit)
        return present(reply.turn)


def _turn_error(failure: Exception, prefix: str = "", limit: int = NOTE_BYTES) -> TurnError:
    reason = failure.reason if isinstance(failure, SessiondError) and is_id(failure.reason) else "ERROR"
    return TurnError(reason=reason, message=as_note(prefix + (str(failure) or type(failure).__name__), limit))
