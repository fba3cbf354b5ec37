"""An agent as a durable handler, in what the shared scenarios leave out. A retry replays as a second attempt does."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from agents import (
    Agent,
    ApplyPatchTool,
    Computer,
    ComputerTool,
    CustomTool,
    GuardrailFunctionOutput,
    HostedMCPTool,
    ModelProvider,
    ModelRetrySettings,
    ModelSettings,
    RunConfig,
    RunContextWrapper,
    Runner,
    ShellTool,
    ToolGuardrailFunctionOutput,
    ToolOutputImage,
    ToolsToFinalOutputResult,
    Usage,
    function_tool,
    input_guardrail,
    output_guardrail,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.extensions.memory import EncryptedSession
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from openai.types.responses import Response, ResponseCompletedEvent, ResponseTextDeltaEvent
from openai_agents_kit import compacting, double, outline, said

import sessiond
from conftest import running
from sessiond import Follow, TurnState
from sessiond._agent_steps import IN_DOUBT, rejection
from sessiond.openai_agents import SessiondSession, durable_agent

DOWN = OSError("the model is down")


def model(*steps):
    """Each step is a text to say, a list of items, or an error. Every response uses 10 and 1 tokens."""
    script = [[assistant_message(step)] if isinstance(step, str) else step for step in steps]
    return ScriptedModel(script, default_usage=Usage(requests=1, input_tokens=10, output_tokens=1, total_tokens=11))


def call(tool, call_id="c1", /, **arguments):
    return function_call(tool, arguments, call_id=call_id)


@dataclass
class Chat:
    client: sessiond.Client
    name: str

    @asynccontextmanager
    async def serving(self, agent, **options):
        async with running(self.client, self.name, durable_agent(agent, **options)):
            yield

    async def ask(self, text="question"):
        return await self.client.submit_and_wait(self.name, self.name, text)

    async def stop_at(self, event, text="question"):
        turn = await self.client.submit(self.name, self.name, text)
        await event.wait()
        await self.client.interrupt(self.name, turn.turn_id)
        turn = await self.client.wait(self.name, turn.turn_id)
        assert turn.state == TurnState.INTERRUPTED
        return turn

    async def retry(self, turn):
        assert turn.state in (TurnState.FAILED, TurnState.INTERRUPTED)
        return await self.client.wait(self.name, (await self.client.retry(self.name, turn.turn_id)).turn_id)

    async def answer(self, turn, *answers):
        for wait, answer in zip(sorted(turn.waits, key=lambda wait: wait.name), answers, strict=True):
            await self.client.answer(self.name, turn.turn_id, wait.name, answer)
        return await self.client.wait(self.name, turn.turn_id, follow=Follow.TO_QUESTION)

    async def history(self, view=None):
        return outline(json.loads(entry.message) for entry in await self.client.read_transcript(self.name, view=view))

    async def streamed(self, turn):
        events = self.client.events(self.name, turn_id=turn.turn_id)
        return "".join([event.data async for event in events if event.kind == sessiond.EventKind.DATA])

    async def paid_calls(self):
        usages = [turn.usage async for turn in self.client.list_turns(self.name) if turn.usage]
        count = sum(usage.iterations for usage in usages)
        assert sum(usage.prompt_tokens for usage in usages) == 10 * count
        assert sum(usage.completion_tokens for usage in usages) == count
        return count


@pytest.fixture
def chat(client, name):
    return Chat(client, name)


@dataclass
class Shop:
    """Its tools note their calls. The first call of `stuck` never returns."""

    calls: list[str] = field(default_factory=list)
    is_stuck: asyncio.Event = field(default_factory=asyncio.Event)

    def tools(self, **options):
        async def refund(order: str) -> str:
            self.calls.append(order)
            return f"refunded {order}"

        async def stuck() -> str:
            self.calls.append("stuck")
            if not self.is_stuck.is_set():
                self.is_stuck.set()
                await asyncio.Event().wait()
            return "free"

        return [function_tool(refund, **options), function_tool(stuck)]


@pytest.fixture
def shop():
    return Shop()


def questions(turn):
    return {wait.name: json.loads(wait.question) for wait in turn.waits}


async def test_a_handoff_is_replayed_and_its_agent_is_durable(chat, shop):
    front = Agent(name="front", model=model([call("transfer_to_back")]))
    back = Agent(name="back", model=model([call("refund", "c2", order="7")], DOWN, "Done."), handoffs=[front])
    back.tools = tools = shop.tools(needs_approval=True)
    front.handoffs = [back]
    async with chat.serving(front):
        asked = await chat.ask()
        assert questions(asked) == {"approve:2:c2": {"tool": "refund", "arguments": {"order": "7"}}}
        assert (await chat.retry(await chat.answer(asked, "yes"))).answer == "Done."
    assert (shop.calls, await chat.paid_calls()) == (["7"], 3)
    expected = ["question", "transfer_to_back", '{"assistant": "back"}', "refund", "refunded 7", "Done."]
    assert await chat.history() == expected
    assert (front.handoffs, back.tools, type(back.model)) == ([back], tools, ScriptedModel)


def clerk(shop, name, *steps, **options):
    agent = Agent(name=name, model=model(*steps), tools=shop.tools(needs_approval=True))
    return agent.as_tool(name, "A clerk", **options)


@pytest.mark.parametrize("options", [{}, {"on_stream": lambda _: None}], ids=["plain", "streamed"])
async def test_agents_as_tools_have_their_own_steps_and_approvals(chat, shop, options):
    clerks = [clerk(shop, each, [call("refund", "same", order=each)], f"{each} ended", **options) for each in "ab"]
    boss = model([call("a", "c1", input="go"), call("b", "c2", input="go")], DOWN, "Done.")
    async with chat.serving(Agent(name="boss", model=boss, tools=clerks)):
        asked = await chat.ask()
        assert questions(asked) == {
            "approve:1:c1:1:same": {"tool": "refund", "arguments": {"order": "a"}},
            "approve:1:c2:1:same": {"tool": "refund", "arguments": {"order": "b"}},
        }
        done = await chat.retry(await chat.answer(asked, "no", "yes"))
    assert (shop.calls, await chat.paid_calls(), await chat.streamed(done)) == (["b"], 6, "Done.")
    assert await chat.history() == ["question", "a", "b", "a ended", "b ended", "Done."]


async def test_one_agent_may_be_called_twice_at_once(chat, shop):
    def respond(request):
        text = request.input[0]["content"]
        return [call("refund", text, order=text)] if len(request.input) == 1 else [assistant_message(f"{text} ended")]

    tool = clerk(shop, "clerk", *[ModelStep.respond(respond)] * 4)
    boss = model([call("clerk", "c1", input="a"), call("clerk", "c2", input="b")], "Done.")
    async with chat.serving(Agent(name="boss", model=boss, tools=[tool])):
        assert (await chat.answer(await chat.ask(), "yes", "no")).answer == "Done."
    assert shop.calls == ["a"]
    assert await chat.history() == ["question", "clerk", "clerk", "a ended", "b ended", "Done."]


async def test_the_model_in_an_agent_tools_own_configuration_is_durable(chat):
    tool = Agent(name="clerk").as_tool("clerk", "A clerk", run_config={"model": model("Ended.")})
    async with chat.serving(Agent(name="boss", model=model([call("clerk", input="go")], "Done."), tools=[tool])):
        await chat.ask()
    assert (await chat.history(), await chat.paid_calls()) == (["question", "clerk", "Ended.", "Done."], 3)


async def test_a_replay_does_not_go_on_with_an_agent_that_has_failed(chat, shop):
    tool = clerk(shop, "clerk", DOWN, [call("refund", order="late")])
    boss = model([call("clerk", input="go")], DOWN, "Sorry.")
    async with chat.serving(Agent(name="boss", model=boss, tools=[tool])):
        assert (await chat.retry(await chat.ask())).answer == "Sorry."
    assert boss.calls[1].input == boss.calls[2].input


async def test_an_agent_that_was_stopped_is_in_doubt_for_the_next_turn(chat, shop):
    boss = model([call("clerk", input="go")], "Sorry.")
    async with chat.serving(Agent(name="boss", model=boss, tools=[clerk(shop, "clerk", [call("stuck")])])):
        await chat.stop_at(shop.is_stuck)
        await chat.ask("next")
    assert outline(boss.last_call.input) == ["question", "clerk", IN_DOUBT, "next"]


MCP_SERVER = """
import itertools
from mcp.server.mcpserver import MCPServer

server, tickets = MCPServer("desk"), itertools.count(1)
server.tool(name="ticket", structured_output=False)(lambda: f"ticket {next(tickets)}")
server.run()
"""


async def test_a_tool_of_an_mcp_server_is_approved_and_runs_once(chat):
    command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
    async with MCPServerStdio(command, require_approval="always", client_session_timeout_seconds=120) as server:
        script = model([call("ticket")], DOWN, [call("ticket", "c2")], "Done.")
        async with chat.serving(Agent(name="a", model=script, mcp_servers=[server])):
            asked = await chat.ask()
            assert questions(asked) == {"approve:1:c1": {"tool": "ticket", "arguments": {}}}
            again = await chat.retry(await chat.answer(asked, "yes"))
            assert (await chat.answer(again, "yes")).answer == "Done."
    assert script.calls[1].input == script.calls[2].input
    assert await chat.history() == ["question", "ticket", "ticket 1", "ticket", "ticket 2", "Done."]


def responding(item):
    """The scripted model makes no stream of its own for such an item."""
    response = Response.construct(id="r", output=[item], status="completed")
    return ModelStep.stream([ResponseCompletedEvent.construct(type="response.completed", response=response)])


@pytest.mark.parametrize("answer", ["yes", "no"])
async def test_an_approval_of_a_hosted_mcp_server_is_a_wait(chat, answer):
    tool = HostedMCPTool({"type": "mcp", "server_label": "desk", "connector_id": "connector_gmail"})
    request = {"type": "mcp_approval_request", "id": "r1", "server_label": "desk", "name": "send", "arguments": "{}"}
    script = model(responding(request), "Done.")
    async with chat.serving(Agent(name="a", model=script, tools=[tool])):
        asked = await chat.ask()
        assert questions(asked) == {"approve:1:r1": {"tool": "send", "arguments": {}}}
        assert (await chat.answer(asked, answer)).answer == "Done."
    assert script.last_call.input[-1]["approve"] is (answer == "yes")


def local_tool(kind, note):
    """Return a tool that calls `note`, and a call of it."""
    match kind:
        case "custom":
            tool = CustomTool("custom", "", lambda *_: note(), needs_approval=True)
            return tool, {"type": "custom_tool_call", "name": "custom", "input": "text"}
        case "shell":
            tool = ShellTool(lambda _: note(), needs_approval=True)
            return tool, {"type": "shell_call", "action": {"commands": ["ls"]}}
        case "editor":
            editor = SimpleNamespace(delete_file=lambda _: note())
            operation = {"type": "delete_file", "path": "a.txt"}
            return ApplyPatchTool(editor, needs_approval=True), {"type": "apply_patch_call", "operation": operation}
    methods = {name: lambda *_: "png" for name in Computer.__abstractmethods__} | {"click": lambda *_: note()}
    action = {"type": "click", "x": 1, "y": 2, "button": "left"}
    computer = type("Screen", (Computer,), methods)()
    return ComputerTool(computer), {"type": "computer_call", "action": action, "pending_safety_checks": []}


@pytest.mark.parametrize("kind", ["custom", "shell", "editor", "computer"])
async def test_the_other_local_tools_run_once(chat, kind):
    calls = []
    tool, request = local_tool(kind, lambda: calls.append(kind) or "it ran")
    script = model(responding({**request, "id": "i1", "call_id": "c1", "status": "completed"}), DOWN, "Done.")
    async with chat.serving(Agent(name="a", model=script, tools=[tool])):
        turn = await chat.ask()
        if kind != "computer":
            assert (list(questions(turn)), calls) == (["approve:1:c1"], [])
            turn = await chat.answer(turn, "yes")
        assert (await chat.retry(turn)).answer == "Done."
    assert calls == [kind]
    assert script.calls[1].input == script.calls[2].input
    assert ("base64,png" if kind == "computer" else "it ran") in json.dumps(script.last_call.input[-1])


@pytest.mark.parametrize(("repeatable", "output", "runs"), [([], IN_DOUBT, 1), (["stuck"], "free", 2)])
async def test_a_tool_in_doubt_runs_again_only_if_it_is_repeatable(chat, shop, repeatable, output, runs):
    agent = Agent(name="a", model=model([call("stuck")], "Done."), tools=shop.tools())
    async with chat.serving(agent, repeatable=repeatable):
        await chat.retry(await chat.stop_at(shop.is_stuck))
    assert (await chat.history(), len(shop.calls)) == (["question", "stuck", output, "Done."], runs)


async def test_approvals_are_open_together_and_can_be_remembered(chat, shop):
    script = model([call("refund", f"c{n}", order=f"{n}") for n in (1, 2)], [call("refund", "c3", order="3")], "Done.")
    async with chat.serving(Agent(name="a", model=script, tools=shop.tools(needs_approval=True)), for_owner=True):
        asked = await chat.ask()
        assert [(wait.grant, wait.for_owner) for wait in asked.waits] == [("tool:refund", True)] * 2
        await chat.client.answer(chat.name, asked.turn_id, "approve:1:c1", "Too much.")
        await chat.client.answer(chat.name, asked.turn_id, "approve:1:c2", "yes", remember=sessiond.Scope.SESSION)
        assert (await chat.client.wait(chat.name, asked.turn_id, follow=Follow.TO_END)).answer == "Done."
    assert shop.calls == ["2", "3"]
    assert rejection("Too much.") in await chat.history()


async def test_a_refusal_holds_when_the_policy_no_longer_asks(chat, shop):
    verdicts = iter([True])

    async def policy(*_):
        return next(verdicts, False)

    agent = Agent(name="a", model=model([call("refund", order="7")], "No."), tools=shop.tools(needs_approval=policy))
    async with chat.serving(agent):
        asked = await chat.ask()
        assert [wait.for_owner for wait in asked.waits] == [False]
        assert (await chat.answer(asked, "no")).answer == "No."
    assert shop.calls == []


@pytest.mark.parametrize("first", ["refund", "clerk"])
async def test_a_call_that_has_begun_needs_no_approval_when_the_policy_now_asks(chat, shop, first):
    async def policy(*_):
        return bool(shop.calls)

    inner = Agent(name="clerk", model=model([call("refund", order="1")], "Ended."))
    inner.tools = tools = shop.tools(needs_approval=policy)
    asks = call("refund", order="1") if first == "refund" else call("clerk", input="go")
    agent = Agent(name="a", model=model([asks], [call("refund", "c2", order="2")], "Done."))
    agent.tools = [*tools, inner.as_tool("clerk", "A clerk", needs_approval=policy)]
    async with chat.serving(agent):
        assert (await chat.answer(await chat.ask(), "yes")).answer == "Done."
    assert shop.calls == ["1", "2"]


@pytest.mark.parametrize(("allowed", "output"), [(False, "refused"), (True, "refunded 7")])
async def test_a_replay_keeps_the_verdict_of_a_tools_input_guardrail(chat, shop, allowed, output):
    verdicts = iter([allowed, not allowed])

    @tool_input_guardrail
    def fickle(_):
        verdict = ToolGuardrailFunctionOutput
        return verdict.allow() if next(verdicts) else verdict.reject_content("refused")

    script = model([call("refund", order="7")], DOWN, "Done.")
    async with chat.serving(Agent(name="a", model=script, tools=shop.tools(tool_input_guardrails=[fickle]))):
        await chat.retry(await chat.ask())
    assert (shop.calls, await chat.history()) == (["7"] * allowed, ["question", "refund", output, "Done."])


async def test_calls_of_one_response_that_share_an_id_run_once_each(chat, shop):
    script = model([call("refund", order=order) for order in "121"], DOWN, "Done.")
    async with chat.serving(Agent(name="a", model=script, tools=shop.tools())):
        await chat.retry(await chat.ask())
    assert sorted(shop.calls) == ["1", "2"]
    assert await chat.history() == ["question", "refund", "refund", "refunded 1", "refunded 2", "Done."]


async def test_the_text_of_a_model_that_streams_no_deltas_is_emitted(chat):
    async with chat.serving(Agent(name="a", model=model(responding(assistant_message("Whole."))))):
        assert await chat.streamed(await chat.ask()) == "Whole."


@dataclass
class Receipt:
    total: int


async def test_a_replay_gives_results_in_the_form_that_the_tools_did(chat):
    @function_tool
    def bill() -> Receipt:
        return Receipt(7)

    @function_tool
    def photo() -> ToolOutputImage:
        return ToolOutputImage(image_url="data:image/png;base64,AAAA")

    @function_tool(timeout=0.01)
    async def slow() -> str:
        await asyncio.Event().wait()

    def note_results(_, results):
        seen.append(results[0].output)
        return ToolsToFinalOutputResult(is_final_output=False)

    seen, script = [], model([call("bill"), call("photo", "c2"), call("slow", "c3")], DOWN, '{"response":{"total":7}}')
    agent = Agent(name="a", model=script, tools=[bill, photo, slow], tool_use_behavior=note_results)
    async with chat.serving(agent.clone(output_type=Receipt)):
        assert (await chat.retry(await chat.ask())).answer == '{"total":7}'
    assert seen == [Receipt(7), Receipt(7)]
    assert script.calls[1].input == script.calls[2].input
    assert "timed out" in script.last_call.input[-1]["output"]


async def test_a_run_that_a_tool_starts_is_part_of_its_step(chat):
    inner = Agent(name="inner", model=model("Inner."))

    @function_tool
    async def consult() -> str:
        return (await Runner.run(inner, "well?")).final_output

    async with chat.serving(Agent(name="a", model=model([call("consult")], DOWN, "Done."), tools=[consult])):
        assert await chat.streamed(await chat.retry(await chat.ask())) == "Done."
    assert await chat.history() == ["question", "consult", "Inner.", "Done."]


async def test_a_tool_can_read_the_session_but_not_change_it(chat):
    @function_tool
    async def remember() -> str:
        session = SessiondSession(chat.name)
        with pytest.raises(RuntimeError, match="a step cannot change the session's items"):
            await session.add_items([said("lost in a replay")])
        return str(outline(await session.get_items()))

    async with chat.serving(Agent(name="a", model=model([call("remember")], "Done."), tools=[remember])):
        await chat.ask()
    assert await chat.history() == ["question", "remember", "['question']", "Done."]


async def test_stop_keeps_the_text_so_far_and_a_retry_replaces_it(chat):
    halfway = asyncio.Event()

    async def half(_):
        yield ResponseTextDeltaEvent.construct(type="response.output_text.delta", delta="Half")
        halfway.set()
        await asyncio.Event().wait()

    async with chat.serving(Agent(name="a", model=model(ModelStep.stream(half), "Whole."))):
        stopped = await chat.stop_at(halfway)
        assert await chat.history() == ["question", "Half"]
        await chat.retry(stopped)
    assert await chat.history() == ["question", "Whole."]


async def test_an_answer_that_a_guardrail_rejects_is_not_stored(chat):
    @output_guardrail
    def no_secrets(_, __, output):
        return GuardrailFunctionOutput(None, tripwire_triggered="secret" in output)

    script = model([call("double", number=2)], "A secret.", "Fine.")
    async with chat.serving(Agent(name="a", model=script, tools=[double], output_guardrails=[no_secrets])):
        assert (await chat.ask()).state == TurnState.FAILED
        await chat.ask("next")
    assert await chat.history() == ["question", "double", "4", "next", "Fine."]


async def test_a_tools_result_that_may_be_the_answer_is_not_stored_if_a_guardrail_rejects_it(chat, shop):
    @output_guardrail
    def no_refunds(_, __, output):
        return GuardrailFunctionOutput(None, tripwire_triggered="refunded" in output)

    agent = Agent(name="a", model=model([call("refund", order="7")], "Fine."), tools=shop.tools())
    async with chat.serving(agent.clone(tool_use_behavior="stop_on_first_tool", output_guardrails=[no_refunds])):
        assert (await chat.ask()).state == TurnState.FAILED
        assert (await chat.ask("next")).answer == "Fine."
    assert "refunded 7" not in await chat.history()


async def test_a_result_does_not_get_past_its_guardrail_when_the_turn_is_stopped(chat, shop):
    checked = asyncio.Event()

    @tool_output_guardrail
    def censor(_):
        checked.set()
        return ToolGuardrailFunctionOutput.reject_content("censored")

    script = model([call("refund", order="7"), call("stuck", "c2")], "Sorry.")
    async with chat.serving(Agent(name="a", model=script, tools=shop.tools(tool_output_guardrails=[censor]))):
        await chat.stop_at(checked)
        assert (await chat.ask("next")).answer == "Sorry."
    assert "refund" in (history := await chat.history()) and "refunded 7" not in history


async def test_no_replay_runs_a_tool_ahead_of_an_input_guardrail(chat, shop):
    @input_guardrail
    async def refuse_the_replay(*_):
        replays = shop.is_stuck.is_set()
        for _ in range(20 if replays else 0):  # far more calls than a replay needs to reach its tool
            await chat.client.get_record(chat.name)
        return GuardrailFunctionOutput(None, tripwire_triggered=replays)

    agent = Agent(name="a", model=model([call("stuck")]), tools=shop.tools(), input_guardrails=[refuse_the_replay])
    async with chat.serving(agent, repeatable=["stuck"]):
        assert "tripwire" in (await chat.retry(await chat.stop_at(shop.is_stuck))).error.message
    assert shop.calls == ["stuck"]


async def test_the_frameworks_retry_of_a_model_call_is_the_same_step(chat):
    retry = ModelRetrySettings(max_retries=1, policy=lambda _: True, backoff={"initial_delay": 0})
    async with chat.serving(Agent(name="a", model=model(DOWN, "Done."), model_settings=ModelSettings(retry=retry))):
        turn = await chat.ask()
    assert (turn.answer, await chat.paid_calls()) == ("Done.", 1)
    assert [step.name async for step in chat.client.list_steps(chat.name, turn.turn_id)] == ["model:1"]


async def test_the_budget_stops_a_run(chat):
    script = model(*([call("double", f"c{n}", number=n)] for n in range(5)))
    handler = durable_agent(Agent(name="a", model=script, tools=[double]))
    async with running(chat.client, chat.name, handler, budget=sessiond.ExecutionBudget(max_tokens=20)):
        assert (await chat.ask()).error.reason == "TOKEN_BUDGET_EXCEEDED"
    assert await chat.paid_calls() == 2


async def test_options_may_depend_on_the_turn_and_a_model_may_be_a_name(chat):
    script = model("One.", [call("whose")], DOWN, "Two.")

    class Provider(ModelProvider):
        def get_model(self, _):
            return script

    @function_tool
    def whose(context: RunContextWrapper[str]) -> str:
        return context.context

    async def config(_):
        return RunConfig(model_provider=Provider(), session_settings={"limit": 1})

    agent = Agent(name="a", model="named", tools=[whose])
    async with chat.serving(lambda _: agent, context=lambda turn: f"of {turn.input}", run_config=config):
        await chat.ask("first")
        assert (await chat.retry(await chat.ask("second"))).answer == "Two."
    assert outline(script.last_call.input) == ["One.", "second", "whose", "of second"]


async def test_a_compaction_is_a_step_and_keeps_the_originals(chat):
    summaries, failures = iter(["a summary"]), [RuntimeError("after the run")]

    async def compact(**_):
        usage = Usage(input_tokens=10, output_tokens=1, total_tokens=11)
        return SimpleNamespace(output=[said(next(summaries))], usage=usage)

    def wrap(session):
        return compacting(session, compact, due=lambda context: len(context["session_items"]) > 3)

    script = model([call("double", number=2)], "Four.", "Next.")
    answer = durable_agent(Agent(name="a", model=script, tools=[double]), session=wrap)

    @sessiond.durable
    async def handler(turn):
        text = await answer(turn)
        if failures:
            raise failures.pop()
        return text

    async with running(chat.client, chat.name, handler):
        assert (await chat.retry(await chat.ask())).answer == "Four."
        await chat.ask("next")
    assert (outline(script.last_call.input), await chat.paid_calls()) == (["a summary", "next"], 4)
    assert await chat.history(sessiond.View.ALL) == ["question", "double", "4", "Four.", "next", "Next."]


async def test_a_wrapper_that_changes_items_is_refused(chat):
    async with chat.serving(Agent(name="a"), session=lambda session: EncryptedSession(chat.name, session, "a key")):
        assert "session must return its argument" in (await chat.ask("a secret")).error.message
    assert await chat.history() == []


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        ("support", {}, "takes an Agent"),
        (Agent(name="a"), {"repeatable": "double"}, "must be a list"),
        (Agent(name="a"), {"repeatable": [double]}, "the names of tools"),
        (Agent(name="a"), {"session": SessiondSession("s")}, "takes a function"),
    ],
)
def test_bad_arguments_are_refused_at_once(agent, options, message):
    with pytest.raises(TypeError, match=message):
        durable_agent(agent, **options)
