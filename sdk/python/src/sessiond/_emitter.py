"""The events of all of a worker's turns. They go out from the background, so a blocked event loop holds up none."""

import asyncio
import threading

from opentelemetry import trace

from . import _background
from ._claims import KnownClaim
from ._errors import LeaseLostError, SessiondError
from ._failures import TRANSIENT, from_call_error
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import EmitRequest
from ._gen.aimon.session.v1.worker_pb import WorkerServiceEmitRequest
from ._lease import Lease
from ._limits import event_size
from ._text import split_open_pair, well_formed
from ._trace import in_span
from ._transport import Backoff, Transport, log

_TICK = 0.065
# These three are a number of a turn's waiting events, and their bytes. Reaching either counts.
_URGENT = (32, 32 << 10)  # they do not wait for the tick
_TOO_MUCH_FOR_COMMIT = (32, 8 << 10)  # at the turn's end they need an Emit of their own
_FULL = (10_000, 4 << 20)  # `emit` waits. With one more event of the largest size, they still fit in a request.
_CALL_TURNS, _CALL_EVENTS, _CALL_BYTES = 1000, 20_000, 4 << 20
_FIRST_TIMEOUT = 3
_SLOW_LINK = 32 << 10  # bytes per second


class EventQueue:
    """One turn's events, under the emitter's lock. At most one request is under way, which keeps them in order."""

    def __init__(self, emitter: "Emitter", claim: KnownClaim, turn_id: str) -> None:
        self.claim = claim
        self.span = trace.get_current_span()
        self.error: SessiondError | None = None  # after it nothing more is sent
        self.waiting: list[str] = []
        self.waiting_bytes = self._seq = 0
        self._emitter = emitter
        self._turn_id = turn_id
        self._half = ""  # the first half of a surrogate pair, held back for the event that has the second
        self._sending = self._ending = False
        self._dropping = False  # sessiond has lost earlier events, which must not cost the turn its result
        self._progress = asyncio.Event()
        self._announce = _background.on_this_loop(self._progress.set)

    @property
    def urgent(self) -> bool:
        return self._seq == 0 or self._ending or self._reaches(_URGENT)

    def try_emit(self, event: str) -> bool:
        """Queue an event, unless there is no room."""
        if not isinstance(event, str):
            raise TypeError(f"an event is a str, not a {type(event).__name__}")
        text, half = split_open_pair(self._half + event)
        size = event_size(text := well_formed(text))
        with self._emitter.lock:
            if self.error is not None:
                raise self.error
            if self._reaches(_FULL):
                return False
            self._half = half
            if (text or not half) and not self._dropping:
                self.waiting.append(text)
                self.waiting_bytes += size
                self._schedule()
            return True

    async def progress(self) -> None:
        """Wait until there may be room again."""
        self._progress.clear()
        await self._progress.wait()

    async def flush(self) -> tuple[list[str], int]:
        """Return the few last events that go with the commit, and their `seq`, once all others are acknowledged."""
        with self._emitter.lock:
            if self._half:
                self.waiting.append(well_formed(self._half))
            self._ending = True
            self._schedule()
        while True:
            with self._emitter.lock:
                if self.error is not None:
                    raise self.error
                if not self._sending and self not in self._emitter.due:
                    return self.waiting, self._seq
            await self.progress()

    def take(self) -> EmitRequest:
        """Move what waits into a request."""
        self._notify()
        request = EmitRequest(claim=self.claim.token, turn_id=self._turn_id, events=self.waiting, seq=self._seq)
        self._sending, self._seq = True, self._seq + len(self.waiting)
        self.waiting, self.waiting_bytes = [], 0
        return request

    def settle(self, error: SessiondError | None) -> None:
        """Take in the request's outcome."""
        if gap := error is not None and error.reason == "SEQ_GAP":
            log.warning("sessiond has lost some events of the turn %s; dropping the rest", self._turn_id)
        with self._emitter.lock:
            self._notify()
            self._sending = False
            if gap:
                self._dropping, self.waiting, self.waiting_bytes = True, [], 0
            else:
                self.error = self.error or error
            self._schedule()

    def _reaches(self, limit: tuple[int, int]) -> bool:
        return len(self.waiting) >= limit[0] or self.waiting_bytes >= limit[1]

    def _schedule(self) -> None:
        with_commit = self._ending and not self._reaches(_TOO_MUCH_FOR_COMMIT)
        if self.waiting and not (self._sending or self.error or with_commit):
            self._emitter.schedule(self)
        else:
            self._emitter.due.pop(self, None)

    def _notify(self) -> None:
        if self._ending or self._reaches(_FULL):
            self._announce()


class Emitter:
    def __init__(self, transport: Transport, lease: Lease) -> None:
        self.lock = threading.Lock()
        self.due: dict[EventQueue, None] = {}
        self._transport = transport
        self._lease = lease
        self._ticking = self._hurrying = False

    def schedule(self, queue: EventQueue) -> None:
        """Have the queue's events sent. The caller holds the lock."""
        self.due[queue] = None
        if not self._ticking:
            self._ticking = True
            _background.call_soon(lambda: _background.loop().call_later(_TICK, self._send, True))
        if queue.urgent and not self._hurrying:
            self._hurrying = True
            # The detour lets the turns that emit in the same instant share the call.
            asyncio.get_running_loop().call_soon(_background.call_soon, lambda: self._send(False))

    def _send(self, tick: bool) -> None:
        calls: list[dict[EventQueue, EmitRequest]] = []
        events = size = 0
        with self.lock:
            self._ticking, self._hurrying = self._ticking and not tick, False
            for queue in [queue for queue in self.due if tick or queue.urgent]:
                del self.due[queue]
                events, size = events + len(queue.waiting), size + queue.waiting_bytes
                if not calls or len(calls[-1]) == _CALL_TURNS or events > _CALL_EVENTS or size > _CALL_BYTES:
                    calls.append({})
                    events, size = len(queue.waiting), queue.waiting_bytes
                calls[-1][queue] = queue.take()
        for emits in calls:
            _background.spawn(self._deliver(emits))

    async def _deliver(self, emits: dict[EventQueue, EmitRequest], backoff: Backoff | None = None) -> None:
        """Try once. Each turn that fails goes on alone, so that it holds up and fails no other."""
        queues, request = list(emits), WorkerServiceEmitRequest(emits=list(emits.values()))
        timeout = self._transport.call_timeout
        if backoff is None and self._transport.gateways.several:
            # Readers wait meanwhile. Retries get the whole call timeout, so a slow Emit still gets through.
            size = sum(len(event) for emit in request.emits for event in emit.events)
            timeout = min(timeout, _FIRST_TIMEOUT + size // _SLOW_LINK)
        try:
            with in_span(queues[0].span if len(queues) == 1 else trace.INVALID_SPAN):
                reply = await self._transport.attempt(Gateway.emit, request, timeout)
            errors = {queues[index]: from_call_error(error) for index, error in reply.errors.items()}
            unsure = False
        except SessiondError as error:
            errors, unsure = dict.fromkeys(queues, error), len(queues) > 1  # a proxy may have refused only one turn
        for queue, emit in emits.items():
            if (failure := errors.get(queue)) and (unsure or isinstance(failure, (*TRANSIENT, LeaseLostError))):
                _background.spawn(self._retry(queue, emit, failure, backoff or Backoff(Gateway.emit)))
            else:
                queue.settle(failure)

    async def _retry(self, queue: EventQueue, emit: EmitRequest, error: SessiondError, backoff: Backoff) -> None:
        try:
            await (self._lease.reclaim(queue.claim) if type(error) is LeaseLostError else backoff.pause(error))
        except SessiondError as refusal:
            queue.settle(refusal)
        if queue.error is None:
            await self._deliver({queue: emit}, backoff)
