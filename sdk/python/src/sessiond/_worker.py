"""The worker's public face."""

import os
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, Self

from ._batcher import Batcher
from ._budget import ExecutionBudget
from ._claim import claim_session
from ._client import Client
from ._fork import PerProcess, ending_children
from ._host import Host
from ._lease import Lease
from ._limits import ID_BYTES, MAX_CLAIMS, MAX_LEASE, MIN_LEASE, is_id
from ._live_session import LiveSession
from ._pool import Pool
from ._running_turn import Handler, RunningTurn, durable
from ._runtimes import Discriminator, NewRuntime, Runtimes
from ._stage import finish, finish_within


class Worker:
    """Runs one agent's turns: those that callers submit, and those that its own process begins.

    It belongs to the event loop that first uses it, and borrows its client. In a forked child it starts afresh,
    with none of the parent's sessions, tasks or runtimes. Times are in seconds.

    Args:
        holder: Names the worker in a session's status. The default is HOST:PID.
        concurrency: How many turns `run` runs at once: by default 64, or `max_live_sessions` if that is less.
        max_live_sessions: How many sessions `run` holds, each with its transcript in memory: by default 256,
            or `concurrency` if that is more. At most 100,000.
        lease: How long a dead worker's sessions stay blocked, from 1 to 600. It does not limit a turn.
        idle_release: How long a session is kept after its last turn.
        shutdown_grace: How long turns and tasks may run on once the worker is closing.
        interrupt_grace: How long a cancelled handler has to return. Then its turn ends without it.
        task_heartbeat: How often a background task reports that it is alive, and learns whether it was killed.
        budget: Limits each turn of the sessions that have no override.
        new_runtime: Given an `AgentRuntimeId`, returns an async context manager for what the agent's sessions share.
            It is entered when a turn first needs it, and left when the worker closes.
        discriminator: Picks one of the runtimes for each turn, given its `record`. Without it all sessions share one.
    """

    durable = staticmethod(durable)

    def __init__(
        self,
        client: Client,
        agent: str,
        *,
        holder: str = "",
        concurrency: int | None = None,
        max_live_sessions: int | None = None,
        lease: float = 30,
        idle_release: float = 600,
        shutdown_grace: float = 20,
        interrupt_grace: float = 10,
        task_heartbeat: float = 5,
        budget: ExecutionBudget | None = None,
        new_runtime: NewRuntime | None = None,
        discriminator: Discriminator | None = None,
    ) -> None:
        sessions = max(256, concurrency or 0) if max_live_sessions is None else max_live_sessions
        slots = min(64, sessions) if concurrency is None else concurrency
        if not isinstance(client, Client):
            raise TypeError(f"a worker needs a sessiond.Client, not a {type(client).__name__}")
        if not (is_id(agent) and (not holder or is_id(holder))):
            raise ValueError(f"agent and holder must each be 1 to {ID_BYTES} bytes, with no control character")
        if not 0 < slots <= sessions:
            raise ValueError(f"concurrency is {slots}, not between 1 and max_live_sessions ({sessions})")
        if sessions > MAX_CLAIMS:
            raise ValueError(f"max_live_sessions is {sessions}, over the limit of {MAX_CLAIMS}")
        if not MIN_LEASE <= lease <= MAX_LEASE:
            raise ValueError(f"lease is {lease}, not between {MIN_LEASE} and {MAX_LEASE} seconds")
        if idle_release <= 0 or interrupt_grace <= 0 or task_heartbeat <= 0:
            raise ValueError("idle_release, interrupt_grace and task_heartbeat must be positive")

        def new_host() -> Host:
            transport: dict[str, Any] = vars(client._transport) | {"owner": os.getpid()}
            return Host(
                transport=Batcher(**transport),
                lease=Lease(Batcher(**transport), agent, holder or f"{socket.gethostname()}:{os.getpid()}", lease),
                runtimes=Runtimes(agent, new_runtime, discriminator),
                agent=agent,
                idle_release=idle_release,
                shutdown_grace=shutdown_grace,
                interrupt_grace=interrupt_grace,
                task_heartbeat=task_heartbeat,
                budget=budget or ExecutionBudget(),
            )

        self._hosts = PerProcess(new_host)
        self._pools = PerProcess(lambda: Pool(self._host, slots, sessions))

    @property
    def _host(self) -> Host:
        return self._hosts.get()

    async def run(self, handler: Handler) -> None:
        """Claim the agent's sessions that have input and run their turns, until stopped or cancelled. Then close.

        It outlasts any outage once a gateway has answered. It raises if none ever does, or if claiming is refused.
        Concurrent calls share the worker's bounds, and each session is served by the handler of one of them.
        """
        self._host.accepting.check()
        (pool := self._pools.get()).add_handler(handler)
        try:
            await finish(pool.claiming, self.stop)
        finally:
            await self.close()

    @asynccontextmanager
    async def open(
        self, session_id: str, *, wait: float = 0, labels: Mapping[str, str] | None = None, owner: str = ""
    ) -> AsyncIterator[LiveSession]:
        """Hold one session for the block, creating it if need be. It does not count towards the bounds of `run`.

        Raises HeldError if another holder keeps it for `wait` seconds. A worker in `run` keeps an idle session
        until `Client.request_yield` asks for it. Raises TooLargeError if this worker has 100,000 sessions in all.
        `owner` is as in `Client.submit`.
        """
        claim = await claim_session(self._host, session_id, wait, dict(labels or {}), owner=owner)
        try:
            with ending_children():
                yield LiveSession(claim)
        finally:
            claim.retire()
            await finish_within(claim.host.lease.confirmed(), claim.released)

    @asynccontextmanager
    async def begin_turn(
        self,
        session_id: str,
        input: str,
        *,
        wait: float = 0,
        labels: Mapping[str, str] | None = None,
        owner: str = "",
        idempotency_key: str = "",
        resumes: str = "",
        durable: bool = False,
    ) -> AsyncIterator[RunningTurn]:
        """Claim a session, run the block as one turn, commit and release. Set `turn.answer` in the block.

        An exception fails the turn, drops its changes and passes on. If the worker cancels the block, the cause
        is raised, such as TurnInterruptedError. A commit that is refused raises too, and an outage delays it.
        If the key names a turn that has ended, the block does not run, and TurnEndedError holds that turn.
        A `durable` block that suspends raises TurnSuspendedError, and a durable handler in `run` resumes it.
        """
        async with (
            self.open(session_id, wait=wait, labels=labels, owner=owner) as live,
            live.begin_turn(input, idempotency_key=idempotency_key, resumes=resumes, durable=durable) as turn,
        ):
            live._claim.retire()  # so that the commit releases it
            yield turn

    def stop(self) -> None:
        """Begin to close, without waiting. It suits `loop.add_signal_handler`."""
        self._host.begin_closing()

    async def close(self) -> None:
        """Stop claiming, and let turns and tasks finish for `shutdown_grace`. Then cancel the others.

        A queued turn that is cancelled runs again if it has an attempt left, and otherwise ends as HOLDER_LOST.
        A handler or task that ignores its cancellation for 5 seconds is left behind, and reported in an
        ExceptionGroup. This may be called again, but not from a handler or a task, which it waits for.
        """
        await finish(self._host.begin_closing())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
