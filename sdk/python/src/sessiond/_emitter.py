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
from ._records import present
from ._text import split_open_pair, well_formed
from ._trace import in_span
from ._transport import Backoff, Transport, log

_TICK = 0.065
# A turn with this much waiting does not wait for the tick.
_URGENT_EVENTS, _URGENT_BYTES = 32, 32 << 10
# A turn's last events go with its commit if they are fewer and smaller than this.
_COMMIT_EVENTS, _COMMIT_BYTES = 32, 8 << 10
# `emit` waits once this much does. With one more event of the largest size, it still fits in a request.
_MAX_WAITING_EVENTS, _MAX_BYTES = 10_000, 4 << 20
_MAX_CALL_TURNS, _MAX_CALL_EVENTS = 1000, 20_000


class EventQueue:
    """One turn's events, under the emitter's lock. At most one request is under way, which keeps them in order."""

    def __init__(self, emitter: "Emitter", claim: KnownClaim, turn_id: str) -> None:
        self.claim = claim
        self.span = trace.get_current_span()
        self.backoff = Backoff(Gateway.emit)
        self.request: EmitRequest | None = None  # until it is acknowledged
        self.request_bytes = 0
        self.error: SessiondError | None = None
        self._emitter = emitter
        self._turn_id = turn_id
        self._waiting: list[str] = []
        self._waiting_bytes = self._seq = 0
        self._half = ""  # the first half of a surrogate pair, held back for the event that has the second
        self._awaited = self._ending = False
        self._dropping = False  # sessiond has lost earlier events, which must not cost the turn its result
        self._progress = asyncio.Event()
        self._announce = _background.on_this_loop(self._progress.set)

    @property
    def urgent(self) -> bool:
        crowded = len(self._waiting) >= _URGENT_EVENTS or self._waiting_bytes >= _URGENT_BYTES
        return crowded or self._seq == 0 or self._awaited

    @property
    def _fits_commit(self) -> bool:
        return self._ending and len(self._waiting) < _COMMIT_EVENTS and self._waiting_bytes < _COMMIT_BYTES

    def try_emit(self, event: str) -> bool:
        """Queue an event, unless there is no room."""
        if not isinstance(event, str):
            raise TypeError(f"an event is a str, not a {type(event).__name__}")
        text, half = split_open_pair(self._half + event)
        size = event_size(text := well_formed(text))
        with self._emitter.lock:
            if self.error is not None:
                raise self.error
            if len(self._waiting) >= _MAX_WAITING_EVENTS or self._waiting_bytes >= _MAX_BYTES:
                self._awaited = True
                return False
            self._half = half
            if text or not half:
                self._waiting.append(text)
                self._waiting_bytes += size
                self._schedule()
            return True

    async def progress(self) -> None:
        """Wait until there may be room again."""
        self._progress.clear()
        await self._progress.wait()

    async def flush(self) -> tuple[list[str], int]:
        """Return the few last events that go with the commit, and their `seq`, once all others are acknowledged."""
        while True:
            with self._emitter.lock:
                if self.error is not None:
                    raise self.error
                if self._half:
                    self._waiting.append(well_formed(self._half))
                self._half, self._awaited, self._ending = "", True, True
                self._schedule()
                if self.request is None and self._fits_commit:
                    return self._waiting, self._seq
            await self.progress()

    def take(self) -> None:
        """Move what waits into the request."""
        events, self.request_bytes = self._waiting, self._waiting_bytes
        self.request = EmitRequest(claim=self.claim.token, turn_id=self._turn_id, events=events, seq=self._seq)
        self._waiting, self._waiting_bytes, self._seq = [], 0, self._seq + len(events)
        self._notify()

    def settle(self, error: SessiondError | None) -> None:
        """Take in the request's outcome. After an error nothing more is sent."""
        if gap := error is not None and error.reason == "SEQ_GAP":
            log.warning("sessiond has lost some events of the turn %s; dropping the rest", self._turn_id)
            error = None
        with self._emitter.lock:
            self._dropping |= gap
            self.request, self.error = None, self.error or error
            self.backoff.reset()
            self._schedule()
            self._notify()

    def _schedule(self) -> None:
        if self._dropping:
            self._waiting, self._waiting_bytes = [], 0
        if self._fits_commit:
            self._emitter.due.pop(self, None)
        elif self._waiting and self.request is None and self.error is None:
            self._emitter.schedule(self)

    def _notify(self) -> None:
        if self._awaited:
            self._awaited = bool(self._waiting)  # what a flush waits for stays urgent
            self._announce()


class Emitter:
    def __init__(self, transport: Transport, lease: Lease) -> None:
        self.lock = threading.Lock()
        self._transport = transport
        self._lease = lease
        self.due: dict[EventQueue, None] = {}
        self._ticking = self._hurrying = False

    def schedule(self, queue: EventQueue) -> None:
        """Have the queue's events sent. The caller holds the lock."""
        self.due[queue] = None
        if not self._ticking:
            self._ticking = True
            _background.spawn(self._tick())
        if queue.urgent and not self._hurrying:
            self._hurrying = True
            # The detour lets the turns that emit in the same instant share the call.
            asyncio.get_running_loop().call_soon(_background.call_soon, lambda: self._send(urgent_only=True))

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK)
            with self.lock:
                if not self.due:
                    self._ticking = False
                    return
            self._send(urgent_only=False)

    def _send(self, *, urgent_only: bool) -> None:
        calls: list[list[EventQueue]] = []
        events = size = 0
        with self.lock:
            self._hurrying = False
            for queue in [queue for queue in self.due if queue.urgent or not urgent_only]:
                del self.due[queue]
                if queue.error is None:
                    queue.take()
                    count = len(present(queue.request).events)
                    events, size = events + count, size + queue.request_bytes
                    if not calls or len(calls[-1]) == _MAX_CALL_TURNS or events > _MAX_CALL_EVENTS or size > _MAX_BYTES:
                        calls.append([])
                        events, size = count, queue.request_bytes
                    calls[-1].append(queue)
            for queues in calls:
                _background.spawn(self._call({queue: present(queue.request) for queue in queues}))

    async def _call(self, emits: dict[EventQueue, EmitRequest]) -> None:
        """Try once. Each turn that fails goes on alone, so that it holds up and fails no other."""
        queues, request = list(emits), WorkerServiceEmitRequest(emits=list(emits.values()))
        try:
            with in_span(queues[0].span if len(queues) == 1 else trace.INVALID_SPAN):
                reply = await self._transport.attempt(Gateway.emit, request, self._transport.call_timeout)
            errors = {queues[index]: from_call_error(error) for index, error in reply.errors.items()}
        except SessiondError as error:
            if len(queues) > 1 and not isinstance(error, TRANSIENT):
                await asyncio.gather(*(self._call({queue: emit}) for queue, emit in emits.items()))
                return
            errors = dict.fromkeys(queues, error)
        for queue in queues:
            if isinstance(failure := errors.get(queue), (*TRANSIENT, LeaseLostError)) and queue.error is None:
                _background.spawn(self._retry(queue, failure))
            else:
                queue.settle(failure)

    async def _retry(self, queue: EventQueue, error: SessiondError) -> None:
        try:
            await (self._lease.reclaim(queue.claim) if type(error) is LeaseLostError else queue.backoff.pause(error))
        except LeaseLostError as refusal:
            queue.settle(refusal)
        else:
            if (emit := queue.request) is not None:
                await self._call({queue: emit})
