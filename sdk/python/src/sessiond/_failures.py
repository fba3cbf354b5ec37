"""What the failure of a call means."""

from typing import Any, TypeVar

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from protobuf import Message

from ._errors import (
    LeaseUnconfirmedError,
    RateLimitedError,
    SessiondError,
    ShutdownError,
    TooLargeError,
    TooManyParkedError,
    UnavailableError,
    error_for,
)
from ._gen.aimon.session.v1.turn_pb import TurnError
from ._gen.aimon.session.v1.worker_pb import CallError
from ._gen.error_details_pb import ErrorInfo, RetryInfo
from ._limits import NOTE_BYTES, as_note, is_id

Detail = TypeVar("Detail", bound=Message[Any])

# The same call may do better later.
TRANSIENT = (UnavailableError, RateLimitedError, TooManyParkedError)

# The write that reports a refusal must be too small to be refused in its turn.
REFUSAL_BYTES = 512

_BY_GRPC_NUMBER = dict(enumerate(Code, 1))


def reason_of(failure: ConnectError) -> str:
    """Return sessiond's reason, or "" if the failure is not from sessiond."""
    info = _detail(failure, ErrorInfo)
    return info.reason if info is not None and info.domain == "sessiond" else ""


def by_status(status: int | None) -> ConnectError | None:
    """Return what an HTTP status means in a reply that is not sessiond's, or None if it says nothing.

    Connect's own table gives most refusals the code of a cut connection, which would be retried for ever.
    """
    if status is None or status == 200:
        return None
    answer = f"HTTP status {status}"
    if status == 413:
        return ConnectError(
            Code.RESOURCE_EXHAUSTED,
            f"a proxy refused the request with {answer}: its body limit must allow 16 MiB, or 32 for files",
        )
    if status in (404, 501, 505):
        return ConnectError(Code.UNIMPLEMENTED, answer)
    if status in (408, 425, 429, 499) or status >= 500:  # 499 is Connect's status for a cancelled call
        return ConnectError(Code.UNAVAILABLE, answer)
    code = {401: Code.UNAUTHENTICATED, 403: Code.PERMISSION_DENIED}.get(status, Code.FAILED_PRECONDITION)
    return ConnectError(code, f"a proxy or another server refused the request with {answer}")


def translate(failure: ConnectError, gateway: str) -> SessiondError:
    """Return the error to raise from `failure`."""
    if reason := reason_of(failure):
        if failure.code == Code.UNAVAILABLE:
            return UnavailableError(failure.message, reason=reason)
        return error_for(reason, failure.message, failure.code)
    match failure.code:
        case Code.DEADLINE_EXCEEDED | Code.CANCELED:
            return UnavailableError(f"sessiond at {gateway} did not answer: {failure.message}")
        case Code.UNAVAILABLE | Code.UNKNOWN | Code.INTERNAL:  # the last two are cut connections
            return UnavailableError(f"cannot reach sessiond at {gateway}: {failure.message}")
        case Code.UNIMPLEMENTED:
            message = f"{gateway} is not a sessiond gateway, or the gateway is too old: {failure.message}"
            return SessiondError(message, code=failure.code)
        case Code.RESOURCE_EXHAUSTED:
            return TooLargeError(failure.message)
        case _:
            return SessiondError(failure.message, code=failure.code)


def from_call_error(call: CallError) -> SessiondError:
    """Return the error that one call of several would have raised if it had been made alone."""
    details = (ErrorInfo(reason=call.reason, domain="sessiond"), RetryInfo(retry_delay=call.retry_delay))
    failure = ConnectError(_BY_GRPC_NUMBER.get(call.code, Code.UNKNOWN), call.message, details)
    error = translate(failure, "the gateway")
    error.__cause__ = failure
    return error


def is_from_sessiond(error: SessiondError) -> bool:
    return isinstance(error.__cause__, ConnectError) and bool(reason_of(error.__cause__))


def is_refusal(error: BaseException) -> bool:
    """Whether the error proves that the call had no effect, and would have none if repeated.

    A tenant's limit proves nothing, since the attempt before may have lost its reply.
    """
    return (
        isinstance(error, SessiondError)
        and not isinstance(error, (*TRANSIENT, LeaseUnconfirmedError, ShutdownError))
        and _call_code(error) not in (Code.INTERNAL, Code.UNKNOWN)
    )


def is_misconfiguration(error: SessiondError) -> bool:
    """Whether the error is about the client itself, rather than one session or one moment."""
    code = _call_code(error)
    return code in (Code.INVALID_ARGUMENT, Code.UNAUTHENTICATED, Code.PERMISSION_DENIED, Code.UNIMPLEMENTED)


def retry_delay(error: SessiondError) -> float:
    """Return the seconds that the gateway asked to be left alone for."""
    info = _detail(error.__cause__, RetryInfo) if isinstance(error.__cause__, ConnectError) else None
    return info.retry_delay.to_seconds() if info is not None and info.retry_delay is not None else 0


def turn_error(failure: BaseException, prefix: str = "", limit: int = NOTE_BYTES) -> TurnError:
    """Return what is stored of a handler's or a step's failure."""
    while isinstance(failure, BaseExceptionGroup) and (own := failure.subgroup(SessiondError)):
        failure = own.exceptions[0]  # a task group must not hide the reason
    reason = failure.reason if isinstance(failure, SessiondError) and is_id(failure.reason) else "ERROR"
    return TurnError(reason=reason, message=as_note(prefix + (str(failure) or type(failure).__name__), limit))


def _call_code(error: SessiondError) -> Code | None:
    """Unlike `error.code`, this is None for an error that no call gave."""
    return error.__cause__.code if isinstance(error.__cause__, ConnectError) else None


def _detail(failure: ConnectError, kind: type[Detail]) -> Detail | None:
    # A detail that was made in this process gives its own message, whatever kind is asked for.
    return next((found for detail in failure.details if isinstance(found := detail.value(kind), kind)), None)
