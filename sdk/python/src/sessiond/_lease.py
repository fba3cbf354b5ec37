"""The renewal of a lease. It runs in the background, so that a blocked event loop loses no session."""

import asyncio
import math
import time
from collections.abc import Callable

from protobuf.wkt import Duration

from ._errors import LeaseLostError, LeaseUnconfirmedError, SessiondError
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import RenewRequest, RenewResponse
from ._transport import MIN_POLL_INTERVAL, Transport, pace, retry

# An interrupt is heard this late at worst, when renewals cannot park.
_MAX_PAUSE = 1


class LeaseKeeper:
    """Renews every third of the lease. Each renewal parks until the next is due, and so brings news as it happens."""

    def __init__(self, transport: Transport, claim: str, lease: float, claim_sent: float) -> None:
        self._transport = transport
        self._claim = claim
        self._lease = lease
        self._confirmed = self._sent = claim_sent
        self._heard = ""
        self._wait = 0.0

    async def run(self, hear: Callable[[RenewResponse], None], lose: Callable[[SessiondError], None]) -> None:
        # A claim that was parked for long does not say when its lease began. That lease
        # is renewed at once, and has the time of any other renewal to be confirmed.
        try:
            async with asyncio.timeout(max(self._left(), self._lease * 2 / 3)) as expiry:
                await self._renew_for_ever(expiry, hear)
        except TimeoutError:
            lose(LeaseUnconfirmedError("the lease could not be renewed in time"))
        except LeaseLostError as error:
            lose(error)

    def _left(self) -> float:
        return self._confirmed + self._lease - time.monotonic()

    async def _renew_for_ever(self, expiry: asyncio.Timeout, hear: Callable[[RenewResponse], None]) -> None:
        third, pause = self._lease / 3, 0.0
        while True:
            # The reply is due with a third of the confirmed lease left, for retries.
            self._wait = min(max(self._left() - third, 0), third)
            try:
                reply = await retry(Gateway.renew, math.inf, self._renew)
            except LeaseLostError:
                raise
            except SessiondError:
                await pace(self._sent)
                continue
            # The gateway extends before it parks, so the lease counts from the sending.
            self._confirmed = self._sent
            expiry.reschedule(asyncio.get_running_loop().time() + self._left())
            if reply.news:
                hear(reply)
            # A gateway that drains, or is at the tenant's limit of parked calls, answers without waiting.
            took = time.monotonic() - self._sent
            early = reply.news == self._heard and took < self._wait
            pause = min(max(2 * pause, MIN_POLL_INTERVAL), _MAX_PAUSE, self._wait) if early else 0
            self._heard = reply.news
            await asyncio.sleep(pause - took)

    async def _renew(self) -> RenewResponse:
        self._sent = time.monotonic()
        request = RenewRequest(claim=self._claim, heard=self._heard, wait=Duration.from_seconds(self._wait))
        try:
            return await self._transport.attempt(Gateway.renew, request, self._wait + max(self._lease / 6, 1))
        except SessiondError:
            self._wait = 0  # a retry has no time to park
            raise
