"""Durable sessions for AI agents: `Client` and `BlockingClient` for callers, and `Worker` for agents."""

from connectrpc.code import Code

from ._blocking import BlockingClient
from ._budget import BudgetTracker, Cost, ExecutionBudget
from ._client import Client, ClientOptions, SubmitOptions
from ._draft import TranscriptBuffer
from ._errors import (
    AgentMismatchError,
    BudgetExceededError,
    BusyError,
    CursorExpiredError,
    HeldError,
    ImportingError,
    InvalidFieldError,
    KeyReusedError,
    LeaseLostError,
    LeaseUnconfirmedError,
    NotResumableError,
    PermissionDeniedError,
    QueueFullError,
    RateLimitedError,
    SessiondError,
    SessionNotFoundError,
    ShutdownError,
    TaskEndedError,
    TaskNotFoundError,
    TooLargeError,
    TooManyParkedError,
    TranscriptFullError,
    TurnEndedError,
    TurnInterruptedError,
    TurnNotFoundError,
    TurnNotRunningError,
    UnauthenticatedError,
    UnavailableError,
    VersionMismatchError,
)
from ._execution import Execution, TaskFunc
from ._gen.aimon.session.v1.record_pb import GetStatusResponse as Status
from ._gen.aimon.session.v1.record_pb import SessionRecord, SessionTotals, TranscriptEntry, Usage
from ._gen.aimon.session.v1.task_pb import Principal, PrincipalType, Task, TaskState
from ._gen.aimon.session.v1.turn_pb import EventKind, OnBusy, Priority, Turn, TurnError, TurnState
from ._gen.aimon.session.v1.turn_pb import EventsResponse as Event
from ._live_session import LiveSession
from ._messages import assistant_message, user_message
from ._running_turn import Handler, RunningTurn
from ._runtimes import AgentRuntimeId
from ._worker import Worker

__all__ = [
    "AgentMismatchError",
    "AgentRuntimeId",
    "BlockingClient",
    "BudgetExceededError",
    "BudgetTracker",
    "BusyError",
    "Client",
    "ClientOptions",
    "Code",
    "Cost",
    "CursorExpiredError",
    "Event",
    "EventKind",
    "Execution",
    "ExecutionBudget",
    "Handler",
    "HeldError",
    "ImportingError",
    "InvalidFieldError",
    "KeyReusedError",
    "LeaseLostError",
    "LeaseUnconfirmedError",
    "LiveSession",
    "NotResumableError",
    "OnBusy",
    "PermissionDeniedError",
    "Principal",
    "PrincipalType",
    "Priority",
    "QueueFullError",
    "RateLimitedError",
    "RunningTurn",
    "SessionNotFoundError",
    "SessionRecord",
    "SessionTotals",
    "SessiondError",
    "ShutdownError",
    "Status",
    "SubmitOptions",
    "Task",
    "TaskEndedError",
    "TaskFunc",
    "TaskNotFoundError",
    "TaskState",
    "TooLargeError",
    "TooManyParkedError",
    "TranscriptBuffer",
    "TranscriptEntry",
    "TranscriptFullError",
    "Turn",
    "TurnEndedError",
    "TurnError",
    "TurnInterruptedError",
    "TurnNotFoundError",
    "TurnNotRunningError",
    "TurnState",
    "UnauthenticatedError",
    "UnavailableError",
    "Usage",
    "VersionMismatchError",
    "Worker",
    "assistant_message",
    "user_message",
]
