"""The turn as a block, and the changes made in it."""

import asyncio
import random

import pytest

import sessiond
from sessiond import TurnState


@pytest.fixture
async def worker(client, name):
    async with sessiond.Worker(client, name) as worker:
        yield worker


async def test_an_interrupt_is_raised_and_leaves_the_task_uncancelled(client, worker, name):
    with pytest.raises(sessiond.TurnInterruptedError):
        async with worker.begin_turn(name, "") as turn:
            await client.interrupt(name)
            await asyncio.Event().wait()
    assert turn.result.state == TurnState.INTERRUPTED
    assert asyncio.current_task().cancelling() == 0


async def test_a_timeout_around_the_block_interrupts_the_turn_and_releases(client, worker, name, transcript):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(None) as timeout, worker.begin_turn(name, "") as turn:
            turn.history.append("1")
            timeout.reschedule(0)
            await asyncio.Event().wait()
    assert (await client.get_turn(name, turn.id)).state == TurnState.INTERRUPTED
    assert await transcript(name) == []
    assert (await client.get_status(name)).holder == ""


async def test_a_cancellation_at_any_moment_leaves_no_turn_running(client, worker, name):
    async def request(session_id):
        async with worker.begin_turn(session_id, "") as turn:
            turn.history.append("1")
            await turn.checkpoint()

    loop = asyncio.get_running_loop()
    started = loop.time()
    await request(name)
    whole = loop.time() - started
    for step in range(20):
        task = asyncio.create_task(request(f"{name}-{step}"))
        loop.call_later(whole * step / 20, task.cancel)
        await asyncio.wait([task])
        assert task.cancelled() or task.exception() is None
    await worker.close()
    async for record in client.list_records(agent=name):
        status = await client.get_status(record.session_id)
        assert (status.running_turn, status.queue_depth) == (None, 0)


async def test_cancelling_run_turn_commits_what_the_handler_keeps(worker, name, transcript):
    async def handler(turn):
        turn.history.append("1")
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await asyncio.Event().wait()

    async with worker.open(name) as live:
        run = asyncio.create_task(live.run_turn("", handler))
        with pytest.raises(asyncio.CancelledError):
            await run
        assert live.record.last_turn_state == TurnState.INTERRUPTED
    assert await transcript(name) == ["1"]


async def test_a_refused_commit_is_raised(worker, name, transcript):
    with pytest.raises(sessiond.InvalidFieldError, match="commit the turn"):
        async with worker.begin_turn(name, "") as turn:
            turn.history.append("1", "not JSON")
    assert turn.result.state == TurnState.FAILED
    assert await transcript(name) == []


async def test_a_turn_refuses_wrong_types_and_late_calls(worker, name):
    async with worker.begin_turn(name, "") as turn:
        with pytest.raises(TypeError, match=r"json\.dumps"):
            turn.history.append({"role": "user"})
        with pytest.raises(TypeError, match="an event is a str"):
            await turn.emit(b"bytes")
    for late in (lambda: turn.emit(""), turn.checkpoint):
        with pytest.raises(sessiond.TurnNotRunningError):
            await late()


async def test_more_events_than_may_wait_arrive_in_order(client, worker, name):
    events = [f"{n:02}" * 250_000 for n in range(40)]
    async with worker.begin_turn(name, "") as turn:
        for event in events:
            await turn.emit(event)
    assert [event.data async for event in client.events(name, turn_id=turn.id) if event.data] == events


async def test_edits_during_checkpoints_are_stored_once_even_if_those_are_cancelled(worker, name, transcript):
    chance, expected = random.Random(1), []
    async with worker.open(name) as live:
        for number in range(8):
            async with live.begin_turn("") as turn:
                assert list(turn.history) == expected
                for step in range(8):
                    checkpoint = asyncio.create_task(turn.checkpoint())
                    await asyncio.sleep(chance.choice([0, 0.001, 0.003]))
                    keep = chance.choice([len(expected), len(expected), chance.randint(0, len(expected))])
                    expected[keep:] = [f"[{number}, {step}]"]
                    turn.history.replace(keep, expected[-1])
                    turn.state = state = chance.choice("ab")
                    if chance.random() < 0.5:
                        checkpoint.cancel()
                    await asyncio.wait([checkpoint])
                    assert checkpoint.cancelled() or checkpoint.exception() is None
            assert (await transcript(name), live.record.state) == (expected, state)
