"""A stream of events that resumes by itself."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ._errors import SessiondError, UnauthenticatedError, UnavailableError
from ._failures import TRANSIENT, is_from_sessiond
from ._gateways import Gateway
from ._gen.aimon.session.v1.record_pb import GetStatusRequest
from ._gen.aimon.session.v1.turn_pb import EventKind, EventsRequest, EventsResponse
from ._limits import check_request
from ._transport import Transport, pace, retry

# A stream that lasted this long had been open, rather than refused.
_SETTLED = 2
# The same for one that sessiond did not end, since a proxy's read timeout can be as short as a second.
_SETTLED_IF_CUT = 0.5

_Stream = AsyncGenerator[EventsResponse, None]


class EventReader:
    def __init__(self, transport: Transport, request: EventsRequest) -> None:
        check_request(request)
        self._transport = transport
        self._request = request  # its cursor follows the events
        self._done = False
        self._refused = False  # the last stream ended for its token

    async def read(self) -> _Stream:
        while not self._done:
            sent = time.monotonic()
            if opened := await retry(Gateway.events, self._transport.retry_window, self._open):
                first, stream = opened
                async with aclosing(stream):
                    yield first
                    try:
                        async for event in stream:
                            yield event
                    except (*TRANSIENT, UnauthenticatedError) as error:
                        self._refused = isinstance(error, UnauthenticatedError)
            if not self._done:
                await pace(sent)

    async def _open(self) -> tuple[EventsResponse, _Stream] | None:
        """Return a stream with its first event, or None if it had none although the gateways work.

        So only an unbroken run of failures uses up the retries.
        """
        transport, opened = self._transport, time.monotonic()
        refused_before, self._refused = self._refused, False
        stream = self._stream()
        try:
            return await anext(stream), stream
        except StopAsyncIteration:
            pass
        except UnauthenticatedError:
            # A stream ends with its token, and the next one gets a fresh token from the source.
            self._refused = True
            if refused_before and time.monotonic() - opened < _SETTLED:
                raise
        except UnavailableError as error:
            settled = _SETTLED if is_from_sessiond(error) else _SETTLED_IF_CUT
            if time.monotonic() - opened < min(settled, transport.call_timeout):
                raise
            await self._probe()
        return None

    async def _probe(self) -> None:
        """Tell a quiet session from a hung gateway, which look alike on a stream."""
        request = GetStatusRequest(session_id=self._request.session_id)
        try:
            await self._transport.attempt(Gateway.get_status, request, self._transport.call_timeout)
        except SessiondError as error:
            if isinstance(error, UnavailableError):
                raise

    async def _stream(self) -> _Stream:
        """Yield the events of one connection. Dropping a silent one costs nothing: the next starts at the cursor."""
        request, silence = self._request, 2 * self._transport.call_timeout
        async with aclosing(self._transport.stream(Gateway.events, request, silence, may_be_quiet=True)) as events:
            async for event in events:
                request.cursor = event.cursor
                if request.follow:  # only the gateway knows where a chain ends
                    request.turn_id = event.turn_id or request.turn_id
                else:
                    self._done = bool(request.turn_id) and event.kind == EventKind.TURN_RESULT
                yield event
                if self._done:
                    return
        self._done = True
