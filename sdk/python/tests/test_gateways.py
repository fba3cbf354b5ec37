"""Which gateway gets a call, and for how long the call is retried."""

from types import SimpleNamespace

import pytest
from connectrpc.errors import ConnectError

import sessiond
from conftest import running
from sessiond import Code
from sessiond._gateways import Gateway
from sessiond._gen.error_details_pb import ErrorInfo


def refusal(reason, code):
    return ConnectError(code, "refused", [ErrorInfo(reason=reason, domain="sessiond")])


async def test_gateways_that_hang_one_after_the_other(monkeypatch):
    now, faults, hosts = 1.0, {}, []

    async def get_status(gateway, request, **options):
        nonlocal now
        now += 0.1
        hosts.append(gateway.host)
        if gateway.host in faults:
            raise ConnectError(faults[gateway.host], "no answer")
        raise refusal("SESSION_NOT_FOUND", Code.NOT_FOUND)

    async def calls(count):
        hosts.clear()
        for _ in range(count):
            with pytest.raises(sessiond.SessiondError):
                await client.get_status("s")
        return hosts

    monkeypatch.setattr(Gateway, "get_status", get_status)
    monkeypatch.setattr("sessiond._gateways.time", SimpleNamespace(monotonic=lambda: now))
    a, b = "127.0.0.1:1", "127.0.0.1:2"
    async with sessiond.Client(f"{a},{b}", retry_timeout=0) as client:
        faults = {a: Code.DEADLINE_EXCEEDED}
        assert sorted(await calls(2)) == [a, b]
        faults = {b: Code.DEADLINE_EXCEEDED}
        assert await calls(4) == [b, a, a, a]

        faults = {a: Code.UNAVAILABLE}
        assert await calls(2) == [a, b]
        faults, now = {}, now + 3
        assert sorted(await calls(2)) == [a, b], "b has answered, so it takes turns again"


async def test_a_first_answer_widens_the_retries_of_its_own_call(url, client, name, monkeypatch):
    await client.submit(name, name, "")
    get_status, events, failed = Gateway.get_status, Gateway.events, []

    async def fail_call(gateway, request, **options):
        if failed:
            return await get_status(gateway, request, **options)
        failed.append(request)
        raise refusal("STORE_UNAVAILABLE", Code.UNAVAILABLE)

    async def fail_stream(gateway, request, **options):
        monkeypatch.setattr(Gateway, "events", events)
        raise refusal("STORE_UNAVAILABLE", Code.UNAVAILABLE)
        yield

    monkeypatch.setattr("sessiond._transport._FIRST_CONTACT_RETRY_TIMEOUT", 0)
    monkeypatch.setattr(Gateway, "get_status", fail_call)
    monkeypatch.setattr(Gateway, "events", fail_stream)
    async with sessiond.Client(url) as new:
        assert (await new.get_status(name)).queue_depth == 1
    async with sessiond.Client(url) as new:
        with pytest.raises(sessiond.TurnNotFoundError):
            await anext(new.events(name, turn_id="none"))


@pytest.mark.parametrize(("gateways", "size", "first"), [(2, 1, "3000"), (2, 1 << 20, "15000"), (1, 1, "15000")])
async def test_the_first_emit_is_brief_if_there_is_another_gateway(url, name, monkeypatch, gateways, size, first):
    emit, timeouts = Gateway.emit, []

    async def cut_first(gateway, request, *, headers):
        timeouts.append(headers["connect-timeout-ms"])
        if len(timeouts) == 1:
            raise ConnectError(Code.UNAVAILABLE, "the connection was cut")
        return await emit(gateway, request, headers=headers)

    async def handler(turn):
        await turn.emit("a" * size)
        async for event in client.events(turn.session_id, turn_id=turn.id):
            if event.data:
                return

    monkeypatch.setattr(Gateway, "emit", cut_first)
    async with sessiond.Client(",".join([url] * gateways)) as client, running(client, name, handler):
        await client.submit_and_wait(name, name, "")
    assert timeouts == [first, "15000"]
