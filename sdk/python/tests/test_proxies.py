"""Replies that are not sessiond's, and forward proxies. The shared scenarios go through a real nginx."""

import asyncio
import re
import struct
from contextlib import aclosing, asynccontextmanager

import pytest

import sessiond
from sessiond import Code
from sessiond._gen.aimon.session.v1.turn_pb import EventsResponse


@asynccontextmanager
async def replying(reply):
    """Yield the address of a server that gives every request that reply, and the requests' first lines."""
    requests = []

    async def answer(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        length = re.search(r"content-length: (\d+)", head, re.IGNORECASE)
        await reader.readexactly(int(length[1]) if length else 0)
        requests.append(head.splitlines()[0])
        writer.write(reply)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1") as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", requests


def answering(status):
    return replying(f"HTTP/1.1 {status} No\r\nconnection: close\r\ncontent-length: 2\r\n\r\nno".encode())


@pytest.mark.parametrize(
    ("status", "reason", "code"),
    [
        (413, "TOO_LARGE", Code.RESOURCE_EXHAUSTED),
        *((status, "UNAVAILABLE", Code.UNAVAILABLE) for status in (408, 425, 429, 500, 502, 520)),
        *((status, "", Code.FAILED_PRECONDITION) for status in (302, 400, 405, 431)),
        *((status, "", Code.UNIMPLEMENTED) for status in (404, 501, 505)),
        (401, "", Code.UNAUTHENTICATED),
        (403, "", Code.PERMISSION_DENIED),
    ],
)
async def test_a_status_says_whether_to_retry(status, reason, code):
    async with answering(status) as (address, requests), sessiond.Client(address, retry_timeout=0.01) as client:
        for call in (lambda: client.get_record("s"), lambda: anext(client.events("s"))):
            requests.clear()
            with pytest.raises(sessiond.SessiondError, match=f"HTTP status {status}") as raised:
                await call()
            assert (raised.value.reason, raised.value.code) == (reason, code)
            assert (len(requests) > 1) == (reason == "UNAVAILABLE")


async def test_a_long_retry_is_logged_without_content(caplog, monkeypatch):
    monkeypatch.setattr("sessiond._transport._FIRST_WARNING", 0)
    async with answering(502) as (address, _), sessiond.Client(address, token="secret", retry_timeout=0.1) as client:
        with pytest.raises(sessiond.UnavailableError):
            await client.submit("s", "a", "private")
    assert [record.message for record in caplog.records if record.name == "sessiond"] == [
        f"Submit has failed for 0 seconds; still trying: cannot reach sessiond at {address}: HTTP status 502"
    ]


async def test_the_environment_names_a_forward_proxy(url, name, monkeypatch):
    async with answering(407) as (proxy, requests):
        for variable in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(variable, f"http://user:secret@{proxy}")
        monkeypatch.setenv("no_proxy", "")
        for gateway in (url, url.replace("http:", "https:")):
            async with sessiond.Client(gateway) as client:
                with pytest.raises(sessiond.SessiondError, match=r"HTTP status 407$"):
                    await client.get_record(name)
        assert [request.split()[0] for request in requests] == ["POST", "CONNECT"]

        for exempt in ("127.0.0.1", "example.test, 127.0.0.0/8", "*"):
            monkeypatch.setenv("no_proxy", exempt)
            async with sessiond.Client(url) as client:
                await client.submit(name, name, "")


async def test_events_that_arrive_with_a_cut_are_delivered():
    message = EventsResponse(cursor="c", data="kept").to_binary()
    frame = struct.pack(">BI", 0, len(message)) + message
    head = b"HTTP/1.1 200 OK\r\ncontent-type: application/connect+proto\r\ntransfer-encoding: chunked\r\n\r\n"
    cut = head + b"%x\r\n%b\r\n" % (len(frame), frame)
    async with (
        replying(cut) as (address, _),
        sessiond.Client(address, retry_timeout=0.01) as client,
        aclosing(client.events("s")) as events,
    ):
        assert [(await anext(events)).data for _ in range(5)] == ["kept"] * 5
