"""A holder's copy of what is stored, and the writes that keep it in step."""

import math
from collections.abc import Awaitable, Callable
from typing import Any

from ._draft import Edit
from ._errors import VersionMismatchError
from ._gateways import Gateway
from ._gen.aimon.session.v1.holder_pb import AppendRequest, RewriteRequest, TranscriptPage
from ._gen.aimon.session.v1.record_pb import ReadTranscriptRequest, SessionRecord
from ._records import get_record, present, read_transcript
from ._transport import Method, Transport, random_id

# A method that writes to the record, and its request without `claim`, `if_version` and `write_id`.
Write = tuple[Method[Any, Any], Any]


class Replica:
    """Only the holder's writes raise the version, so the copy is right while each reply shows the one expected."""

    def __init__(
        self, transport: Transport, claim: str, send: Callable[..., Awaitable[Any]], record: SessionRecord
    ) -> None:
        self._transport = transport
        self._claim = claim
        self._send = send
        self.record = record
        self.messages: list[str] = []
        self.trusted = record.message_count == 0  # whether the messages are those of the record's version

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
            if version != self.record.version:
                self.record = await get_record(self._transport, self.record.session_id, math.inf)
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

        def build(base: SessionRecord) -> Write:
            common: dict[str, Any] = {"turn_id": turn_id, "messages": edit.messages, "state": edit.state}
            if not edit.truncates and edit.system_prompt is None and base.message_count == edit.keep:
                return Gateway.append, AppendRequest(**common)
            return Gateway.rewrite, RewriteRequest(keep=edit.keep, system_prompt=edit.system_prompt, **common)

        await self.write(build, edit)

    async def write(self, build: Callable[[SessionRecord], Write], edit: Edit | None = None) -> SessionRecord:
        """Make one write. The caller lets only one run at a time, since each names the version of the last."""
        while True:
            method, request = build(base := self.record)
            request.claim, request.if_version, request.write_id = self._claim, base.version, random_id()
            try:
                record: SessionRecord = present((await self._send(method, request)).record)
            except VersionMismatchError:
                # An earlier write, whose reply never came, was stored after all.
                self.trusted = False
                self.record = await get_record(self._transport, base.session_id, math.inf)
                if self.record.version == base.version:
                    raise
            except BaseException:
                self.trusted = False  # even a refusal may answer the retry of a write that landed
                raise
            else:
                self.advance(record, edit)
                return record
