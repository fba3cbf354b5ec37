"""Reading a record and its transcript, for callers and workers alike."""

from collections.abc import Sequence
from typing import TypeVar

from ._errors import SessiondError, VersionMismatchError
from ._gateways import Gateway
from ._gen.aimon.session.v1.record_pb import GetRecordRequest, ReadTranscriptRequest, SessionRecord, TranscriptEntry
from ._transport import Transport

T = TypeVar("T")

_MAX_TRANSCRIPT_READS = 10


def present(field: T | None) -> T:
    """Narrow a field of a reply that the API always sets."""
    if field is None:
        raise SessiondError("the gateway's reply lacks a field that it always has")
    return field


async def get_record(transport: Transport, session_id: str, window: float | None = None) -> SessionRecord:
    reply = await transport.call(Gateway.get_record, GetRecordRequest(session_id=session_id), window=window)
    return present(reply.record)


async def read_transcript(
    transport: Transport,
    request: ReadTranscriptRequest,
    window: float | None = None,
    earlier: Sequence[TranscriptEntry] = (),
) -> tuple[list[TranscriptEntry], int]:
    """Return the entries as of one version, and that version. A rewrite between two pages starts the read over.

    `earlier` has the entries before the request's page token.
    """
    entries, reads = list(earlier), 1
    while True:
        try:
            page = await transport.call(Gateway.read_transcript, request, window=window)
        except VersionMismatchError:
            if reads == _MAX_TRANSCRIPT_READS:
                raise
            entries, request.page_token, reads = [], "", reads + 1
            continue
        entries += page.entries
        if not page.next_page_token:
            return entries, page.version
        request.page_token = page.next_page_token
