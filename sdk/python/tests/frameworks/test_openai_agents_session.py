"""The session backend, under the framework's own Runner."""

import asyncio
import json
import os
import pickle
import sys
from contextlib import asynccontextmanager, nullcontext
from types import SimpleNamespace

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    RunConfig,
    RunHooks,
    Runner,
    RunState,
    SessionSettings,
    function_tool,
    input_guardrail,
)
from agents.extensions.memory import EncryptedSession
from agents.memory import Session
from agents.run_config import ModelInputData
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from openai_agents_kit import compacting, double, outline, processes, run_plainly, run_streamed, said

import approval_agent
import sessiond
from conftest import running
from sessiond._agent_steps import IN_DOUBT
from sessiond.openai_agents import SessiondSession
from sessiond.openai_agents._private import _find


@pytest.fixture
def session(client, name):
    return SessiondSession(name, client=client, agent=name)


@pytest.fixture
async def worker(client, name):
    async with sessiond.Worker(client, name) as worker:
        yield worker


@pytest.fixture(params=["in a turn", "outside"])
def scope(request, worker, name):
    return (lambda: worker.begin_turn(name, "")) if request.param == "in a turn" else nullcontext


async def test_several_turns_with_a_tool_call_and_streaming(session, scope):
    assert isinstance(session, Session)
    call = function_call("double", {"number": 21}, call_id="c1")
    model = ScriptedModel([[assistant_message("Hi.")], [call], [assistant_message("It is 42.")]])
    agent = Agent(name="a", model=model, tools=[double])
    async with scope():
        await Runner.run(agent, "Hello", session=session)
    async with scope():
        run = Runner.run_streamed(agent, "Double 21", session=session)
        events = [event.data async for event in run.stream_events() if event.type == "raw_response_event"]
    assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == "It is 42."
    assert outline(model.last_call.input) == ["Hello", "Hi.", "Double 21", "double", "42"]
    assert outline(await session.get_items()) == ["Hello", "Hi.", "Double 21", "double", "42", "It is 42."]


async def test_limits_pop_and_clear(session, scope):
    items = [said("a"), said("\x00 \ud800 é"), said("c")]
    async with scope():
        assert await session.get_items() == []
        assert await session.pop_item() is None
        await session.add_items(items)
    async with scope():
        assert [await session.get_items(limit) for limit in (0, 2, 9)] == [[], items[1:], items]
        assert await session.pop_item() == items[2]
    assert await session.get_items() == items[:2]
    session.session_settings = SessionSettings(limit=1)
    async with scope():
        assert await session.get_items() == [items[1]]
        await session.clear_session()
    assert await session.get_items() == []


def test_the_one_line_change(url, name, monkeypatch):
    monkeypatch.setenv("SESSIOND_URL", url)
    agent = Agent(name="a", model=ScriptedModel([[assistant_message("One.")], [assistant_message("Two.")]]))
    for question in ("1", "2"):
        asyncio.run(Runner.run(agent, question, session=pickle.loads(pickle.dumps(SessiondSession(name)))))
    assert outline(agent.model.last_call.input) == ["1", "One.", "2"]


async def test_a_failed_turn_keeps_its_items_and_takes_no_more(client, session, worker, name):
    call = function_call("double", {"number": 1}, call_id="c1")
    agent = Agent(name="a", model=ScriptedModel([[call], OSError("down"), [assistant_message("Up.")]]), tools=[double])
    turn_ended = asyncio.Event()

    async def straggle():
        await turn_ended.wait()
        await session.add_items([said("late")])

    with pytest.raises(OSError, match="down"):
        async with worker.begin_turn(name, ""):
            straggler = asyncio.create_task(straggle())
            await Runner.run(agent, "first", session=session)
    turn_ended.set()
    with pytest.raises(sessiond.TurnNotRunningError):
        await straggler

    async with worker.begin_turn(name, "") as turn:
        await Runner.run(agent, "second", session=session)
    assert [entry.turn_id == turn.id for entry in await client.read_transcript(name)] == [False] * 3 + [True] * 2
    assert outline(await session.get_items()) == ["first", "double", "2", "second", "Up."]


async def test_a_change_outside_a_turn_takes_the_session_from_an_idle_holder(session, worker, name):
    async with worker.open(name):
        await session.add_items([said("a")])
    assert await session.get_items() == [said("a")]


async def test_an_approval_suspends_in_one_process_and_resumes_in_another(client, url, session, name):
    suspended = await approval_agent.take_turn(client, name, "Refund order 7")
    assert (suspended.state, suspended.answer) == (sessiond.TurnState.SUSPENDED, "Allow refund?")

    arguments = [approval_agent.__file__, name, "yes", suspended.turn_id]
    other = await asyncio.create_subprocess_exec(sys.executable, *arguments, env=os.environ | {"SESSIOND_URL": url})
    assert await other.wait() == 0
    expected = ["Refund order 7", "refund", f"refunded 7 in process {other.pid}", "Done."]
    assert outline(await session.get_items()) == expected
    assert (await client.get_record(name)).state == ""


@pytest.mark.parametrize(("answer", "told"), [("yes", "refunded 7"), ("no", "not approved")])
async def test_the_outcome_of_an_approval_outlasts_a_failure_of_the_model(client, name, answer, told):
    steps = [[function_call("refund", {"order": 7}, call_id="c1")], OSError("down"), [assistant_message("Up.")]]
    agent = Agent(name="a", model=ScriptedModel(steps), tools=[approval_agent.refund])
    async with running(client, name, lambda turn: approval_agent.handle(turn, agent)):
        suspended = await client.submit_and_wait(name, name, "first")
        assert "down" in (await client.submit_and_wait(name, name, answer, resumes=suspended.turn_id)).error.message
        await client.submit_and_wait(name, name, "second")
    _, _, output, _ = outline(agent.model.last_call.input)
    assert told in output


async def test_two_replicas_do_not_interleave(url, session, name):
    @asynccontextmanager
    async def replica():
        async with sessiond.Client(url) as client, sessiond.Worker(client, name) as worker:
            yield worker

    async def respond(call):
        await asyncio.sleep(0.02)  # room for the other replica to cut in
        return [assistant_message(f"re {call.input[-1]['content']} after {len(call.input) - 1}")]

    async def request(worker, question):
        agent = Agent(name="a", model=ScriptedModel([ModelStep.respond(respond)]))
        async with worker.begin_turn(name, question, wait=60):
            await Runner.run(agent, question, session=SessiondSession(name))

    async with replica() as one, replica() as other:
        await asyncio.gather(*(request(worker, f"q{n}") for n, worker in enumerate([one, other] * 3)))
    history = outline(await session.get_items())
    assert sorted(history[::2]) == [f"q{n}" for n in range(6)]
    assert history[1::2] == [f"re {question} after {2 * n}" for n, question in enumerate(history[::2])]


@pytest.fixture(params=[run_plainly, run_streamed])
def run(request):
    return request.param


def saying(text, *, after=None):
    async def respond(_):
        if after is not None:
            await after()
        return [assistant_message(text)]

    return Agent(name="a", model=ScriptedModel([ModelStep.respond(respond)]))


async def exists(client, name):
    return bool([record async for record in client.list_records(agent=name)])


@pytest.mark.parametrize("history", [[], [said("old")]], ids=["new", "existing"])
async def test_a_session_deleted_during_a_run_stays_deleted(client, session, name, run, history):
    await session.add_items(history)
    with pytest.raises(sessiond.SessionNotFoundError, match="deleted during the run"):
        await run(saying("Secret.", after=lambda: client.delete_record(name)), "secret", session)
    assert not await exists(client, name)

    await run(saying("Fresh."), "fresh", session)
    assert outline(await session.get_items()) == ["fresh", "Fresh."]


async def test_a_new_session_deleted_before_its_first_write_stays_deleted(client, session, name, run):
    @input_guardrail(run_in_parallel=False)
    async def deleting(*_):
        await client.delete_record(name)
        return GuardrailFunctionOutput(None, tripwire_triggered=False)

    with pytest.raises(sessiond.SessionNotFoundError):
        await run(saying("Secret.").clone(input_guardrails=[deleting]), "secret", session)
    assert not await exists(client, name)


async def test_a_later_run_on_the_same_object_does_not_let_an_earlier_one_write(client, session, name, run):
    answering, replaced = asyncio.Event(), asyncio.Event()

    async def wait():
        answering.set()
        await replaced.wait()

    earlier = asyncio.create_task(run(saying("Secret.", after=wait), "secret", session))
    await answering.wait()
    await client.delete_record(name)
    await run(saying("Fresh."), "fresh", session)
    replaced.set()
    with pytest.raises(sessiond.SessionNotFoundError):
        await earlier
    assert outline(await session.get_items()) == ["fresh", "Fresh."]


async def test_a_tool_that_uses_the_session_is_part_of_its_run(client, session, name, run):
    @function_tool(failure_error_function=None)
    async def forget() -> str:
        await client.delete_record(name)
        assert await session.get_items() == []
        await session.add_items([said("secret")])
        return "stored"

    agent = Agent(name="a", model=ScriptedModel([[function_call("forget", {}, call_id="c1")]]), tools=[forget])
    with pytest.raises(Exception, match="deleted during the run"):  # the framework wraps a tool's error
        await run(agent, "secret", session)
    assert not await exists(client, name)


@pytest.mark.parametrize("fate", ["kept", "deleted", "used again"])
async def test_a_resumed_run_writes_only_to_the_session_that_it_began_in(client, session, name, run, fate):
    @function_tool(needs_approval=True)
    async def look_up() -> str:
        return "secret"

    await session.add_items([said("an earlier generation")])
    await client.delete_record(name)
    steps = [[function_call("look_up", {}, call_id="c1")], [assistant_message("Secret.")]]
    agent = Agent(name="a", model=ScriptedModel(steps), tools=[look_up])
    state = await RunState.from_string(agent, (await run(agent, "ask", session)).to_state().to_string())
    state.approve(state.get_interruptions()[0])
    if fate != "kept":
        await client.delete_record(name)
    if fate == "used again":
        await session.add_items([said("fresh")])
    with nullcontext() if fate == "kept" else pytest.raises(sessiond.SessionNotFoundError):
        await run(agent, state, session)
    expected = {"kept": ["ask", "look_up", "secret", "Secret."], "deleted": [], "used again": ["fresh"]}
    assert outline(await session.get_items()) == expected[fate]


async def test_compaction_brings_no_deleted_session_back(client, session, name, run):
    async def compact(**_):
        await client.delete_record(name)
        return SimpleNamespace(output=[said("a summary of secrets")], usage=None)

    with pytest.raises(sessiond.SessionNotFoundError):
        await run(saying("Secret."), "secret", compacting(session, compact))
    assert not await exists(client, name)
    await run(saying("Fresh."), "fresh", compacting(session, due=lambda _: False))
    assert outline(await session.get_items()) == ["fresh", "Fresh."]


async def test_the_programs_own_writes_follow_its_last_read(client, session, name):
    await session.add_items([said("a")])
    items = await session.get_items()
    await client.delete_record(name)
    with pytest.raises(sessiond.SessionNotFoundError):
        await session.add_items(items)
    assert await session.pop_item() is None
    await session.clear_session()
    assert not await exists(client, name)
    await session.add_items([said("b")])
    assert await session.get_items() == [said("b")]


async def test_concurrent_writers_to_a_new_session_lose_nothing(session):
    await asyncio.gather(*(session.add_items([said(f"{n:02}")]) for n in range(12)))
    assert sorted(outline(await session.get_items())) == [f"{n:02}" for n in range(12)]


def add_together(url, session_ids, barrier, writer):
    async def add():
        async with sessiond.Client(url) as client:
            for session_id in session_ids:
                await asyncio.to_thread(barrier.wait, 60)
                await SessiondSession(session_id, client=client).add_items([said(writer), said(writer)])

    asyncio.run(add())


async def test_processes_that_write_to_a_new_session_at_once_lose_nothing(client, url, name):
    session_ids, writers = [f"{name}-{n}" for n in range(40)], list("abcd")
    barrier = processes.Barrier(len(writers))
    children = [processes.Process(target=add_together, args=(url, session_ids, barrier, each)) for each in writers]
    for child in children:
        child.start()
    for child in children:
        await asyncio.to_thread(child.join)
    assert [child.exitcode for child in children] == [0] * len(writers)
    for session_id in session_ids:
        stored = outline(await SessiondSession(session_id, client=client).get_items())
        assert stored[::2] == stored[1::2] and sorted(stored[::2]) == writers


async def test_concurrent_pops_take_each_item_once(session):
    await session.add_items([said(f"{n}") for n in range(6)])
    popped = await asyncio.gather(*(session.pop_item() for _ in range(7)))
    assert sorted(outline(filter(None, popped))) == [f"{n}" for n in range(6)]


async def test_a_compacted_session_keeps_its_originals(client, worker, session, name, scope):
    await session.add_items([said("one"), said("two"), said("three")])
    async with worker.open(name) as live:
        await live.compact(2, [json.dumps(said("summary"))])
    async with scope():
        await Runner.run(Agent(name="a", model=ScriptedModel([[assistant_message("five")]])), "four", session=session)
        assert outline(await session.get_items()) == ["summary", "three", "four", "five"]
        assert [await session.pop_item() is not None for _ in range(4)] == [True, True, True, False]
    everything = await client.read_transcript(name, view=sessiond.View.ALL)
    assert outline([json.loads(entry.message) for entry in everything]) == ["one", "two"]
    async with scope():
        await session.clear_session()
    assert await client.read_transcript(name, view=sessiond.View.ALL) == []


async def test_a_resumed_run_adds_no_output_whose_call_was_compacted(client, worker, name):
    @function_tool(needs_approval=True)
    async def look_up() -> str:
        return "found"

    session = SessiondSession(name, client=client, agent=name, owner="ann")
    steps = [[function_call("look_up", {}, call_id="c1")], [assistant_message("Found.")]]
    agent = Agent(name="a", model=ScriptedModel(steps), tools=[look_up])
    state = await RunState.from_string(agent, (await Runner.run(agent, "ask", session=session)).to_state().to_string())
    state.approve(state.get_interruptions()[0])
    async with worker.open(name) as live:
        assert live.record.owner == "ann"
        await live.compact(2, [json.dumps(said("summary"))])
    with pytest.raises(sessiond.VersionMismatchError, match="compacted"):
        await Runner.run(agent, state, session=session)
    assert outline(await session.get_items()) == ["summary"]


async def test_bad_input_is_refused_and_changes_nothing(client, session, name):
    await session.add_items([said("a")])
    with pytest.raises(TypeError, match="an item is a dict, not a str"):
        await session.add_items([said("b"), "c"])
    assert await session.get_items() == [said("a")]
    await client.write_record(name, name, messages=['"only text"'])
    with pytest.raises(ValueError, match="no JSON object"):
        await Runner.run(saying("Hi."), "b", session=session)
    assert await session.pop_item() == "only text"
    assert await session.get_items() == [said("a")]


def test_a_private_name_that_the_framework_has_dropped_is_reported():
    with pytest.raises(ImportError, match=r"needs agents:Agent\._gone, which openai-agents \d"):
        _find("agents:Agent._gone")


async def test_a_run_gets_each_output_beside_its_call(session):
    call = {"type": "function_call", "call_id": "c1", "name": "double", "arguments": "{}"}
    orphan, late = ({"type": "function_call_output", "call_id": called, "output": called} for called in ("c0", "c1"))
    stored = [orphan, said("one"), call, said("another run's"), late]
    await session.add_items(stored)
    await Runner.run(agent := saying("Hi."), "two", session=session)
    assert outline(agent.model.last_call.input) == ["one", "double", "c1", "another run's", "two"]
    assert (await session.get_items())[:5] == stored


def cutting(cut):
    return RunConfig(call_model_input_filter=lambda data: ModelInputData(cut(data.model_data.input), None))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"session_input_callback": lambda history, new: history[-2:] + new}, ["Four.", "two"]),
        (cutting(lambda items: items[-3:]), ["Four.", "two"]),
        (cutting(lambda items: items[:2] + items[-1:]), ["one", "two"]),
    ],
)
async def test_the_authors_cut_may_fall_between_a_call_and_its_output(session, run, config, expected):
    call = {"type": "function_call", "call_id": "c1", "name": "double", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "c1", "output": "4"}
    await session.add_items([said("one"), call, output, {"role": "assistant", "content": "Four."}])
    await run(agent := saying("Hi."), "two", session, run_config=config)
    assert outline(agent.model.last_call.input) == expected
    assert outline(await session.get_items()) == ["one", "double", "4", "Four.", "two", "Hi."]


def stuck_beside_double():
    """Return an agent whose first response calls two tools, and an event for when only `stuck` is left."""
    doubled = asyncio.Event()

    @function_tool
    async def stuck() -> str:
        await asyncio.Event().wait()

    class Hooks(RunHooks):
        async def on_tool_end(self, *_):
            doubled.set()

    calls = [function_call("double", {"number": 2}, call_id="c1"), function_call("stuck", {}, call_id="c2")]
    model = ScriptedModel([calls, [assistant_message("Sorry.")]])
    return Agent(name="a", model=model, tools=[double, stuck]), Hooks(), doubled


async def stop_when(client, name, event):
    turn = await client.submit(name, name, "first")
    await event.wait()
    await client.interrupt(name, turn.turn_id)
    assert (await client.wait(name, turn.turn_id)).state == sessiond.TurnState.INTERRUPTED


@pytest.mark.parametrize("limit", [None, 9])
@pytest.mark.parametrize("wrap", [lambda session: session, lambda session: compacting(session, due=lambda _: False)])
async def test_stop_between_parallel_tools_keeps_the_result_of_the_one_that_ended(client, name, run, wrap, limit):
    agent, hooks, doubled = stuck_beside_double()
    config = RunConfig(session_settings={"limit": limit})

    async def handler(turn):
        return (await run(agent, turn.input, wrap(SessiondSession(name)), hooks=hooks, run_config=config)).final_output

    async with running(client, name, handler):
        await stop_when(client, name, doubled)
        assert (await client.submit_and_wait(name, name, "second")).answer == "Sorry."
    assert outline(agent.model.last_call.input) == ["first", "double", "stuck", "4", IN_DOUBT, "second"]


async def test_a_turn_stores_nothing_past_an_encrypting_wrapper(client, name, run, transcript):
    agent, hooks, doubled = stuck_beside_double()

    async def handler(turn):
        session = EncryptedSession(name, SessiondSession(name), "a key for this test")
        return (await run(agent, turn.input, session, hooks=hooks)).final_output

    async with running(client, name, handler):
        await stop_when(client, name, doubled)
        assert (await client.submit_and_wait(name, name, "second")).answer == "Sorry."
    assert [json.loads(message).get("__enc__") for message in await transcript(name)] == [1, 1, 1]


@pytest.mark.parametrize("calls", [0, 1])
async def test_a_retried_turn_stores_its_question_once(client, session, name, run, calls):
    before = [[function_call("double", {"number": 2}, call_id="c1")]][:calls]
    agent = Agent(name="a", model=ScriptedModel([*before, OSError("down"), [assistant_message("Up.")]]), tools=[double])

    async def handler(turn):
        return (await run(agent, turn.input, session)).final_output

    async with running(client, name, handler):
        failed = await client.submit_and_wait(name, name, "first")
        assert (await client.wait(name, (await client.retry(name, failed.turn_id)).turn_id)).answer == "Up."
    assert outline(agent.model.last_call.input) == (["first", "double", "4", "first"] if calls else ["first"])
    assert outline(await session.get_items()) == ["first", *["double", "4"] * calls, "Up."]
