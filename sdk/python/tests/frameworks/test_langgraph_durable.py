"""Real graphs as durable handlers. The shared scenarios kill and stop their workers."""

import asyncio
import itertools
import json
from contextlib import aclosing, asynccontextmanager
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.tools import tool
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import RetryPolicy, interrupt
from langgraph_parts import Script, ScriptedModel, call, echo, outline, parallel, says, sequence, thread

import sessiond
from conftest import running
from sessiond import Follow, TurnState
from sessiond._agent_steps import IN_DOUBT, NOT_RUN, rejection
from sessiond.langgraph import SessiondSaver, durable_graph


class Chat:
    """Follows the latest turn of one session."""

    def __init__(self, client, name):
        self.client, self.name, self.turn = client, name, None

    async def follow(self, turn):
        self.turn = await self.client.wait(self.name, turn.turn_id, follow=Follow.TO_QUESTION)
        return self.turn

    async def say(self, text, **options):
        return await self.follow(await self.client.submit(self.name, self.name, text, **options))

    async def retry(self):
        assert self.turn.state in (TurnState.FAILED, TurnState.INTERRUPTED)
        return await self.follow(await self.client.retry(self.name, self.turn.turn_id))

    async def reply(self, answers):
        """Answer the waits, which must have just these questions. An approval is known by its order."""
        waits = {order_of(wait.question): wait.name for wait in self.turn.waits}
        assert (len(self.turn.waits), waits.keys()) == (len(answers), answers.keys()), self.turn.error
        for question, answer in answers.items():
            await self.client.answer(self.name, self.turn.turn_id, waits[question], answer)
        return await self.follow(self.turn)

    @property
    def answer(self):
        assert self.turn.state == TurnState.SUCCEEDED, self.turn
        return self.turn.answer

    async def streamed(self):
        events = self.client.events(self.name, turn_id=self.turn.turn_id)
        return "".join([each.data async for each in events if each.kind == sessiond.EventKind.DATA])

    async def usage(self):
        totals = (await self.client.get_record(self.name)).totals
        return totals.iterations, totals.prompt_tokens, totals.completion_tokens


def order_of(question):
    return json.loads(question)["arguments"]["order"] if question.startswith('{"tool"') else question


@pytest.fixture
def chat(client, name):
    @asynccontextmanager
    async def start(graph, budget=None, **options):
        async with running(client, name, durable_graph(graph, **options), **({"budget": budget} if budget else {})):
            yield Chat(client, name)

    return start


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def refund(refunds):
    @tool
    def refund(order: str) -> str:
        """Refund an order."""
        refunds.append(order)
        return f"refunded {order}"

    return refund


@pytest.fixture(params=["plain", "async"])
def careful_refund(request, refunds):
    def refund(order: str) -> str:
        """Refund an order, if someone agrees."""
        if (answer := interrupt(f"{order}?")) == "yes":
            refunds.append(order)
        return f"{order}: {answer}"

    async def arefund(order: str) -> str:
        """Refund an order, if someone agrees."""
        return refund(order)

    return tool("refund")(refund if request.param == "plain" else arefund)


def asks(*questions):
    return lambda _: {"messages": [AIMessage(" ".join(interrupt(question) for question in questions))]}


def whole(state):
    return ", ".join(outline(state["messages"]))


def fails_once():
    errors = [ConnectionError("down")]

    def node(_=None):
        if errors:
            raise errors.pop()

    return node


async def test_interrupts_of_parallel_nodes_and_subgraphs_are_open_together(chat):
    graph = parallel(asks("a?"), sequence(asks("b?", "c?")), sequence(parallel(asks("d?"), asks("e?"))), echo)
    async with chat(graph, output=whole) as c:
        await c.say("hi")
        await c.reply({"a?": "1", "b?": "2", "d?": "4", "e?": "5"})
        await c.reply({"c?": "3"})
    assert c.answer == "hi, 1, 2 3, 4, 5, HI"


@pytest.mark.parametrize("wrap", [lambda node: node, sequence], ids=["node", "subgraph"])
async def test_an_answer_never_goes_to_the_next_question(chat, wrap):
    stumble = fails_once()

    def node(_):
        first = interrupt("first?")
        stumble()
        return {"messages": [AIMessage(f"{first} {interrupt('second?')}")]}

    async with chat(sequence(wrap(node))) as c:
        await c.say("hi")
        await c.reply({"first?": "yes"})
        await c.retry()
        await c.reply({"second?": "no"})
    assert c.answer == "yes no"


async def test_an_answer_is_text_unless_it_is_an_object_a_list_or_a_boolean_or_has_a_schema(chat):
    cases = [
        ("code?", None, "123", "123"),
        ([1], None, "123", "123"),
        ([1], None, "null", "null"),
        ([1], None, "plain", "plain"),
        ([1], None, '{"a": 1}', {"a": 1}),
        ("sure?", None, "false", False),
        ("sure?", bool, "false", False),
        ("count?", int, "123", 123),
        ("word?", str, "true", "true"),
    ]

    def node(_):
        given = [interrupt(question, response_schema=schema) for question, schema, _, _ in cases]
        return {"messages": [AIMessage(repr(given))]}

    async with chat(sequence(node), for_owner=True) as c:
        assert (await c.say("hi")).waits[0].for_owner
        for question, _, answer, _ in cases:
            await c.reply({str(question): answer})
    assert c.answer == repr([expected for *_, expected in cases])


@pytest.mark.parametrize("mode", ["batched", "per_call"])
async def test_the_middlewares_approvals(chat, refund, refunds, mode):
    script = Script([call("refund", order) for order in "abc"], "Done.")
    middleware = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    edit = {"type": "edit", "edited_action": {"name": "refund", "args": {"order": "z"}}}
    async with chat(create_agent(script.model, [refund], middleware=[middleware])) as c:
        assert {wait.grant for wait in (await c.say("hi")).waits} == {"tool:refund"}
        await c.reply({"a": "Yes", "b": "too dear", "c": json.dumps(edit)})
    assert (c.answer, sorted(refunds), await c.usage()) == ("Done.", ["a", "z"], (2, 20, 6))
    assert any("too dear" in text for text in script.prompts[-1])


def with_tool_node(model, tools):
    """All of a reply's calls are one task, unlike in `create_agent`."""

    async def think(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    return sequence(think, ToolNode(tools), think)


@pytest.mark.parametrize("build", [create_agent, with_tool_node])
async def test_each_tool_gets_its_own_answer(chat, careful_refund, refunds, build):
    script = Script([call("refund", "a"), call("refund", "b")], "Done.")
    async with chat(build(script.model, [careful_refund])) as c:
        await c.say("hi")
        answers = {"a?": "yes", "b?": "no"}
        while c.turn.waits:
            await c.reply({wait.question: answers.pop(wait.question) for wait in c.turn.waits})
    assert (c.answer, refunds) == ("Done.", ["a"])
    assert script.prompts[-1][2:] == ["a: yes", "b: no"]


async def test_a_replayed_tool_does_not_pass_its_answer_on(chat, careful_refund, refunds):
    async def node(_):
        results = [await careful_refund.ainvoke({"order": order}) for order in "ab"]
        return {"messages": [AIMessage(", ".join([*results, interrupt("more?")]))]}

    async with chat(sequence(node)) as c:
        await c.say("hi")
        for answers in ({"a?": "yes"}, {"b?": "no"}, {"more?": "never"}):
            await c.reply(answers)
    assert (c.answer, refunds) == ("a: yes, b: no, never", ["a"])


@pytest.mark.parametrize("build", [create_agent, with_tool_node])
async def test_agents_inside_tools(chat, careful_refund, refunds, build):
    def clerk(messages):
        return messages[-1].text if messages[-1].type == "tool" else [call("refund", messages[-1].text)]

    inner = create_agent(Script(*[clerk] * 4).model, [careful_refund])

    async def delegate(order: str, runtime: ToolRuntime) -> str:
        """Hand an order to a clerk."""
        return (await inner.ainvoke(says(order), runtime.config))["messages"][-1].text

    script = Script([call("delegate", "a"), call("delegate", "b")], "Done.")
    async with chat(build(script.model, [delegate])) as c:
        await c.say("hi")
        await c.reply({"a?": "no", "b?": "yes"})
        assert (c.answer, await c.streamed()) == ("Done.", "Done.")
    assert (refunds, script.prompts[-1][2:], await c.usage()) == (["b"], ["a: no", "b: yes"], (6, 60, 18))


async def test_an_agent_inside_a_tool_keeps_its_own_memory(chat):
    inner = sequence(echo, checkpointer=True)

    async def delegate(order: str) -> str:
        """Hand an order to a clerk."""
        return whole(await inner.ainvoke(says(order)))

    script = Script([call("delegate", "a")], "One.", [call("delegate", "b")], "Two.")
    async with chat(create_agent(script.model, [delegate])) as c:
        await c.say("first")
        await c.say("second")
    assert script.prompts[-1][-1] == "a, A, b, B"


@pytest.mark.parametrize("style", ["plain", "async", "blocking in async", "stream", "astream"])
async def test_a_node_that_runs_again_repeats_no_call(chat, refund, refunds, style):
    script = Script("A draft.")

    def finish(draft, receipt):
        return {"messages": [AIMessage(f"{draft} {receipt} {interrupt('fine?')}")]}

    def plain(state):
        streamed = style == "stream" and "".join(chunk.text for chunk in script.model.stream("write"))
        return finish(streamed or script.model.invoke("write").text, refund.invoke({"order": "a"}))

    async def awaiting(state):
        if style == "astream":
            draft = "".join([chunk.text async for chunk in script.model.astream("write")])
        else:
            draft = (await script.model.ainvoke("write") if style == "async" else script.model.invoke("write")).text
        return finish(draft, await refund.ainvoke({"order": "a"}))

    async with chat(sequence(plain if style in ("plain", "stream") else awaiting)) as c:
        await c.say("hi")
        assert await c.streamed() == "A draft."
        await c.reply({"fine?": "yes"})
        assert await c.streamed() == ""
    assert (c.answer, refunds, await c.usage()) == ("A draft. refunded a yes", ["a"], (1, 10, 3))


@pytest.mark.parametrize("role", ["user", "system"])
async def test_calls_made_at_once_get_their_own_replies_again(chat, role):
    script, words = Script(*[lambda messages: messages[0].text.upper()] * 3), ["a", "b", "c"]

    async def node(_):
        words.reverse()
        replies = await script.model.abatch([[(role, word)] for word in words], {"tags": ["nostream"]})
        interrupt("fine?")
        return {"messages": [AIMessage("".join(word + each.text for word, each in zip(words, replies, strict=True)))]}

    async with chat(sequence(node)) as c:
        await c.say("hi")
        assert await c.streamed() == ""
        await c.reply({"fine?": "yes"})
    assert c.answer == "aAbBcC"


async def test_a_nodes_retry_policy_calls_the_model_again(chat):
    script = Script(ConnectionError("busy"), "Hello.")

    async def node(state):
        reply = await script.model.ainvoke(state["messages"])
        interrupt("fine?")
        return {"messages": [reply]}

    policy = RetryPolicy(initial_interval=0, jitter=False, retry_on=ConnectionError)
    graph = StateGraph(MessagesState).add_node(node, retry_policy=policy).add_edge(START, "node").compile()
    async with chat(graph) as c:
        await c.say("hi")
        await c.reply({"fine?": "yes"})
    assert (c.answer, len(script.prompts)) == ("Hello.", 2)


async def test_a_tools_error_is_caught_again_in_the_next_run(chat):
    calls = []

    @tool
    async def lookup(order: str) -> str:
        """Look an order up."""
        calls.append(order)
        raise KeyError(order)

    async def node(_):
        try:
            await lookup.ainvoke({"order": "a"})
        except KeyError as error:
            return {"messages": [AIMessage(f"{error!r} {interrupt('fine?')}")]}

    async with chat(sequence(node)) as c:
        await c.say("hi")
        await c.reply({"fine?": "yes"})
    assert (c.answer, calls) == ("KeyError('a') yes", ["a"])


@pytest.mark.parametrize(("repeatable", "result"), [([], IN_DOUBT), (["lookup"], "found")])
async def test_a_tool_that_was_cut_short(chat, repeatable, result):
    started = asyncio.Event()

    async def lookup(order: str) -> str:
        """Look an order up."""
        if not started.is_set():
            started.set()
            await asyncio.Future()
        return "found"

    script = Script([call("lookup", "a")], "Done.")
    async with chat(create_agent(script.model, [lookup]), repeatable=repeatable) as c:
        turn = await c.client.submit(c.name, c.name, "hi")
        await started.wait()
        await c.client.interrupt(c.name, turn.turn_id)
        await c.follow(turn)
        await c.retry()
    assert (c.answer, script.prompts[-1]) == ("Done.", ["hi", "call-a", result])


async def test_a_failed_subgraphs_tool_is_told_to_the_next_turn(chat, refund):
    script = Script([call("refund", "a")], ConnectionError("down"), "Done.")
    async with chat(sequence(create_agent(script.model, [refund]))) as c:
        await c.say("first")
        await c.say("second")
    assert (c.answer, script.prompts[-1]) == ("Done.", ["first", "call-a", "refunded a", "second"])


async def test_a_breakpoint_is_an_approval(chat, refund, refunds):
    script = Script([call("refund", "a")], [call("refund", "b")], "Fine.")
    async with chat(create_agent(script.model, [refund], interrupt_before=["tools"])) as c:
        await c.say("first")
        for order, answer in (("a", "yes"), ("b", "no")):
            question = {"next": ["tools"], "calls": [{"tool": "refund", "arguments": {"order": order}}]}
            await c.reply({json.dumps(question, separators=(",", ":")): answer})
        await c.say("second")
    assert refunds == ["a"]
    assert script.prompts[-1] == ["first", "call-a", "refunded a", "call-b", rejection("no"), "second"]


async def test_an_entrypoint_with_its_own_input_and_context(chat, transcript):
    script = Script("A draft.")

    @task
    async def write(topic):
        return (await script.model.ainvoke(topic)).text

    class Context(TypedDict):
        user: str

    @entrypoint(context_schema=Context)
    async def essay(topic, runtime):
        return {"text": await write(topic), "by": runtime.context["user"], "verdict": interrupt("fine?")}

    async with chat(essay, input=lambda turn: turn.input, context=lambda turn: {"user": turn.session_id}) as c:
        await c.say("bees")
        await c.reply({"fine?": "yes"})
    assert json.loads(c.answer) == {"text": "A draft.", "by": c.name, "verdict": "yes"}
    assert await transcript(c.name) == [sessiond.user_message("bees"), sessiond.assistant_message(c.answer)]


async def test_a_retry_after_the_graph_has_ended_does_not_run_it_again(chat):
    stumble = fails_once()
    async with chat(sequence(echo), output=lambda state: stumble() or whole(state)) as c:
        await c.say("hi")
        await c.retry()
    assert c.answer == "hi, HI"


async def test_the_budget_ends_a_loop(chat, refund, refunds):
    script = Script(*([call("refund", order)] for order in "abcd"))
    async with chat(create_agent(script.model, [refund]), budget=sessiond.ExecutionBudget(max_iterations=2)) as c:
        turn = await c.say("hi")
    assert (turn.state, refunds) == (TurnState.FAILED, ["a", "b"])
    assert "ITERATION" in turn.error.reason


async def test_a_question_whose_retry_failed_too_is_told_once(chat):
    def node(state):
        if state["messages"][-1].text == "first":
            raise ConnectionError("down")

    async with chat(sequence(node), output=whole) as c:
        await c.say("first")
        await c.retry()
        await c.say("second")
    assert c.answer == "first, second"


@pytest.mark.parametrize("pause", ["wait", "failure"])
async def test_a_chain_goes_on_from_a_state_that_was_edited_meanwhile(client, chat, pause):
    graph = sequence(echo, asks("fine?") if pause == "wait" else fails_once(), checkpointer=SessiondSaver(client))
    async with chat(graph, output=whole) as c:
        await c.say("hi")
        await graph.aupdate_state(thread(c.name), {"messages": [AIMessage("edit")]}, "node0")
        if pause == "failure":
            await c.retry()
        while c.turn.waits:
            await c.reply({"fine?": "yes"})
    assert c.answer.removesuffix(", yes") == "hi, HI, edit"


async def test_a_checkpoint_in_the_config_is_refused(chat):
    async with chat(sequence(echo), config={"configurable": {"checkpoint_id": "1"}}) as c:
        turn = await c.say("hi")
    assert turn.state == TurnState.FAILED
    assert "update_state" in turn.error.message


async def test_a_background_task_is_no_part_of_the_turn(chat, refund):
    script, turns, ended, said = Script("Later."), [], asyncio.Event(), asyncio.Future()

    async def work(_):
        await ended.wait()
        calls = script.model.ainvoke("write"), refund.ainvoke({"order": "a"})
        said.set_result([getattr(each, "text", each) for each in await asyncio.gather(*calls, return_exceptions=True)])

    async def node(_):
        await turns[0].start_task(work, name="work")

    async with chat(sequence(node), context=turns.append) as c:
        await c.say("hi")
        ended.set()
        assert await said == ["Later.", "refunded a"]


async def test_a_system_message_that_changes_repeats_no_call(chat, refund, refunds):
    script, clock = Script([call("refund", "a")], [call("refund", "b")]), itertools.count()

    async def node(state):
        reply = await script.model.ainvoke([SystemMessage(f"The time is {next(clock)}."), *state["messages"]])
        result = await refund.ainvoke(reply.tool_calls[0])
        return {"messages": [AIMessage(f"{result.text} {interrupt('fine?')}")]}

    async with chat(sequence(node)) as c:
        await c.say("hi")
        await c.reply({"fine?": "yes"})
    assert (c.answer, refunds) == ("refunded a yes", ["a"])


@pytest.mark.parametrize("trouble", ["error", "timeout"])
async def test_a_nodes_retry_runs_only_the_call_that_failed(chat, refund, refunds, trouble):
    stumble, lookups = fails_once(), []

    async def lookup(order: str) -> str:
        """Look an order up."""
        lookups.append(order)
        if trouble == "timeout" and len(lookups) == 1:
            hangs.set()
            await asyncio.Future()
        stumble()
        return "found"

    async def tools(state):
        first, second = state["messages"][-1].tool_calls
        refunded, looking = await refund.ainvoke(first), asyncio.create_task(tool(lookup).ainvoke(second))
        if trouble == "timeout" and not lookups:
            await hangs.wait()
            looking.cancel()
            raise ConnectionError("too slow")
        return {"messages": [refunded, await looking]}

    async def think(state):
        return {"messages": [await script.model.ainvoke(state["messages"])]}

    script, hangs = Script([call("refund", "a"), call("lookup", "b")]), asyncio.Event()
    policy = RetryPolicy(initial_interval=0, jitter=False, retry_on=ConnectionError)
    builder = StateGraph(MessagesState).add_node(think).add_node(tools, retry_policy=policy)
    async with chat(builder.add_edge(START, "think").add_edge("think", "tools").compile()) as c:
        await c.say("hi")
    assert (c.answer, lookups) == (("found", ["b", "b"]) if trouble == "error" else (IN_DOUBT, ["b"]))
    assert refunds == ["a"]


async def test_a_call_id_that_comes_again_is_a_new_call(chat, refund, refunds):
    script = Script(*[[call("refund", "a")]] * 2)

    async def node(_):
        for prompt in ("one", "two"):
            [asked] = (await script.model.ainvoke(prompt)).tool_calls
            await refund.ainvoke(asked)
        await refund.ainvoke({**asked, "args": {"order": "b"}})
        interrupt("fine?")

    async with chat(sequence(node)) as c:
        await c.say("hi")
        await c.reply({"fine?": "yes"})
    assert (c.answer, refunds) == ("", ["a", "a", "b"])


@pytest.mark.parametrize("go_on", ["retry", "new input"])
async def test_a_node_that_passes_on_only_a_calls_arguments(chat, go_on):
    started, ran = asyncio.Event(), []

    @tool
    async def refund(order: str) -> str:
        """Refund an order."""
        ran.append(order)
        if order == "b":
            started.set()
            await asyncio.Future()
        return f"refunded {order}"

    async def think(state):
        return {"messages": [await script.model.ainvoke(state["messages"])]}

    async def tools(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage(await refund.ainvoke(c["args"]), tool_call_id=c["id"]) for c in calls]}

    script = Script([call("refund", order) for order in "abc"], "Done.", "Done.")
    async with chat(sequence(think, tools, think)) as c:
        turn = await c.client.submit(c.name, c.name, "hi")
        await started.wait()
        await c.client.interrupt(c.name, turn.turn_id)
        await c.follow(turn)
        await (c.retry() if go_on == "retry" else c.say("again"))
    assert (c.answer, ran.count("a"), ran.count("b")) == ("Done.", 1, 1)
    assert script.prompts[1][2:5] == ["refunded a", IN_DOUBT, "refunded c" if go_on == "retry" else NOT_RUN]


async def test_the_transcript_keeps_half_an_answer(chat, transcript):
    class Halting(ScriptedModel):
        async def _astream(self, messages, stop=None, run_manager=None, **_):
            yield ChatGenerationChunk(message=AIMessageChunk("Half"))
            await asyncio.Future()

    async with chat(create_agent(Halting(script=None))) as c:
        turn = await c.client.submit(c.name, c.name, "hi")
        async with aclosing(c.client.events(c.name, turn_id=turn.turn_id)) as events:
            while (await anext(events)).kind != sessiond.EventKind.DATA:
                pass
        await c.client.interrupt(c.name, turn.turn_id)
        await c.follow(turn)
    assert await transcript(c.name) == [sessiond.user_message("hi"), sessiond.assistant_message("Half")]


async def test_a_tool_does_not_get_the_results_of_calls_inside_another(chat, refund, refunds):
    script = Script("One.", "Two.")

    @tool
    async def settle(order: str) -> str:
        """Settle an order."""
        if order == "b":
            interrupt("fine?")
        await refund.ainvoke({"order": "fee"})
        return (await script.model.ainvoke("write")).text

    async def node(_):
        return {"messages": [AIMessage(" ".join([await settle.ainvoke({"order": order}) for order in "ab"]))]}

    async with chat(sequence(node)) as c:
        await c.say("hi")
        await c.reply({"fine?": "yes"})
    assert (c.answer, refunds) == ("One. Two.", ["fee", "fee"])


def test_mistakes_are_named():
    class State(TypedDict):
        count: int

    with pytest.raises(TypeError, match="compiled"):
        durable_graph(StateGraph(MessagesState))
    with pytest.raises(ValueError, match="pass `input`"):
        durable_graph(sequence(lambda _: None, state=State))
    with pytest.raises(ValueError, match="interrupt_after"):
        durable_graph(sequence(echo, interrupt_after=["node0"]))
    with pytest.raises(TypeError, match="repeatable"):
        durable_graph(sequence(echo), repeatable="lookup")
