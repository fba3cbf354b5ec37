"""A holder's copy of what is stored, and the writes that keep it in step."""

import math
from collections.abc import Awaitable, Callable
from typing import Protocol

from ._draft import Edit
from ._errors import VersionMismatchError
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import AppendRequest, RewriteRequest
from ._gen.aimon.session.v1.record_pb import ReadTranscriptRequest, SessionRecord
from ._records import get_record, present, read_transcript
from ._transport import Transport, random_id


class RecordReply(Protocol):
    record: SessionRecord | None


# Sends one write, on condition that the record is still the one given.
RecordWrite = Callable[[SessionRecord], Awaitable[RecordReply]]


class Replica:
    """Only the holder's writes raise the version, so the copy is right while each reply shows the one expected."""

    def __init__(self, transport: Transport, claim: str, record: SessionRecord) -> None:
        self._transport = transport
        self._claim = claim
        self.record = record
        self.messages: list[str] = []
        self.trusted = record.message_count == 0  # whether the messages are those of the record's version

    async def load(self) -> None:
        """Read the transcript and the record again, unless the copy can be trusted."""
        while not self.trusted:
            request = ReadTranscriptRequest(session_id=self.record.session_id)
            entries, version = await read_transcript(self._transport, request, math.inf)
            if version != self.record.version:
                self.record = await self._fetch_record()
            self.messages = [entry.message for entry in entries]
            self.trusted = version == self.record.version

    def advance(self, record: SessionRecord, edit: Edit | None) -> None:
        """Take in the reply to a write, and the edit that it made, if any."""
        if self.trusted and edit is not None:
            self.messages[edit.keep :] = edit.messages
        self.trusted &= record.version == self.record.version + 1 and record.message_count == len(self.messages)
        self.record = record

    async def store(self, edit: Edit, turn_id: str = "") -> None:
        """Write an edit as a checkpoint."""

        def send(base: SessionRecord) -> Awaitable[RecordReply]:
            if not edit.truncates and edit.system_prompt is None and base.message_count == edit.keep:
                append = AppendRequest(
                    claim=self._claim,
                    turn_id=turn_id,
                    messages=edit.messages,
                    state=edit.state,
                    if_version=base.version,
                    write_id=random_id(),
                )
                return self._transport.persist(Gateway.append, append)
            rewrite = RewriteRequest(
                claim=self._claim,
                turn_id=turn_id,
                keep=edit.keep,
                messages=edit.messages,
                state=edit.state,
                system_prompt=edit.system_prompt,
                if_version=base.version,
                write_id=random_id(),
            )
            return self._transport.persist(Gateway.rewrite, rewrite)

        await self.write(send, edit)

    async def write(self, send: RecordWrite, edit: Edit | None = None) -> SessionRecord:
        """Make one write. The caller lets only one run at a time, since each names the version of the last."""
        while True:
            base = self.record
            try:
                record = present((await send(base)).record)
            except VersionMismatchError:
                # An earlier write, whose reply never came, was stored after all.
                self.trusted = False
                self.record = await self._fetch_record()
                if self.record.version == base.version:
                    raise
            except BaseException:
                self.trusted = False  # even a refusal may answer the retry of a write that landed
                raise
            else:
                self.advance(record, edit)
                return record

    async def _fetch_record(self) -> SessionRecord:
        return await get_record(self._transport, self.record.session_id, math.inf)
