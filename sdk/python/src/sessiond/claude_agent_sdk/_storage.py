"""The two ways to read and write one session: as its running turn, or between turns."""

from collections.abc import AsyncIterable
from typing import Protocol

from .._agent_steps import unfinished_steps
from .._client import Client
from .._gen.aimon.session.v1.record_pb import SessionRecord, Value
from .._running_turn import RunningTurn
from . import _layout


class Storage(Protocol):
    async def messages(self) -> list[str]: ...
    def values(self, prefix: str) -> AsyncIterable[Value]: ...
    async def write(self, subpath: str, batch: list[str]) -> None: ...
    async def may_have_run(self, call_id: str) -> bool:
        """Whether a call that an earlier turn has left waiting for its approval may have been run."""


class TurnStorage:
    """Each write is a checkpoint, so that a turn that does not succeed loses nothing."""

    def __init__(self, turn: RunningTurn) -> None:
        self._turn = turn

    async def messages(self) -> list[str]:
        return list(self._turn.history)

    def values(self, prefix: str) -> AsyncIterable[Value]:
        return self._turn.list_values(prefix=prefix)

    async def write(self, subpath: str, batch: list[str]) -> None:
        if subpath:
            await self._turn.put_values(_layout.as_values(subpath, self._turn.record.version, batch))
        else:
            self._turn.history.append(*batch)
            await self._turn.checkpoint()

    async def may_have_run(self, call_id: str) -> bool:
        names = [step.name for journal in await unfinished_steps(self._turn) for step in journal]
        has_journal = any(name.startswith("model:") for name in names)
        return not has_journal or any(name.startswith("tool:") and name.endswith(f":{call_id}") for name in names)


class RecordStorage:
    """It stores nothing once the session has been deleted."""

    def __init__(self, client: Client, record: SessionRecord) -> None:
        self._client, self._record = client, record

    async def messages(self) -> list[str]:
        return [entry.message for entry in await self._client.read_transcript(self._record.session_id)]

    def values(self, prefix: str) -> AsyncIterable[Value]:
        return self._client.list_values(self._record.session_id, prefix=prefix)

    async def write(self, subpath: str, batch: list[str]) -> None:
        record = self._record
        self._record = await self._client.write_record(
            record.session_id,
            record.agent,
            messages=() if subpath else batch,
            values=_layout.as_values(subpath, record.version, batch) if subpath else None,
            if_generation=record.generation,
        )

    async def may_have_run(self, call_id: str) -> bool:
        return True  # only a turn is given the journals
