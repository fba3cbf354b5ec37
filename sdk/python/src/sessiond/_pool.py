"""`Worker.run` and its bounds: a turn needs a slot, and only so many sessions are held. An idle one has no task."""

import asyncio
import contextvars
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from opentelemetry import trace

from ._claim import Claim
from ._errors import LeaseLostError, SessiondError, ShutdownError
from ._execute import Started, execute
from ._failures import TRANSIENT, is_misconfiguration
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import ClaimNextRequest, NextTurnRequest, NextTurnResponse
from ._host import Host
from ._running_turn import Handler, is_durable
from ._stage import Stage
from ._trace import in_span
from ._transport import Backoff, log

# How long a session with input waits for a slot before it is given up. A slot
# that frees this soon is cheaper than another worker loading the transcript.
_SLOT_TIMEOUT = 0.1
_MAX_OFFERS = 64
# Keeps a session whose turn cannot be started from being claimed again at once.
_FAILURE_PAUSE = 1


class _Runner(NamedTuple):
    """What one call of `Worker.run` runs turns with."""

    handler: Handler
    context: contextvars.Context


class Pool:
    def __init__(self, host: Host, slots: int, max_sessions: int) -> None:
        self.free_slots = slots
        self.claims_under_way = 0
        self._slots = asyncio.Semaphore(slots)  # its queue is fair, so neither held sessions nor new ones starve
        self._host = host
        self._max_sessions = max_sessions
        self._runners: deque[_Runner] = deque()  # the first gets the next session
        self._sessions: dict[Claim, None] = {}  # the longest unused first
        self._offers: asyncio.Queue[None] = asyncio.Queue()  # an item for each ClaimNext that is worth making
        self._failure: SessiondError | None = None
        self._backoff = Backoff(Gateway.claim_next)
        self.claiming = host.spawn(self._keep_claiming())
        host.lease.take_sessions(self)
        self.poll()

    def add_handler(self, handler: Handler) -> None:
        with in_span(trace.INVALID_SPAN):  # a span around `Worker.run` has nothing to do with any one turn
            self._runners.append(_Runner(handler, contextvars.copy_context()))

    def offer(self, sessions: int) -> None:
        for _ in range(min(sessions, _MAX_OFFERS - self._offers.qsize())):
            self._offers.put_nowait(None)
        if sessions and not self.free_slots:
            self._host.lease.heartbeat_soon()  # so that the gateway asks another worker

    def poll(self) -> None:
        if self._offers.empty():
            self.offer(1)

    async def _take_slot(self) -> None:
        await self._slots.acquire()
        self.free_slots -= 1

    def _free_slot(self) -> None:
        self.free_slots += 1
        self._slots.release()

    async def _keep_claiming(self) -> None:
        with suppress(ShutdownError), self._host.accepting.scope():
            while True:
                await self._offers.get()
                if error := self._failure:
                    if is_misconfiguration(error) or not self._host.transport.gateways.reached:
                        raise error
                    await self._backoff.pause(error)
                    # A heartbeat first hands back whatever the failed call has claimed.
                    while isinstance(await self._host.lease.heartbeat(), TRANSIENT):
                        pass
                    self._failure = None
                await self._take_slot()
                self._host.spawn(self._claim_next(self._runners[0]), self._runners[0].context)

    async def _claim_next(self, runner: _Runner) -> None:
        host, claim = self._host, None
        self.claims_under_way += 1
        try:
            with host.accepting.scope():
                worker = await host.lease.ready()
            with host.alive.scope(), host.lease.claims.asking(worker) as under:
                request = ClaimNextRequest(agent=host.agent, worker=under, start=True)
                request.durable, request.max_wall_clock = is_durable(runner.handler), host.max_wall_clock
                reply = await host.transport.attempt(Gateway.claim_next, request, host.transport.call_timeout)
                claim = Claim(host, under, reply, queued=True) if reply.claim else None
            self._backoff.reset()
        except SessiondError as error:
            self._failure = error
            if host.lease.claims.full:
                self._evict()
            self.poll()
        finally:
            self.claims_under_way -= 1
        if claim is None:
            self._free_slot()
            return
        if len(self._sessions) == self._max_sessions:
            self._evict()  # one is idle, since a running session has a slot, and there are no more slots than sessions
        self._sessions[claim] = None
        claim.open.on_end(lambda _: self._sessions.pop(claim))
        self._runners.rotate()
        self.offer(1)
        await self._serve(claim, runner, reply if reply.turn else None)

    def _evict(self) -> None:
        if idle := next((claim for claim in self._sessions if not claim.running), None):
            idle.retire()

    async def _resume(self, claim: Claim, runner: _Runner) -> None:
        try:
            async with asyncio.timeout(_SLOT_TIMEOUT):
                await self._take_slot()
        except TimeoutError:
            claim.retire()
        else:
            await self._serve(claim, runner, None)

    async def _serve(self, claim: Claim, runner: _Runner, started: Started | None) -> None:
        """Run the turn that the claim brought, or else the next, and give the slot back."""
        try:
            async with claim.working(nobody := Stage()):  # a queued turn has no caller to be cancelled with
                if (started := started or await _next_turn(claim, runner.handler)).turn is not None:
                    await execute(claim, started, runner.handler, nobody)
        except SessiondError as error:
            if claim.open.cause is None:
                log.warning("giving up the session %r: %s", claim.session_id, error)
            claim.retire()
        finally:
            self._free_slot()
        if claim in self._sessions:
            self._sessions[claim] = self._sessions.pop(claim)
            claim.input.add_done_callback(lambda _: self._host.spawn(self._resume(claim, runner), runner.context))


async def _next_turn(claim: Claim, handler: Handler) -> NextTurnResponse:
    with claim.open.scope():
        await claim.host.lease.ready()
    claim.input, claim.release.requeue = asyncio.Future(), True
    request = NextTurnRequest(claim=claim.token, known_version=claim.stored.known_version)
    request.durable, request.max_wall_clock = is_durable(handler), claim.host.max_wall_clock
    try:
        with claim.held.scope():  # not `open`: the gateway could then start the turn after the release
            reply = await claim.host.transport.persist(Gateway.next_turn, request)
    except SessiondError as error:
        if not isinstance(error, LeaseLostError):
            with claim.open.scope():
                await asyncio.sleep(_FAILURE_PAUSE)
        raise
    claim.release.requeue = reply.turn is not None
    return reply
