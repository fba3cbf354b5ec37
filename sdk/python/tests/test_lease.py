"""The worker's one lease, and the calls that its sessions share."""

import asyncio
import signal
import time
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from connectrpc.errors import ConnectError

import sessiond
from conftest import freeze, running
from sessiond import TurnState
from sessiond._claim import claim_session
from sessiond._gateways import Gateway


@pytest.mark.parametrize("form", ["handler", "block"])
async def test_a_turn_that_blocks_through_an_outage_commits(serve, name, sent, form):
    registrations = sent("register")

    async def handler(turn):
        await turn.emit("before")
        freeze(server)
        time.sleep(4)  # noqa: ASYNC251
        server.send_signal(signal.SIGCONT)
        turn.history.append("1")
        turn.answer = "kept"

    with serve("--sweep-interval", "1h") as (server, address):
        async with sessiond.Client(address) as client:
            if form == "handler":
                async with running(client, name, handler, lease=3):
                    ended = await client.submit_and_wait(name, name, "")
            else:
                async with sessiond.Worker(client, name, lease=3) as worker, worker.begin_turn(name, "") as turn:
                    await handler(turn)
                ended = turn.result
            assert (ended.state, ended.answer, ended.attempt) == (TurnState.SUCCEEDED, "kept", 1)
            assert [entry.message for entry in await client.read_transcript(name)] == ["1"]
    assert len(registrations) > 1, "the first lease did not run out"


async def test_a_request_that_is_cancelled_in_an_outage_leaves_its_commit_to_the_worker(serve, name):
    with serve("--sweep-interval", "1h") as (server, address):
        async with sessiond.Client(address) as client, sessiond.Worker(client, name, lease=3) as worker:
            try:
                with pytest.raises(TimeoutError):
                    async with asyncio.timeout(None) as timeout, worker.begin_turn(name, "") as turn:
                        turn.answer = "kept"
                        freeze(server)
                        timeout.reschedule(asyncio.get_running_loop().time() + 0.1)
            finally:
                server.send_signal(signal.SIGCONT)
            assert (await client.wait(name, turn.id)).answer == "kept"


async def test_a_turn_outlasts_its_lease_while_a_hung_ledger_delays_each_heartbeat(client, name, monkeypatch):
    loop, outlasted, heartbeat = asyncio.get_running_loop(), asyncio.Event(), Gateway.heartbeat
    lease, sent_at = 6, []

    async def delay_reply(gateway, request, **options):
        sent_at.append(time.monotonic())
        reply = await heartbeat(gateway, request, **options)
        await asyncio.sleep(1)  # as long as a gateway waits for the ledger
        if sent_at[-1] - sent_at[0] > lease:
            loop.call_soon_threadsafe(outlasted.set)
        return reply

    async def handler(turn):
        await outlasted.wait()

    monkeypatch.setattr(Gateway, "heartbeat", delay_reply)
    async with sessiond.Worker(client, name, lease=lease) as worker, worker.open(name) as live:
        assert (await live.run_turn("", handler)).state == TurnState.SUCCEEDED


@pytest.mark.parametrize("call", ["commit", "emit"])
async def test_a_refused_renewal_ends_the_wait_for_a_reclaim(client, name, monkeypatch, call):
    loop, refused = asyncio.get_running_loop(), asyncio.Event()

    async def refuse(gateway, request, **options):
        loop.call_soon_threadsafe(refused.set)
        raise ConnectError(sessiond.Code.UNAUTHENTICATED, "the token is revoked")

    async def handler(turn):
        monkeypatch.setattr(Gateway, "heartbeat", refuse)
        await refused.wait()
        await client.request_yield(name, force=True)
        if call == "emit":
            await turn.emit("late")

    async def no_hints(gateway, request, **options):
        await asyncio.Event().wait()
        yield

    monkeypatch.setattr(Gateway, "attach", no_hints)
    async with sessiond.Worker(client, name, lease=600, shutdown_grace=0) as worker, worker.open(name) as live:
        with pytest.raises(sessiond.SessiondError, match="the token is revoked"):
            await live.run_turn("", handler)


async def test_a_claim_whose_caller_was_cancelled_is_released(client, name, monkeypatch):
    loop, won, batch = asyncio.get_running_loop(), asyncio.Event(), Gateway.batch

    async def lose_reply(gateway, request, **options):
        assert [reply async for reply in batch(gateway, request, **options)]
        loop.call_soon_threadsafe(won.set)
        return
        yield

    async def open_session():
        async with worker.open(name):
            pytest.fail("the claim's reply came")

    monkeypatch.setattr(Gateway, "batch", lose_reply)
    async with sessiond.Worker(client, name, lease=600) as worker:
        opening = asyncio.create_task(open_session())
        await won.wait()
        opening.cancel()
        await asyncio.wait([opening])
        monkeypatch.undo()
        async with sessiond.Worker(client, name) as other, other.open(name, wait=60) as live:
            assert live.record.session_id == name


async def test_a_turn_that_no_handler_has_seen_is_handed_back_even_if_the_release_is_refused(client, name, monkeypatch):
    connecting, batch = asyncio.Event(), Gateway.batch

    @asynccontextmanager
    async def connect(_):
        connecting.set()
        yield await asyncio.Event().wait()

    async def refuse_releases(gateway, request, **options):
        if any(call.request.field == "release" for call in request.calls):
            raise ConnectError(sessiond.Code.PERMISSION_DENIED, "refused by a proxy")
        async for reply in batch(gateway, request, **options):
            yield reply

    monkeypatch.setattr(Gateway, "batch", refuse_releases)
    async with running(client, name, pytest.fail, shutdown_grace=0, new_runtime=connect):
        turn = await client.submit(name, name, "")
        await connecting.wait()
    assert (await client.get_turn(name, turn.turn_id)).state == TurnState.QUEUED


async def test_an_interrupt_that_overtakes_the_claims_reply_stops_the_turn(client, name, monkeypatch):
    loop, batch, attach = asyncio.get_running_loop(), Gateway.batch, Gateway.attach
    claimed, hinted = asyncio.Event(), asyncio.Event()

    async def note_interrupts(gateway, request, **options):
        async for reply in attach(gateway, request, **options):
            yield reply
            if any(hint.turn_id for hint in reply.hints):
                loop.call_soon_threadsafe(hinted.set)

    async def delay_replies(gateway, request, **options):
        async for reply in batch(gateway, request, **options):
            loop.call_soon_threadsafe(claimed.set)
            await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(hinted.wait(), loop))
            yield reply

    async def handler(turn):
        await asyncio.Event().wait()

    monkeypatch.setattr(Gateway, "attach", note_interrupts)
    monkeypatch.setattr(Gateway, "batch", delay_replies)
    turn = await client.submit(name, name, "")
    async with running(client, name, handler, lease=600):
        await claimed.wait()
        await client.interrupt(name)
        assert (await client.wait(name, turn.turn_id)).state == TurnState.INTERRUPTED


async def test_a_backlog_in_a_held_session_does_not_starve_a_new_one(client, name):
    served = asyncio.Event()

    async def handler(turn):
        if turn.session_id != name:
            served.set()
        elif not served.is_set():
            await client.submit(name, name, "")

    async with running(client, name, handler, concurrency=1):
        await client.submit_and_wait(name, name, "")
        assert (await client.submit_and_wait(f"{name}-new", name, "")).state == TurnState.SUCCEEDED


async def test_idle_sessions_have_no_tasks(client, name):
    async def handler(turn):
        pass

    async with running(client, name, handler):
        await asyncio.gather(*(client.submit_and_wait(f"{name}-{n}", name, "") for n in range(40)))
        while len(asyncio.all_tasks()) > 10:  # the last commits' replies are still on their way
            await client.get_status(f"{name}-0")
        assert all([(await client.get_status(f"{name}-{n}")).holder for n in range(40)])


async def test_turns_share_their_calls(client, name, sent, monkeypatch):
    monkeypatch.setattr("sessiond._emitter._TICK", 3600)
    batches, emits, sessions = sent("batch"), sent("emit"), [f"{name}-{n}" for n in range(8)]
    together = asyncio.Barrier(len(sessions))

    async def handler(turn):
        await together.wait()
        for number in range(100):
            await turn.emit(str(number))

    async with sessiond.Worker(client, name) as worker, AsyncExitStack() as stack:
        opened = [await stack.enter_async_context(worker.open(session_id)) for session_id in sessions]
        turns = await asyncio.gather(*(live.run_turn("", handler) for live in opened))
    assert [call.request.field for call in batches[len(sessions)].calls] == ["begin_turn"] * len(sessions)
    assert len(emits[0].emits) == len(sessions)
    for turn in turns:
        events = client.events(turn.session_id, turn_id=turn.turn_id)
        assert [event.data async for event in events if event.data] == [str(number) for number in range(100)]


async def test_a_proxys_refusal_of_a_shared_call_fails_only_the_turn_that_it_is_about(client, name, monkeypatch):
    loop, together, emit = asyncio.get_running_loop(), asyncio.Barrier(2), Gateway.emit
    refused = asyncio.Event()
    refusal = ConnectError(sessiond.Code.RESOURCE_EXHAUSTED, "over the proxy's limit")

    async def refuse_batches(gateway, request, **options):
        raise refusal
        yield

    async def refuse_large_events(gateway, request, **options):
        if any("large" in part.events for part in request.emits):
            loop.call_soon_threadsafe(refused.set)
            raise refusal
        return await emit(gateway, request, **options)

    async def handler(turn):
        await together.wait()
        await turn.emit(turn.input)
        await refused.wait()  # or else the event may go with the commit

    monkeypatch.setattr(Gateway, "batch", refuse_batches)
    monkeypatch.setattr(Gateway, "emit", refuse_large_events)
    async with sessiond.Worker(client, name) as worker, worker.open(name) as one, worker.open(f"{name}-2") as other:
        small, large = await asyncio.gather(one.run_turn("small", handler), other.run_turn("large", handler))
    assert (small.state, large.state, large.error.reason) == (TurnState.SUCCEEDED, TurnState.FAILED, "TOO_LARGE")


@pytest.mark.parametrize(("messages", "reads"), [(3, False), (2500, True)])
async def test_only_a_long_transcript_takes_calls_of_its_own(client, name, sent, messages, reads):
    history = [f'"{number:01000}"' for number in range(messages)] * 2
    async with sessiond.Worker(client, name) as worker:
        async with worker.begin_turn(name, "") as turn:
            turn.history.append(*history)
        requests = sent("read_transcript")
        async with worker.begin_turn(name, "") as turn:
            assert list(turn.history) == history
    assert bool(requests) == reads
    assert all(request.page_token for request in requests)


def test_the_lease_ends_with_the_event_loop(url, name):
    client = sessiond.Client(url)
    abandoned = sessiond.Worker(client, name, lease=2)

    async def take_over():
        async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "", wait=60) as turn:
            pass
        await client.close()
        return turn.result

    async def claim_and_leave():
        await claim_session(abandoned._host, name, 0, {})

    asyncio.run(claim_and_leave())
    assert asyncio.run(take_over()).state == TurnState.SUCCEEDED


async def test_concurrent_runs_share_a_worker(client, name):
    async def first(turn):
        return "first"

    async def second(turn):
        return "second"

    answers = {}
    async with running(client, name, first) as worker:
        other = asyncio.create_task(worker.run(second))
        while len(set(answers.values())) < 2 and not other.done():
            session_id = f"{name}-{len(answers)}"
            answers[session_id] = (await client.submit_and_wait(session_id, name, "")).answer
    await other
    assert set(answers.values()) == {"first", "second"}


async def test_an_open_past_the_limit_of_claims_is_refused(client, name, monkeypatch):
    monkeypatch.setattr("sessiond._claims.MAX_CLAIMS", 2)
    async with sessiond.Worker(client, name) as worker:
        async with AsyncExitStack() as stack:
            opens = [stack.enter_async_context(worker.open(f"{name}-{n}")) for n in range(3)]
            outcomes = await asyncio.gather(*opens, return_exceptions=True)
            [refusal] = [outcome for outcome in outcomes if not isinstance(outcome, sessiond.LiveSession)]
            assert isinstance(refusal, sessiond.TooLargeError)
            assert "limit of 2 sessions" in str(refusal)
        async with worker.open(name):
            pass


async def test_at_the_limit_of_claims_the_pool_gives_up_a_session_before_it_takes_another(client, name, monkeypatch):
    monkeypatch.setattr("sessiond._claims.MAX_CLAIMS", 2)

    async def handler(turn):
        return str(len(worker._host.lease.claims.held))

    async with sessiond.Worker(client, name) as worker, worker.open(name):
        run = asyncio.create_task(worker.run(handler))
        turns = [await client.submit_and_wait(f"{name}-{n}", name, "") for n in range(3)]
    await run
    assert [turn.answer for turn in turns] == ["2"] * 3
