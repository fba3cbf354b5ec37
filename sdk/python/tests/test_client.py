"""What is particular to callers in Python. The shared scenarios cover the protocol."""

import asyncio
import itertools
import json
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyqwest
import pytest
import trustme

import sessiond


def test_the_blocking_client_has_every_method():
    def methods(kind):
        return {name for name in vars(kind) if not name.startswith("_")}

    assert methods(sessiond.BlockingClient) == methods(sessiond.Client)


def test_threads_share_a_blocking_client(url, name):
    with sessiond.BlockingClient(url) as client, ThreadPoolExecutor(4) as threads:
        turns = list(threads.map(lambda n: client.submit(name, name, str(n)), range(101)))  # more than a page
        assert {turn.input for turn in client.list_turns(name)} == {turn.input for turn in turns}

        client.interrupt(name, turns[0].turn_id)
        [result] = client.events(name, turn_id=turns[0].turn_id)
        assert result.turn.state == sessiond.TurnState.INTERRUPTED
        with pytest.raises(sessiond.BusyError):
            client.submit(name, name, "", on_busy=sessiond.OnBusy.REJECT)
    with pytest.raises(sessiond.SessiondError, match="closed"):
        client.get_record(name)


async def test_waiting_can_be_cancelled(client, name):
    turn = await client.submit(name, name, "")
    for waiting in (client.wait(name, turn.turn_id), anext(client.events(name))):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.05):
                await waiting


async def test_a_stream_outlasts_silence(url, client, name):
    turn = await client.submit(name, name, "")
    connections, reconnected, loop = itertools.count(), asyncio.Event(), asyncio.get_running_loop()

    def token():
        if next(connections) == 4:
            loop.call_soon_threadsafe(reconnected.set)
        return ""

    async with sessiond.Client(url, call_timeout=0.2, token=token) as impatient:
        result = asyncio.ensure_future(anext(impatient.events(name, turn_id=turn.turn_id)))
        await reconnected.wait()
        await client.interrupt(name, turn.turn_id)
        assert (await result).kind == sessiond.EventKind.TURN_RESULT


async def test_what_cannot_be_sent_is_refused_at_once(client, name):
    with pytest.raises(sessiond.InvalidFieldError):
        await client.submit(name, name, {"not": "text"})
    with pytest.raises(sessiond.TooLargeError):
        await client.submit(name, name, "x" * (17 << 20))
    with pytest.raises(TypeError, match="idempotency_key"):
        await client.submit(name, name, "", key="misspelt")


async def test_an_error_has_its_code(client, url, name):
    async with sessiond.Client(f"{url}/elsewhere") as astray:
        for call, code in (
            (lambda: client.get_record(name), sessiond.Code.NOT_FOUND),
            (lambda: client.submit("\ud800", name, ""), sessiond.Code.INVALID_ARGUMENT),
            (lambda: astray.get_record(name), sessiond.Code.UNIMPLEMENTED),
        ):
            with pytest.raises(sessiond.SessiondError) as raised:
                await call()
            assert raised.value.code == code


async def test_a_wrong_url_is_named():
    with pytest.raises(ValueError, match="ftp://127"):
        sessiond.Client("ftp://127.0.0.1")
    with pytest.raises(ValueError, match="pass a token instead"):
        sessiond.Client("http://user:secret@127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        async with sessiond.Client(address, retry_timeout=0) as client:
            with pytest.raises(sessiond.UnavailableError, match=address):
                await sessiond.Worker(client, "agent").run(None)


async def test_tokens_and_a_tenants_rate(binary, serve, tmp_path, name):
    keys = tmp_path / "keys"
    create = [binary, "keys", "create", "--keys-file", keys, "--tenant", "acme", "--role", "caller"]
    token = (await asyncio.to_thread(subprocess.check_output, create, text=True)).rstrip() + "\r\n"
    with serve("--keys-file", keys, "--tenant-rate", "5") as (_, address):
        for wrong in ("", "two\nlines"):
            async with sessiond.Client(address, token=wrong) as stranger:
                with pytest.raises(sessiond.UnauthenticatedError):
                    await anext(stranger.events(name))
        async with sessiond.Client(address, token=token, retry_timeout=0) as impatient:
            with pytest.raises(sessiond.PermissionDeniedError):
                await sessiond.Worker(impatient, name).run(None)
            with pytest.raises(sessiond.RateLimitedError):
                for _ in range(1000):
                    await impatient.submit(name, name, "")
        async with sessiond.Client(address, token=lambda: token) as client:
            assert (await client.submit(name, name, "waited")).input == "waited"
            events_token, _ = await client.create_events_token(name)
        async with sessiond.Client(address, token=events_token) as browser:
            with pytest.raises(sessiond.SessiondError) as raised:
                await browser.get_record(name)
            assert raised.value.reason in ("PERMISSION_DENIED", "UNAUTHENTICATED")


def test_a_private_authority(serve, tmp_path, name):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with serve("--tls-cert-file", pem, "--tls-key-file", pem) as (_, address):
        trusted = authority.cert_pem.bytes()
        for options in (
            {"tls_ca_cert": trusted},
            {"ssl_context": ssl.create_default_context(cadata=trusted.decode())},
            {"http_client": pyqwest.Client(pyqwest.HTTPTransport(tls_ca_cert=trusted))},
        ):
            with sessiond.BlockingClient(f"https://{address}", **options) as client:
                assert client.submit(name, name, "private").input == "private"
        with pytest.raises(ValueError, match="tls_ca_cert holds no PEM"):
            sessiond.BlockingClient(tls_ca_cert=b"")
        with (
            sessiond.BlockingClient(f"https://{address}", retry_timeout=0) as client,
            pytest.raises(sessiond.UnavailableError, match="certificate"),
        ):
            client.get_record(name)


def test_any_text_makes_a_message():
    text = 'é "\x00\ud800\\'
    assert json.loads(sessiond.user_message(text).encode())["content"][0]["text"] == text
