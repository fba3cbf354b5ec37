"""Claiming sessions: one by its id, or whichever have input."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from opentelemetry import trace
from protobuf.wkt import Duration

from ._errors import HeldError, SessiondError, ShutdownError
from ._failures import is_misconfiguration, is_refusal
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import ClaimNextRequest, ClaimNextResponse, ClaimRequest, ClaimResponse
from ._hold import RELEASE_TIMEOUT, Hold, release
from ._host import Host
from ._records import present
from ._running_turn import Handler
from ._serve import FAILURE_PAUSE, serve
from ._trace import in_span
from ._transport import log, pace, random_id


async def claim_session(
    host: Host, session_id: str, wait: float, labels: dict[str, str], if_generation: int | None = None
) -> Hold:
    request_id, deadline = random_id(), time.monotonic() + wait

    async def claim(park: float) -> ClaimResponse:
        request = ClaimRequest(
            session_id=session_id,
            agent=host.agent,
            holder=host.holder,
            labels=labels,
            lease=Duration.from_seconds(host.lease),
            wait=Duration.from_seconds(park),
            request_id=request_id,
            if_generation=if_generation,
        )
        return await host.transport.call(Gateway.claim, request)

    with host.accepting.scope():
        while True:
            sent = time.monotonic()
            try:
                reply = await claim(min(max(deadline - sent, 0), host.transport.call_timeout))
            except HeldError:
                if time.monotonic() >= deadline:
                    raise
                await pace(sent)
            except asyncio.CancelledError:
                host.spawn(_undo(host, claim))
                raise
            else:
                return Hold(host, reply.claim, present(reply.record), sent, queued=False)


class Claimer:
    """Claims sessions for as long as the worker accepts them, and serves each in a task of its own."""

    def __init__(self, host: Host, handler: Handler) -> None:
        self._host = host
        self._pool = host.pool
        self._handler = handler
        self._request_id = random_id()

    async def run(self) -> None:
        # A span around `Worker.run` has nothing to do with any one turn.
        with suppress(ShutdownError), in_span(trace.INVALID_SPAN):
            await self._claim_one(quick=True)  # so as to learn that the URL is right
            while True:
                await self._claim_one(quick=self._pool.slots.locked())

    async def _claim_one(self, *, quick: bool) -> None:
        host, pool = self._host, self._pool
        # A parked claim must not keep a slot from the live sessions. But when slots are
        # scarce, one quick claim does, or their backlog would starve all other sessions.
        with host.accepting.scope():
            if quick:
                await pool.slots.acquire()
            sent, reply = time.monotonic(), None
            try:
                reply = await self._try_claim(0 if quick else host.transport.call_timeout)
            finally:
                if quick and (reply is None or not reply.claim):
                    pool.slots.release()
            if reply is None:
                await asyncio.sleep(FAILURE_PAUSE)
                return
            if not reply.claim:
                if not quick:
                    await pace(sent)
                return
        if quick or await pool.try_slot():
            hold = Hold(host, reply.claim, present(reply.record), sent, queued=True)
            pool.admit(hold)
            host.spawn(serve(hold, pool, self._handler))
        else:
            await release(host, reply.claim)  # the slots filled while the claim was parked

    async def _try_claim(self, park: float) -> ClaimNextResponse | None:
        """Return None after a failure that may pass."""
        try:
            reply = await self._claim(park)
        except asyncio.CancelledError:
            self._host.spawn(_undo(self._host, self._claim))
            raise
        except SessiondError as error:
            if is_misconfiguration(error) or not self._host.transport.gateways.reached:
                raise
            log.warning("cannot claim sessions; still trying: %s", error)
            if is_refusal(error):  # any other failure may have hidden a claim, which the same id reveals
                self._request_id = random_id()
            return None
        self._request_id = random_id()
        return reply

    async def _claim(self, park: float) -> ClaimNextResponse:
        host = self._host
        request = ClaimNextRequest(
            agent=host.agent,
            holder=host.holder,
            lease=Duration.from_seconds(host.lease),
            wait=Duration.from_seconds(park),
            request_id=self._request_id,
        )
        return await host.transport.call(Gateway.claim_next, request)


async def _undo(host: Host, repeat: Callable[[float], Awaitable[ClaimResponse | ClaimNextResponse]]) -> None:
    """Release the claim that a cancelled call may have won unseen. Repeating the call reveals it."""
    with suppress(SessiondError, TimeoutError):
        async with asyncio.timeout(RELEASE_TIMEOUT):
            claim = (await repeat(0)).claim
        if claim:
            await release(host, claim)
