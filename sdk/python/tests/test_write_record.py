import asyncio

import pytest

import sessiond
from conftest import running


async def test_a_write_creates_the_session_and_changes_it_all_at_once(client, name, transcript):
    first = await client.write_record(name, name, messages=["1", "2", "3"], values={"a": b"1"}, owner="ann")
    await client.write_record(
        name, name, keep=2, messages=["4"], compaction=(2, ['"sum"']), remove=["a"], if_version=first.version
    )
    assert first.owner == "ann"
    assert await transcript(name) == ['"sum"', "4"]
    assert await client.get_value(name, "a") is None
    with pytest.raises(sessiond.VersionMismatchError):
        await client.write_record(name, name, messages=["5"], if_version=first.version)
    await client.delete_record(name)
    with pytest.raises(sessiond.SessionNotFoundError):
        await client.write_record(name, name, messages=["5"], if_generation=first.generation)


async def test_a_write_waits_for_the_running_turn(client, name, transcript):
    started, finish = asyncio.Event(), asyncio.Event()

    async def handler(turn):
        started.set()
        await finish.wait()
        turn.history.append("1")

    async with running(client, name, handler):
        await client.submit(name, name, "")
        await started.wait()
        with pytest.raises(sessiond.HeldError):
            await client.write_record(name, name, messages=["0"], wait=0)
        write = asyncio.create_task(client.write_record(name, "another", messages=["2"]))
        finish.set()
        await write
    assert await transcript(name) == ["1", "2"]
