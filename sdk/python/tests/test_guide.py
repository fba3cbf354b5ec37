"""The examples of docs/python.md, taken from the page."""

import asyncio
import os
import re
import signal
import textwrap
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

import sessiond
from conftest import ROOT

BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
IMPORTS = [asyncio, signal, sessiond, asynccontextmanager, AsyncIterator]


def example(text):
    [block] = (block for block in BLOCKS if text in block)
    return block


async def run(block, **names):
    """Run a block as the body of a function, and return what it returns, or else its variables."""
    names |= {imported.__name__: imported for imported in IMPORTS}
    exec(f"async def body():\n{textwrap.indent(block, '    ')}\n    return locals()", names)
    return await names["body"]()


@asynccontextmanager
async def running(coroutine):
    """Run a worker beside the test, which fails at once if the worker does."""
    async with asyncio.TaskGroup() as group:
        task = group.create_task(coroutine)
        yield task
        task.cancel()


@pytest.fixture
def url(serve, monkeypatch):
    """A server for each test, since the page's ids are fixed."""
    with serve() as (_, address):
        monkeypatch.setenv("SESSIOND_URL", f"http://{address}")
        yield f"http://{address}"


def test_every_block_is_run():
    texts = re.findall(r'example\("(.+?)"\)', Path(__file__).read_text())
    assert {example(text) for text in texts} == set(BLOCKS)


async def test_callers_and_a_worker(url, client, transcript, capsys):
    connect = re.sub(r"http://[\d.:]+", url, example("one gateway or several"))
    call = textwrap.indent(example("client.events("), "    ")
    async with running(run(example("add_signal_handler"), client=client)) as worker:
        await run(connect + call, request_id="r1")
        await asyncio.to_thread(exec, example("BlockingClient"), {"sessiond": sessiond})
        os.kill(os.getpid(), signal.SIGTERM)
        await worker
    assert "HELLOHELLO\n" in re.sub(r"time=.*\n", "", capsys.readouterr().out)
    assert await transcript("s1") == 2 * [sessiond.user_message("hello"), sessiond.assistant_message("HELLO")]


async def test_a_conversation_with_a_compaction(client, transcript):
    async def summarize(messages):
        return f'"{len(messages)} messages"'

    async def handler(turn):
        turn.history.append("1", "2", "3", "4", (await turn.get_file(turn.input)).decode())
        await run(example("should_compact"), turn=turn, count_tokens=len, summarize=summarize)

    worker = sessiond.Worker(client, "chat", budget=sessiond.ExecutionBudget(compaction_token_threshold=5))
    async with running(worker.run(handler)):
        shown = await run(example("list_records_page"), client=client, photo=b"5")
    assert [record.title for record in shown["sidebar"]] == ["Holiday"]
    assert [entry.message for entry in shown["messages"]] == ["1", "2", "3", "4", "5"]
    assert await transcript(shown["fork"].session_id) == ['"3 messages"', "4"]


async def test_a_repeated_request_runs_once(client):
    inputs = []

    async def run_agent(turn):
        inputs.append(turn.input)
        return "done"

    async with sessiond.Worker(client, "chat") as worker:
        names = {"worker": worker, "session_id": "s1", "text": "hello", "request_id": "r1", "run_agent": run_agent}
        assert [await run(example("TurnEndedError"), **names) for _ in range(2)] == ["done", "done"]
    assert inputs == ["hello"]


@pytest.mark.parametrize(("decision", "answer"), [("yes", "Refunded order 7."), ("no", "No refund.")])
async def test_an_approval_and_a_retry(client, transcript, decision, answer):
    questions, refunds, failures = [], [], [RuntimeError("the model is down")]

    @dataclass
    class Plan:
        order: int
        amount: int

    async def plan_refund(text) -> Plan:
        return Plan(7, 30)

    def refund(order, key):
        refunds.append(order)
        return f"order {order}"

    async def write_reply(receipt):
        if failures:
            raise failures.pop()
        return f"Refunded {receipt}."

    async def ask_manager(question):
        questions.append(question)
        return decision

    functions = {"plan_refund": plan_refund, "refund": refund, "write_reply": write_reply}
    async with running(run(example("@sessiond.durable"), client=client, **functions)):
        called = await run(example("ask_manager"), client=client, ask_manager=ask_manager)
    assert (called["turn"].answer, questions) == (answer, ["Refund 30?"])
    assert (refunds, len(await transcript("s4"))) == (([7], 2) if decision == "yes" else ([], 0))


@pytest.mark.parametrize("labels", [{"region": "eu"}, {}])
async def test_runtimes_budgets_and_tasks(client, labels):
    calls, reported = 0, asyncio.Event()

    class Tools(nullcontext):
        def __init__(self, region):
            super().__init__(self)
            self.region = region

        async def search(self):
            return "findings"

    async def call_model(runtime):
        """Finish the first turn and that of the task's report, and no other."""
        nonlocal calls
        calls += 1
        if calls == 2:
            reported.set()
        return SimpleNamespace(prompt_tokens=30_000, completion_tokens=1, final=calls <= 2, text=f"in {runtime.region}")

    async with running(run(example("new_runtime="), client=client, Tools=Tools, call_model=call_model)):
        asked = await client.submit_and_wait("s1", "support", "research", labels=labels)
        assert asked.answer == f"in {labels.get('region', '')}"
        await reported.wait()
        endless = await client.submit_and_wait("s1", "support", "go on")
        assert endless.error.reason == "TOKEN_BUDGET_EXCEEDED"
    assert len([turn async for turn in client.list_turns("s1")]) == 3, "the task's report started another task"
