"""What an agent's sessions share, such as tool connections."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from ._errors import ShutdownError
from ._gen.aimon.session.v1.record_pb import SessionRecord


@dataclass(frozen=True)
class AgentRuntimeId:
    """Names the runtime that an agent's live sessions share."""

    agent: str
    discriminator: str = ""
    """Empty if the worker has no `discriminator`."""


NewRuntime = Callable[[AgentRuntimeId], AbstractAsyncContextManager[Any]]
Discriminator = Callable[[SessionRecord], str]


class Runtimes:
    """Each runtime is entered and left by one task of its own, as the cancel scopes of MCP clients require."""

    def __init__(self, agent: str, new: NewRuntime | None, discriminator: Discriminator | None) -> None:
        self._agent = agent
        self._new = new
        self._discriminator = discriminator
        self._owners: dict[AgentRuntimeId, tuple[asyncio.Task[None], asyncio.Future[Any]]] = {}
        self._closing = asyncio.Event()

    async def get(self, record: SessionRecord) -> Any:
        """Return the runtime that serves a session, making it if there is none or the last try failed."""
        if self._new is None:
            return None
        key = AgentRuntimeId(self._agent, self._discriminator(record) if self._discriminator else "")
        if key not in self._owners or self._owners[key][0].done():
            made = asyncio.get_running_loop().create_future()
            self._owners[key] = asyncio.create_task(self._own(self._new(key), made)), made
        owner, made = self._owners[key]
        await asyncio.wait([owner, made], return_when=asyncio.FIRST_COMPLETED)
        if owner.done():
            owner.result()
            raise ShutdownError("the runtime has been closed")
        return made.result()

    async def _own(self, manager: AbstractAsyncContextManager[Any], made: asyncio.Future[Any]) -> None:
        async with manager as runtime:
            made.set_result(runtime)
            await self._closing.wait()

    async def close(self) -> list[Exception]:
        """Return the errors of the runtimes that failed to close."""
        self._closing.set()
        running = [(owner, made) for owner, made in self._owners.values() if not owner.done()]
        for owner, made in running:
            if not made.done():
                owner.cancel()
        results = await asyncio.gather(*(owner for owner, _ in running), return_exceptions=True)
        return [result for result in results if isinstance(result, Exception)]
