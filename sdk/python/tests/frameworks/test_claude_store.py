"""SessiondStore, called as the Claude Agent SDK calls it. None of this starts Claude Code."""

import asyncio
import base64
import itertools
import os
import random
import sys
import uuid

import claude_agent_sdk as sdk
import pytest
from claude_agent_sdk.testing import run_session_store_conformance

import sessiond
from sessiond.claude_agent_sdk import SessiondStore

KEY = {"project_key": "shop", "session_id": "s1"}
SUBAGENT = {**KEY, "subpath": "subagents/agent-1"}
either_transcript = pytest.mark.parametrize("key", [KEY, SUBAGENT], ids=["main", "subagent"])


def said(content, after=None):
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": str(uuid.uuid4()), "parentUuid": after and after["uuid"], "message": message}


@pytest.fixture
def new_store(client, name):
    return lambda **options: SessiondStore(client=client, agent=name, **options)


@pytest.fixture
def store(new_store):
    return new_store()


@pytest.fixture
def project_key(tmp_path):
    """A key that the SDK's own functions accept, given the directory `tmp_path`."""
    return {"project_key": sdk.project_key_for_directory(tmp_path), "session_id": str(uuid.uuid4())}


async def test_the_makers_suite(client, name):
    # The suite passes over an optional method that the store lacks.
    assert {method for method in vars(sdk.SessionStore) if not method.startswith("_")} <= vars(SessiondStore).keys()
    numbers = itertools.count()
    await run_session_store_conformance(lambda: SessiondStore(client=client, agent=f"{name}-{next(numbers)}"))


@either_transcript
async def test_a_batch_that_is_sent_again_is_loaded_once(store, key):
    batch, tag = [said("one"), said("two")], {"type": "tag", "tag": "a"}
    for entries in batch[:1], batch, [tag], [tag]:
        await store.append(key, entries)
    assert await store.load(key) == [*batch, tag, tag]


@either_transcript
async def test_inline_photos_in_a_batch_larger_than_a_request(store, new_store, key):
    def photo(seed):
        data = base64.b64encode(random.Random(seed).randbytes(3_500_000)).decode()
        return said([{"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}])

    entries = [said("line\nbreaks \u2028 é \ud83d"), *map(photo, range(4)), said("last")]
    await store.append(key, entries)
    assert (await new_store().load(key) == entries) is True  # spares pytest the diff


@either_transcript
async def test_half_a_compaction_leaves_the_old_history(store, key):
    old, boundary = said("old"), {"type": "system", "subtype": "compact_boundary", "uuid": "b1", "parentUuid": None}
    await store.append(key, [old, boundary])
    assert await store.load(key) == [old]

    later, whole = said("later", old), {**boundary, "uuid": "b2"}
    summary = {**said("summary", whole), "isCompactSummary": True}
    await store.append(key, [later, whole, summary])
    assert await store.load(key) == [old, later, whole, summary]


WRITER = """
import asyncio, sys
from sessiond.claude_agent_sdk import SessiondStore

async def write(agent, writer):
    store = SessiondStore(agent=agent)
    for session in range(5):
        key = {"project_key": "shop", "session_id": f"s{session}"}
        for n in range(4):
            entry = {"type": writer, "n": n, writer: str(n)}
            await asyncio.gather(store.append(key, [entry]), store.append({**key, "subpath": "shared"}, [entry]))

print(flush=True)
input()
asyncio.run(write(*sys.argv[1:]))
"""


async def test_writers_in_several_processes_lose_nothing(url, name, store):
    writers = ["customTitle", "aiTitle", "gitBranch"]  # each is a field that the summary keeps
    options = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    options["env"] = {**os.environ, "SESSIOND_URL": url}
    processes = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", WRITER, name, w, **options) for w in writers
    ]
    for process in processes:
        await process.stdout.readline()
    await asyncio.gather(*(process.communicate(b"\n") for process in processes))
    assert [process.returncode for process in processes] == [0, 0, 0]

    summaries = await store.list_session_summaries("shop")
    assert len(summaries) == 5
    for summary in summaries:
        key = {**KEY, "session_id": summary["session_id"]}
        main = await store.load(key)
        assert summary["data"] == sdk.fold_session_summary(None, key, main)["data"]
        for entries, writer in itertools.product([main, await store.load({**key, "subpath": "shared"})], writers):
            assert [entry["n"] for entry in entries if entry["type"] == writer] == [0, 1, 2, 3]


async def test_subpaths_that_begin_alike_stay_apart(store):
    subpaths = ["a", "a/b", "a%2Fb", "ab"]
    for subpath in subpaths:
        await store.append({**KEY, "subpath": subpath}, [{"type": subpath}])
    await store.delete({**KEY, "subpath": "a"})
    assert sorted(await store.list_subkeys(KEY)) == sorted(subpaths[1:])
    for subpath in subpaths[1:]:
        assert await store.load({**KEY, "subpath": subpath}) == [{"type": subpath}]


async def test_the_sdk_reads_a_subagents_transcript(store, project_key, tmp_path):
    session_id, first = project_key["session_id"], said("Find it.")
    for entry in first, said("Look again.", first):
        await store.append({**project_key, "subpath": "subagents/agent-a1"}, [entry])
    assert await sdk.list_subagents_from_store(store, session_id, str(tmp_path)) == ["a1"]
    messages = await sdk.get_subagent_messages_from_store(store, session_id, "a1", str(tmp_path))
    assert [message.message["content"] for message in messages] == ["Find it.", "Look again."]


async def test_the_sdk_renames_forks_lists_and_deletes(store, project_key, tmp_path):
    async def titles():
        return [each.custom_title for each in await sdk.list_sessions_from_store(store, directory)]

    session_id, directory = project_key["session_id"], str(tmp_path)
    await store.append(project_key, [{**said("Hello"), "sessionId": session_id}])
    await sdk.fork_session_via_store(store, session_id, directory, title="Copy")
    await sdk.rename_session_via_store(store, session_id, "Greeting", directory)
    assert sorted(await titles()) == ["Copy", "Greeting"]
    await sdk.delete_session_via_store(store, session_id, directory)
    assert await titles() == ["Copy"]


async def test_a_write_moves_the_time_of_its_session(store):
    """`continue_conversation` takes the session with the latest."""

    async def write():
        await store.append(KEY, [said("more")])
        return (await store.list_sessions("shop"))[0]["mtime"]

    times = [await write() for _ in range(20)]
    assert times == sorted(times)
    assert times[0] < times[-1]


async def test_owners_do_not_see_each_other(client, new_store):
    ann, bob = new_store(owner="ann"), new_store(owner="bob")
    await ann.append(KEY, [said("mine")])
    assert (await client.get_record(ann.session_id_of(KEY))).owner == "ann"
    assert (await bob.load(KEY), await bob.list_sessions("shop")) == (None, [])


@either_transcript
async def test_a_delete_is_final(client, new_store, key):
    began, resumed = new_store(), new_store()
    await began.append(KEY, [said("one")])
    await resumed.load(KEY)
    await new_store().delete(KEY)
    for store in began, resumed:
        with pytest.raises(sessiond.SessionNotFoundError):
            await store.append(key, [said("late")])
    with pytest.raises(sessiond.SessionNotFoundError):
        await client.get_record(began.session_id_of(KEY))
