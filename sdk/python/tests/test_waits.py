"""A wait suspends its turn by a cancellation, whatever the handler or its framework makes of that."""

import asyncio
import functools
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from agents import Agent, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

import sessiond
from conftest import running
from sessiond import Follow, TurnState
from sessiond.openai_agents import SessiondSession


async def answer_all(client, turn, answer="yes"):
    for wait in turn.waits:
        await client.answer(turn.session_id, turn.turn_id, wait.name, answer)
    return await client.wait(turn.session_id, turn.turn_id, follow=Follow.TO_QUESTION)


async def catches_exceptions(ask):
    try:
        return await ask()
    except Exception:
        return "the tool failed"


async def swallows_everything(ask):
    try:
        return await ask()
    except BaseException:
        return "the tool failed"


async def wraps_everything(ask):
    try:
        return await ask()
    except BaseException as error:
        raise RuntimeError("the tool failed") from error


async def gathers_exceptions(ask):
    return (await asyncio.gather(ask(), return_exceptions=True))[0]


async def shields(ask):
    return await asyncio.shield(ask())


async def uses_a_task_group(ask):
    async with asyncio.TaskGroup() as group:
        task = group.create_task(ask())
    return task.result()


@pytest.mark.parametrize(
    "framework",
    [catches_exceptions, swallows_everything, wraps_everything, gathers_exceptions, shields, uses_a_task_group],
)
async def test_nothing_follows_a_wait_until_it_is_answered(client, name, framework):
    effects = []

    @sessiond.durable
    async def handler(turn):
        answer = await framework(functools.partial(turn.ask, "approve", "Refund?"))
        await turn.step("act", effects.append, answer)
        return answer

    async with running(client, name, handler):
        asked = await client.submit_and_wait(name, name, "")
        assert (asked.state, asked.answer, effects) == (TurnState.SUSPENDED, "", [])
        assert ((await answer_all(client, asked)).answer, effects) == ("yes", ["yes"])


async def test_a_handler_that_ignores_its_suspension_is_abandoned(client, name):
    woken = asyncio.Event()

    @sessiond.durable
    async def handler(turn):
        with suppress(asyncio.CancelledError):
            return await turn.ask("approve", "Refund?")
        while not woken.is_set():
            with suppress(asyncio.CancelledError):
                await woken.wait()
        return "too late"

    async with running(client, name, handler, interrupt_grace=0.05):
        try:
            assert (await answer_all(client, await client.submit_and_wait(name, name, ""))).answer == "yes"
        finally:
            woken.set()


async def test_a_suspension_lets_the_steps_under_way_end_and_takes_the_waits_of_all_tasks(client, name):
    entered, asking, calls = asyncio.Event(), asyncio.Event(), []

    async def slow(turn):
        entered.set()
        await asking.wait()
        return await turn.step("nested", calls.append, "nested") or "done"

    async def ask(turn, which):
        await entered.wait()
        asking.set()
        return await turn.ask(which, "?")

    @sessiond.durable
    async def handler(turn):
        async with asyncio.TaskGroup() as group:
            parts = [
                group.create_task(part) for part in (turn.step("slow", slow, turn), ask(turn, "a"), ask(turn, "b"))
            ]
        return " ".join(part.result() for part in parts)

    async with running(client, name, handler):
        asked = await client.submit_and_wait(name, name, "")
        assert ([wait.name for wait in asked.waits], calls) == (["a", "b"], ["nested"])
        assert ((await answer_all(client, asked)).answer, calls) == ("done yes yes", ["nested"])


async def test_more_waits_than_fit_one_suspension_take_two(client, name):
    @sessiond.durable
    async def handler(turn):
        return "".join(await asyncio.gather(*(turn.ask(f"q{number}", "?") for number in range(101))))

    async with running(client, name, handler):
        first = await client.submit_and_wait(name, name, "")
        second = await answer_all(client, first, "a")
        assert (len(first.waits), len(second.waits)) == (100, 1)
        assert (await answer_all(client, second, "b")).answer == 100 * "a" + "b"


async def test_a_question_that_is_too_large_fails_its_turn(client, name):
    async with running(client, name, sessiond.durable(lambda turn: turn.ask("approve", "x" * (2 << 20)))):
        turn = await client.submit_and_wait(name, name, "")
    assert (turn.state, turn.error.reason) == (TurnState.FAILED, "TOO_LARGE")


async def test_a_timeout_that_has_passed_runs_out_at_once(client, name):
    async with running(client, name, sessiond.durable(lambda turn: turn.ask("approve", "?", timeout=-3))):
        turn = await client.submit_and_wait(name, name, "", follow=Follow.TO_END)
    assert turn.error.reason == "WAIT_TIMED_OUT"


async def test_a_block_that_waits_is_resumed_by_a_handler(client, name):
    class Refunds:
        @sessiond.durable
        async def handle(self, prefix, turn):
            answer = await turn.ask("approve", "Refund?")
            return f"{prefix} {turn.input}: {answer}, said {turn.answered('approve').on_behalf_of}"

    handler = functools.partial(Refunds().handle, "order")
    async with sessiond.Worker(client, name) as worker:
        with pytest.raises(sessiond.TurnSuspendedError):
            async with worker.begin_turn(name, "7", durable=True) as turn:
                await handler(turn)
    assert asyncio.current_task().cancelling() == 0
    async with running(client, name, handler):
        resumed = await client.answer(name, turn.id, "approve", "yes", on_behalf_of="ann")
        assert (await client.wait(name, resumed.turn_id)).answer == "order 7: yes, said ann"


async def test_tools_of_the_agents_sdk_can_ask_and_take_steps(client, name, transcript):
    refunds = []

    @sessiond.durable
    async def handler(turn):
        @function_tool
        async def refund(order: int) -> str:
            answer = await turn.ask(f"approve {order}", "Refund?")
            await turn.step(f"refund {order}", refunds.append, order)
            return answer

        calls = [function_call("refund", {"order": order}, call_id=f"c{order}") for order in (7, 8)]
        agent = Agent(name="a", model=ScriptedModel([calls, [assistant_message("Done.")]]), tools=[refund])
        return (await Runner.run(agent, turn.input, session=SessiondSession(name))).final_output

    async with running(client, name, handler):
        turn = await client.submit_and_wait(name, name, "two broken orders")
        assert (turn.state, refunds) == (TurnState.SUSPENDED, [])
        while turn.waits:
            turn = await answer_all(client, turn)
    assert (turn.answer, sorted(refunds)) == ("Done.", [7, 8])
    assert "".join(await transcript(name)).count("two broken orders") == 1


async def test_a_blocking_client_follows_answers_retries_and_stops(client, url, name):
    failures = [RuntimeError("the model is down")]

    @sessiond.durable
    async def handler(turn):
        answer = await turn.ask("approve", "Refund?", grant="refunds")
        if failures:
            raise failures.pop()
        return answer

    def call():
        with sessiond.BlockingClient(url) as blocking:
            asked = blocking.submit_and_wait(name, name, "", follow=Follow.TO_QUESTION)
            blocking.answer(name, asked.turn_id, "approve", "yes", remember=sessiond.Scope.SESSION)
            with pytest.raises(sessiond.AlreadyAnsweredError):
                blocking.answer(name, asked.turn_id, "approve", "no")
            failed = blocking.wait(name, asked.turn_id, follow=Follow.TO_END)
            blocking.retry(name, failed.turn_id)
            assert list(blocking.events(name, turn_id=asked.turn_id, follow=Follow.TO_END))[-1].data == "yes"
            assert [step.name for step in blocking.list_steps(name, asked.turn_id)] == ["approve"]
            assert [grant.name for grant in blocking.list_grants(session_id=name)] == ["refunds"]
            blocking.revoke_grant("refunds", session_id=name)
            assert blocking.submit_and_wait(name, name, "", follow=Follow.TO_QUESTION).waits
            blocking.submit(name, name, "queued")
            blocking.submit(name, name, "tomorrow", not_before=datetime.now(UTC) + timedelta(days=1))
            stopped, queued = blocking.interrupt_all(name)
            assert (stopped.state, [turn.input for turn in queued]) == (TurnState.SUSPENDED, ["queued"])

    async with running(client, name, handler):
        await asyncio.to_thread(call)


async def test_an_answer_is_taken_back_until_its_turn_starts(client, name):
    @sessiond.durable
    async def handler(turn):
        return await turn.ask("approve", "Refund?")

    async with running(client, name, handler):
        asked = await client.submit_and_wait(name, name, "")
    queued = await client.answer(name, asked.turn_id, "approve", "yes")
    reopened = await client.reopen(name, queued.turn_id)
    async with running(client, name, handler):
        ended = await answer_all(client, reopened, "no")
    assert ended.answer == "no"
    with pytest.raises(sessiond.NotReopenableError):
        await client.reopen(name, ended.turn_id)
