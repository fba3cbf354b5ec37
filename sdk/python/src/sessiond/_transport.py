"""Calls that are retried. Any event loop may make them."""

import asyncio
import copy
import logging
import math
import os
import random
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

from connectrpc.client import ResponseMetadata
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from protobuf import Message
from protobuf.wkt import Duration

from ._errors import LeaseLostError, SessiondError, TooManyParkedError, UnauthenticatedError, UnavailableError
from ._failures import TRANSIENT, by_status, is_from_sessiond, reason_of, retry_delay, translate
from ._gateways import Gateway, Gateways
from ._gen.aimon.session.v1.record_pb import (
    ListFilesRequest,
    ListFilesResponse,
    ListRecordsRequest,
    ListRecordsResponse,
)
from ._gen.aimon.session.v1.task_pb import ListTasksRequest, ListTasksResponse
from ._gen.aimon.session.v1.turn_pb import (
    ListGrantsRequest,
    ListGrantsResponse,
    ListStepsRequest,
    ListStepsResponse,
    ListTurnsRequest,
    ListTurnsResponse,
)
from ._gen.aimon.session.v1.worker_pb import ListAgentsRequest, ListAgentsResponse
from ._http import check_pyqwest_usable
from ._limits import check_request
from ._trace import trace_headers

T = TypeVar("T")
Request = TypeVar("Request", bound=Message[Any])
Listing = TypeVar(
    "Listing",
    bound=ListTurnsRequest
    | ListRecordsRequest
    | ListTasksRequest
    | ListStepsRequest
    | ListGrantsRequest
    | ListAgentsRequest
    | ListFilesRequest,
)
Page = TypeVar(
    "Page",
    bound=ListTurnsResponse
    | ListRecordsResponse
    | ListTasksResponse
    | ListStepsResponse
    | ListGrantsResponse
    | ListAgentsResponse
    | ListFilesResponse,
)
Request_contra = TypeVar("Request_contra", contravariant=True)
Reply_co = TypeVar("Reply_co", covariant=True)

# A draining gateway answers parked calls at once. This keeps their loops from spinning.
MIN_POLL_INTERVAL = 0.1
_FIRST_CONTACT_RETRY_TIMEOUT = 3
_RETRY_TIMEOUT = 30
# A call that keeps failing is logged after the first of these times, and then at the second's interval.
_FIRST_WARNING = 5
_WARNING_INTERVAL = 30

log = logging.getLogger("sessiond")


class Method(Protocol[Request_contra, Reply_co]):
    def __call__(
        self, gateway: Gateway, request: Request_contra, /, *, headers: Mapping[str, str]
    ) -> Awaitable[Reply_co]: ...


class StreamMethod(Protocol[Request_contra, Reply_co]):
    def __call__(
        self, gateway: Gateway, request: Request_contra, /, *, headers: Mapping[str, str]
    ) -> AsyncIterator[Reply_co]: ...


@dataclass
class Transport:
    gateways: Gateways
    token: str | Callable[[], str]
    call_timeout: float
    retry_timeout: float | None
    on_pyqwest: bool  # the requests go through the caller's own HTTP client
    owner: int | None = None  # the id of the only process that may call, if the calls carry a worker's claims

    def check_owner(self) -> None:
        if self.owner is not None and self.owner != os.getpid():
            raise LeaseLostError("the claim belongs to the process that this one was forked from")

    def retry_window(self) -> float:
        if self.retry_timeout is not None:
            return self.retry_timeout
        return _RETRY_TIMEOUT if self.gateways.reached else _FIRST_CONTACT_RETRY_TIMEOUT

    @property
    def park(self) -> Duration:
        """The wait of a call that has nothing to do but wait."""
        return Duration.from_seconds(self.call_timeout)

    async def call(
        self, method: Method[Request, T], request: Request, *, window: float | None = None, allowance: float = 0
    ) -> T:
        """Retry for `window` seconds, or else the client's retry timeout. Repeating the request must be harmless."""
        check_request(request)

        async def attempt() -> T:
            nonlocal request
            wait: Duration | None = getattr(request, "wait", None)
            parked = 0 if wait is None else wait.to_seconds()
            try:
                return await self.attempt(method, request, self.call_timeout + parked + allowance)
            except (TooManyParkedError, UnavailableError) as error:
                # Poll instead. Otherwise a full tenant could not take the input that would let it drain,
                # and a proxy whose read timeout is shorter than the wait would cut every attempt.
                if wait is not None and (isinstance(error, TooManyParkedError) or not is_from_sessiond(error)):
                    request = copy.copy(request)
                    request.clear_field("wait")
                raise

        return await retry(method, self.retry_window if window is None else lambda: window, attempt)

    async def persist(self, method: Method[Request, T], request: Request) -> T:
        """Retry until cancelled."""
        return await self.call(method, request, window=math.inf)

    async def pages(
        self, method: Method[Listing, Page], request: Listing, *, window: float | None = None
    ) -> AsyncIterator[Page]:
        """Fetch each page when it is needed."""
        while True:
            yield (page := await self.call(method, request, window=window))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def attempt(self, method: Method[Request, T], request: Request, seconds: float) -> T:
        # Connect's own timeout uses wait_for, which can swallow a cancellation on Python 3.11.
        headers = await self.headers() | {"connect-timeout-ms": str(math.ceil(seconds * 1000))}
        gateway = self.gateways.pick()
        try:
            async with asyncio.timeout(seconds):
                with self.translating(gateway):
                    reply = await method(gateway, request, headers=headers)
        except TimeoutError:
            gateway.shun(hung=True)
            raise UnavailableError(f"sessiond at {gateway.host} did not answer in {seconds:.3g} seconds") from None
        self.gateways.answered(gateway)
        return reply

    async def stream(
        self, method: StreamMethod[Request, T], request: Request, silence: float, *, may_be_quiet: bool = False
    ) -> AsyncGenerator[T, None]:
        """Yield the messages of one stream, which fails once it has been silent for that many seconds."""
        headers = await self.headers()
        gateway, first = self.gateways.pick(), True
        async with aclosing(cast(AsyncGenerator[T, None], method(gateway, request, headers=headers))) as replies:
            while True:
                try:
                    async with asyncio.timeout(silence):
                        with self.translating(gateway):
                            reply = await anext(replies, None)
                except TimeoutError:
                    if not may_be_quiet:
                        gateway.shun(hung=True)
                    raise UnavailableError(f"sessiond at {gateway.host} did not answer") from None
                if reply is None:
                    return
                if first:  # a later message may have been buffered since before the gateway hung
                    self.gateways.answered(gateway)
                    first = False
                yield reply

    async def headers(self) -> dict[str, str]:
        if self.gateways.closed:
            raise SessiondError("the client is closed")
        self.check_owner()
        if self.on_pyqwest:
            check_pyqwest_usable()
        try:
            token = (self.token if isinstance(self.token, str) else await asyncio.to_thread(self.token)).strip(
                "\ufeff \t\r\n"
            )
        except Exception as error:
            raise UnavailableError(f"cannot get a token: {error}") from error
        if not (token.isascii() and token.isprintable()):
            raise UnauthenticatedError("the token holds a character that no token has")
        return trace_headers() | ({"authorization": f"Bearer {token}"} if token else {})

    @contextmanager
    def translating(self, gateway: Gateway) -> Iterator[None]:
        try:
            with ResponseMetadata() as response:
                yield
        except ConnectError as failure:
            if isinstance(failure.__cause__, asyncio.CancelledError):  # Connect wraps it
                raise failure.__cause__ from None
            if reason_of(failure):
                self.gateways.answered(gateway)
                raise translate(failure, gateway.host) from failure
            gateway.shun(hung=failure.code == Code.DEADLINE_EXCEEDED)
            cause = by_status(response.http_status) or failure
            raise translate(cause, gateway.host) from cause


class Backoff:
    """The pauses between the tries of a call. One that keeps failing is logged."""

    def __init__(self, method: Callable[..., object], limit: float = 0.75) -> None:
        self._method = method
        self._limit = limit
        self.reset()

    def reset(self) -> None:
        self._since, self._warn_after, self._pause = math.inf, float(_FIRST_WARNING), 0.025

    def failing_for(self) -> float:
        """Return the seconds since the first failure, which is now if there was none."""
        self._since = min(self._since, now := time.monotonic())
        return now - self._since

    async def pause(self, error: SessiondError) -> None:
        if (failing := self.failing_for()) >= self._warn_after:
            name = self._method.__name__.title().replace("_", "")
            log.warning("%s has failed for %d seconds; still trying: %s", name, failing, error)
            self._warn_after = failing + _WARNING_INTERVAL
        # The jitter keeps calls that were refused together from coming back together.
        await asyncio.sleep((retry_delay(error) + self._pause) * random.uniform(1, 1.5))
        self._pause = min(2 * self._pause, self._limit)


async def retry(method: Callable[..., object], window: Callable[[], float], attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat while the failure is transient.

    The window opens at the first failure, or else a call that had been parked for long would get no retry.
    Its length is read after each failure, which may be a gateway's first answer.
    """
    backoff = Backoff(method)
    while True:
        try:
            return await attempt()
        except TRANSIENT as error:
            if backoff.failing_for() >= window():
                raise
            await backoff.pause(error)


async def pace(sent: float) -> None:
    """Delay the repeat of a parked call that was sent at that time and brought nothing."""
    await asyncio.sleep(sent + MIN_POLL_INTERVAL - time.monotonic())


def random_id() -> str:
    return secrets.token_hex(16)
