"""Attachments."""

import asyncio
import hashlib
import io
import random
import re
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import pyqwest
import pytest

import sessiond
from conftest import running

CONTENT = random.Random(1).randbytes(300_000)


@pytest.fixture
async def session(client, name):
    return (await client.create_record(name, name)).session_id


async def chunks(*parts):
    for part in parts:
        yield part


@asynccontextmanager
async def cutting(url, direction, after_cut=None):
    """Yield a client whose first connection is cut once 100,000 bytes have gone in that direction."""
    cuts, pipes = [], []

    async def pipe(reader, writer, may_cut):
        left = 100_000
        with suppress(ConnectionError):
            while data := await reader.read(10_000):
                writer.write(data)
                if may_cut and not cuts and (left := left - len(data)) <= 0:
                    cuts.append(after_cut and await after_cut())
                    break
        writer.close()

    async def relay(reader, writer):
        pipes.append(asyncio.current_task())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(pipe(reader, to_server, direction == "up"), pipe(from_server, writer, direction == "down"))

    async with await asyncio.start_server(relay, "127.0.0.1") as server:
        async with sessiond.Client(f"127.0.0.1:{server.sockets[0].getsockname()[1]}") as client:
            yield client
        await asyncio.gather(*pipes)
    assert cuts


async def test_photo(client, session, name, tmp_path):
    photo, paper = random.randbytes(3_500_000), random.randbytes(20_000_000)
    (tmp_path / "paper.pdf").write_bytes(paper)
    await client.put_file(session, "photo.jpg", photo, content_type="image/jpeg")
    stored = await client.put_file(session, "paper.pdf", tmp_path / "paper.pdf", content_type="application/pdf")
    assert (stored.size, stored.sha256) == (len(paper), hashlib.sha256(paper).hexdigest())

    async def handler(turn):
        assert [await turn.get_file(file) for file in turn.input.split()] == [photo, paper]
        await turn.put_file("thumbnail", await turn.get_file("photo.jpg", length=10), content_type="image/png")
        await turn.delete_file("paper.pdf")
        return " ".join(file.content_type for file in await turn.list_files())

    async with running(client, name, handler):
        assert (await client.submit_and_wait(session, name, "photo.jpg paper.pdf")).answer == "image/jpeg image/png"
    assert await client.get_file(session, "thumbnail") == photo[:10]


async def test_any_name_and_any_source(client, name):
    session = (await client.create_record(f"{name}/?#%2F", name)).session_id
    sources = {'a/../"b".html': b"1", "%2F %+;?#": io.BytesIO(b"1"), "é😀": chunks(b"", b"1"), "...": bytearray(b"1")}
    for file, source in sources.items():
        assert (await client.put_file(session, file, source)).name == file
        assert await client.get_file(session, file) == b"1"
    assert [file.name async for file in client.list_files(session)] == sorted(sources)


@pytest.mark.parametrize("content", [b"", b"0123456789"])
async def test_ranges(client, session, content):
    await client.put_file(session, "f", content)
    for offset, length in [(0, None), (0, 1), (3, None), (3, 4), (8, 5), (10, None), (11, 1)]:
        read = client.get_file(session, "f", offset=offset, length=length)
        if offset < max(len(content), 1):
            assert await read == content[offset:][:length]
        else:
            with pytest.raises(sessiond.InvalidFieldError, match="past"):
                await read


async def test_neither_part_of_a_file_nor_a_login_page_passes_for_the_file():
    part = b'206 Partial Content\r\nETag: "1"\r\nContent-Range: bytes %d-5/6\r\n\r\n%s'
    replies, ranges = [part % (0, b"012"), part % (3, b"345"), b"200 OK\r\n\r\nsign in"], []

    async def proxy(reader, writer):
        ranges.extend(re.findall(rb"bytes=\S+", await reader.readuntil(b"\r\n\r\n")))
        writer.write(b"HTTP/1.0 " + replies.pop(0))
        writer.close()

    server = await asyncio.start_server(proxy, "127.0.0.1")
    async with server, sessiond.Client(f"127.0.0.1:{server.sockets[0].getsockname()[1]}") as client:
        assert (await client.get_file("s", "f"), ranges) == (b"012345", [b"bytes=0-", b"bytes=3-5"])
        with pytest.raises(sessiond.SessiondError, match="ETag"):
            await client.get_file("s", "f")


@pytest.mark.parametrize("own_http_client", [False, True])
def test_a_blocking_client(url, name, own_http_client):
    with sessiond.BlockingClient(url, **({"http_client": pyqwest.Client()} if own_http_client else {})) as client:
        client.create_record(name, name)
        client.put_file(name, "a/b", io.BytesIO(CONTENT))
        assert b"".join(client.stream_file(name, "a/b", offset=1)) == CONTENT[1:]
        client.delete_file(name, "a/b")
        with pytest.raises(sessiond.MissingFileError):
            client.get_file(name, "a/b")


async def test_what_cannot_be_stored_is_refused(client, session):
    async def endless():
        while True:
            yield CONTENT

    async def broken():
        yield CONTENT
        raise OSError

    for error, call in [
        (sessiond.SessionNotFoundError, client.put_file("missing", "f", bytes(20 << 20))),
        (sessiond.TooLargeError, client.put_file(session, "f", endless())),
        (OSError, client.put_file(session, "f", broken())),
        (TypeError, client.put_file(session, "f", "a path or a text")),
        (TypeError, client.put_file(session, "f", io.StringIO("text"))),
        (sessiond.InvalidFieldError, client.put_file(session, "..", b"")),
        (sessiond.InvalidFieldError, client.put_file(session, "f", b"", content_type="two\r\nlines")),
        (sessiond.InvalidFieldError, client.get_file(session, "")),
        (sessiond.InvalidFieldError, client.get_file(session, "f", offset=-1)),
    ]:
        with pytest.raises(error):
            await call
    assert [file async for file in client.list_files(session)] == []


async def test_a_quota_refuses_a_large_upload_at_its_first_try(serve, name):
    with serve("--max-session-file-bytes", "1MiB") as (_, address):
        async with sessiond.Client(address, retry_timeout=0) as client:
            await client.create_record(name, name)
            for _ in range(5):
                with pytest.raises(sessiond.QuotaExceededError):
                    await client.put_file(name, "f", bytes(30 << 20))


@pytest.mark.parametrize("direction", ["up", "down"])
async def test_a_cut_is_made_good(url, session, direction):
    async with cutting(url, direction) as client:
        await client.put_file(session, "f", chunks(CONTENT))
        assert await client.get_file(session, "f", offset=5, length=250_000) == CONTENT[5:250_005]


@pytest.mark.parametrize("replacement", [CONTENT[::-1], b"short"], ids=["as long", "shorter"])
async def test_a_download_never_joins_two_files(url, client, session, replacement):
    await client.put_file(session, "f", CONTENT)
    async with cutting(url, "down", lambda: client.put_file(session, "f", replacement)) as cut:
        assert await cut.get_file(session, "f") == replacement
    await client.put_file(session, "f", CONTENT)
    async with cutting(url, "down", lambda: client.put_file(session, "f", replacement)) as cut:
        with pytest.raises(sessiond.VersionMismatchError):
            [chunk async for chunk in cut.stream_file(session, "f")]
