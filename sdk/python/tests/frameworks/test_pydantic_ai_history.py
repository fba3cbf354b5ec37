"""SessiondHistory, beyond what the shared scenarios show."""

import asyncio
import random
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from pydantic import BaseModel, Field
from pydantic_ai import (
    Agent,
    BinaryContent,
    CallDeferred,
    CompactionPart,
    DeferredToolRequests,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ModelRetry,
    NativeToolCallPart,
    TextPart,
    Tool,
    UserError,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability, CompactionResult, ProcessHistory
from pydantic_ai.models.function import DeltaThinkingPart, DeltaToolCall
from pydantic_models import Script, call, outline

import sessiond
from conftest import running
from sessiond._agent_steps import IN_DOUBT, NOT_RUN
from sessiond._gateways import Gateway
from sessiond.pydantic_ai import SessiondHistory


async def lookup() -> str:
    return "found"


async def refund() -> str:
    return "refunded"


@pytest.fixture
def history(client, name):
    return [SessiondHistory(name, client=client)]


@pytest.fixture
def stored(client, name):
    async def read(view=None, session_id=name):
        texts = [entry.message for entry in await client.read_transcript(session_id, view=view)]
        return ModelMessagesTypeAdapter.validate_json(f"[{','.join(texts)}]")

    return read


@pytest.fixture
def next_run_sees(history):
    async def run():
        await Agent(model := Script("Fine.")).run("next", capabilities=history)
        assert model.saw[0].pop() == "next"
        return model.saw[0]

    return run


@pytest.fixture(params=["outside a turn", "inside a turn"])
def run(request, client, name, history):
    async def run(agent, text, *capabilities, **options):
        if request.param == "outside a turn":
            return await agent.run(text, capabilities=[*history, *capabilities], **options)
        async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, "input"):
            return await agent.run(text, capabilities=[*history, *capabilities], **options)

    return run


async def test_the_transcript_is_the_frameworks_own_history(run, stored, client, name):
    agent = Agent(Script([call("lookup")], "One.", "Two."), tools=[lookup], system_prompt="Hi", instructions="Help.")
    await run(agent, "first")
    result = await run(agent, "second")
    assert await stored() == result.all_messages()
    assert outline(result.new_messages()) == ["second", "Two."]
    assert result.conversation_id == name
    assert (await client.get_record(name)).summary_count == 0


async def test_a_streamed_run_is_stored(history, stored):
    agent = Agent(Script([call("lookup")], "One."), tools=[lookup])
    async with agent.run_stream("first", capabilities=history) as result:
        await result.get_output()
    assert outline(await stored()) == ["first", "lookup()", "lookup: found", "One."]


def shout(messages):
    def loud(part):
        return replace(part, content=part.content.upper()) if isinstance(part, UserPromptPart) else part

    return [replace(message, parts=[*map(loud, message.parts)]) for message in messages]


class Summarize(AbstractCapability):
    async def compact_history(self, ctx, request):
        part = CompactionPart("so far")
        return CompactionResult(messages=[ModelRequest([part]), request.messages[-1]], part=part, handler="test")


@pytest.mark.parametrize(
    ("capability", "options", "context"),
    [
        (ProcessHistory(lambda messages: messages[-3:]), {}, ["second", "lookup()", "lookup: found", "Two."]),
        (ProcessHistory(shout), {}, ["FIRST", "One.", "SECOND", "lookup()", "lookup: found", "Two."]),
        (Summarize(), {"compact": True}, ["so far", "second", "lookup()", "lookup: found", "Two."]),
    ],
    ids=["trimmed", "rewritten", "compacted"],
)
async def test_replaced_history_keeps_its_originals(run, stored, capability, options, context):
    agent = Agent(Script("One.", [call("lookup")], "Two.", "Three."), tools=[lookup])
    await run(agent, "first")
    await run(agent, "second", capability, **options)
    await run(agent, "third")
    assert outline(await stored()) == [*context, "third", "Three."]
    originals = ["first", "One.", "second", "lookup()", "lookup: found", "Two.", "third", "Three."]
    assert outline(await stored(sessiond.View.ALL)) == originals


async def test_a_processor_may_rewrite_more_messages_than_a_summary_holds(history, next_run_sees):
    old = [m for n in range(501) for m in (ModelRequest.user_text_prompt(f"q{n}"), ModelResponse([TextPart("a")]))]
    capabilities = [*history, ProcessHistory(shout)]
    await Agent(Script("One.")).run("first", message_history=old, capabilities=capabilities)
    assert await next_run_sees() == [*outline(shout(old)), "FIRST", "One."]


async def test_runs_at_the_same_time_lose_nothing_and_stay_apart(history, next_run_sees):
    async def meanwhile() -> str:
        await Agent(Script("Two.")).run("second", capabilities=history)
        return "done"

    agent = Agent(Script([call("meanwhile")], "One."), tools=[meanwhile])
    await agent.run("first", capabilities=[*history, ProcessHistory(shout)])
    assert await next_run_sees() == ["first", "meanwhile()", "meanwhile: done", "One.", "second", "Two."]


async def test_a_result_is_kept_if_another_run_has_compacted_its_open_call(history, next_run_sees):
    async def meanwhile() -> str:
        await Agent(Script("Two.")).run("second", capabilities=[*history, ProcessHistory(shout)])
        return "done"

    await Agent(Script([call("meanwhile")], "One."), tools=[meanwhile]).run("first", capabilities=history)
    assert await next_run_sees() == ["FIRST", "meanwhile()", "meanwhile: done", "SECOND", "Two.", "One."]


@pytest.fixture
def paused():
    tools = [lookup, Tool(refund, requires_approval=True)]
    return Agent(
        Script([call("lookup"), call("refund")], "Done."), tools=tools, output_type=[str, DeferredToolRequests]
    )


async def test_a_run_that_paused_is_resumed(run, paused, next_run_sees):
    requests = (await run(paused, "first")).output
    await run(paused, None, deferred_tool_results=requests.build_results(approve_all=True))
    assert await next_run_sees() == ["first", "lookup()", "refund()", "lookup: found", "refund: refunded", "Done."]


async def test_a_new_question_closes_a_pause(run, paused, next_run_sees):
    await run(paused, "first")
    assert sorted((await next_run_sees())[3:]) == ["lookup: found", f"refund: {NOT_RUN}"]


async def test_a_failed_run_tells_which_tools_ran(run, next_run_sees):
    async def breaks() -> str:
        raise OSError("broken")

    tools = [Tool(tool, sequential=True) for tool in (lookup, breaks, refund)]
    with pytest.raises(OSError, match="broken"):
        await run(Agent(Script([call("lookup"), call("breaks"), call("refund")]), tools=tools), "first")
    assert sorted((await next_run_sees())[4:]) == [f"breaks: {IN_DOUBT}", "lookup: found", f"refund: {NOT_RUN}"]


async def test_a_question_is_kept_when_the_run_fails_before_its_model(run, next_run_sees):
    def instructions() -> str:
        raise OSError("broken")

    with pytest.raises(OSError, match="broken"):
        await run(Agent(Script(), instructions=instructions), "first")
    assert await next_run_sees() == ["first"]


async def test_a_cancelled_run_keeps_its_text_but_no_half_of_a_call(history, next_run_sees):
    midway = asyncio.Event()

    async def half():
        yield "Let me"
        yield {1: DeltaThinkingPart(content="Hm")}
        yield {2: DeltaToolCall("lookup", '{"ke', tool_call_id="1")}
        midway.set()
        await asyncio.Event().wait()

    async def listen(ctx, events):
        async for _ in events:
            pass

    task = asyncio.create_task(Agent(Script(half)).run("first", capabilities=history, event_stream_handler=listen))
    await midway.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await next_run_sees() == ["first", "Let me"]


@pytest.mark.parametrize("first_attempt", [[OSError("broken")], ["Lost."]], ids=["unanswered", "answered"])
async def test_another_attempt_goes_on_from_the_stored_question(client, name, history, stored, first_attempt):
    model = Script([call("lookup")], *first_attempt, "Done.")

    async def handler(turn):
        answer = (await Agent(model, tools=[lookup]).run(turn.input, capabilities=history)).output
        assert answer == "Done."
        return answer

    async with running(client, name, handler):
        failed = await client.submit_and_wait(name, name, "first")
        retry = await client.retry(name, failed.turn_id)
        assert (await client.wait(name, retry.turn_id)).answer == "Done."
    assert model.saw[-1] == ["first", "lookup()", "lookup: found"]
    assert outline(await stored(sessiond.View.ALL)) == ["first", "lookup()", "lookup: found", "Done."]


@pytest.mark.parametrize("reused", [False, True], ids=["gone", "its id in use again"])
async def test_a_run_does_not_bring_back_its_deleted_session(client, name, history, stored, reused):
    async def delete() -> None:
        await client.delete_record(name)
        if reused:
            await Agent(Script("Two.")).run("second", capabilities=history)

    with pytest.raises(sessiond.SessionNotFoundError):
        await Agent(Script([call("delete")], "Done."), tools=[delete]).run("first", capabilities=history)
    if reused:
        assert outline(await stored()) == ["second", "Two."]
    else:
        with pytest.raises(sessiond.SessionNotFoundError):
            await client.get_record(name)


async def test_a_second_history_is_refused(history):
    result = await Agent(Script("One.")).run("first", capabilities=history)
    with pytest.raises(UserError, match="without `message_history`"):
        await Agent(Script()).run("second", message_history=result.all_messages(), capabilities=history)
    with pytest.raises(UserError, match="one SessiondHistory"):
        await Agent(Script(), capabilities=history).run("second", capabilities=[SessiondHistory("other")])


async def test_a_foreign_message_is_named(client, name, history):
    await client.write_record(name, name, messages=[sessiond.user_message("hello")])
    with pytest.raises(ValueError, match="message 1 is not one of Pydantic AI's"):
        await Agent(Script()).run("first", capabilities=history)


async def test_a_retried_tool_and_structured_output_are_stored(run, stored):
    class Reply(BaseModel):
        total: int

    async def picky() -> str:
        raise ModelRetry("not so")

    model = Script([call("picky")], [call("final_result", total="many")], [call("final_result", total=2)], "Fine.")
    result = await run(Agent(model, tools=[picky], output_type=Reply), "first")
    assert result.output == Reply(total=2)
    assert outline(await stored())[:3] == ["first", "picky()", "picky: not so"]
    await run(Agent(model), "next")
    assert model.saw[-1] == [*outline(result.all_messages()), "next"]


async def test_a_later_run_brings_the_result_of_a_deferred_call(run, next_run_sees):
    async def export() -> str:
        raise CallDeferred

    agent = Agent(Script([call("export")], "Done."), tools=[export], output_type=[str, DeferredToolRequests])
    requests = (await run(agent, "first")).output
    await run(agent, None, deferred_tool_results=requests.build_results(calls={"export": "ready"}))
    assert await next_run_sees() == ["first", "export()", "export: ready", "Done."]


async def test_a_delegate_keeps_its_messages_to_itself(run, stored):
    async def billing() -> str:
        return (await Agent(Script([call("refund")], "Refunded."), tools=[refund]).run("refund it")).output

    await run(Agent(Script([call("billing")], "Done."), tools=[billing]), "first")
    assert outline(await stored()) == ["first", "billing()", "billing: Refunded.", "Done."]


async def test_an_inline_photo_comes_back_the_same(run, stored):
    photo = BinaryContent(random.Random(1).randbytes(3_500_000), media_type="image/jpeg")

    async def camera() -> BinaryContent:
        return photo

    await run(Agent(Script([call("camera")], "A cat."), tools=[camera]), ["first", photo])
    question, _, result, _ = await stored()
    assert [question.parts[0].content[1].data, result.parts[0].content.data] == [photo.data] * 2


class Order(BaseModel):
    order_id: int = Field(serialization_alias="orderId")


@pytest.mark.parametrize("value", [Order(order_id=7), date(2030, 1, 2), b"\xff\0"], ids=["alias", "date", "bytes"])
async def test_a_later_run_is_shown_a_result_as_the_first_was(history, stored, client, name, value):
    agent = Agent(Script([call("give")], "Done."), tools=[Tool(lambda: value, name="give")])
    first = (await agent.run("first", capabilities=history)).all_messages()
    assert (await stored())[2].parts[0].model_response_str() == first[2].parts[0].model_response_str()
    assert (await client.get_record(name)).summary_count == 0


async def test_half_of_a_surrogate_pair_does_not_spoil_the_session(run, next_run_sees):
    await run(Agent(Script("One\ud83d")), "first\0\ude00")
    assert await next_run_sees() == ["first\0\ufffd", "One\ufffd"]


async def test_a_new_question_may_follow_a_response_that_the_provider_has_paused(history, next_run_sees, client, name):
    paused = ModelResponse([TextPart("Let me see."), NativeToolCallPart("web_search", {"q": "7"})], state="suspended")
    messages = ModelRequest.user_text_prompt("first"), paused
    texts = [ModelMessagesTypeAdapter.dump_json([message]).decode()[1:-1] for message in messages]
    await client.write_record(name, name, messages=texts)
    assert await next_run_sees() == ["first", "Let me see."]


async def test_a_run_that_its_caller_leaves_tells_that_its_calls_did_not_run(history, next_run_sees):
    async with Agent(Script([call("lookup")]), tools=[lookup]).iter("first", capabilities=history) as nodes:
        async for node in nodes:
            if Agent.is_call_tools_node(node):
                break
    assert await next_run_sees() == ["first", "lookup()", f"lookup: {NOT_RUN}"]


async def test_a_cancellation_does_not_lose_the_write_under_way(run, next_run_sees, monkeypatch):
    runs = []

    def cancel_at_the_result(method):
        async def send(gateway, request, **options):
            if runs and any("found" in message for message in request.messages):
                runs.pop().cancel()
                await asyncio.sleep(0)
                await asyncio.sleep(0)  # the run has heard of it
            return await method(gateway, request, **options)

        send.__name__ = method.__name__
        monkeypatch.setattr(Gateway, method.__name__, send)

    cancel_at_the_result(Gateway.write_record)
    cancel_at_the_result(Gateway.append)
    runs.append(task := asyncio.create_task(run(Agent(Script([call("lookup")]), tools=[lookup]), "first")))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await next_run_sees() == ["first", "lookup()", "lookup: found"]


@pytest.fixture
def program(url, name):
    async def run(program):
        command = sys.executable, Path(__file__).with_name("pydantic_writers.py"), url, program, name
        process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        output, _ = await process.communicate()
        assert process.returncode == 0
        return output

    return run


def exchange(text):
    return [text, "echo()", f"echo: {text}", f"{text}!"]


async def test_processes_that_write_one_new_session_lose_nothing(program, next_run_sees):
    await program("together")
    seen = await next_run_sees()
    questions = seen[::4]
    assert seen == [line for text in questions for line in exchange(text)]
    assert sorted(questions, key=lambda text: text[0]) == [f"{writer}{n}" for writer in "abc" for n in range(4)]


async def test_a_process_that_dies_leaves_the_old_history_or_the_new(program, stored, name):
    last = int(await program("killed"))
    histories = [outline(await stored(session_id=f"{name}-{writes}")) for writes in range(1, last + 1)]
    old = [exchange("old") + exchange("new")[:count] for count in range(5)]
    assert histories == [*old, exchange("new"), exchange("new")]
