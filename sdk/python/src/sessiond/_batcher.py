"""Calls that share a WorkerService.Batch."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from protobuf import Oneof

from . import _background
from ._errors import SessiondError, TooLargeError, UnavailableError
from ._failures import from_call_error, is_from_sessiond, is_refusal
from ._gateways import Gateway
from ._gen.aimon.session.v1.worker_pb import BatchCall, BatchRequest, BatchResult, CallError
from ._limits import check_request
from ._records import present
from ._trace import trace_headers
from ._transport import Method, Request, Transport

T = TypeVar("T")

_METHODS = {"claim", "claim_next", "reclaim", "next_turn", "begin_turn", "complete_turn", "release"}
_METHODS |= {"begin_step", "end_step", "take_input"}
_MAX_CALLS = 256
_MAX_CALL_BYTES = 16 << 10
_MAX_DELAY = 0.01


class _BatchRefusedError(SessiondError):
    """The refusal may be about another call of the batch."""


@dataclass
class _Call:
    request: BatchCall
    timeout: float
    result: asyncio.Future[Any]


@dataclass
class Batcher(Transport):
    """A transport for one event loop. The calls that come while a batch is under way form the next."""

    _waiting: list[_Call] = field(init=False, default_factory=list)
    _sent: list[_Call] = field(init=False, default_factory=list)
    _timer: asyncio.Handle = field(init=False, repr=False, compare=False)

    async def attempt(self, method: Method[Request, T], request: Request, seconds: float) -> T:
        name = cast(Any, method).__name__
        if name not in _METHODS or getattr(request, "wait", None):
            return await super().attempt(method, request, seconds)
        # Only in a batch does an EndStep outlast the lease, so a large one gets a batch of its own.
        if (large := check_request(request) > _MAX_CALL_BYTES) and name != "end_step":
            return await super().attempt(method, request, seconds)
        loop = asyncio.get_running_loop()
        call = BatchCall(request=cast(Any, Oneof(name, request)), traceparent=trace_headers().get("traceparent", ""))
        result: asyncio.Future[T] = loop.create_future()
        if large:
            _background.spawn(self._send([_Call(call, seconds, result)], _background.on_this_loop(self._receive)))
        else:
            self._enqueue(_Call(call, seconds, result))
        try:
            async with asyncio.timeout(seconds):
                return await result
        except TimeoutError:
            raise UnavailableError(f"sessiond did not answer in {seconds:.3g} seconds") from None
        except (TooLargeError, _BatchRefusedError) as error:
            if is_from_sessiond(error):
                raise
            # A proxy's limit on size, or its rule against one call's content, must not fail the others.
            return await super().attempt(method, request, seconds)

    def _enqueue(self, call: _Call) -> None:
        if not self._waiting:
            self._timer = asyncio.get_running_loop().call_later(_MAX_DELAY if self._busy else 0, self._flush)
        self._waiting.append(call)
        if len(self._waiting) == _MAX_CALLS:
            self._flush()

    def _flush(self) -> None:
        self._timer.cancel()
        calls, self._waiting = [call for call in self._waiting if not call.result.done()], []
        if calls:
            self._sent = calls
            _background.spawn(self._send(calls, _background.on_this_loop(self._receive)))

    async def _send(self, calls: list[_Call], receive: Callable[..., None]) -> None:
        request, answered = BatchRequest(calls=[call.request for call in calls]), 0
        try:
            async for reply in self.stream(Gateway.batch, request, max(call.timeout for call in calls)):
                answered += len(reply.results)
                receive(calls, reply.results)
            if answered < len(calls):
                raise UnavailableError("the batch ended without the call's result")
        except SessiondError as error:
            if is_refusal(error) and answered:  # the other calls may have had their effect
                receive(calls, (), UnavailableError(f"the batch ended without the call's result: {error}"))
            elif is_refusal(error) and len(calls) > 1:
                receive(calls, (), _BatchRefusedError(str(error)))
            else:
                receive(calls, (), error)

    def _receive(self, calls: list[_Call], results: Sequence[BatchResult], error: SessiondError | None = None) -> None:
        for result in results:
            if not (future := calls[result.index].result).done():
                if isinstance(reply := present(result.response).value, CallError):
                    future.set_exception(from_call_error(reply))
                else:
                    future.set_result(reply)
        for call in calls:
            if error is not None and not call.result.done():
                call.result.set_exception(error)
        if self._waiting and not self._busy:
            self._flush()

    @property
    def _busy(self) -> bool:
        return any(not call.result.done() for call in self._sent)
