"""`Worker.run` and its bounds: a turn needs a slot, and a session a seat. An idle session has no task."""

import asyncio
import contextvars
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from opentelemetry import trace

from ._claim import Claim
from ._errors import LeaseLostError, SessiondError, ShutdownError
from ._execute import execute
from ._failures import TRANSIENT, is_misconfiguration
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import (
    ClaimNextRequest,
    ClaimNextResponse,
    NextTurnRequest,
    NextTurnResponse,
    WorkerClaim,
)
from ._host import Host
from ._running_turn import Handler
from ._stage import Stage
from ._trace import in_span
from ._transport import Backoff, log

# How long a session with input waits for a slot before it is given up. A slot
# that frees this soon is cheaper than another worker loading the transcript.
_SLOT_PATIENCE = 0.1
_MAX_OFFERS = 64
# Keeps a session whose turn cannot be started from being claimed again at once.
_FAILURE_PAUSE = 1


class _Runner(NamedTuple):
    """What one call of `Worker.run` runs turns with."""

    handler: Handler
    context: contextvars.Context


class Pool:
    def __init__(self, host: Host, slots: int, seats: int) -> None:
        self.free_slots = slots
        self._host = host
        self._runners: deque[_Runner] = deque()  # the first gets the next session
        self._seats = seats
        self._seated: dict[Claim, _Runner] = {}
        self._idle: dict[Claim, None] = {}  # the longest idle first
        self._ready: dict[Claim, asyncio.TimerHandle] = {}  # the idle ones that have input
        self._offers = 0  # how many ClaimNext calls are worth making
        self._claimed_last = self._said_full = False
        self._backoff = Backoff(Gateway.claim_next)
        self._failure: asyncio.Future[SessiondError] = asyncio.Future()  # while it is done, nothing is claimed
        self._claiming: asyncio.Task[None] | None = None
        host.lease.start_taking(self)

    def run(self, handler: Handler) -> asyncio.Task[None]:
        """Return the task that claims sessions, which all calls share."""
        with in_span(trace.INVALID_SPAN):  # a span around `Worker.run` has nothing to do with any one turn
            self._runners.append(_Runner(handler, contextvars.copy_context()))
        self._claiming = self._claiming or self._host.spawn(self._keep_claiming())
        return self._claiming

    async def _keep_claiming(self) -> None:
        with suppress(ShutdownError), self._host.accepting.scope():
            while True:
                self.poll()
                error = await self._failure
                if is_misconfiguration(error) or not self._host.transport.gateways.reached:
                    raise error
                await self._backoff.pause(error)
                # A heartbeat first hands back whatever the failed call has claimed.
                while isinstance(await self._host.lease.heartbeat(), TRANSIENT):
                    pass
                self._failure = asyncio.Future()

    def offer(self, sessions: int) -> None:
        self._offers, self._said_full = min(self._offers + sessions, _MAX_OFFERS), False
        self._dispatch()

    def poll(self) -> None:
        self._offers = max(self._offers, 1)
        self._dispatch()

    def _wake(self, claim: Claim) -> None:
        if claim.input_waiting and claim in self._idle and claim not in self._ready:
            self._ready[claim] = asyncio.get_running_loop().call_later(_SLOT_PATIENCE, claim.retire)
        self._dispatch()

    def _dispatch(self) -> None:
        """Held sessions and new ones take turns, so that neither kind starves the other."""
        while self.free_slots and self._host.accepting.cause is None:
            may_claim = self._offers > 0 and not self._failure.done()
            if self._ready and (self._claimed_last or not may_claim):
                self._leave_idle(claim := next(iter(self._ready)))
                self._claimed_last, runner = False, self._seated[claim]
                work = self._serve(claim, runner)
            elif may_claim:
                self._offers -= 1
                self._claimed_last, runner = True, self._runners[0]
                work = self._claim_next(runner)
            else:
                return
            self.free_slots -= 1
            self._host.spawn(work, runner.context)
        if self._offers and not self._said_full:
            self._said_full = True
            self._host.lease.heartbeat_soon()  # so that the gateway asks another worker

    async def _claim_next(self, runner: _Runner) -> None:
        host, claim = self._host, None
        try:
            with host.accepting.scope():
                worker = await host.lease.ready()
            with host.alive.scope(), host.lease.claims.asking() as number:
                under = WorkerClaim(worker=worker, number=number)
                request = ClaimNextRequest(agent=host.agent, worker=under, start=True)
                reply = await host.transport.attempt(Gateway.claim_next, request, host.transport.call_timeout)
                claim = Claim(host, worker, reply, self._wake) if reply.claim else None
            self._backoff.reset()
        except SessiondError as error:
            if not self._failure.done():
                self._failure.set_result(error)
        if claim is None:
            self.free_slots += 1
            self._dispatch()
        else:
            self._seat(claim, runner)
            await self._serve(claim, runner, reply)

    def _seat(self, claim: Claim, runner: _Runner) -> None:
        if len(self._seated) == self._seats:
            # One is idle, since each of the others has a slot, and there are no more slots than seats.
            next(iter(self._idle)).retire()
        self._seated[claim] = runner
        self._runners.rotate()
        claim.open.on_end(lambda _: self._unseat(claim))
        self._offers = min(self._offers + 1, _MAX_OFFERS)
        self._dispatch()

    def _leave_idle(self, claim: Claim) -> None:
        self._idle.pop(claim, None)
        if (patience := self._ready.pop(claim, None)) is not None:
            patience.cancel()

    def _unseat(self, claim: Claim) -> None:
        self._leave_idle(claim)
        del self._seated[claim]

    def _needs_seat(self) -> bool:
        return self._offers > 0 and len(self._seated) == self._seats and not self._idle

    async def _serve(
        self, claim: Claim, runner: _Runner, started: ClaimNextResponse | NextTurnResponse | None = None
    ) -> None:
        """Run the turn that the claim brought, or else the next, and give the slot back."""
        nobody = Stage()  # a queued turn has no caller to be cancelled with
        try:
            async with claim.working(nobody):
                if started is None or started.turn is None:
                    started = await _next_turn(claim)
                if started.turn is not None:
                    await execute(claim, started, runner.handler, nobody, self._needs_seat)
        except SessiondError as error:
            if claim.open.cause is None:
                log.warning("giving up the session %r: %s", claim.session_id, error)
            claim.retire()
        finally:
            if claim in self._seated:
                self._idle[claim] = None
            self.free_slots += 1
            self._wake(claim)


async def _next_turn(claim: Claim) -> NextTurnResponse:
    with claim.open.scope():
        await claim.host.lease.ready()
    claim.input_waiting, claim.release.requeue = False, True
    request = NextTurnRequest(claim=claim.token, known_version=claim.stored.known_version)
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
