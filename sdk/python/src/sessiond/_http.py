"""How requests are sent.

Connect takes a pyqwest client, but pyqwest's own transport runs on threads that it starts once for the life of the
process, and so hangs in a forked child. The default transport is therefore aiohttp, on the background loop.
"""

import asyncio
import io
import ipaddress
import math
import os
import socket
import ssl
import urllib.request
import weakref
from collections.abc import AsyncGenerator, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, cast
from urllib.parse import urlsplit

import aiohttp
import pyqwest

from . import _background, _fork
from ._errors import SessiondError

# aiohttp wants a larger body as a file, which it sends in parts.
_MAX_WHOLE_BODY_BYTES = 1 << 20
# Bounds what a slow reader's stream holds in memory.
_READ_AHEAD_PARTS = 16
# Connect and downloads need no others.
_REPLY_HEADERS = ("content-type", "content-length", "content-range", "etag")

# A streamed reply, the chunks of its body, and then its error or None.
_Parts = asyncio.Queue[aiohttp.ClientResponse | bytes | Exception | None]

_pyqwest_pid: int | None = None  # the first process in which a client was given an `http_client`


class Connections:
    """One client's connections, as a pyqwest transport. Each process has a pool of its own."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        self._proxies = urllib.request.getproxies_environment()
        self._pools: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, asyncio.Task[None]]] = {}

    async def execute(self, request: pyqwest.Request) -> pyqwest.Response:
        try:
            if request.method == "GET" or request.headers.get("content-type", "").startswith("application/connect+"):
                parts = _background.iterate(self._stream(request))
                head = cast(aiohttp.ClientResponse, await anext(parts))
                return _response(head, cast(AsyncGenerator[bytes, None], parts))
            return await _background.run(self._fetch(request))
        except aiohttp.ClientHttpProxyError as refusal:  # its text has the proxy's password
            return pyqwest.Response(status=refusal.status)

    async def close(self) -> None:
        if _background.loops.get(os.getpid()) in self._pools:
            await _background.run(self._close_pool())

    async def _close_pool(self) -> None:
        session, keeper = self._pools[asyncio.get_running_loop()]
        await session.close()
        keeper.cancel()

    async def _fetch(self, request: pyqwest.Request) -> pyqwest.Response:
        async with self._send(request) as reply:
            return _response(reply, await reply.read())

    async def _stream(self, request: pyqwest.Request) -> AsyncGenerator[aiohttp.ClientResponse | bytes, None]:
        """Yield the reply, and then its body as it arrives."""
        parts: _Parts = asyncio.Queue(_READ_AHEAD_PARTS)
        reader = asyncio.create_task(self._read_ahead(request, parts))
        try:
            while (part := await parts.get()) is not None:
                if isinstance(part, Exception):
                    raise part
                yield part
        finally:
            reader.cancel()

    async def _read_ahead(self, request: pyqwest.Request, parts: _Parts) -> None:
        """aiohttp drops what is unread when a connection is cut, so a stream that is often cut might never advance."""
        try:
            async with self._send(request) as reply:
                await parts.put(reply)
                async for chunk in reply.content.iter_any():
                    await parts.put(chunk)
        except Exception as error:
            await parts.put(error)
        else:
            await parts.put(None)

    def _send(self, request: pyqwest.Request) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        body = cast(bytes, request.content)
        return self._session().request(
            request.method,
            request.url,
            headers=list(request.headers.items()),
            data=(body or None) if len(body) <= _MAX_WHOLE_BODY_BYTES else io.BytesIO(body),
            proxy=_proxy_for(request.url, self._proxies) if self._proxies else None,
            allow_redirects=False,
        )

    def _session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            connector = aiohttp.TCPConnector(
                limit=0,  # calls that park must not hold up the others
                keepalive_timeout=90,
                ssl=self._tls or True,
                resolver=aiohttp.ThreadedResolver(),
                socket_factory=_new_socket,
            )
            session = aiohttp.ClientSession(
                connector=connector, timeout=aiohttp.ClientTimeout(sock_connect=3), cookie_jar=aiohttp.DummyCookieJar()
            )
            keeper = loop.create_task(_keep(session))
            weakref.finalize(self, _background.on_this_loop(keeper.cancel)).atexit = False
            self._pools[loop] = session, keeper
        return self._pools[loop][0]


async def _keep(session: aiohttp.ClientSession) -> None:
    """Own a session until cancelled, so that a client which is dropped unclosed has it closed on its own loop."""
    async with session:
        await asyncio.sleep(math.inf)


def _new_socket(address: tuple[Any, ...]) -> socket.socket:
    connection = socket.socket(*address[:3])
    _fork.close_in_children(connection)
    return connection


def _response(reply: aiohttp.ClientResponse, body: bytes | AsyncGenerator[bytes, None]) -> pyqwest.Response:
    headers = pyqwest.Headers([(name, reply.headers.get(name, "")) for name in _REPLY_HEADERS])
    return pyqwest.Response(status=reply.status, headers=headers, content=body)


def _proxy_for(url: str, proxies: Mapping[str, str]) -> str | None:
    """aiohttp's `trust_env` would also read ~/.netrc, on a thread and for every request."""
    parts = urlsplit(url)
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass_environment(parts.netloc, proxies):  # type: ignore[attr-defined]
        return None
    for exempt in proxies.get("no", "").split(","):
        with suppress(ValueError):  # either is a name
            if ipaddress.ip_address(parts.hostname or "") in ipaddress.ip_network(exempt.strip(), strict=False):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"


def trusting(pem: bytes) -> ssl.SSLContext:
    """Return a context that trusts these certificates alone."""
    try:
        with _fork.no_fork:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.load_verify_locations(cadata=pem.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError) as error:
        raise ValueError(f"tls_ca_cert holds no PEM certificate: {error}") from None
    return context


def note_pyqwest_started() -> None:
    """Making a pyqwest transport is enough to start its threads."""
    global _pyqwest_pid
    _pyqwest_pid = _pyqwest_pid or os.getpid()


def check_pyqwest_usable() -> None:
    """Refuse a request through the caller's own client that would hang."""
    if _pyqwest_pid != os.getpid():
        raise SessiondError(
            "an http_client was made before this process was forked, and pyqwest does not survive a fork:"
            " pass ssl_context for a client certificate, and set HTTPS_PROXY for a proxy"
        )
