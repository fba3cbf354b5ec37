"""One claim on a session, from its grant to its release."""

import asyncio
import contextvars
import functools
import math
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from . import _background
from ._errors import LeaseLostError, SessiondError, TurnInterruptedError
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import ReleaseRequest, RenewResponse
from ._gen.aimon.session.v1.record_pb import SessionRecord
from ._host import Host
from ._lease import LeaseKeeper
from ._replica import Replica
from ._stage import Stage
from ._transport import log, retry

# How long a worker tries to undo a claim. The lease's expiry does it otherwise.
RELEASE_TIMEOUT = 3


class Hold:
    def __init__(self, host: Host, claim: str, record: SessionRecord, sent: float, *, queued: bool) -> None:
        """Take over a claim whose request was sent at that time."""
        self.host = host
        self.claim = claim
        self.session_id = record.session_id
        self.queued = queued  # its turns come from the queue, and so can be handed back to it
        self.begun_turn_id = ""  # the turn that a handler has been called for, until its commit is confirmed
        self.cut_by_shutdown = False  # a turn was given up because the worker is closing
        self.stored = Replica(host.transport, claim, record)
        self.held = Stage(host.alive)  # until the lease is lost or released
        self.open = Stage(self.held, host.accepting)  # until no further turn may start

        self._work = asyncio.Lock()  # held through a turn, so that the release waits for it
        self._idle = self._start_idling()
        # An interrupt may be heard before its turn has reached the worker, or after it has ended.
        self._interrupted_id = ""
        self._watched = ("", Stage())

        keeper = LeaseKeeper(host.transport, claim, host.lease, sent)
        renewing = keeper.run(_background.on_this_loop(self._hear), _background.on_this_loop(self._lose))
        renewals = contextvars.Context().run(_background.submit, renewing)  # in no trace
        self.held.on_end(lambda _: renewals.cancel())
        self.released = host.spawn(self._release_when_retired())
        self.released.add_done_callback(lambda _: renewals.cancel())

    def retire(self) -> None:
        """Have the session released as soon as no turn runs."""
        self.open.end(LeaseLostError("the session has been released"))

    @asynccontextmanager
    async def working(self, caller: Stage) -> AsyncIterator[None]:
        """Keep the session for one turn, unless it is retired or the caller gives up first."""
        with caller.scope():
            await self._work.acquire()
        try:
            self.open.check()
            self._idle.cancel()
            try:
                yield
            finally:
                self._idle = self._start_idling()
        finally:
            self._work.release()

    @contextmanager
    def observing(self) -> Iterator[None]:
        """Note a lost lease in the calls of the block."""
        try:
            yield
        except LeaseLostError as error:
            if error is not self.open.cause:
                self._lose(error)
            raise

    def watch(self, turn_id: str, running: Stage) -> None:
        """End the stage if that turn is interrupted."""
        self._watched = (turn_id, running)
        if turn_id == self._interrupted_id:
            running.end(TurnInterruptedError("the turn was interrupted"))

    def _start_idling(self) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(self.host.idle_release, self.retire)

    def _hear(self, news: RenewResponse) -> None:
        if news.interrupt_turn_id:
            self._interrupted_id = news.interrupt_turn_id
            self.watch(*self._watched)
        if news.yield_:
            self.retire()

    def _lose(self, cause: SessiondError) -> None:
        if self.held.cause is None:
            log.warning("lost the session %r: %s", self.session_id, cause)
        self.held.end(cause)

    async def _release_when_retired(self) -> None:
        cause = await self.open.wait()
        async with self._work:
            self._idle.cancel()
            lost = isinstance(self.held.cause, LeaseLostError)
            self.held.end(cause)
            if self.queued and not self.begun_turn_id:
                # A NextTurn that was cancelled, or whose reply was lost, may have started a turn
                # that nobody saw. Requeueing keeps that turn from ending HOLDER_LOST.
                await release(self.host, self.claim, requeue=True)
            elif self.queued and self.cut_by_shutdown:
                await release(self.host, self.claim, begun_turn_id=self.begun_turn_id)
            elif not lost:
                await release(self.host, self.claim)


async def release(host: Host, claim: str, *, requeue: bool = False, begun_turn_id: str = "") -> None:
    request = ReleaseRequest(claim=claim, requeue=requeue, begun_turn_id=begun_turn_id)
    attempt = functools.partial(host.transport.attempt, Gateway.release, request, RELEASE_TIMEOUT / 2)
    try:
        async with asyncio.timeout(RELEASE_TIMEOUT):
            await retry(Gateway.release, math.inf, attempt)
    except (SessiondError, TimeoutError) as error:
        log.warning("cannot release a session; its lease will expire: %r", error)
