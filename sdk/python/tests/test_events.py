"""A reader gets each of a turn's events once, and before its result."""

import asyncio
from contextlib import aclosing

import pytest
from connectrpc.errors import ConnectError

import sessiond
from conftest import running
from sessiond import EventKind, TurnState
from sessiond._gateways import Gateway


@pytest.fixture(autouse=True)
def no_tick(monkeypatch):
    monkeypatch.setattr("sessiond._emitter._TICK", 3600)


async def first_event_arrives(client, turn):
    async for event in client.events(turn.session_id, turn_id=turn.id):
        if event.data:
            return


async def read(client, turn):
    """Return the data of a turn's events. The stream ends with the result."""
    events = [event async for event in client.events(turn.session_id, turn_id=turn.turn_id)]
    return [event.data for event in events if event.kind == EventKind.DATA]


@pytest.mark.parametrize(
    ("last", "emits"), [([], 1), (["a"] * 31, 1), (["a"] * 32, 2), (["a" * 8191], 1), (["é" * 4096], 2)]
)
async def test_only_a_few_small_last_events_go_with_the_commit(client, name, sent, last, emits):
    calls = sent("emit")

    async def handler(turn):
        await turn.emit("first")
        await first_event_arrives(client, turn)
        for event in last:
            await turn.emit(event)

    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "")
    assert (turn.state, await read(client, turn), len(calls)) == (TurnState.SUCCEEDED, ["first", *last], emits)


async def test_the_commit_waits_for_the_emit_under_way(client, name, monkeypatch):
    loop, emit, calls = asyncio.get_running_loop(), Gateway.emit, []
    under_way, returned = asyncio.Event(), asyncio.Event()

    async def delay(gateway, request, **options):
        calls.append(request)
        loop.call_soon_threadsafe(under_way.set)
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(returned.wait(), loop))
        return await emit(gateway, request, **options)

    async def handler(turn):
        await turn.emit("first")
        await under_way.wait()
        await turn.emit("last")
        loop.call_later(0.2, returned.set)

    monkeypatch.setattr(Gateway, "emit", delay)
    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "")
    assert (await read(client, turn), len(calls)) == (["first", "last"], 1)


@pytest.mark.parametrize("trouble", ["lost reply", "refused commit", "failed handler"])
async def test_the_last_events_are_stored_once_whatever_becomes_of_the_commit(client, name, monkeypatch, trouble):
    batch = Gateway.batch

    async def lose_reply(gateway, request, **options):
        monkeypatch.setattr(Gateway, "batch", batch)
        assert [reply async for reply in batch(gateway, request, **options)]
        raise ConnectError(sessiond.Code.UNAVAILABLE, "the connection was cut")
        yield

    async def handler(turn):
        await turn.emit("first")
        await first_event_arrives(client, turn)
        await turn.emit("last")
        if trouble == "lost reply":
            monkeypatch.setattr(Gateway, "batch", lose_reply)
        elif trouble == "refused commit":
            turn.history.append("not JSON")
        else:
            raise ValueError(trouble)

    async with sessiond.Worker(client, name) as worker, worker.open(name) as live:
        turn = await live.run_turn("", handler)
    assert turn.state == (TurnState.SUCCEEDED if trouble == "lost reply" else TurnState.FAILED)
    assert await read(client, turn) == ["first", "last"]


async def test_a_proxys_refusal_of_the_last_events_fails_the_turn(client, name, monkeypatch):
    batch = Gateway.batch

    async def refuse_events(gateway, request, **options):
        if b"forbidden" in request.to_binary():
            raise ConnectError(sessiond.Code.PERMISSION_DENIED, "refused by a proxy")
        async for reply in batch(gateway, request, **options):
            yield reply

    async def handler(turn):
        await turn.emit("first")
        await first_event_arrives(client, turn)
        await turn.emit("forbidden")

    monkeypatch.setattr(Gateway, "batch", refuse_events)
    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "")
    assert (turn.state, await read(client, turn)) == (TurnState.FAILED, ["first"])
    assert "refused by a proxy" in turn.error.message


async def test_a_tick_sends_events_while_the_turn_runs(client, name, monkeypatch):
    monkeypatch.undo()
    async with (
        sessiond.Worker(client, name) as worker,
        worker.begin_turn(name, "") as turn,
        aclosing(client.events(name, turn_id=turn.id)) as events,
    ):
        assert (await anext(events)).kind == EventKind.TURN_STARTED
        for text in "abc":
            await turn.emit(text)
            assert (await anext(events)).data == text
