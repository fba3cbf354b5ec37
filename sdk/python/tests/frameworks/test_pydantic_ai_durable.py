"""durable_agent, beyond what the shared scenarios and the framework's own suite show."""

import asyncio
import json
import random
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count

import httpx
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel, Field
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    ExternalToolset,
    FunctionToolset,
    ImageUrl,
    InstrumentationSettings,
    ModelHTTPError,
    ModelResponse,
    ModelRetry,
    RunContext,
    TextPart,
    Tool,
    ToolDefinition,
    ToolReturn,
    UsageLimits,
)
from pydantic_ai.capabilities import AbstractCapability, Instrumentation, ModelFallback, ProcessHistory
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.toolsets import AbstractToolset, CombinedToolset
from pydantic_models import Script, call

import sessiond
from conftest import running
from sessiond._agent_steps import IN_DOUBT, NOT_RUN
from sessiond.pydantic_ai import SessiondDurability, SessiondHistory, durable_agent

DOWN = ModelHTTPError(503, "script")


class Chat:
    def __init__(self, client, name):
        self.client, self.name = client, name

    async def ask(self, text="first"):
        return await self.client.submit_and_wait(self.name, self.name, text)

    async def approve(self, turn, answer="yes"):
        assert turn.state == sessiond.TurnState.SUSPENDED, turn.error
        for wait in turn.waits:
            resumed = await self.client.answer(self.name, turn.turn_id, wait.name, answer)
        return await self.client.wait(self.name, resumed.turn_id)

    async def retry(self, turn):
        assert turn.state in (sessiond.TurnState.FAILED, sessiond.TurnState.INTERRUPTED)
        return await self.client.wait(self.name, (await self.client.retry(self.name, turn.turn_id)).turn_id)

    async def stop_at(self, event):
        turn = await self.client.submit(self.name, self.name, "first")
        await event.wait()
        await self.client.interrupt(self.name)
        return await self.client.wait(self.name, turn.turn_id)

    async def text(self, turn):
        events = self.client.events(self.name, turn_id=turn.turn_id, follow=sessiond.Follow.TO_END)
        return "".join([event.data async for event in events if event.kind == sessiond.EventKind.DATA])

    async def usage(self):
        turns = [turn async for turn in self.client.list_turns(self.name)]
        return sum(t.usage.iterations for t in turns if t.usage), sum(t.usage.total_tokens for t in turns if t.usage)


@pytest.fixture
def serve_chat(client, name):
    @asynccontextmanager
    async def serve(handler):
        async with running(client, name, handler):
            yield Chat(client, name)

    return serve


@pytest.fixture
def ran():
    return []


@pytest.fixture
def tool(ran):
    def make(name, **options):
        async def function() -> str:
            ran.append(name)
            return "ok"

        return Tool(function, name=name, **options)

    return make


class OwnToolset(AbstractToolset):
    """A toolset of none of the framework's kinds. Only the copy that it makes for a run has tools."""

    id = None

    def __init__(self, tools, ready=False):
        self._given, self._tools = tools, FunctionToolset(tools if ready else [])

    async def for_run(self, ctx):
        return OwnToolset(self._given, ready=True)

    async def get_tools(self, ctx):
        return await self._tools.get_tools(ctx)

    async def call_tool(self, name, tool_args, ctx, tool):
        return await self._tools.call_tool(name, tool_args, ctx, (await self.get_tools(ctx))[name])


async def test_every_kind_of_toolset_runs_once_with_or_without_an_id(serve_chat, tool, ran):
    class Adds(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return CombinedToolset([toolset, FunctionToolset([tool("added")])])

    names = ["plain", "own", "dynamic1", "dynamic2", "for_run", "added"]
    model = Script([call(name) for name in names], DOWN, "Done.")
    agent = Agent(model, toolsets=[FunctionToolset([tool("plain")]), OwnToolset([tool("own")])], capabilities=[Adds()])
    agent.toolset(lambda ctx: FunctionToolset([tool("dynamic1")]))
    agent.toolset(id="dynamic2")(lambda ctx: FunctionToolset([tool("dynamic2")]))
    async with serve_chat(durable_agent(agent, toolsets=[FunctionToolset([tool("for_run")])])) as chat:
        failed = await chat.ask()
        steps = [step.name async for step in chat.client.list_steps(chat.name, failed.turn_id)]
        assert (await chat.retry(failed)).answer == "Done."
    assert sorted(step for step in steps if step.startswith("tool:")) == sorted(f"tool:1:{name}" for name in names)
    assert sorted(ran) == sorted(names)
    assert model.saw[-1][-len(names) :] == [f"{name}: ok" for name in names]
    assert agent.name is None
    assert SessiondDurability.from_agent(agent) is None


async def test_the_tools_of_mcp_servers_run_once_with_or_without_an_id(serve_chat, tool, ran):
    from fastmcp.server import FastMCP  # slow to import
    from pydantic_ai.mcp import MCPToolset

    def server(name, **options):
        mcp = FastMCP(name)
        mcp.tool(tool(name).function, name=name)
        return MCPToolset(mcp, **options)

    model = Script([call("a"), call("b"), call("c")], [call("b")], "Done.")
    asks = server("b").approval_required(lambda ctx, tool_def, args: ctx.run_step == 2)
    async with serve_chat(durable_agent(Agent(model, toolsets=[server("a"), asks, server("c", id="c")]))) as chat:
        assert (await chat.approve(await chat.ask())).answer == "Done."
    assert sorted(ran) == ["a", "b", "b", "c"]
    assert model.saw[-1][4:] == ["a: ok", "b: ok", "c: ok", "b()", "b: ok"]


async def test_a_tool_asks_for_its_own_approval(serve_chat, ran, client, name):
    async def refund(ctx: RunContext, amount: int) -> str:
        ran.append(ctx.tool_call_approved)
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        return "refunded"

    model = Script([call("refund", amount=40)], DOWN, "Done.")
    async with serve_chat(durable_agent(Agent(model, tools=[refund]), for_owner=True)) as chat:
        turn = await chat.ask()
        [wait] = turn.waits
        assert (wait.name, wait.for_owner) == ("approve:1:refund", True)
        assert json.loads(wait.question) == {"tool": "refund", "arguments": {"amount": 40}}
        before = await client.read_transcript(name, view=sessiond.View.ALL)
        assert (await chat.retry(await chat.approve(turn))).answer == "Done."
    assert ran == [False, True]
    assert (await client.read_transcript(name, view=sessiond.View.ALL))[:2] == before, "a replay rewrites nothing"


async def test_the_next_turn_closes_open_calls_from_the_journal(serve_chat, tool, client, name):
    photo, waiting = BinaryContent(b"\xff\xd8", media_type="image/jpeg"), asyncio.Event()

    async def rich() -> ToolReturn:
        return ToolReturn("a photo", content=[photo])

    async def picky() -> str:
        raise ModelRetry("not so")

    async def asks() -> str:
        raise ApprovalRequired

    class Stall(AbstractCapability):
        """Keeps each result from the history, as a crash would."""

        async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
            with suppress(Exception):
                if call.tool_name != "late":
                    await handler(args)
            if next(stalled) == 4:
                waiting.set()
            await asyncio.Event().wait()

    stalled = count(1)
    model = Script([call(name) for name in ("rich", "picky", "asks", "late")], "Done.")
    agent = Agent(model, tools=[rich, picky, asks, tool("late")], capabilities=[Stall()])
    async with serve_chat(durable_agent(agent)) as chat:
        await chat.stop_at(waiting)
        await chat.ask("next")
    results = ["rich: a photo", "picky: not so", f"asks: {NOT_RUN}", f"late: {NOT_RUN}"]
    assert model.saw[-1][5:9] == results
    assert "image/jpeg" in model.saw[-1][9]


@pytest.mark.parametrize(("repeatable", "result"), [([], IN_DOUBT), (["slow"], IN_DOUBT), (["crm_slow"], "ok")])
async def test_a_tool_in_doubt_runs_again_only_if_it_is_repeatable_by_its_full_name(serve_chat, repeatable, result):
    started = asyncio.Event()

    async def slow() -> str:
        if not started.is_set():
            started.set()
            await asyncio.Event().wait()
        return "ok"

    model = Script([call("crm_slow")], "Done.")
    agent = Agent(model, toolsets=[FunctionToolset([slow]).prefixed("crm")])
    async with serve_chat(durable_agent(agent, repeatable=repeatable)) as chat:
        await chat.retry(await chat.stop_at(started))
    assert model.saw[-1][-1] == f"crm_slow: {result}"


async def test_a_delegates_calls_are_steps_and_its_approvals_waits(serve_chat, tool, ran):
    inner = Script([call("lookup")], [call("refund")], "Refunded.")
    clerk = Agent(inner, tools=[tool("lookup"), tool("refund", requires_approval=True)])

    async def billing(ctx: RunContext) -> str:
        return (await clerk.run("refund it", usage=ctx.usage)).output

    model = Script([call("billing")], [call("lookup")], "Done.")
    agent = Agent(model, tools=[billing, tool("lookup")])
    async with serve_chat(durable_agent(agent, delegates={"billing": clerk})) as chat:
        first = await chat.ask()
        assert (await chat.approve(first)).answer == "Done."
        assert await chat.text(first) == "Done."
        assert (await chat.usage())[0] == 6
    assert ran == ["lookup", "refund", "lookup"]
    assert model.saw[1][-1] == "billing: Refunded."


async def test_an_agent_inside_a_tools_step_counts_once_and_against_the_limits(serve_chat, tool):
    async def billing(ctx: RunContext) -> str:
        return (await Agent(Script("Refunded.")).run("refund it", usage=ctx.usage)).output

    agent = Agent(Script([call("billing")], [call("pay")]), tools=[billing, tool("pay", requires_approval=True)])
    async with serve_chat(durable_agent(agent, stream=False, usage_limits=UsageLimits(request_limit=3))) as chat:
        assert "request_limit of 3" in (await chat.approve(await chat.ask())).error.message
        assert await chat.usage() == (3, 33)


async def test_a_retry_keeps_to_the_fallback_that_later_steps_rest_on(serve_chat, tool, ran):
    model, fallback = Script(DOWN, OSError("broken"), "Done."), Script([call("lookup")])
    agent = Agent(model, tools=[tool("lookup")], capabilities=[ModelFallback(fallback)])
    async with serve_chat(durable_agent(agent)) as chat:
        assert (await chat.retry(await chat.ask())).answer == "Done."
    assert model.saw[-1] == ["first", "lookup()", "lookup: ok"]
    assert ran == ["lookup"]


async def test_a_hook_gets_a_tools_own_error_on_replay_too(serve_chat, tool):
    class SoldOutError(Exception):
        def __init__(self, *, item):
            super().__init__(f"no {item}")
            self.item = item

    async def order() -> str:
        raise SoldOutError(item="tea")

    class Explain(AbstractCapability):
        async def on_tool_execute_error(self, ctx, *, call, tool_def, args, error):
            assert type(error) is SoldOutError
            return f"{error}, so offer no {error.item}"

    model = Script([call("order"), call("pay")], "Done.")
    agent = Agent(model, tools=[order, tool("pay", requires_approval=True)], capabilities=[Explain()])
    async with serve_chat(durable_agent(agent)) as chat:
        assert (await chat.approve(await chat.ask())).answer == "Done."
    assert "order: no tea, so offer no tea" in model.saw[-1]


async def test_a_processed_history_survives_a_wait(serve_chat, tool, transcript, client, name):
    model = Script("One.", [call("pay")], "Two.", "Three.")
    trim = ProcessHistory(lambda messages: messages[-3:])
    agent = Agent(model, tools=[tool("pay", requires_approval=True)], capabilities=[trim])
    async with serve_chat(durable_agent(agent)) as chat:
        await chat.ask()
        await chat.approve(await chat.ask("second"))
    assert len(await transcript(name)) == 4
    assert len(await client.read_transcript(name, view=sessiond.View.ALL)) == 6


async def test_options_come_from_the_turn_and_structured_output_is_json(serve_chat, name):
    @dataclass
    class Reply:
        text: str

    async def whose(ctx: RunContext[str]) -> str:
        return ctx.deps

    async def options(turn):
        return {"deps": turn.session_id}

    model = Script([call("whose")], [call("final_result", text="é")])
    agent = Agent(tools=[whose], deps_type=str, output_type=Reply)
    async with serve_chat(durable_agent(agent, model=model, options=options, stream=False)) as chat:
        turn = await chat.ask()
        assert turn.answer == await chat.text(turn) == '{"text":"é"}'
    assert model.saw[-1][-1] == f"whose: {name}"


async def test_a_handler_of_ones_own_runs_several_agents(serve_chat, tool, ran):
    def agent(name, *replies):
        tools = [tool("pay", requires_approval=True)]
        return Agent(Script(*replies), name=name, tools=tools, capabilities=[SessiondDurability()])

    planner, payer = agent("planner", "Plan.", "Outside."), agent("payer", [call("pay")], "Paid.")

    @sessiond.durable
    async def handler(turn):
        plan = await planner.run(turn.input)
        return (await payer.run(plan.output, capabilities=[SessiondHistory(turn.session_id)])).output

    async with serve_chat(handler) as chat:
        assert (await chat.approve(await chat.ask())).answer == "Paid."
    assert ran == ["pay"]
    assert (await planner.run("anywhere")).output == "Outside."


@pytest.mark.parametrize("option", ["message_history", "dep", "repeatable"])
def test_a_wrong_option_is_refused_at_once(option):
    with pytest.raises(TypeError, match=option):
        durable_agent(Agent(Script()), **{option: "text"})


async def test_an_approval_shows_the_arguments_that_the_tool_will_get(serve_chat):
    async def refund(amount: int, currency: str = "EUR") -> str:
        return f"{amount} {currency}"

    class InCents(AbstractCapability):
        async def after_tool_validate(self, ctx, *, call, tool_def, args):
            return {**args, "amount": args["amount"] * 100}

    model = Script([call("refund", amount="40")], "Done.")
    agent = Agent(model, tools=[Tool(refund, requires_approval=True)], capabilities=[InCents()])
    async with serve_chat(durable_agent(agent)) as chat:
        await chat.approve(turn := await chat.ask())
    assert json.loads(turn.waits[0].question)["arguments"] == {"amount": 4000, "currency": "EUR"}
    assert model.saw[-1][-1] == "refund: 4000 EUR"


@pytest.fixture
def deferring(ran):
    async def export(year: int) -> str:
        ran.append("export")
        raise CallDeferred

    model = Script([call("export", year=2030), call("locate")], "Done.")
    return Agent(model, tools=[export], toolsets=[ExternalToolset([ToolDefinition(name="locate")])])


async def test_a_deferred_call_waits_for_its_result(serve_chat, deferring, ran):
    async with serve_chat(durable_agent(deferring)) as chat:
        turn = await chat.ask()
        assert {wait.name: json.loads(wait.question) for wait in turn.waits} == {
            "result:1:export": {"tool": "export", "arguments": {"year": 2030}},
            "result:1:locate": {"tool": "locate", "arguments": {}},
        }
        assert (await chat.approve(turn, "here")).answer == "Done."
    assert deferring.model.saw[-1][3:] == ["export: here", "locate: here"]
    assert ran == ["export"]


async def test_a_stop_keeps_a_deferred_calls_result_and_leaves_the_others_in_doubt(serve_chat, deferring, client, name):
    async with serve_chat(durable_agent(deferring)) as chat:
        turn = await chat.ask()
        await client.answer(name, turn.turn_id, "result:1:export", "here")
        await client.interrupt(name)
        await chat.ask("next")
    assert deferring.model.saw[-1][3:] == ["export: here", f"locate: {IN_DOUBT}", "next"]


async def test_a_replay_does_not_repeat_what_asked_the_model_to_retry(serve_chat, tool, ran):
    async def picky() -> str:
        ran.append("picky")
        raise ModelRetry("not so")

    model = Script([call("picky")], "Rude.", [call("pay")], "Polite.")
    agent = Agent(model, tools=[picky, tool("pay", requires_approval=True)])

    @agent.output_validator
    async def polite(text: str) -> str:
        if text == "Rude.":
            raise ModelRetry("be polite")
        return text

    async with serve_chat(durable_agent(agent)) as chat:
        assert (await chat.approve(await chat.ask())).answer == "Polite."
        assert (await chat.usage())[0] == 4
    assert ran == ["picky", "pay"]
    assert model.saw[-1][:-2] == model.saw[-2]
    assert model.saw[-1][2:4] == ["picky: not so", "Rude."]


class Order(BaseModel):
    order_id: int = Field(serialization_alias="orderId")


RESULTS = {
    "alias": Order(order_id=7),
    "bytes": b"\xff\0",
    "link": ImageUrl("https://photos.example/1", media_type="image/png"),
    "photo": ["a cat", BinaryContent(random.Random(1).randbytes(3_500_000), media_type="image/jpeg")],
}


@pytest.mark.parametrize("kind", RESULTS)
async def test_the_model_is_shown_a_stored_result_as_in_a_plain_run(serve_chat, kind):
    shown = []

    async def reply(messages, info):
        if len(messages) == 1:
            return ModelResponse([call("give")])
        [result] = messages[2].parts[:1]
        shown.append((result.model_response_str(), [(file.identifier, file.media_type) for file in result.files]))
        return ModelResponse([TextPart("Done.")])

    agent = Agent(FunctionModel(reply), tools=[Tool(lambda: RESULTS[kind], name="give")])
    await agent.run("first")
    async with serve_chat(durable_agent(agent, stream=False)) as chat:
        await chat.ask()
        await chat.ask("next")
    assert shown == [shown[0]] * 3


async def test_a_tool_that_catches_its_delegates_error_gets_it_on_replay_too(serve_chat, tool):
    clerk = Agent(Script(DOWN))

    async def billing() -> str:
        try:
            return (await clerk.run("refund it")).output
        except ModelHTTPError as error:
            return f"closed with {error.status_code}"

    model = Script([call("billing")], [call("pay")], "Done.")
    agent = Agent(model, tools=[billing, tool("pay", requires_approval=True)])
    async with serve_chat(durable_agent(agent, delegates={"billing": clerk})) as chat:
        assert (await chat.approve(await chat.ask())).answer == "Done."
    assert model.saw[-1][2] == "billing: closed with 503"


async def test_a_retry_asks_a_delegates_model_again_if_its_error_ended_the_turn(serve_chat):
    clerk = Agent(Script(DOWN, "Refunded."))

    async def billing() -> str:
        return (await clerk.run("refund it")).output

    model = Script([call("billing")], "Done.")
    async with serve_chat(durable_agent(Agent(model, tools=[billing]), delegates={"billing": clerk})) as chat:
        assert (await chat.retry(await chat.ask())).answer == "Done."
    assert model.saw[-1][-1] == "billing: Refunded."


async def test_a_handler_that_catches_an_agents_error_gets_it_on_replay_too(serve_chat, tool):
    first = Agent(Script(DOWN), name="first", capabilities=[SessiondDurability()])
    tools = [tool("pay", requires_approval=True)]
    second = Agent(Script([call("pay")], "Paid."), name="second", tools=tools, capabilities=[SessiondDurability()])

    @sessiond.durable
    async def handler(turn):
        with suppress(ModelHTTPError):
            return (await first.run(turn.input)).output
        return (await second.run(turn.input)).output

    async with serve_chat(handler) as chat:
        assert (await chat.approve(await chat.ask())).answer == "Paid."


async def test_a_call_beside_one_that_failed_does_not_make_the_failure_final(serve_chat, tool):
    failed, other_ran, outcomes = asyncio.Event(), asyncio.Event(), ["ok", OSError("broken")]

    async def flaky() -> str:
        if isinstance(outcome := outcomes.pop(), Exception):
            raise outcome
        return outcome

    class Interleave(AbstractCapability):
        async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
            mine, theirs = (failed, other_ran) if call.tool_name == "flaky" else (other_ran, failed)
            if call.tool_name == "other":
                await theirs.wait()
            try:
                return await handler(args)
            finally:
                mine.set()
                await theirs.wait()

    model = Script([call("flaky"), call("other")], "Done.")
    agent = Agent(model, tools=[flaky, tool("other")], capabilities=[Interleave()])
    async with serve_chat(durable_agent(agent, repeatable=["flaky"])) as chat:
        assert (await chat.retry(await chat.ask())).answer == "Done."
    assert model.saw[-1][3:] == ["flaky: ok", "other: ok"]


async def test_an_agent_inside_a_step_cannot_wait(serve_chat, tool, ran):
    tools = [tool("pay", requires_approval=True)]
    clerk = Agent(Script([call("pay")]), name="clerk", tools=tools, capabilities=[SessiondDurability()])

    async def billing() -> str:
        return (await clerk.run("refund it")).output

    async with serve_chat(durable_agent(Agent(Script([call("billing")]), tools=[billing]))) as chat:
        assert "`delegates`" in (await chat.ask()).error.message
    assert ran == []


async def test_the_history_is_refused_inside_a_step_whose_replay_would_drop_it(serve_chat):
    async def run(turn):
        return (await Agent(Script("One.")).run(turn.input, capabilities=[SessiondHistory(turn.session_id)])).output

    @sessiond.durable
    async def handler(turn):
        return await turn.step("run", run, turn)

    async with serve_chat(handler) as chat:
        assert "a step cannot run an agent with its session's history" in (await chat.ask()).error.message


async def test_a_replayed_model_call_is_traced_once(serve_chat, tool):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(spans := InMemorySpanExporter()))
    traced = Instrumentation(InstrumentationSettings(tracer_provider=provider))
    agent = Agent(Script([call("pay")], "Done."), tools=[tool("pay", requires_approval=True)], capabilities=[traced])
    async with serve_chat(durable_agent(agent)) as chat:
        await chat.approve(await chat.ask())
    names = [span.name.split()[0] for span in spans.get_finished_spans()]
    assert names == ["chat", "invoke_agent", "execute_tool", "chat", "invoke_agent"]


@pytest.mark.parametrize("failing", ["options", "toolset", "system prompt"])
async def test_a_question_that_never_reached_the_agent_is_sent_with_the_next(serve_chat, failing):
    down, midway = set(), asyncio.Event()

    def reach(place, value):
        if place in down:
            raise OSError("down")
        return value

    async def half():
        yield "Let me"
        yield " see"
        midway.set()
        await asyncio.Event().wait()

    model = Script(half, "One.", "Two.")
    agent = Agent(model)
    agent.toolset(per_run_step=False)(lambda ctx: reach("toolset", FunctionToolset()))
    agent.system_prompt(dynamic=True)(lambda: reach("system prompt", "Help."))

    async def lose(text):
        down.add(failing)
        assert (await chat.ask(text)).error.message == "down"
        down.clear()

    async with serve_chat(durable_agent(agent, options=lambda turn: reach("options", {}))) as chat:
        await lose("lost")
        await chat.stop_at(midway)
        await chat.ask("yes")
        await lose("yes")
        await chat.ask("last")
    assert model.saw[-1] == ["Help.", "lost", "first", "Let me see", "yes", "One.", "yes", "last"]


def missing_file():
    raise FileNotFoundError(2, "No such file", "a.txt")


def missing_page():
    httpx.Response(404, request=httpx.Request("GET", "http://127.0.0.1/")).raise_for_status()


def circular():
    error = RuntimeError("broken")
    error.details = {}
    error.details["details"] = error.details
    raise error


@pytest.mark.parametrize(
    ("fail", "explain"),
    [
        (missing_file, lambda error: f"{error.errno} {error.filename} {error}"),
        (missing_page, lambda error: f"{error.response.status_code} {error}"),
        (circular, str),
    ],
    ids=["file", "page", "circular"],
)
async def test_a_hook_finds_the_same_in_an_error_on_replay(serve_chat, tool, fail, explain):
    said = []

    class Explain(AbstractCapability):
        async def on_tool_execute_error(self, ctx, *, call, tool_def, args, error):
            said.append(explain(error))
            return said[-1]

    tools = [Tool(fail, name="order"), tool("pay", requires_approval=True)]
    agent = Agent(Script([call("order"), call("pay")], "Done."), tools=tools, capabilities=[Explain()])
    async with serve_chat(durable_agent(agent)) as chat:
        assert (await chat.approve(await chat.ask())).answer == "Done."
    assert said == [said[0]] * 2
