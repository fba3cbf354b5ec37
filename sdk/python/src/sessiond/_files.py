"""A session's files, whose content goes in and out by plain HTTP."""

import asyncio
import base64
import json
import os
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import BinaryIO
from urllib.parse import quote

import pyqwest
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from protobuf.wkt import Any as Packed

from ._errors import InvalidFieldError, SessiondError, TooLargeError, VersionMismatchError
from ._failures import TRANSIENT, by_status, reason_of
from ._gateways import Gateway
from ._gen.aimon.session.v1.record_pb import File
from ._limits import FILE_BYTES, ID_BYTES, is_id
from ._transport import Backoff, Transport

FileContent = bytes | bytearray | memoryview | os.PathLike[str] | BinaryIO | AsyncIterable[bytes]
"""Bytes, a path, a file that is open for reading bytes, or an asynchronous stream of bytes."""

BINARY = "application/octet-stream"

# An upload that is slower than this is taken for a gateway that hangs.
_MIN_BYTES_PER_SECOND = 64 << 10
_MAX_READS = 10
_PAST_THE_END = "offset is past the file's last byte"


async def put(
    transport: Transport,
    session_id: str,
    name: str,
    content: FileContent,
    content_type: str,
    window: float | None = None,
) -> File:
    """The content is read first, so that a retry can send all of it again, and a source that fails stores nothing."""
    path = _path(session_id, name)
    if not (isinstance(content_type, str) and content_type.isascii() and content_type.isprintable()):
        raise InvalidFieldError(f"the content type {content_type!r} cannot go in a header")
    if len(body := await _load(content)) > FILE_BYTES:
        raise TooLargeError(f"the file {name!r} is over the limit of {FILE_BYTES} bytes")

    async def put_file(gateway: Gateway, _: File, /, *, headers: Mapping[str, str]) -> File:
        async with _send(gateway, "PUT", path, {**headers, "content-type": content_type or BINARY}, body) as reply:
            return File.from_json(await _body(reply), ignore_unknown_fields=True)

    return await transport.call(put_file, File(), window=window, allowance=len(body) / _MIN_BYTES_PER_SECOND)


async def get(
    transport: Transport, session_id: str, name: str, offset: int, length: int | None, window: float | None = None
) -> bytes:
    """A file that is replaced while its download is cut starts the read over."""

    async def read() -> bytes:
        return b"".join([chunk async for chunk in stream(transport, session_id, name, offset, length, window)])

    for _ in range(_MAX_READS - 1):
        with suppress(VersionMismatchError):
            return await read()
    return await read()


async def stream(
    transport: Transport, session_id: str, name: str, offset: int, length: int | None, window: float | None = None
) -> AsyncGenerator[bytes, None]:
    """A download that is cut goes on where it was, if the file is still the same."""
    path, etag = _path(session_id, name), None
    if offset < 0 or (length is not None and length < 1):
        raise InvalidFieldError(f"offset must be 0 or more and length 1 or more, not {offset} and {length}")
    end = None if length is None else offset + length

    async def get_file(gateway: Gateway, _: File, /, *, headers: Mapping[str, str]) -> AsyncIterator[bytes]:
        nonlocal etag, end
        # Even the whole file is asked for as a range, whose reply tells the size if a proxy drops the length.
        last = "" if end is None else end - 1
        headers = {**headers, "accept-encoding": "identity", "range": f"bytes={offset}-{last}"}
        if etag is not None:
            headers["if-range"] = etag  # another file then comes whole, however short it is
        async with _send(gateway, "GET", path, headers) as reply:
            if not (found := reply.headers.get("etag", "")):
                raise ConnectError(Code.FAILED_PRECONDITION, "the reply has no ETag, so it is not a file of sessiond's")
            if etag is not None and found != etag:
                raise VersionMismatchError(f"the file {name!r} was replaced while it was being read")
            if (size := _size(reply)) == 0 and offset > 0:  # the gateway ignores the range of an empty file
                raise InvalidFieldError(_PAST_THE_END)
            if reply.status != 206 and size != 0 and (offset > 0 or length is not None):
                raise ConnectError(Code.FAILED_PRECONDITION, "a proxy has dropped the request's Range header")
            async for chunk in reply.content:
                if etag is None and size is not None:
                    end = size if end is None else min(end, size)
                etag = found
                yield bytes(chunk)
            if size is not None and offset < min(size, end or size):
                raise ConnectError(Code.UNAVAILABLE, "the reply ended early")

    backoff = Backoff(get_file)
    while end is None or offset < end:
        try:
            async with aclosing(transport.stream(get_file, File(), transport.call_timeout)) as chunks:
                async for chunk in chunks:
                    offset += len(chunk)
                    backoff.reset()
                    yield chunk
            return
        except TRANSIENT as error:
            if backoff.failing_for() >= (transport.retry_window() if window is None else window):
                raise
            await backoff.pause(error)


def _size(reply: pyqwest.Response) -> int | None:
    """Return the size of the whole file, if the reply tells it."""
    text = reply.headers.get("content-range" if reply.status == 206 else "content-length", "").rpartition("/")[2]
    return int(text) if text.isdecimal() else None


def _path(session_id: str, name: str) -> str:
    for what, text in (("session id", session_id), ("file's name", name)):
        if not (isinstance(text, str) and is_id(text)):
            raise InvalidFieldError(f"the {what} must be 1 to {ID_BYTES} bytes of text, with no control character")
        if text in (".", ".."):  # HTTP clients resolve these, however they are encoded
            raise InvalidFieldError(f"the {what} {text!r} cannot be part of a URL")
    return f"/v1/sessions/{quote(session_id, safe='')}/files/{quote(name, safe='')}"


async def _load(content: FileContent) -> bytes:
    """Stop soon after the limit, since a stream may never end."""
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    if not isinstance(content, AsyncIterable):
        return await asyncio.to_thread(_read, content)
    body = bytearray()
    async for chunk in content:
        body += chunk
        if len(body) > FILE_BYTES:
            break
    return bytes(body)


def _read(source: os.PathLike[str] | BinaryIO) -> bytes:
    if isinstance(source, os.PathLike):
        with open(source, "rb") as file:
            return _read(file)
    if not (hasattr(source, "read") and isinstance(source.read(0), bytes)):
        raise TypeError(f"a file's content is bytes, a pathlib.Path or a binary stream, not a {type(source).__name__}")
    body = bytearray()
    while len(body) <= FILE_BYTES and (chunk := source.read(1 << 20)):
        body += chunk
    return bytes(body)


@asynccontextmanager
async def _send(
    gateway: Gateway, method: str, path: str, headers: Mapping[str, str], body: bytes | None = None
) -> AsyncIterator[pyqwest.Response]:
    """Fail as a generated stub does, so that the transport treats the failure as that of any call."""
    try:
        async with gateway.http.stream(method, gateway.url + path, headers, body) as reply:
            if reply.status == 416:
                raise InvalidFieldError(_PAST_THE_END)
            if reply.status not in (200, 206):
                raise _refusal(reply.status, await _body(reply))
            yield reply
    except (ConnectError, SessiondError):
        raise
    except Exception as error:
        raise ConnectError(Code.UNAVAILABLE, str(error)) from error


async def _body(reply: pyqwest.Response) -> bytes:
    return b"".join([bytes(chunk) async for chunk in reply.content])


def _refusal(status: int, body: bytes) -> ConnectError:
    with suppress(ValueError, LookupError, TypeError):  # the reply is not sessiond's
        error = json.loads(body)
        details = [
            Packed(type_url=f"type.googleapis.com/{detail['type']}", value=base64.b64decode(detail["value"] + "=="))
            for detail in error["details"]
        ]
        if reason_of(failure := ConnectError(Code(error["code"]), error.get("message", ""), details)):
            return failure
    return by_status(status) or ConnectError(Code.UNKNOWN, f"HTTP status {status}")
