"""One claim on a session, from its grant to its release."""

import asyncio
import contextvars
import functools
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeVar

from protobuf.wkt import Duration

from ._errors import HeldError, LeaseLostError, SessiondError, TurnInterruptedError
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import ClaimNextResponse, ClaimRequest, ClaimResponse, ReleaseRequest, WorkerClaim
from ._gen.aimon.session.v1.worker_pb import Hint, HintKind
from ._host import Host
from ._records import present
from ._replica import Replica
from ._stage import Stage
from ._transport import Method, Request, log, pace, retry

T = TypeVar("T")

# How long anyone waits for a Release. It goes on being retried until the worker has closed.
_RELEASE_TIMEOUT = 3


class Claim:
    released: asyncio.Task[None]  # set when `open` ends

    def __init__(
        self, host: Host, under: WorkerClaim, reply: ClaimResponse | ClaimNextResponse, *, queued: bool = False
    ) -> None:
        self.host = host
        self.id, self.token, self.worker, self.number = reply.claim_id, reply.claim, under.worker, under.number
        self.session_id = present(reply.record).session_id
        self.stored = Replica(host.transport, self.token, self.persist, present(reply.record))
        self.held = Stage(host.alive)  # until the claim is lost or released
        self.open = Stage(self.held, host.accepting)  # until no further turn may start
        self.queued = queued  # its turns come from the queue, and so can be handed back to it
        self.running = False
        self.input: asyncio.Future[None] = asyncio.Future()  # done once a turn may be queued
        # By turn id, since an interrupt may come before its turn has reached the worker.
        self.interrupts: defaultdict[str, Stage] = defaultdict(Stage)
        # With `requeue` while a turn may have started that no handler has seen, so that it does not end HOLDER_LOST.
        self.release = ReleaseRequest(claim=self.token, requeue=self.queued)

        self._context = contextvars.copy_context()
        self._work = asyncio.Lock()  # held through a turn, so that the release waits for it
        self._idle = asyncio.get_running_loop().call_later(host.idle_release, self.retire)
        host.lease.claims.add(self)
        self.open.on_end(self._start_release)
        if self.worker != host.lease.id:  # that lease was lost while the call was under way
            host.lease.heartbeat_soon()

    def retire(self) -> None:
        """Have the session released as soon as no turn runs."""
        self.open.end(LeaseLostError("the session has been released"))

    def lose(self, cause: SessiondError) -> None:
        if self.open.cause is None:
            log.warning("lost the session %r: %s", self.session_id, cause)
        self.held.end(cause)

    def hear(self, hint: Hint) -> None:
        match hint.kind:
            case HintKind.INPUT_WAITING:
                self.note_input()
            case HintKind.INTERRUPT:
                message = "the turn's time is up" if hint.reason else "the turn was interrupted"
                self.interrupts[hint.turn_id].end(TurnInterruptedError(message, reason=hint.reason))
            case HintKind.YIELD:
                self.retire()
            case HintKind.LOST:
                self.worker = ""
                self.host.lease.heartbeat_soon()

    def note_input(self) -> None:
        if not self.input.done():
            self.input.set_result(None)

    @asynccontextmanager
    async def working(self, caller: Stage) -> AsyncIterator[None]:
        """Keep the session for one turn, unless it is retired or the caller gives up first."""
        with caller.scope():
            await self._work.acquire()
        try:
            self.open.check()
            self._idle.cancel()
            self.running = True
            yield
        except LeaseLostError as error:
            if error is not self.open.cause:
                self.lose(error)
            raise
        finally:
            self.running = False
            self.interrupts.clear()
            if self.open.cause is None:
                self._idle = asyncio.get_running_loop().call_later(self.host.idle_release, self.retire)
            self._work.release()

    async def persist(self, method: Method[Request, T], request: Request) -> T:
        """Retry a call of the running turn until it is cancelled or refused. LEASE_LOST leads to a Reclaim."""
        while True:
            try:
                return await self.host.transport.persist(method, request)
            except LeaseLostError:
                await self.host.lease.reclaim(self)

    def _start_release(self, cause: SessiondError) -> None:
        self._idle.cancel()
        self.released = self.host.spawn(self._release_after_work(cause), self._context)

    async def _release_after_work(self, cause: SessiondError) -> None:
        async with self._work:
            gone = isinstance(self.held.cause, LeaseLostError)
            self.held.end(cause)
        if gone and not self.release.requeue:
            self.host.lease.claims.remove(self)
        else:
            await asyncio.wait([asyncio.create_task(self._send_release())], timeout=_RELEASE_TIMEOUT)

    async def _send_release(self) -> None:
        attempt = functools.partial(self.host.transport.attempt, Gateway.release, self.release, _RELEASE_TIMEOUT / 2)
        try:
            with self.host.releasing.scope():
                await retry(Gateway.release, lambda: math.inf, attempt)
        except SessiondError as error:
            log.warning("cannot release the session %r: %s", self.session_id, error)
            if self.release.requeue:
                self.host.lease.claims.hand_back(self.number)
        finally:
            self.host.lease.claims.remove(self)


async def claim_session(
    host: Host, session_id: str, wait: float, labels: dict[str, str], if_generation: int | None = None, owner: str = ""
) -> Claim:
    request = ClaimRequest(
        session_id=session_id, agent=host.agent, labels=labels, if_generation=if_generation, owner=owner
    )
    deadline = time.monotonic() + wait
    with host.accepting.scope():
        while True:
            worker, sent = await host.lease.ready(), time.monotonic()
            park = min(deadline - sent, host.transport.call_timeout)
            request.wait = Duration.from_seconds(park) if park > 0 else None
            try:
                with host.lease.claims.asking(worker) as request.worker:
                    return Claim(host, request.worker, await host.transport.call(Gateway.claim, request))
            except LeaseLostError:
                await host.lease.heartbeat()
            except HeldError:
                if time.monotonic() >= deadline:
                    raise
                await pace(sent)
