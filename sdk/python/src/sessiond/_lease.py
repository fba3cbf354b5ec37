"""A worker's lease and its hints. They are kept up in the background, so that a blocked event loop loses nothing."""

import asyncio
import contextvars
import operator
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Protocol

from protobuf.wkt import Duration

from . import _background
from ._claims import Claims, KnownClaim
from ._errors import LeaseLostError, LeaseUnconfirmedError, SessiondError, UnavailableError
from ._failures import TRANSIENT, is_refusal
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import ReclaimRequest
from ._gen.aimon.session.v1.worker_pb import AttachRequest, Hint, HintKind, RegisterRequest
from ._records import present
from ._stage import Stage
from ._transport import MIN_POLL_INTERVAL, Backoff, Transport, pace, retry

_POLL_INTERVAL = 1  # of heartbeats, while no stream brings hints
_LEAVING_TIMEOUT = 1  # how long a gateway that hangs may delay a shutdown that has nothing left to release
_MAX_BACKOFF = 1 / 3  # half a second with its jitter


class SessionTaker(Protocol):
    free_slots: int
    claims_under_way: int  # each has a slot

    def offer(self, sessions: int) -> None: ...
    def poll(self) -> None: ...


class Lease:
    """Registers when it is first needed, and is left to expire when the worker has nothing more to hold."""

    def __init__(self, transport: Transport, agent: str, holder: str, seconds: float) -> None:
        self.id = ""  # set once the running turns of the lease before are reclaimed
        self.claims = Claims(self.heartbeat_soon)
        self._taker: SessionTaker | None = None
        self._transport = transport  # for the background alone
        self._registration = RegisterRequest(agent=agent, holder=holder, lease=Duration.from_seconds(seconds))
        self._seconds = self._interval = seconds
        self._worker = self._page_token = ""
        self._confirmed_until = 0.0
        self._confirmed: Stage | None = None
        self._owner: asyncio.Task[None] | None = None
        self._stream: asyncio.Task[None] | None = None
        self._attached = self._leaving = False
        self._wake = asyncio.Event()
        self._waiters: deque[Future[SessiondError | None]] = deque()

    async def ready(self) -> str:
        """Return the id of a confirmed lease. This is retried for as long as a call is."""

        async def attempt() -> str:
            while True:
                self._start()
                if (worker := self.id) and time.monotonic() < self._confirmed_until:
                    return worker
                if failure := await self.heartbeat():
                    raise failure

        return await retry(Gateway.register, self._transport.retry_window, attempt)

    def confirmed(self) -> Stage:
        """Return a stage that ends once no heartbeat has been answered for as long as the lease."""

        def check(stage: Stage) -> None:
            if (left := self._confirmed_until - time.monotonic()) > 0:
                asyncio.get_running_loop().call_later(left, check, stage, context=contextvars.Context())
            else:
                stage.end(LeaseUnconfirmedError("the lease could not be renewed in time"))

        if self._confirmed is None or self._confirmed.cause is not None:
            self._confirmed = Stage()
            check(self._confirmed)
        return self._confirmed

    def take_sessions(self, taker: SessionTaker) -> None:
        """Pass on the sessions that need a worker."""
        self._taker = taker
        _background.call_soon(self._reattach)
        if self._worker:
            self.heartbeat_soon()  # so that the slots are listed

    def begin_leaving(self) -> None:
        """Stop asking for sessions, and say in the heartbeats that the worker is shutting down."""
        self._leaving = True
        if self._taker is not None:
            self._taker = None
            _background.call_soon(self._reattach)

    def heartbeat_soon(self) -> None:
        _background.call_soon(self._wake.set)

    async def heartbeat(self) -> SessiondError | None:
        """Wait, on any loop, for a heartbeat and for the Register and Reclaims that it calls for. Return a failure."""
        self._waiters.append(outcome := Future[SessiondError | None]())
        self.heartbeat_soon()
        return await asyncio.wrap_future(outcome)

    async def reclaim(self, claim: KnownClaim) -> None:
        """Take back a claim under which a call got LEASE_LOST, or raise that error if it is lost for good.

        This outlasts every failure of a renewal but a refusal, which it raises.
        """
        claim.worker = ""
        failure: SessiondError | None = None
        while not claim.worker:
            if claim.id not in self.claims.held:
                raise LeaseLostError("this worker no longer holds the session")
            if failure is not None and is_refusal(failure):
                raise failure
            failure = await self.heartbeat()

    async def close(self) -> None:
        if self._owner is not None and self._owner.cancel():
            await asyncio.wait([self._owner])
            if self._worker:
                with suppress(SessiondError, TimeoutError):
                    await _background.run(self._send_last_heartbeat())
            self._tell_waiters(None)

    @property
    def _timeout(self) -> float:
        """Leave time for other tries before the lease runs out. A gateway may look for hints for a second."""
        return max(min(self._seconds / 3, self._transport.call_timeout, max(self._interval / 2, 2)), 1)

    def _start(self) -> None:
        async def own() -> None:
            """The heartbeats end with this task, and so with the worker's event loop."""
            keeping = _background.spawn(self._keep())
            try:
                while True:
                    await asyncio.sleep(self._seconds)
                    if not (self._taker or self.claims.held or self.claims.asked or self._waiters):
                        return
            finally:
                keeping.cancel()

        if self._owner is None or self._owner.done():
            self.id, self._worker, self._confirmed = "", "", None
            self._tell = _background.on_this_loop(operator.call)
            self._owner = asyncio.create_task(own(), context=contextvars.Context())

    def _hear(self, hints: Sequence[Hint], sessions_waiting: int = 0, poll: bool = False) -> None:
        for hint in hints:
            self.claims.hear(hint)
        if self._taker:
            self._taker.offer(sessions_waiting)
            if poll:
                self._taker.poll()

    # The methods below run in the background.

    async def _keep(self) -> None:
        backoff = Backoff(Gateway.heartbeat, _MAX_BACKOFF)
        try:
            while True:
                self._wake.clear()
                sent = time.monotonic()
                try:
                    await self._renew()
                except SessiondError as error:
                    self._tell_waiters(error)
                    if not isinstance(error, TRANSIENT):  # a claim then fails `Worker.run`, as for a revoked token
                        self._tell(self._hear, (), poll=True)
                    await backoff.pause(error)
                else:
                    self._tell_waiters(None)
                    backoff.reset()
                    await self._sleep_until_due(sent)
        finally:
            if self._stream is not None:
                self._stream.cancel()
                self._stream = None

    async def _sleep_until_due(self, sent: float) -> None:
        await pace(sent)
        interval = self._interval if self._attached else min(self._interval, _POLL_INTERVAL)
        with suppress(TimeoutError):
            async with asyncio.timeout(sent + interval - time.monotonic()):
                await self._wake.wait()

    def _tell_waiters(self, failure: SessiondError | None) -> None:
        while self._waiters:
            if (waiter := self._waiters.popleft()).set_running_or_notify_cancel():
                waiter.set_result(failure)

    async def _renew(self) -> None:
        sent = time.monotonic()
        try:
            if self._worker:
                await self._send_heartbeat()
        except LeaseLostError:
            self.id = self._worker = ""
        if not self._worker:
            sent = time.monotonic()
            # The claim that waits for this lease has a slot, which no turn uses.
            self._registration.free_slots = taker.free_slots + taker.claims_under_way if (taker := self._taker) else 0
            reply = await self._transport.attempt(Gateway.register, self._registration, self._timeout)
            self._worker, self._page_token = reply.worker, ""
            self._interval = present(reply.heartbeat_interval).to_seconds()
            self._reattach(registered=True)
        self._confirmed_until = sent + self._seconds
        stale = [claim for claim in self.claims.held.copy().values() if claim.worker != self._worker]
        for failure in await asyncio.gather(*map(self._send_reclaim, stale), return_exceptions=True):
            if failure is not None:
                raise failure
        self.id = self._worker

    async def _send_heartbeat(self) -> bool:
        """Return whether the gateway has finished checking the claims."""
        with self.claims.reporting() as request:
            request.worker, request.page_token, request.leaving = self._worker, self._page_token, self._leaving
            request.free_slots = taker.free_slots if (taker := self._taker) else 0
            reply = await self._transport.attempt(Gateway.heartbeat, request, self._timeout)
        self._page_token = reply.page_token
        if reply.checked:
            self.claims.checked(request)
        # Lost claims are marked here, since the worker's loop might get to them only after their Reclaim.
        for hint in reply.hints:
            if hint.kind == HintKind.LOST and (claim := self.claims.held.get(hint.claim_id)):
                claim.worker = ""
        self._tell(self._hear, [hint for hint in reply.hints if hint.kind != HintKind.LOST], poll=not self._attached)
        return reply.checked

    async def _send_last_heartbeat(self) -> None:
        """Take the worker off the list of agents. This is repeated only if there may be claims to release."""
        if not self.claims.unanswered:
            async with asyncio.timeout(_LEAVING_TIMEOUT):
                await self._send_heartbeat()
            return
        async with asyncio.timeout(self._timeout):
            while True:
                self.claims.check_all()
                if await retry(Gateway.heartbeat, lambda: self._timeout, self._send_heartbeat):
                    return
                await asyncio.sleep(MIN_POLL_INTERVAL)

    async def _send_reclaim(self, claim: KnownClaim) -> None:
        if claim.running:
            request = ReclaimRequest(claim=claim.token, worker=self._worker)
            try:
                await self._transport.attempt(Gateway.reclaim, request, self._timeout)
                claim.worker = request.worker
                return
            except SessiondError as error:
                if not is_refusal(error):
                    raise
                if time.monotonic() >= self._confirmed_until:  # the refusal then says nothing about the claim
                    raise UnavailableError("the lease ran out before the session was reclaimed") from error
        self._tell(claim.lose, LeaseLostError("this worker no longer holds the session"))
        self.claims.held.pop(claim.id, None)

    def _reattach(self, *, registered: bool = False) -> None:
        if self._stream is not None:
            self._stream.cancel()
        elif not registered:
            return
        request = AttachRequest(worker=self._worker, takes_sessions=self._taker is not None)
        self._stream = asyncio.create_task(self._attach(request))

    async def _attach(self, request: AttachRequest) -> None:
        backoff = Backoff(Gateway.attach)
        while True:
            if self._attached:
                self._wake.set()  # polling begins
            self._attached, opened = False, time.monotonic()
            try:
                async for reply in self._transport.stream(Gateway.attach, request, 3 * self._interval):
                    self._attached = True
                    backoff.reset()
                    self._tell(self._hear, reply.hints, reply.sessions_waiting)
            except SessiondError as error:
                await backoff.pause(error)
            await pace(opened)
