"""The framework's compaction session around ours makes one compaction, which keeps the originals."""

import asyncio
import itertools
import json
import os
import signal
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from agents import Agent, RunConfig, Runner
from agents.extensions.memory import EncryptedSession
from agents.testing import ScriptedModel, assistant_message
from cryptography.fernet import InvalidToken
from openai_agents_kit import compacting, outline, processes, said, summarize

import sessiond
from sessiond._transport import Transport
from sessiond.openai_agents import SessiondSession

OLD = ["one", "two", "three"]


@pytest.fixture
async def session(client, name):
    session = SessiondSession(name, client=client, agent=name)
    await session.add_items([said(text) for text in OLD])
    return session


@pytest.fixture(params=["in a turn", "outside"])
async def scope(request, client, name):
    async with sessiond.Worker(client, name) as worker:
        yield (lambda: worker.begin_turn(name, "")) if request.param == "in a turn" else nullcontext


async def stored(client, name, view=None):
    return outline(json.loads(entry.message) for entry in await client.read_transcript(name, view=view))


async def by_hand(session):
    await session.run_compaction({"force": True})


async def after_a_run(session, **options):
    agent = Agent(name="a", model=ScriptedModel([[assistant_message("five")]]))
    await Runner.run(agent, "four", session=session, **options)


def compact_and_die(url, name, compact, in_turn, calls):
    """Die as soon as so many calls have been answered."""
    call, answered = Transport.call, itertools.count(1)

    async def call_and_die(*args, **options):
        reply = await call(*args, **options)
        if next(answered) == calls:
            os.kill(os.getpid(), signal.SIGKILL)
        return reply

    async def main():
        async with (
            sessiond.Client(url) as client,
            sessiond.Worker(client, "chat") as worker,
            worker.begin_turn(name, "") if in_turn else nullcontext(),
        ):
            Transport.call = call_and_die
            await compact(compacting(SessiondSession(name, client=client)))

    asyncio.run(main())


@pytest.mark.parametrize("in_turn", [True, False], ids=["in a turn", "outside"])
@pytest.mark.parametrize(("compact", "whole"), [(by_hand, OLD), (after_a_run, [*OLD, "four", "five"])])
async def test_a_kill_after_any_call_leaves_the_old_history_or_the_new(client, url, name, in_turn, compact, whole):
    new, old = [f"summary of {len(whole)}"], [whole[:count] for count in range(len(OLD), len(whole) + 1)]
    outcomes = []
    for calls in itertools.count(1):
        session_id = f"{name}-{calls}"
        await SessiondSession(session_id, client=client, agent="chat").add_items([said(text) for text in OLD])
        child = processes.Process(target=compact_and_die, args=(url, session_id, compact, in_turn, calls))
        child.start()
        await asyncio.to_thread(child.join)
        context, originals = await stored(client, session_id), await stored(client, session_id, sessiond.View.ALL)
        assert (context, originals) in [(new, whole), *zip(old, old, strict=True)]
        if child.exitcode != -signal.SIGKILL:
            break
        outcomes.append(context)
    assert (child.exitcode, context) == (0, new)
    assert outcomes[-1] == new  # so the kills have passed the write that compacts


async def test_a_second_compaction_keeps_every_original(client, name, session, scope):
    async with scope():
        await by_hand(compacting(session))
    async with scope():
        await after_a_run(compacting(session))
    assert await stored(client, name) == ["summary of 3"]
    assert await stored(client, name, sessiond.View.ALL) == [*OLD, "four", "five"]


async def test_what_a_limit_hid_from_the_model_stays_before_the_summary(client, name, session, scope):
    async with scope():
        await after_a_run(compacting(session), run_config=RunConfig(session_settings={"limit": 1}))
    assert await stored(client, name) == ["one", "two", "summary of 3"]
    assert await stored(client, name, sessiond.View.ALL) == [*OLD, "four", "five"]


@pytest.mark.parametrize("compact", [by_hand, after_a_run])
async def test_an_item_that_is_added_during_the_summary_stays(client, name, session, compact):
    async def add_meanwhile(**request):
        await client.write_record(name, name, messages=[json.dumps(said("meanwhile"))])
        return await summarize(**request)

    await compact(compacting(session, add_meanwhile))
    context = await stored(client, name)
    assert (context[:3], context[-1]) == (OLD, "meanwhile")


async def test_an_item_that_is_added_just_before_the_write_follows_the_summary(client, name, session, monkeypatch):
    async def add_first(*args, **options):
        monkeypatch.undo()
        await client.write_record(name, name, messages=[json.dumps(said("meanwhile"))])
        return await client.write_record(*args, **options)

    monkeypatch.setattr(client, "write_record", add_first)
    await by_hand(compacting(session))
    assert await stored(client, name) == ["summary of 3", "meanwhile"]


@pytest.mark.parametrize("compact", [by_hand, after_a_run])
async def test_an_empty_summary_replaces_nothing(client, name, session, scope, compact):
    async def nothing(**_):
        return SimpleNamespace(output=[], usage=None)

    async with scope():
        await compact(compacting(session, nothing))
    assert (await stored(client, name))[:3] == OLD


async def test_a_summary_may_have_more_items_than_a_compaction_takes(client, name, session, scope):
    texts = [str(n) for n in range(1003)]

    async def long(**_):
        return SimpleNamespace(output=[said(text) for text in texts], usage=None)

    async with scope():
        await by_hand(compacting(session, long))
    assert await stored(client, name) == texts
    assert (await stored(client, name, sessiond.View.ALL))[:3] == OLD


async def test_a_session_that_does_not_exist_is_not_created(client, name):
    await by_hand(compacting(SessiondSession(name, client=client)))
    with pytest.raises(sessiond.SessionNotFoundError):
        await client.get_record(name)


@pytest.mark.parametrize("compact", [by_hand, after_a_run])
async def test_a_summary_is_encrypted_and_a_wrong_key_pops_nothing(client, name, scope, compact):
    store = SessiondSession(name, client=client, agent=name)
    session = EncryptedSession(name, compacting(store), "a key for this test")
    async with scope():
        await session.add_items([said(text) for text in OLD])
        with pytest.raises(InvalidToken):
            await EncryptedSession(name, store, "another key").pop_item()
        await compact(session)
    count = len(await client.read_transcript(name, view=sessiond.View.ALL))
    assert count >= len(OLD) and outline(await session.get_items()) == [f"summary of {count}"]
    assert [item.get("__enc__") for item in await store.get_items()] == [1]


@pytest.mark.parametrize("compact", [by_hand, after_a_run])
async def test_a_summary_passes_through_the_methods_of_a_subclass(client, name, session, scope, compact):
    class Redacting(SessiondSession):
        async def add_items(self, items, *, wrapper=None):
            await super().add_items(json.loads(json.dumps(items).replace("summary", "***")), wrapper=wrapper)

    async with scope():
        await compact(compacting(Redacting(name, client=client)))
    assert [text[:6] for text in await stored(client, name)] == ["*** of"]
