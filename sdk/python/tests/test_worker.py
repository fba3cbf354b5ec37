"""What is particular to a worker in asyncio. The shared scenarios cover the protocol."""

import asyncio
import gc
import signal
import time
import weakref
from contextlib import asynccontextmanager, suppress
from decimal import Decimal

import pytest
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import TracerProvider

import sessiond
from conftest import freeze, running
from sessiond import TurnState


async def test_a_handler_that_blocks_the_loop_keeps_its_session_and_its_task(client, url, name, transcript):
    def block(turn, task):
        with sessiond.BlockingClient(url) as observer:
            events = observer.events(name, turn_id=turn.id)
            assert next(event.data for event in events if event.data) == "before"
            first_beat = observer.get_task(task.task_id).last_heartbeat_at.to_datetime()
            time.sleep(4.5)
            assert observer.get_task(task.task_id).last_heartbeat_at.to_datetime() > first_beat

    async def handler(turn):
        unblocked = asyncio.Event()
        task = await turn.start_task(lambda _: unblocked.wait(), name="waits")
        await turn.emit("before")
        block(turn, task)
        unblocked.set()
        turn.history.append("1")

    async with running(client, name, handler, lease=2, task_heartbeat=0.5):
        turn = await client.submit_and_wait(name, name, "")
    assert (turn.state, turn.error) == (TurnState.SUCCEEDED, None)
    assert await transcript(name) == ["1"]


async def test_a_hung_gateway_cancels_the_turn_as_unconfirmed(serve, name):
    with serve() as (server, address):
        async with sessiond.Client(address) as client, sessiond.Worker(client, name, lease=2) as worker:
            with pytest.raises(sessiond.LeaseUnconfirmedError):
                async with worker.begin_turn(name, "") as turn:
                    freeze(server)
                    try:
                        await asyncio.Event().wait()
                    finally:
                        server.send_signal(signal.SIGCONT)
    assert turn.result is None


async def test_cancelling_run_drains_before_it_raises(client, name):
    started, proceed = asyncio.Event(), asyncio.Event()

    async def handler(turn):
        started.set()
        await proceed.wait()
        return "finished"

    run = asyncio.create_task(sessiond.Worker(client, name).run(handler))
    turn = await client.submit(name, name, "")
    await started.wait()
    run.cancel()
    assert (await client.get_turn(name, turn.turn_id)).state == TurnState.RUNNING
    proceed.set()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert (await client.get_turn(name, turn.turn_id)).answer == "finished"
    assert (await client.get_status(name)).holder == ""


async def test_a_handler_that_ignores_its_cancellation_is_left_behind(client, name, monkeypatch):
    monkeypatch.setattr("sessiond._host._STOP_TIMEOUT", 0.1)
    started, proceed = asyncio.Event(), asyncio.Event()

    async def handler(turn):
        started.set()
        while not proceed.is_set():
            with suppress(asyncio.CancelledError):
                await proceed.wait()

    worker = sessiond.Worker(client, name, shutdown_grace=0)
    run = asyncio.create_task(worker.run(handler))
    turn = await client.submit(name, name, "", max_attempts=2)
    await started.wait()
    worker.stop()
    with pytest.RaisesGroup(pytest.RaisesExc(RuntimeError, match="ignored their cancellation")):
        await run
    proceed.set()

    async def finish(turn):
        return "second"

    async with running(client, name, finish):
        assert (await client.wait(name, turn.turn_id)).answer == "second"


@pytest.mark.parametrize("begun", [True, False])
async def test_a_shutdown_hands_back_only_a_turn_that_no_handler_has_seen(client, name, begun):
    stuck = asyncio.Event()

    async def hang(_):
        stuck.set()
        await asyncio.Event().wait()

    @asynccontextmanager
    async def connect(_):
        yield None if begun else await hang(None)

    async with running(client, name, hang, shutdown_grace=0, new_runtime=connect):
        turn = await client.submit(name, name, "")
        await stuck.wait()
    turn = await client.get_turn(name, turn.turn_id)
    expected = (TurnState.HOLDER_LOST, "SHUTDOWN") if begun else (TurnState.QUEUED, None)
    assert (turn.state, turn.error and turn.error.reason) == expected


async def test_each_turn_and_its_tasks_run_on_the_runtime_of_its_own_labels(client, name):
    @asynccontextmanager
    async def connect(runtime_id):
        yield runtime_id.discriminator

    async def handler(turn):
        turn.state = turn.id
        await turn.checkpoint()
        task = await turn.start_task(lambda _: asyncio.sleep(0), name="task")
        return f"{turn.runtime} {task.runtime} {turn.record.labels['region']}"

    turns = [await client.submit(name, name, "", labels={"region": region}) for region in ("eu", "us")]
    async with running(client, name, handler, new_runtime=connect, discriminator=lambda r: r.labels["region"]):
        turns = [await client.wait(name, turn.turn_id) for turn in turns]
        turns.append(await client.submit_and_wait(name, name, "", labels={"region": "asia"}))
    assert [turn.answer for turn in turns] == ["eu eu eu", "us us us", "asia asia asia"]


async def test_many_sessions_share_a_few_slots(client, name, transcript):
    active = peak = 0

    async def handler(turn):
        nonlocal active, peak
        active += 1
        peak = max(peak, active)
        turn.history.append(str(len(turn.history)))
        await turn.checkpoint()
        active -= 1

    async def converse(session_id):
        for _ in range(3):
            await client.submit_and_wait(session_id, name, "")
        return await transcript(session_id)

    async with running(client, name, handler, concurrency=2, max_live_sessions=3):
        transcripts = await asyncio.gather(*(converse(f"{name}-{n}") for n in range(8)))
    assert transcripts == [["0", "1", "2"]] * 8
    assert peak <= 2


@pytest.mark.parametrize(
    ("raised", "reason", "message"),
    [
        (KeyError(), "ERROR", "KeyError"),
        (sessiond.SessiondError("no", reason="REFUSED"), "REFUSED", "no"),
        (sessiond.SessiondError("no", reason="two\nlines"), "ERROR", "no"),
        (ValueError("\ud800" + "é" * 40_000), "ERROR", "\ufffd" + "é" * 32_766),
        (asyncio.CancelledError(), "ERROR", "the handler was cancelled, though not by its worker"),
    ],
    ids=["no text", "own reason", "bad reason", "bad text", "stray cancellation"],
)
async def test_any_exception_fails_only_its_turn(client, name, raised, reason, message):
    async def handler(turn):
        if turn.input == "fail":
            raise raised

    async with running(client, name, handler):
        failed = await client.submit_and_wait(name, name, "fail")
        following = await client.submit_and_wait(name, name, "")
    assert (failed.state, failed.error.reason, failed.error.message) == (TurnState.FAILED, reason, message)
    assert following.state == TurnState.SUCCEEDED


async def test_a_runtime_is_made_once_again_after_a_failure_and_left_by_the_task_that_entered_it(client, name):
    log = []

    @asynccontextmanager
    async def connect(runtime_id):
        region = runtime_id.discriminator
        assert runtime_id == sessiond.AgentRuntimeId(name, region)
        log.append(f"open {region}")
        if len(log) == 1:
            raise OSError("not yet")
        entered_by = asyncio.current_task()
        yield f"tools of {region}"
        assert asyncio.current_task() is entered_by
        log.append(f"close {region}")

    async def handler(turn):
        return turn.runtime

    async with running(client, name, handler, new_runtime=connect, discriminator=lambda r: r.labels["region"]):
        turns = [
            await client.submit_and_wait(f"{name}-{n}", name, "", labels={"region": region})
            for n, region in enumerate(["eu", "eu", "us", "eu"])
        ]
    assert turns[0].error.message == "not yet"
    assert [turn.answer for turn in turns[1:]] == ["tools of eu", "tools of us", "tools of eu"]
    assert log == ["open eu", "open eu", "open us", "close eu", "close us"]


async def test_side_fields_outlive_the_worker(client, name):
    budget = sessiond.ExecutionBudget(
        max_iterations=0, max_wall_clock=1.5, max_cost=sessiond.Cost(Decimal("0.3")), compaction_token_threshold=100
    )
    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        await turn.set_budget_override(budget)
        assert [await turn.increment_compaction_failures() for _ in range(2)] == [1, 2]
        turn.system_prompt = "be brief"
    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        assert (turn.budget.budget, turn.system_prompt, turn.record.compaction_failure_count) == (budget, "be brief", 2)
        assert [turn.budget.should_compact(tokens) for tokens in (99, 100)] == [False, True]
        await turn.reset_compaction_failures()
        await turn.set_budget_override(None)
    record = await client.get_record(name)
    assert (record.budget_override, record.compaction_failure_count, record.totals.turn_count) == (None, 0, 2)


async def test_tasks_nest_fail_and_can_be_killed(client, name):
    async def fail(task):
        raise OSError("broken")

    async def parent(task):
        nested = await task.start_task(fail, name="nested")
        with pytest.raises(OSError, match="broken"):
            await nested.wait()
        await client.kill_task(task.task_id)
        await asyncio.Event().wait()

    async with sessiond.Worker(client, name, task_heartbeat=0.05) as worker:
        async with worker.begin_turn(name, "") as turn:
            task = await turn.start_task(parent, name="parent")
        with pytest.raises(sessiond.TaskEndedError):
            await task.wait()
    states = {task.name: task.state.name async for task in client.list_tasks(session_id=name)}
    assert states == {"parent": "KILLED", "nested": "FAILED"}


async def test_a_task_does_not_keep_its_turn_in_memory(url, name):
    turns, finish = weakref.WeakSet(), asyncio.Event()

    async def handler(turn):
        turns.add(turn)
        await turn.start_task(lambda _: finish.wait(), name="long")

    # The event loop keeps a call's context until its timeout would have passed.
    async with sessiond.Client(url, call_timeout=1) as client, sessiond.Worker(client, name) as worker:
        async with worker.open(name) as live:
            assert (await live.run_turn("", handler)).state == TurnState.SUCCEEDED
        while turns:
            await client.get_status(name)
            gc.collect()
        assert [task.state async for task in client.list_tasks(session_id=name)] == [sessiond.TaskState.RUNNING]
        finish.set()


@pytest.mark.parametrize("field", ["answer", "state", "system_prompt"])
@pytest.mark.parametrize("value", [{"step": 1}, None])
async def test_a_text_of_the_wrong_type_fails_the_turn(client, name, field, value):
    async def handler(turn):
        setattr(turn, field, value)

    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "")
    assert turn.state == TurnState.FAILED
    assert field in turn.error.message


async def test_a_turn_has_a_span_in_its_submitters_trace_that_quotes_no_error(client, name, monkeypatch):
    provider, spans = TracerProvider(), []
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    tracer = provider.get_tracer("test")

    async def handler(turn):
        spans.append(trace.get_current_span())
        raise ValueError("the user's words")

    with tracer.start_as_current_span("around the worker"):
        async with running(client, name, handler):
            with tracer.start_as_current_span("request", Context()) as request:
                await client.submit_and_wait(name, name, "")
    [span] = spans
    assert (span.name, span.context.trace_id) == ("run turn", request.context.trace_id)
    assert (span.status.status_code, span.attributes["sessiond.turn.state"]) == (
        trace.StatusCode.ERROR,
        "TURN_STATE_FAILED",
    )
    assert "words" not in span.to_json()


def test_a_cost_is_counted_exactly():
    tracker = sessiond.BudgetTracker(sessiond.ExecutionBudget(max_cost=sessiond.Cost(Decimal("0.8"), "eur")))
    tracker.record_cost(sessiond.Cost(Decimal("0.7"), "EUR"))
    tracker.check()
    with pytest.raises(ValueError, match="counted in EUR"):
        tracker.record_cost(sessiond.Cost(Decimal(1)))
    tracker.record_cost(sessiond.Cost(Decimal("0.1"), "EUR"))
    with pytest.raises(sessiond.BudgetExceededError) as raised:
        tracker.check()
    assert raised.value.reason == "COST_BUDGET_EXCEEDED"


@pytest.mark.parametrize(
    "options", [{"lease": 0.5}, {"concurrency": 0}, {"concurrency": 3, "max_live_sessions": 2}, {"holder": "a\n"}]
)
def test_a_bad_setting_is_named(client, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sessiond.Worker(client, "agent", **options)


def test_max_live_sessions_is_no_more_than_a_heartbeat_may_list(client):
    sessiond.Worker(client, "agent", max_live_sessions=100_000)
    with pytest.raises(ValueError, match="max_live_sessions is 100001, over the limit of 100000"):
        sessiond.Worker(client, "agent", max_live_sessions=100_001)
