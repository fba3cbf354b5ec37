"""The bounds of `Worker.run`: a turn needs a slot, and a session a seat."""

import asyncio
from typing import Protocol

# How long a session with input waits for a slot before it is given up. A slot
# that frees this soon is cheaper than another worker loading the transcript.
_SLOT_PATIENCE = 0.1


class Occupant(Protocol):
    def retire(self) -> None: ...


class Pool:
    def __init__(self, slots: int, seats: int) -> None:
        self.slots = asyncio.Semaphore(slots)
        self._max_slots = slots
        self._max_seats = seats
        self._seated: set[Occupant] = set()
        self._idle: dict[Occupant, None] = {}  # the longest idle first

    @property
    def crowded(self) -> bool:
        """Whether a session that gets input might find no slot."""
        return len(self._seated) > self._max_slots

    async def try_slot(self) -> bool:
        """Take a slot if one is free, or about to be."""
        try:
            async with asyncio.timeout(_SLOT_PATIENCE):
                return await self.slots.acquire()
        except TimeoutError:
            return False

    def admit(self, session: Occupant) -> None:
        """Seat a session for which a slot has been taken, evicting the longest idle one if there is no room.

        There is always one: every session that is not idle has a slot, and there are no more slots than seats.
        """
        if len(self._seated) == self._max_seats:
            oldest = next(iter(self._idle))
            self.vacate(oldest)
            oldest.retire()
        self._seated.add(session)

    def rest(self, session: Occupant) -> None:
        self._idle[session] = None
        self.slots.release()

    async def wake(self, session: Occupant) -> bool:
        """Get an idle session a slot, unless there is none or it has been evicted."""
        if not await self.try_slot():
            return False
        if session not in self._seated:
            self.slots.release()
            return False
        del self._idle[session]
        return True

    def vacate(self, session: Occupant) -> None:
        self._seated.discard(session)
        self._idle.pop(session, None)
