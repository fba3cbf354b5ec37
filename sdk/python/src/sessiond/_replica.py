"""A holder's copy of what is stored, and the writes that keep it in step."""

import math
from collections.abc import Awaitable, Callable
from typing import Any

from ._draft import Edit
from ._errors import VersionMismatchError
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import AppendRequest, Compaction, CompactRequest, RewriteRequest, TranscriptPage
from ._gen.aimon.session.v1.record_pb import ReadTranscriptRequest, SessionRecord
from ._records import get_record, present, read_transcript
from ._transport import Method, Transport, random_id

# A method that writes to the record, and its request without `claim`, `if_version` and the write ids.
Write = tuple[Method[Any, Any], Any]


class Replica:
    """Only the holder writes, so the copy is right while each reply shows the version and the last write expected.

    The version alone would not do, since a restored database gives its versions out again.
    """

    def __init__(
        self, transport: Transport, claim: str, send: Callable[..., Awaitable[Any]], record: SessionRecord
    ) -> None:
        self._transport = transport
        self._claim = claim
        self._send = send
        self.record = record
        self.messages: list[str] = []
        self.trusted = record.message_count == 0  # whether the messages are those of the record's version
        # The write that the next edit follows. A later record's may be one that this holder knows nothing of.
        self.last_write_id = record.last_write_id

    @property
    def known_version(self) -> int:
        return self.record.version if self.trusted else -1

    async def load(self, record: SessionRecord | None, page: TranscriptPage | None) -> None:
        """Take in what came with a turn, and read whatever the copy still lacks."""
        page = page or TranscriptPage()
        if record is not None:
            self.record, self.messages = record, [entry.message for entry in page.entries]
            self.trusted = not page.next_page_token and len(self.messages) == record.message_count
        while not self.trusted:
            request = ReadTranscriptRequest(session_id=self.record.session_id, page_token=page.next_page_token)
            earlier, page = page.entries if page.next_page_token else [], TranscriptPage()
            entries, version = await read_transcript(self._transport, request, math.inf, earlier)
            self.messages, self.trusted = [entry.message for entry in entries], version == self.record.version
            if not self.trusted:  # the messages are read again, so that they are never older than the last write
                self.record = await get_record(self._transport, self.record.session_id, math.inf)
        self.last_write_id = self.record.last_write_id

    def advance(self, record: SessionRecord, edit: Edit | None, write_id: str) -> None:
        """Take in the reply to a write, and the edit that it made to the transcript, if any."""
        if edit is not None:
            self.last_write_id = write_id
            if self.trusted:
                self.messages[edit.keep :] = edit.messages
                if edit.compaction is not None:
                    self.messages[: edit.compaction.through_seq] = edit.compaction.messages
        expected = (self.record.version + 1, len(self.messages), self.last_write_id)
        self.trusted &= (record.version, record.message_count, record.last_write_id) == expected
        self.record = record

    async def store(self, edit: Edit, turn_id: str = "") -> None:
        """Write an edit as a checkpoint."""

        def build(base: SessionRecord) -> Write:
            common: dict[str, Any] = {"turn_id": turn_id, "messages": edit.messages, "state": edit.state}
            if not edit.truncates and edit.system_prompt is None and base.message_count == edit.keep:
                return Gateway.append, AppendRequest(**common)
            return Gateway.rewrite, RewriteRequest(keep=edit.keep, system_prompt=edit.system_prompt, **common)

        await self.write(build, edit)

    async def compact(self, compaction: Compaction) -> None:
        """Write a compaction between turns. Its position holds only in the transcript that the record describes."""
        seen, self.last_write_id = self.record, self.record.last_write_id

        def build(base: SessionRecord) -> Write:
            if base.last_write_id != seen.last_write_id:
                raise VersionMismatchError("a write whose reply never came has changed the transcript: read it again")
            return Gateway.compact, CompactRequest(through_seq=compaction.through_seq, messages=compaction.messages)

        await self.write(build, Edit(seen.message_count, [], compaction=compaction))

    async def write(self, build: Callable[[SessionRecord], Write], edit: Edit | None = None) -> SessionRecord:
        """Make one write. The caller lets only one run at a time, since each names the version of the last."""
        while True:
            method, request = build(base := self.record)
            request.claim, request.if_version, request.write_id = self._claim, base.version, random_id()
            if edit is not None:
                request.after_write_id = self.last_write_id
            try:
                record: SessionRecord = present((await self._send(method, request)).record)
            except VersionMismatchError:
                # An earlier write, whose reply never came, was stored after all, and this one may replace it.
                # Or the database has been restored, and refuses this one again.
                self.trusted = False
                self.record = await get_record(self._transport, base.session_id, math.inf)
                if self.record.version == base.version:
                    raise
            except BaseException:
                self.trusted = False  # even a refusal may answer the retry of a write that landed
                raise
            else:
                self.advance(record, edit, request.write_id)
                return record
