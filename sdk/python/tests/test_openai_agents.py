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
    OpenAIResponsesCompactionSession,
    Runner,
    RunState,
    SessionSettings,
    function_tool,
    input_guardrail,
)
from agents.memory import Session
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

import approval_agent
import sessiond
from sessiond.openai_agents import SessiondSession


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


def said(text):
    return {"role": "user", "content": text}


def outline(items):
    def gist(item):
        content = item.get("content") or item.get("output") or item["name"]
        return content if isinstance(content, str) else content[0]["text"]

    return [gist(item) for item in items]


@function_tool
def double(number: int) -> str:
    return str(2 * number)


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


async def test_items_commit_with_their_turn_or_not_at_all(client, session, worker, name):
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
        assert await client.read_transcript(name) == []
    assert [entry.turn_id for entry in await client.read_transcript(name)] == [turn.id] * 2
    assert outline(await session.get_items()) == ["second", "Up."]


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


async def run_plainly(agent, text, session):
    return await Runner.run(agent, text, session=session)


async def run_streamed(agent, text, session):
    result = Runner.run_streamed(agent, text, session=session)
    async for _ in result.stream_events():
        pass
    return result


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

    def compacting(due):
        openai = SimpleNamespace(responses=SimpleNamespace(compact=compact))
        return OpenAIResponsesCompactionSession(
            name, session, client=openai, compaction_mode="input", should_trigger_compaction=lambda _: due
        )

    with pytest.raises(sessiond.SessionNotFoundError):
        await run(saying("Secret."), "secret", compacting(True))
    assert not await exists(client, name)
    await run(saying("Fresh."), "fresh", compacting(False))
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


async def test_a_change_outside_a_turn_names_the_write_before(session, sent):
    appends, rewrites = sent("append"), sent("rewrite")
    await session.add_items([said("one")])
    await session.pop_item()
    await session.add_items([said("two")])
    assert (rewrites[0].after_write_id, appends[1].after_write_id) == (appends[0].write_id, rewrites[0].write_id)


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
