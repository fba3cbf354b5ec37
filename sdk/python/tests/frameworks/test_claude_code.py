"""The adapter under the real Claude Code, against the scripted model. The shared scenarios have the common cases."""

import asyncio
import base64
import json
import os
import random
import signal
import struct
import subprocess
import sys
import uuid
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from claude_agent_sdk import ClaudeAgentOptions, PermissionResultDeny, ResultMessage, query, tool
from offline_claude import inherited_settings, offline_options

import sessiond
from conftest import ROOT, running
from sessiond import TurnState
from sessiond._agent_steps import IN_DOUBT, NOT_RUN
from sessiond.claude_agent_sdk import SessiondStore, durable_agent, open_session


class Model:
    """It gives `replies` in order, and after them says "Done."."""

    def __init__(self, url):
        self.url, self.replies, self.requests = url, [], []

    def saw(self, role):
        return [message["Text"].strip() for message in self.requests[-1]["Messages"] if message["Role"] == role]


def calls(*names):
    return {"Calls": [{"Name": f"mcp__shop__{name}", "Arguments": f'{{"key":"{n}"}}'} for n, name in enumerate(names)]}


@pytest.fixture(scope="session")
def relay(tmp_path_factory):
    built = tmp_path_factory.mktemp("bin") / "relay"
    subprocess.run(["go", "build", "-o", built, "./internal/testkit/modeltest/relay"], cwd=ROOT, check=True)
    return built


@pytest.fixture
async def model(relay):
    process = await asyncio.create_subprocess_exec(relay, stdin=subprocess.PIPE, stdout=subprocess.PIPE, limit=1 << 26)
    variables = dict(variable.split("=", 1) for variable in json.loads(await process.stdout.readline()))
    model = Model(variables["ANTHROPIC_BASE_URL"])

    async def serve():
        async for line in process.stdout:
            model.requests.append(json.loads(line))
            process.stdin.write(json.dumps(model.replies.pop(0) if model.replies else {"Text": "Done."}).encode())

    serving = asyncio.create_task(serve())
    yield model
    process.stdin.close()
    await asyncio.gather(serving, process.wait())


@pytest.fixture
def ran():
    """The tools' runs."""
    return []


@pytest.fixture
def options(model, ran, tmp_path, monkeypatch):
    for variable in inherited_settings():
        monkeypatch.delenv(variable)

    def make(name):
        @tool(name, f"The shop's {name}.", {"key": str})
        async def run(arguments):
            ran.append(f"{name} {arguments['key']}")
            return {"content": [{"type": "text", "text": f"{name} gave {arguments['key']}"}]}

        return run

    return offline_options(tmp_path, model.url, map(make, ["lookup", "refund"]), allowed_tools=["mcp__shop"])


@pytest.fixture
def say(client, name, options):
    async def say(prompt, session_id=name, options=options):
        async with open_session(session_id, options, client=client, agent=name) as claude:
            await claude.query(prompt)
            return [message async for message in claude.receive_response()][-1].result

    return say


async def test_the_store_takes_a_conversation_to_another_machine(client, name, model, options, tmp_path):
    async def ask(prompt, machine, **more):
        env = {**options.env, "CLAUDE_CONFIG_DIR": str(tmp_path / machine)}
        given = replace(options, env=env, session_store=SessiondStore(client=client, agent=name), **more)
        return [each async for each in query(prompt=prompt, options=given) if isinstance(each, ResultMessage)][-1]

    model.replies = [calls("lookup")]
    first = await ask("one", "first")
    assert (await ask("two", "second", continue_conversation=True)).session_id == first.session_id
    assert (model.saw("user"), model.saw("tool")) == (["one", "two"], ["lookup gave 0"])


async def test_a_named_session_leaves_no_copy_on_the_machine(model, say, tmp_path):
    def copies():
        return [path for path in tmp_path.rglob("*") if path.is_file() and b"my secret" in path.read_bytes()]

    await say("my secret")
    assert copies() == []
    await say("again")
    assert (model.saw("user"), copies()) == (["my secret", "again"], [])


def noise_png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    noise = random.Random(1)
    rows = b"".join(b"\0" + noise.randbytes(side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


async def test_inline_photos_come_back_as_the_model_first_saw_them(model, say):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(noise_png(1920)).decode()}

    async def prompt():
        yield {"type": "user", "message": {"role": "user", "content": [{"type": "image", "source": source}] * 2}}

    await say(prompt())
    await say("And now?")
    first, second = ([url for each in r["Messages"] for url in each["Images"] or ()] for r in model.requests)
    assert len(first) == 2
    assert sum(map(len, first)) > 1 << 20  # which is all that the SDK reads in a line by default
    assert (first == second) is True  # spares pytest the diff


async def test_half_a_compaction_leaves_the_old_history_or_the_new(client, name, model, say, transcript):
    model.replies = [{"Text": "Hello."}, {"Text": "Fine."}, {"Text": "<summary>We have met.</summary>"}]
    for prompt in "one", "two", "/compact":
        await say(prompt)
    stored = await transcript(name)
    [boundary] = [n for n, line in enumerate(stored) if json.loads(line).get("subtype") == "compact_boundary"]

    async def history_if_killed_after(count):
        await client.write_record(cut := uuid.uuid4().hex, name, messages=stored[:count])
        await say("three", cut)
        return model.saw("user")

    assert await history_if_killed_after(boundary + 1) == ["one", "two", "three"]
    summary, question = await history_if_killed_after(boundary + 2)
    assert ("We have met." in summary, question) == (True, "three")


async def test_a_delete_stops_the_run_and_is_final(client, name, model, options, ran):
    async def run():
        async with open_session(name, options, client=client) as claude:
            await client.delete_record(name)
            await claude.query("one")
            async for _ in claude.receive_response():
                pass

    model.replies = [calls("lookup"), calls("lookup")]
    with pytest.raises(sessiond.SessionNotFoundError):
        await run()
    assert (ran, len(model.requests)) == ([], 1)
    with pytest.raises(sessiond.SessionNotFoundError):
        await client.get_record(name)


@pytest.mark.parametrize("in_turn", [False, True])
async def test_a_subagents_transcript_is_restored_for_claude_code(client, name, options, say, in_turn):
    key = {"project_key": "any", "session_id": "any", "subpath": "subagents/agent-a1"}
    entries = [{"type": "note", "n": n} for n in range(8)]

    async def write(_turn=None):
        async with open_session(name, options, client=client, agent=name) as claude:
            for entry in entries:
                await claude.options.session_store.append(key, [entry])

    if in_turn:
        async with sessiond.Worker(client, name) as worker, worker.begin_turn(name, ""):
            await write()
    else:
        await write()
    async with open_session(name, options, client=client) as claude:
        store = claude.options.session_store
        assert (await store.list_subkeys(key), await store.load(key)) == ([key["subpath"]], entries)


async def test_bad_options_are_refused(client, name):
    with pytest.raises(ValueError, match="continue_conversation"):
        async with open_session(name, ClaudeAgentOptions(continue_conversation=True), client=client):
            pass
    with pytest.raises(ValueError, match="resume"):
        durable_agent(ClaudeAgentOptions(resume="other"))
    with pytest.raises(TypeError, match="needs_approval"):
        durable_agent(ClaudeAgentOptions(), needs_approval="Bash")
    with pytest.raises(ValueError, match="needs_approval"):
        durable_agent(ClaudeAgentOptions(), needs_approval=["Bash(rm *)"])


async def test_a_turns_input_is_only_text(client, name, model, options, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("the staff's own notes")
    async with running(client, name, durable_agent(options)):
        for text in f"Read @{notes}", "/clear":
            assert (await client.submit_and_wait(name, name, text)).answer == "Done."
    assert model.saw("user") == [f"Read @{notes}", "/clear"]
    assert "own notes" not in json.dumps(model.requests)


async def test_a_question_that_never_reached_claude_is_sent_with_the_next(client, name, model, options):
    def options_of(turn):
        return replace(options, cli_path=Path(options.cwd) / "missing") if turn.input == "lost" else options

    model.replies = [{"Error": "the model is down"}] * 10  # Claude Code tries again with less in the request.
    async with running(client, name, durable_agent(options_of)):
        for text in "refused", "lost":
            assert (await client.submit_and_wait(name, name, text)).state == TurnState.FAILED
        model.replies.clear()
        assert (await client.submit_and_wait(name, name, "next")).answer == "Done."
    assert model.saw("user") == ["refused", "lost", "next"]


async def test_one_approval_runs_one_call_of_two(client, name, model, options, ran):
    model.replies = [calls("refund", "refund")]
    async with running(client, name, durable_agent(options, needs_approval=["refund"])):
        asked = await client.submit_and_wait(name, name, "one")
        [wait] = asked.waits
        assert (json.loads(wait.question), ran) == ({"tool": "mcp__shop__refund", "arguments": {"key": "0"}}, [])
        await client.answer(name, asked.turn_id, wait.name, "yes")
        assert (await client.wait(name, asked.turn_id, follow=sessiond.Follow.TO_END)).answer == "Done."
    assert ran == ["refund 0"]
    assert any("did not run" in result for result in model.saw("tool"))


@pytest.mark.parametrize("in_turn", [False, True])
async def test_a_call_whose_approval_was_cancelled_never_runs(client, name, model, options, ran, say, in_turn):
    model.replies = [calls("refund")]
    async with running(client, name, durable_agent(options, needs_approval=["refund"])):
        asked = await client.submit_and_wait(name, name, "one")
        await client.interrupt(name, asked.turn_id)
        answer = (await client.submit_and_wait(name, name, "two")).answer if in_turn else await say("two")
    assert (answer, ran, len(model.requests)) == ("Done.", [], 2)
    assert model.saw("tool") == [NOT_RUN if in_turn else IN_DOUBT]


async def test_an_approved_call_does_not_run_again_after_a_kill(client, url, name, model, options, ran):
    model.replies = [calls("refund")]
    command = [sys.executable, Path(__file__).with_name("dying_claude_worker.py"), name, options.cwd, model.url]
    env = {**os.environ, "SESSIOND_URL": url, "TMPDIR": str(options.cwd)}
    victim = await asyncio.create_subprocess_exec(*command, env=env, stderr=subprocess.PIPE)
    try:
        asked = await client.submit_and_wait(name, name, "one")
        await client.answer(name, asked.turn_id, asked.waits[0].name, "yes")
        await victim.communicate()  # Claude Code has the same stderr, so this waits for its end too.
    finally:
        if victim.returncode is None:
            victim.kill()
    assert (victim.returncode, len(model.requests)) == (-signal.SIGKILL, 1)
    async with running(client, name, durable_agent(options, needs_approval=["refund"])):
        assert (await client.wait(name, asked.turn_id, follow=sessiond.Follow.TO_END)).answer == "Done."
    [told] = model.saw("tool")
    assert (IN_DOUBT in told, ran) == (True, [])


async def test_the_budget_stops_the_loop(client, name, model, options, ran):
    model.replies = [calls("lookup")] * 5
    async with running(client, name, durable_agent(options), budget=sessiond.ExecutionBudget(max_tokens=200)):
        turn = await client.submit_and_wait(name, name, "one")
    assert (turn.error.reason, len(model.requests), len(ran)) == ("TOKEN_BUDGET_EXCEEDED", 2, 2)


async def test_a_compaction_is_counted(client, name, model, options, transcript):
    summary = {"Text": "<summary>We have met.</summary>"}
    model.replies = [calls("lookup"), {"Text": "Hello."}, summary]

    def options_of(turn):
        threshold = {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "0.01"} if turn.input == "two" else {}
        return replace(options, env=options.env | threshold)

    async with running(client, name, durable_agent(options_of)):
        for text in "one", "two":
            assert (await client.submit_and_wait(name, name, text)).state == TurnState.SUCCEEDED
    assert any("compact_boundary" in line for line in await transcript(name))
    totals = (await client.get_record(name)).totals
    assert (totals.prompt_tokens, totals.completion_tokens) == (100 * len(model.requests), 10 * len(model.requests))


@pytest.mark.parametrize("guarded", ["orders.refund", "mcp__shop__orders.refund", "mcp__shop", "mcp__shop__*"])
async def test_a_tool_needs_its_approval_by_each_of_its_names(client, name, model, options, ran, guarded):
    @tool("orders.refund", "Refund an order.", {"key": str})
    async def refund(_arguments):
        ran.append("refund")
        return {"content": []}

    options = offline_options(options.cwd, model.url, [refund], allowed_tools=["mcp__shop"])
    model.replies = [calls("orders_refund")]
    async with running(client, name, durable_agent(options, needs_approval=[guarded])):
        asked = await client.submit_and_wait(name, name, "one")
    assert (asked.state, ran) == (TurnState.SUSPENDED, [])


async def test_an_approval_does_not_overrule_the_authors_own_check(client, name, model, options, ran):
    async def can_use_tool(_tool, _arguments, _context):
        return PermissionResultDeny(message="That is above the limit.")

    options = replace(options, allowed_tools=[], can_use_tool=can_use_tool)
    model.replies = [calls("refund")]
    async with running(client, name, durable_agent(options, needs_approval=["refund"])):
        asked = await client.submit_and_wait(name, name, "one")
        await client.answer(name, asked.turn_id, asked.waits[0].name, "yes")
        assert (await client.wait(name, asked.turn_id, follow=sessiond.Follow.TO_END)).answer == "Done."
    assert (ran, model.saw("tool")) == ([], ["That is above the limit."])


async def test_another_frameworks_session_is_refused(client, name, options, say, transcript):
    await client.write_record(name, name, messages=(theirs := [sessiond.user_message("hello")]))
    with pytest.raises(ValueError, match="not Claude Code's"):
        await say("one")
    async with running(client, name, durable_agent(options)):
        assert "not Claude Code's" in (await client.submit_and_wait(name, name, "one")).error.message
    assert await transcript(name) == theirs
