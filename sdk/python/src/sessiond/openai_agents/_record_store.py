"""A session's messages outside a turn, where each change is one write."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._client import Client
from .._errors import SessionNotFoundError, VersionMismatchError
from .._gen.aimon.session.v1.record_pb import SessionRecord, View
from ._compaction import Plan
from ._items import Item, answered_id, call_id, decode
from ._runs import Run

_MAX_LAST = 2**31 - 1  # the most that a request can say, and more than a session holds


@dataclass
class RecordStore:
    """One run's view. Its writes name the generation that it first saw, so they bring no deleted session back."""

    client: Client
    session_id: str
    run: Run
    agent: str
    owner: str
    wait: float

    async def read_for_run(self, last: int | None) -> list[str]:
        """Deleting a session that does not exist leaves no trace, so a run creates its session before it acts."""
        if not await self._find():
            await self._write()
        return await self.read(last)

    async def read(self, last: int | None = None) -> list[str]:
        # The generation is read first, so it is never newer than the messages.
        messages = await self._read(last or 0) if await self._find() and (last is None or last > 0) else []
        self.run.last_read = len(messages), hash(tuple(messages))
        return messages

    async def append(self, messages: list[str]) -> None:
        if self.run.has_wrapper and not self.run.has_written:
            await self._check_resumed([decode(message) for message in messages])
        await self._write(messages=messages)
        self.run.has_written = True

    async def pop(self, check: Callable[[str], object]) -> str | None:
        while await self._find():
            record = await self._record()
            if record.message_count <= record.summary_count:
                break
            with suppress(VersionMismatchError):
                for message in await self._read(1):
                    check(message)
                    await self._write(keep=record.message_count - 1, if_version=record.version)
                    return message
        return None

    async def clear(self) -> None:
        if await self._find():
            await self._write(keep=0)

    async def compact(self, plan: Plan) -> bool:
        while await self._find():
            record = await self._record()
            if (change := plan(await self._read())) is None:
                break
            with suppress(VersionMismatchError):
                compaction = change.through_seq, change.summary
                await self._write(messages=change.added, compaction=compaction, if_version=record.version)
                return True
        return False

    async def _find(self) -> bool:
        """Note the session's generation, unless the run has one. Return whether it has one now."""
        if self.run.generation is None:
            with suppress(SessionNotFoundError):
                await self._record()
        return self.run.generation is not None

    async def _record(self) -> SessionRecord:
        try:
            record = await self.client.get_record(self.session_id)
        except SessionNotFoundError as error:
            raise self._deleted() from error
        if self.run.generation not in (None, record.generation):
            raise self._deleted()
        self.run.generation = record.generation
        return record

    async def _read(self, last: int = 0, view: View | None = None) -> list[str]:
        last = min(last, _MAX_LAST)
        try:
            return [entry.message for entry in await self.client.read_transcript(self.session_id, last=last, view=view)]
        except SessionNotFoundError:
            return []

    async def _write(self, **change: Any) -> None:
        try:
            record = await self.client.write_record(
                self.session_id,
                self.agent,
                owner=self.owner,
                wait=self.wait,
                if_generation=self.run.generation,
                **change,
            )
        except SessionNotFoundError as error:
            raise self._deleted() from error
        self.run.generation = record.generation

    async def _check_resumed(self, items: list[Item]) -> None:
        """A run resumed from a RunState has read nothing. Its session must still hold the calls that it answers."""

        async def calls(view: View | None) -> set[str | None]:
            return {call_id(decode(message)) for message in await self._read(view=view)}

        if answered := set(map(answered_id, items)) - set(map(call_id, items)) - {None}:
            if not await self._find():
                raise self._deleted()
            if answered <= await calls(None):
                return
            if answered <= await calls(View.ALL):
                # A model refuses a context that has an output without its call.
                raise VersionMismatchError("the calls that the run answers have been compacted: nothing was stored")
            if self.run.generation:
                raise self._deleted()

    def _deleted(self) -> SessionNotFoundError:
        return SessionNotFoundError(f"the session {self.session_id!r} was deleted during the run: nothing was stored")
