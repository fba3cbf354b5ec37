"""What is Python's own about steps: threads, task groups, timeouts and cancellation."""

import asyncio
import json
import threading
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass

import pytest

import sessiond
from conftest import running
from sessiond import StepState, TurnState
from sessiond._agent_steps import note_model_call
from sessiond._claim import Claim
from sessiond._gateways import Gateway


@dataclass
class Receipt:
    amount: int


@pytest.fixture
def journal(client):
    async def read(turn):
        steps = client.list_steps(turn.session_id, turn.turn_id)
        return {step.name: step.result if step.state == StepState.ENDED else step.state async for step in steps}

    return read


class Gate:
    """A plain function that blocks until it is let through."""

    def __init__(self):
        self.entered, self.opened, self._loop = asyncio.Event(), threading.Event(), asyncio.get_running_loop()

    def __call__(self):
        self._loop.call_soon_threadsafe(self.entered.set)
        self.opened.wait()
        return "through"


@pytest.fixture
async def gate():
    yield (gate := Gate())
    gate.opened.set()


async def test_a_plain_function_runs_once_on_a_thread_and_every_run_gets_its_type(client, name):
    request, calls, receipts = ContextVar("request"), [], []

    def refund(turn, amount) -> Receipt:
        calls.append((request.get(), threading.current_thread() is threading.main_thread()))
        turn.budget.record_tokens(3, 4)
        return Receipt(amount)

    @sessiond.durable
    async def handler(turn):
        request.set("r1")
        receipts.append(await turn.step("refund", refund, turn, 5))
        if len(receipts) == 1:
            raise RuntimeError("the model is down")
        return str(turn.budget.usage.total_tokens)

    async with running(client, name, handler):
        failed = await client.submit_and_wait(name, name, "")
        retried = await client.wait(name, (await client.retry(name, failed.turn_id)).turn_id)
    assert (calls, receipts) == ([("r1", False)], [Receipt(5), Receipt(5)])
    assert (retried.answer, (await client.get_record(name)).totals.total_tokens) == ("7", 7)


async def test_a_plain_function_may_return_an_awaitable(client, name):
    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        assert await turn.step("later", lambda: asyncio.sleep(0, "done")) == "done"


async def test_only_the_first_run_has_the_exception_of_a_failed_step(client, name):
    errors = []

    @sessiond.durable
    async def handler(turn):
        with pytest.raises(sessiond.StepFailedError) as failed:
            await turn.step("parse", int, "x")
        errors.append(failed.value)
        await turn.sleep("pause", 0)

    async with running(client, name, handler):
        await client.submit_and_wait(name, name, "", follow=sessiond.Follow.TO_END)
    assert [type(error.__cause__) for error in errors] == [ValueError, type(None)]
    assert {(error.reason, str(error)) for error in errors} == {("ERROR", str(errors[0].__cause__))}


async def test_the_result_of_a_thread_that_outlives_an_interrupt_is_stored(client, name, gate, journal):
    async def handler(turn):
        try:
            await turn.step("slow", gate)
        finally:
            gate.opened.set()

    async with running(client, name, handler):
        turn = await client.submit(name, name, "")
        await gate.entered.wait()
        await client.interrupt(name, turn.turn_id)
        assert (await client.wait(name, turn.turn_id)).state == TurnState.INTERRUPTED
    assert await journal(turn) == {"slow": '"through"'}


async def test_a_thread_that_outlives_the_grace_leaves_its_step_in_doubt(client, name, gate, journal):
    async with running(client, name, lambda turn: turn.step("slow", gate), interrupt_grace=0.05):
        turn = await client.submit(name, name, "")
        await gate.entered.wait()
        await client.interrupt(name, turn.turn_id)
        assert (await client.wait(name, turn.turn_id)).state == TurnState.INTERRUPTED
    assert await journal(turn) == {"slow": StepState.IN_DOUBT}


@pytest.mark.parametrize("repeatable", [False, True])
async def test_a_step_that_its_handler_times_out_runs_again_only_if_it_is_repeatable(client, name, repeatable):
    async def hang(timeout):
        timeout.reschedule(0)
        await asyncio.Future()

    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                await turn.step("model", hang, timeout, repeatable=repeatable)
        again = turn.step("model", str, "second", repeatable=repeatable)
        if repeatable:
            assert await again == "second"
        else:
            with pytest.raises(sessiond.StepInDoubtError):
                await again
        with pytest.raises(sessiond.DuplicateStepError):
            await turn.step("model", str, repeatable=repeatable)


async def test_a_step_that_is_cancelled_while_it_is_stored_keeps_its_result(client, name):
    async def pay(timeout):
        timeout.reschedule(0)
        return "paid"

    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                await turn.step("pay", pay, timeout)
        assert await turn.step("pay", str, "paid twice") == "paid"


async def test_a_cancellation_in_another_form_is_not_stored_as_a_failure(client, name, journal):
    entered = asyncio.Event()

    async def wrapping():
        try:
            entered.set()
            await asyncio.Future()
        except asyncio.CancelledError as error:
            raise ConnectionError("aborted") from error

    async with running(client, name, lambda turn: turn.step("pay", wrapping)):
        turn = await client.submit(name, name, "")
        await entered.wait()
        await client.interrupt(name, turn.turn_id)
        assert (await client.wait(name, turn.turn_id)).state == TurnState.INTERRUPTED
    assert await journal(turn) == {"pay": StepState.IN_DOUBT}


async def in_task_group(*coroutines):
    async with asyncio.TaskGroup() as group:
        for coroutine in coroutines:
            group.create_task(coroutine)


@pytest.mark.parametrize(("together", "sibling"), [(asyncio.gather, '"done"'), (in_task_group, StepState.IN_DOUBT)])
async def test_a_failed_step_fails_its_turn_with_its_reason(client, name, journal, together, sibling):
    entered, unwound = asyncio.Event(), asyncio.Event()

    async def slow():
        entered.set()
        await unwound.wait()
        return "done"

    async def decline():
        await entered.wait()
        raise sessiond.SessiondError("no funds", reason="DECLINED")

    async def handler(turn):
        try:
            await together(turn.step("slow", slow), turn.step("pay", decline))
        finally:
            unwound.set()

    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "")
    assert (turn.state, turn.error.reason, turn.error.message) == (TurnState.FAILED, "DECLINED", "no funds")
    assert (await journal(turn))["slow"] == sibling


async def test_a_step_that_the_handler_leaves_behind_cannot_hold_up_its_turn(client, name, journal):
    entered, left = asyncio.Event(), []

    async def endless():
        entered.set()
        await asyncio.Future()

    async def handler(turn):
        left.append(asyncio.create_task(turn.step("endless", endless)))
        await entered.wait()
        return "done"

    async with running(client, name, handler, interrupt_grace=0.05):
        turn = await client.submit_and_wait(name, name, "")
    assert (turn.state, turn.answer) == (TurnState.SUCCEEDED, "done")
    assert await journal(turn) == {"endless": StepState.IN_DOUBT}
    with pytest.raises(sessiond.TurnNotRunningError):
        await left[0]


@pytest.mark.parametrize(
    ("result", "reason"),
    [(object, "ERROR"), (lambda: float("nan"), "ERROR"), (lambda: "x" * (13 << 20), "TOO_LARGE")],
    ids=["no JSON", "NaN", "too large"],
)
async def test_a_result_that_cannot_be_stored_ends_its_step_as_failed(client, name, result, reason):
    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        with pytest.raises(sessiond.StepFailedError, match="the step ran, but its result cannot be stored"):
            await turn.step("odd", result)
    assert [step.error.reason async for step in client.list_steps(name, turn.id)] == [reason]


async def test_a_journal_of_several_pages_is_replayed(client, name):
    calls = []

    async def large(number):
        calls.append(number)
        return str(number) * (3 << 20)

    @sessiond.durable
    async def handler(turn):
        results = [await turn.step(f"s{number}", large, number) for number in range(4)]
        await turn.sleep("pause", 0)
        return json.dumps([[result[0], len(result) >> 20] for result in results])

    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "", follow=sessiond.Follow.TO_END)
    assert (calls, json.loads(turn.answer)) == ([0, 1, 2, 3], [[str(number), 3] for number in range(4)])


async def test_misuse_is_explained(client, name):
    async with sessiond.Worker(client, name) as worker:
        async with worker.begin_turn(name, "") as turn:
            with pytest.raises(RuntimeError, match="only a durable handler can wait"):
                await turn.ask("approve", "?")
        async with worker.begin_turn(name, "", durable=True) as turn:
            with pytest.raises(TypeError, match="takes a function"):
                await turn.step("called", "a result")
            for bad in ("", "a\n", "x" * 257, 7):
                with pytest.raises(sessiond.InvalidFieldError, match="name"):
                    await turn.step(bad, str)
            for bad in (float("nan"), float("inf"), "60"):
                with pytest.raises(sessiond.InvalidFieldError, match="seconds"):
                    await turn.ask("approve", "?", timeout=bad)
            with pytest.raises(sessiond.StepFailedError, match="a step cannot wait"):
                await turn.step("outer", turn.ask, "inner", "?")
    assert turn.result.state == TurnState.SUCCEEDED


async def test_input_that_comes_after_the_handler_has_returned_runs_by_itself(client, name):
    left = []

    async def take_late(turn):
        with suppress(sessiond.TurnNotRunningError):
            await turn.take_input("late")

    @sessiond.durable
    async def handler(turn):
        if turn.input == "first":
            left.append(await client.submit(name, name, "in French", on_busy=sessiond.OnBusy.STEER))
            left.append(asyncio.create_task(take_late(turn)))
            await asyncio.sleep(0)
        return turn.input

    async with running(client, name, handler):
        await client.submit_and_wait(name, name, "first")
        steering = await client.wait(name, left[0].turn_id)
    assert (steering.joined, steering.answer) == ("", "in French")


async def test_a_step_that_runs_again_replays_its_nested_steps(client, name):
    payments = []

    async def pay():
        payments.append("paid")
        return "paid"

    async def outer(timeout):
        receipt = await turn.step("pay", pay)
        if timeout is not None:
            timeout.reschedule(0)
            await asyncio.Event().wait()
        return receipt

    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                await turn.step("outer", outer, timeout, repeatable=True)
        assert await turn.step("outer", outer, None, repeatable=True) == "paid"
    assert payments == ["paid"]


async def test_usage_that_may_have_been_stored_is_not_reported_again(client, name, monkeypatch):
    persist = Claim.persist

    async def fail_after_storing(claim, method, request):
        reply = await persist(claim, method, request)
        if method is Gateway.end_step:
            raise sessiond.UnavailableError("the reply was lost")
        return reply

    monkeypatch.setattr(Claim, "persist", fail_after_storing)
    async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "") as turn:
        with pytest.raises(sessiond.UnavailableError):
            await turn.step("model", turn.budget.record_tokens, 3, 4)
    assert (await client.get_record(name)).totals.total_tokens == 7


async def test_a_step_that_holds_up_a_suspension_is_logged(client, name, monkeypatch):
    warnings, release = asyncio.Queue(), asyncio.Event()
    monkeypatch.setattr("sessiond._journal.log.warning", lambda text, *args: warnings.put_nowait(text % args))

    @sessiond.durable
    async def handler(turn):
        await asyncio.gather(turn.step("stuck", release.wait), turn.ask("approve", "?"))

    async with running(client, name, handler, interrupt_grace=0.5):
        turn = await client.submit(name, name, "")
        assert "['stuck']" in await warnings.get()
        release.set()
        ended = await client.wait(name, turn.turn_id)
    assert (ended.state, ended.steps_in_doubt) == (TurnState.SUSPENDED, 0)


async def test_a_step_is_stored_with_its_duration(client, name):
    async def fail():
        await asyncio.sleep(0.02)
        raise ValueError

    async def handler(turn):
        await turn.step("works", asyncio.sleep, 0.02, repeatable=True)
        await note_model_call(turn, "noted", asyncio.sleep, 0)
        await turn.step("fails", fail)

    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "")
    works, noted, fails = [step.duration async for step in client.list_steps(name, turn.turn_id)]
    assert min(works.to_seconds(), fails.to_seconds()) > 0.01
    assert noted is None
