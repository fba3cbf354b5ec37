"""Real graphs on SessiondSaver."""

import asyncio
import contextvars
import multiprocessing
import operator
import os
import random
import signal
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import MessagesState
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages
from langgraph.types import Command, interrupt
from langgraph_parts import Script, call, echo, outline, parallel, says, sequence, thread

import sessiond
from conftest import running
from sessiond._agent_steps import IN_DOUBT
from sessiond._gateways import Gateway
from sessiond.langgraph import SessiondSaver


def add_all(messages, updates):
    for update in updates:
        messages = add_messages(messages, update)
    return messages


class DeltaState(TypedDict):
    messages: Annotated[list, DeltaChannel(add_all, snapshot_frequency=5)]


class TranscriptState(TypedDict):
    messages: Annotated[list, TranscriptChannel]


each_state = pytest.mark.parametrize("state", [MessagesState, DeltaState, TranscriptState])


@pytest.fixture
def saver(client):
    return SessiondSaver(client)


@pytest.fixture
async def other(url):
    """A saver that shares no cache with `saver`, as one in another process."""
    async with sessiond.Client(url) as client:
        yield SessiondSaver(client)


async def texts(saver, name, state=MessagesState):
    snapshot = await sequence(echo, state=state, checkpointer=saver).aget_state(thread(name))
    return outline(snapshot.values.get("messages", []))


async def stored_bytes(client, name):
    return sum([len(each.key) + len(each.value) async for each in client.list_values(name)])


def in_process(function, *args):
    """Start a process. Its server has imported what takes long."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["sessiond.langgraph", "langchain.agents", "pytest"])
    (process := context.Process(target=function, args=args)).start()
    return process


@each_state
@pytest.mark.parametrize("seed", range(2))
async def test_a_thread_is_as_on_langgraphs_own_saver(saver, other, name, state, seed):
    """Turns, interrupts, a subgraph, edits, compactions and time travel, through two savers, async and not."""

    def ask(state):
        return {"messages": [AIMessage(interrupt("Why?"))]} if state["messages"][-1].text.startswith("ask") else None

    def build(checkpointer):
        return sequence(ask, sequence(echo), state=state, checkpointer=checkpointer)

    async def history(graph):
        return [each async for each in graph.aget_state_history(thread(name))]

    def shape(snapshot):
        questions = [each.value for each in snapshot.interrupts]
        about = snapshot.metadata.get("source"), snapshot.metadata["step"]
        return outline(snapshot.values.get("messages", [])), snapshot.next, questions, about

    async def act(graph, dice):
        now, text = await graph.aget_state(thread(name)), dice.randbytes(dice.choice([4, 400])).hex()
        config, command = thread(name), says(dice.choice(["", "ask "]) + text)
        match dice.choice(["say", "say", "edit", "compact", "travel"]) if now.values.get("messages") else "say":
            case _ if now.interrupts:
                command = Command(resume=text)
            case "edit":
                edited = AIMessage(text, id=dice.choice(now.values["messages"]).id)
                return await graph.aupdate_state(config, {"messages": [edited]}, "node1")
            case "compact":
                command["messages"].insert(0, RemoveMessage(REMOVE_ALL_MESSAGES))
            case "travel":
                config = dice.choice([each for each in await history(graph) if not each.next] or [now]).config
        durability = dice.choice(["sync", "async", "exit"])
        if dice.random() < 0.5:
            return await graph.ainvoke(command, config, durability=durability)
        return await asyncio.to_thread(graph.invoke, command, config, durability=durability)

    reference, graphs, dice = build(InMemorySaver()), [build(saver), build(other)], random.Random(seed)
    for _ in range(16):
        action = dice.random()
        await act(reference, random.Random(action))
        await act(dice.choice(graphs), random.Random(action))
    expected = list(map(shape, await history(reference)))
    for graph in graphs:
        assert list(map(shape, await history(graph))) == expected


async def test_parallel_interrupts_are_resumed_in_another_process(saver, other, name):
    def asks(question):
        return lambda _: {"messages": [AIMessage(f"{question} {interrupt(question)}")]}

    def build(checkpointer):
        return parallel(asks("a?"), sequence(asks("b?")), echo, checkpointer=checkpointer)

    raised = (await build(saver).ainvoke(says("hi"), thread(name)))["__interrupt__"]
    await build(other).ainvoke(Command(resume={each.id: each.value[0] for each in raised}), thread(name))
    assert await texts(saver, name) == ["hi", "a? a", "b? b", "HI"]


async def test_a_turn_costs_the_same_however_long_the_history(client, saver, name, sent):
    graph = sequence(echo, checkpointer=saver)
    reads, records, writes = sent("list_values"), sent("get_record"), sent("write_record")
    sizes = []
    for number in range(60):
        for requests in (reads, records, writes):
            requests.clear()
        await graph.ainvoke(says(f"{number:02} " * 300), thread(name), durability="exit")
        if number > 0:
            assert (len(reads), len(records), len(writes)) == (1, 0, 1)
            sizes.append(sum(map(len, writes[0].values.values())))
    assert max(sizes[10:]) < 1.1 * sizes[1]
    assert await stored_bytes(client, name) < 3.2 * sum(map(len, await texts(saver, name)))


async def test_a_write_whose_reply_is_lost_is_stored_once(saver, other, name, monkeypatch):
    graph = sequence(echo, checkpointer=saver)
    await graph.ainvoke(says("a" * 2000), thread(name))
    write, lost = Gateway.write_record, []

    async def write_record(gateway, request, **options):
        reply = await write(gateway, request, **options)
        if request.values.keys() not in lost:
            lost.append(request.values.keys())
            raise sessiond.UnavailableError("the reply is lost")
        return reply

    monkeypatch.setattr(Gateway, "write_record", write_record)
    await graph.ainvoke(says("b" * 2000), thread(name))
    assert lost
    assert await texts(other, name) == [letter * 2000 for letter in "aAbB"]
    assert len([each async for each in other.alist(thread(name))]) == 6


async def test_a_state_larger_than_any_request(client, saver, other, name):
    class State(TypedDict):
        document: bytes
        notes: Annotated[list, operator.add]

    def build(checkpointer):
        return sequence(lambda _: {"notes": ["read"]}, state=State, checkpointer=checkpointer)

    document = random.Random(0).randbytes(14 << 20)
    await build(saver).ainvoke({"document": document}, thread(name), durability="exit")
    result = await build(other).ainvoke({"notes": ["again"]}, thread(name))
    assert result == {"document": document, "notes": ["read", "again", "read"]}
    assert await stored_bytes(client, name) < len(document) * 1.01


@each_state
async def test_pruning_keeps_the_state_and_a_copy_keeps_the_history(client, saver, other, name, state):
    graph, expected = sequence(echo, state=state, checkpointer=saver), []
    for text in "abcd":
        await graph.ainvoke(says(text * 900), thread(name))
        expected += [text * 900, text.upper() * 900]
    await other.acopy_thread(name, name + "-copy")
    await other.aprune([name])
    assert await stored_bytes(client, name) < await stored_bytes(client, name + "-copy")
    await graph.ainvoke(says("e"), thread(name))
    assert await texts(other, name, state) == [*expected, "e", "E"]
    assert await texts(saver, name + "-copy", state) == expected
    assert len([each async for each in saver.alist(thread(name + "-copy"))]) == 12


async def test_pruning_erases_what_a_compaction_has_dropped_though_a_run_goes_on_from_it(client, saver, other, name):
    graph = sequence(echo, checkpointer=saver)
    await graph.ainvoke(says("secret " * 300), thread(name))
    old = await saver.aget_tuple(thread(name))
    await graph.aupdate_state(thread(name), {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), AIMessage("summary")]})
    await other.aprune([name])
    assert not [each.key async for each in client.list_values(name) if b"secret" in each.value]

    # The first saver has those pieces in its cache, and must find out that they are gone.
    await graph.aupdate_state(thread(name), {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES)]})
    await graph.aupdate_state(thread(name), old.checkpoint["channel_values"])
    assert await texts(SessiondSaver(client, agent="cold"), name) == ["secret " * 300, "SECRET " * 300]


def write_turns(url, name, writer):
    graph = sequence(echo, checkpointer=SessiondSaver(sessiond.Client(url)))
    for number in range(4):
        graph.invoke(says(f"writer {writer}, turn {number}" + " " * 1500), thread(name))


async def test_several_processes_lose_no_checkpoint(url, saver, name):
    for process in [in_process(write_turns, url, name, writer) for writer in range(3)]:
        await asyncio.to_thread(process.join)
        assert process.exitcode == 0
    saved = [each async for each in saver.alist(thread(name))]
    assert len(saved) == 3 * 4 * 3
    last = {text.strip() for each in saved for text in outline(each.checkpoint["channel_values"].get("messages", []))}
    assert last >= {f"WRITER {writer}, TURN {number}" for writer in range(3) for number in range(4)}


SUMMARY = "summary " * 1000


def compact_and_die(url, name, writes):
    """Die before that many writes have been made. Each holds one value, as if the values were very large."""
    from sessiond.langgraph import _thread

    _thread.REQUEST_ITEMS = 1
    client = sessiond.Client(url)
    write, left = client.write_record, iter(range(writes))

    async def write_or_die(*args, **options):
        if next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
        return await write(*args, **options)

    client.write_record = write_or_die
    update = {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), AIMessage(SUMMARY)]}
    sequence(lambda _: update, checkpointer=SessiondSaver(client)).invoke(
        {"messages": []}, thread(name), durability="sync"
    )


async def test_half_a_compaction(url, client, saver, name):
    old, outcomes = ["old " * 500, "OLD " * 500], []
    for writes in range(20):
        session = f"{name}-{writes}"
        graph = sequence(echo, checkpointer=saver)
        await graph.ainvoke(says(old[0]), thread(session))
        process = in_process(compact_and_die, url, session, writes)
        await asyncio.to_thread(process.join)
        assert await texts(saver, session) in (old, [SUMMARY])

        async with sessiond.Worker(client, "langgraph") as worker, worker.begin_turn(session, "next"):
            outcomes.append(outline((await graph.ainvoke(says("next"), thread(session)))["messages"])[:-2])
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
    assert outcomes[0] == old
    assert outcomes[-1] == [SUMMARY]
    assert all(each in (old, [SUMMARY]) for each in outcomes)


@pytest.mark.parametrize("used_again", [False, True])
async def test_a_run_cannot_revive_a_deleted_thread(client, saver, other, name, used_again):
    async def is_deleted(_):
        await client.delete_record(name)
        if used_again:
            await asyncio.create_task(
                sequence(echo, checkpointer=other).ainvoke(says("new"), thread(name)), context=outside
            )
        return {"messages": [AIMessage("late")]}

    outside = contextvars.copy_context()
    await sequence(echo, checkpointer=saver).ainvoke(says("old"), thread(name))
    with pytest.raises(sessiond.SessionNotFoundError):
        await sequence(is_deleted, checkpointer=saver).ainvoke(says("more"), thread(name), durability="sync")
    if not used_again:
        with pytest.raises(sessiond.SessionNotFoundError):
            await client.get_record(name)
    await sequence(echo, checkpointer=saver).ainvoke(says("next"), thread(name))
    assert await texts(other, name) == ["new", "NEW"] * used_again + ["next", "NEXT"]


async def test_a_thread_belongs_to_its_owner_and_goes_with_its_session(client, name):
    saver = SessiondSaver(client, agent="support", owner=name)
    await sequence(echo, checkpointer=saver).ainvoke(says("hi"), thread(name))
    await saver.acopy_thread(name, name + "-copy")
    assert {each.session_id async for each in client.list_records(owner=name)} == {name, name + "-copy"}
    await saver.adelete_thread(name)
    assert [each.session_id async for each in client.list_records(owner=name)] == [name + "-copy"]
    assert await texts(saver, name) == []


async def test_a_cipher_hides_the_messages(client, name):
    class Reversed:
        def encrypt(self, plaintext):
            return "reversed", plaintext[::-1]

        def decrypt(self, ciphername, ciphertext):
            return ciphertext[::-1]

    saver = SessiondSaver(client, serde=EncryptedSerializer(Reversed()))
    await sequence(echo, checkpointer=saver).ainvoke(says("secret " * 300), thread(name))
    assert await texts(saver, name) == ["secret " * 300, "SECRET " * 300]
    assert not [each.key async for each in client.list_values(name) if b"secret" in each.value]


def failing_agent(script, saver, state=None):
    """Its second tool fails once the first has returned."""
    done = asyncio.Event()

    async def lookup(order: str) -> str:
        """Look an order up."""
        asyncio.get_running_loop().call_later(0.05, done.set)
        return "found"

    async def refund(order: str) -> str:
        """Refund an order."""
        await done.wait()
        raise ConnectionError("the bank is down")

    return create_agent(script.model, [lookup, refund], state_schema=state, checkpointer=saver)


@each_state
async def test_new_input_closes_the_calls_of_a_failed_run(saver, other, name, state):
    script = Script([call("lookup", "a"), call("refund", "b")], "Sorry.", "Bye.")
    with pytest.raises(ConnectionError):
        await failing_agent(script, saver, state).ainvoke(says("first"), thread(name))
    await failing_agent(script, saver, state).ainvoke(says("second"), thread(name))
    await asyncio.to_thread(failing_agent(script, other, state).invoke, says("third"), thread(name))
    assert script.prompts[-1] == ["first", "call-a call-b", "found", IN_DOUBT, "second", "Sorry.", "third"]


async def test_a_call_stays_open_for_a_run_that_resumes_or_brings_its_result(saver, name):
    def lookup(order: str) -> str:
        """Look an order up."""
        return "found"

    script = Script([call("lookup", "a")], [call("lookup", "b")], "Done.")
    agent = create_agent(script.model, [lookup], checkpointer=saver, interrupt_before=["tools"])
    await agent.ainvoke(says("first"), thread(name))
    await agent.ainvoke(None, thread(name))
    await agent.ainvoke({"messages": [ToolMessage("by hand", tool_call_id="call-b")]}, thread(name))
    assert script.prompts[-1] == ["first", "call-a", "found", "call-b", "by hand"]


async def test_input_that_the_graph_refuses_does_not_spoil_later_turns(client, saver, name):
    async def handler(turn):
        message = {"role": turn.input, "content": "hi"}
        return (await graph.ainvoke({"messages": [message]}, thread(name)))["messages"][-1].text

    graph = sequence(echo, checkpointer=saver)
    async with running(client, name, handler):
        answers = [(await client.submit_and_wait(name, name, role)).answer for role in ("user", "nobody", "user")]
    assert answers == ["HI", "", "HI"]


async def test_mistakes_are_named(client, saver, name):
    with pytest.raises(TypeError, match=r"sessiond\.Client"):
        SessiondSaver("http://127.0.0.1:7420")
    with pytest.raises(ValueError, match="thread_id"):
        await saver.aget_tuple({"configurable": {}})
    with pytest.raises(ValueError, match="keep_latest"):
        await saver.aprune([name], strategy="oldest")
    with pytest.raises(RuntimeError, match="ainvoke"):
        async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "hi"):
            sequence(echo, checkpointer=saver).invoke(says("hi"), thread(name))
