"""An exception class for each reason that a program would handle."""

from connectrpc.code import Code

from ._gen.aimon.session.v1.turn_pb import Turn


class SessiondError(Exception):
    """A failed call. A handler may also raise one, to choose the reason that its turn fails with.

    `reason` is empty if the failure did not come from sessiond, as from a proxy.
    `code` is the class of the failure, as in Connect and gRPC.
    """

    reason: str = ""
    code: Code = Code.UNKNOWN

    def __init__(self, message: str, *, reason: str = "", code: Code | None = None) -> None:
        super().__init__(message)
        self.reason = reason or self.reason
        self.code = code or self.code


class HeldError(SessiondError):
    """Another worker holds the session."""

    reason = "HELD"
    code = Code.ABORTED


class LeaseLostError(SessiondError):
    """This worker no longer holds the session."""

    reason = "LEASE_LOST"
    code = Code.ABORTED


class VersionMismatchError(SessiondError):
    """The record changed meanwhile."""

    reason = "VERSION_MISMATCH"
    code = Code.ABORTED


class BusyError(SessiondError):
    """The session has a queued or running turn."""

    reason = "BUSY"
    code = Code.ABORTED


class AgentMismatchError(SessiondError):
    """The session is bound to another agent."""

    reason = "AGENT_MISMATCH"
    code = Code.FAILED_PRECONDITION


class OwnerMismatchError(SessiondError):
    """The session has another owner, or none."""

    reason = "OWNER_MISMATCH"
    code = Code.FAILED_PRECONDITION


class NotResumableError(SessiondError):
    """The turn is not suspended, or no longer the last."""

    reason = "NOT_RESUMABLE"
    code = Code.FAILED_PRECONDITION


class NotRetryableError(SessiondError):
    """The turn did not fail, was not the last to start, or has been retried."""

    reason = "NOT_RETRYABLE"
    code = Code.FAILED_PRECONDITION


class NotReopenableError(SessiondError):
    """The turn has started, or resumes no person's answer."""

    reason = "NOT_REOPENABLE"
    code = Code.FAILED_PRECONDITION


class AlreadyAnsweredError(SessiondError):
    """The wait has another answer, or has timed out. The message says who answered."""

    reason = "ALREADY_ANSWERED"
    code = Code.FAILED_PRECONDITION


class WaitCancelledError(SessiondError):
    """The wait's chain was stopped."""

    reason = "WAIT_CANCELLED"
    code = Code.FAILED_PRECONDITION


class TurnNotRunningError(SessiondError):
    """The turn has ended."""

    reason = "TURN_NOT_RUNNING"
    code = Code.FAILED_PRECONDITION


class TaskEndedError(SessiondError):
    """The task has ended."""

    reason = "TASK_ENDED"
    code = Code.FAILED_PRECONDITION


class KeyReusedError(SessiondError):
    """The idempotency key was used for other input."""

    reason = "KEY_REUSED"
    code = Code.ALREADY_EXISTS


class SessionExistsError(SessiondError):
    """Another session has the id that a fork was to have."""

    reason = "SESSION_EXISTS"
    code = Code.ALREADY_EXISTS


class CursorExpiredError(SessiondError):
    """Events after the cursor are no longer kept."""

    reason = "CURSOR_EXPIRED"
    code = Code.OUT_OF_RANGE


class InvalidFieldError(SessiondError):
    """The message names the field."""

    reason = "INVALID_FIELD"
    code = Code.INVALID_ARGUMENT


class SessionNotFoundError(SessiondError):
    """No session has the id."""

    reason = "SESSION_NOT_FOUND"
    code = Code.NOT_FOUND


class TurnNotFoundError(SessiondError):
    """The session has no turn with the id."""

    reason = "TURN_NOT_FOUND"
    code = Code.NOT_FOUND


class WaitNotFoundError(SessiondError):
    """The turn has no wait with the name."""

    reason = "WAIT_NOT_FOUND"
    code = Code.NOT_FOUND


class MissingFileError(SessiondError):
    """The session has no file with the name."""

    reason = "FILE_NOT_FOUND"
    code = Code.NOT_FOUND


class TaskNotFoundError(SessiondError):
    """No task has the id."""

    reason = "TASK_NOT_FOUND"
    code = Code.NOT_FOUND


class TooLargeError(SessiondError):
    """A text, a file or a request is over its limit."""

    reason = "TOO_LARGE"
    code = Code.RESOURCE_EXHAUSTED


class TranscriptFullError(SessiondError):
    """The transcript is at its limit."""

    reason = "TRANSCRIPT_FULL"
    code = Code.RESOURCE_EXHAUSTED


class QuotaExceededError(SessiondError):
    """The session or its owner has no room for more."""

    reason = "QUOTA_EXCEEDED"
    code = Code.RESOURCE_EXHAUSTED


class QueueFullError(SessiondError):
    """Too many turns wait in the session."""

    reason = "QUEUE_FULL"
    code = Code.RESOURCE_EXHAUSTED


class ImportingError(SessiondError):
    """The session's import is not complete."""

    reason = "IMPORTING"
    code = Code.FAILED_PRECONDITION


class UnauthenticatedError(SessiondError):
    """The token is missing, unknown, revoked or expired."""

    reason = "UNAUTHENTICATED"
    code = Code.UNAUTHENTICATED


class PermissionDeniedError(SessiondError):
    """The token lacks the role, the agent or the session."""

    reason = "PERMISSION_DENIED"
    code = Code.PERMISSION_DENIED


class RateLimitedError(SessiondError):
    """The tenant makes too many requests, and the retries ran out."""

    reason = "RATE_LIMITED"
    code = Code.RESOURCE_EXHAUSTED


class TooManyParkedError(SessiondError):
    """The tenant has too many waiting calls and streams, and the retries ran out."""

    reason = "TOO_MANY_PARKED"
    code = Code.RESOURCE_EXHAUSTED


class UnavailableError(SessiondError):
    """No gateway answered in time, or what is behind them is down. The call may have had its effect."""

    reason = "UNAVAILABLE"
    code = Code.UNAVAILABLE


class TurnInterruptedError(SessiondError):
    """A caller asked the turn to stop. Or its time is up, and `reason` is DEADLINE_EXCEEDED or WALL_CLOCK_EXCEEDED."""

    reason = "INTERRUPTED"
    code = Code.CANCELED


class TurnSuspendedError(SessiondError):
    """The turn waits for an answer, a sub-agent or a time. Its handler will run again from the top."""

    reason = "SUSPENDED"
    code = Code.CANCELED


class LeaseUnconfirmedError(SessiondError):
    """No heartbeat was answered in time, so another worker may hold the session by now."""

    reason = "LEASE_UNCONFIRMED"
    code = Code.CANCELED


class ShutdownError(SessiondError):
    """The worker is closing."""

    reason = "SHUTDOWN"
    code = Code.CANCELED


class BudgetExceededError(SessiondError):
    """A limit of the budget is spent. `reason` names it, as TOKEN_BUDGET_EXCEEDED does."""


class StepFailedError(SessiondError):
    """A step's function raised. The reason and message are stored, and only the run that saw it has a `__cause__`."""


class StepInDoubtError(SessiondError):
    """A step began and did not end, so it may or may not have had its effect."""

    reason = "STEP_IN_DOUBT"


class DuplicateStepError(SessiondError):
    """Two steps or waits of one run have the same name."""

    reason = "DUPLICATE_STEP"


class WaitTimedOutError(SessiondError):
    """No answer came within the wait's timeout."""

    reason = "WAIT_TIMED_OUT"


class CallFailedError(SessiondError):
    """A sub-agent did not succeed. The reason and message are its turn's."""


class TurnEndedError(SessiondError):
    """`Worker.begin_turn` has no turn to run, as when the idempotency key names one that has ended."""

    reason = "TURN_ENDED"

    def __init__(self, turn: Turn) -> None:
        super().__init__(f"the turn {turn.turn_id} has already ended as {turn.state.name}")
        self.turn = turn


_BY_REASON = {
    kind.reason: kind for kind in SessiondError.__subclasses__() if kind.reason and kind is not TurnEndedError
}


def error_for(reason: str, message: str, code: Code | None = None) -> SessiondError:
    return _BY_REASON.get(reason, SessiondError)(message, reason=reason, code=code)
