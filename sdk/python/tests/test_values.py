"""Keys and bytes that a worker keeps with a session."""

import asyncio

import pytest

import sessiond
from sessiond._gateways import Gateway


@pytest.fixture
async def live(client, name):
    async with sessiond.Worker(client, name) as worker, worker.open(name) as live:
        yield live


async def pairs(values):
    return [(value.key, value.value) async for value in values]


async def test_a_turn_reads_its_own_changes_as_others_do_after_its_commit(client, live, name):
    filters = [
        {"prefix": prefix, "after": after, "reverse": reverse}
        for prefix in ("", "b")
        for after in ("", "b", "b2")
        for reverse in (False, True)
    ]
    async with live.begin_turn("") as turn:
        await turn.put_values({"b": b"old", "b1": b"old", "b3": b"old", "\uffff": b"old"})
        for key in ("a", "b2", "b3", "\U0001f600"):
            turn.set_value(key, b"")
        turn.remove_value("b")
        assert [await turn.get_value(key) for key in ("a", "b", "b1", "c", "")] == [b"", None, b"old", None, None]
        assert await client.get_value(name, "b") == b"old"
        own = [await pairs(turn.list_values(**each)) for each in filters]
    assert own == [await pairs(client.list_values(name, **each)) for each in filters]
    assert own[0] == [("a", b""), ("b1", b"old"), ("b2", b""), ("b3", b""), ("\uffff", b"old"), ("\U0001f600", b"")]
    assert await client.get_value(name, "b") is None


async def test_a_failure_drops_what_is_set_and_keeps_what_is_put(client, live, name):
    async def handler(turn):
        turn.set_value("set", b"1")
        await turn.checkpoint()
        for page in range(2):
            await turn.put_values({f"put{page}{n:03}": b"" for n in range(600)})
        await turn.put_values({}, remove=["put0000"])
        with pytest.raises(TypeError, match="bytes"):
            turn.set_value("text", "1")
        raise RuntimeError("the end")

    assert (await live.run_turn("", handler)).error.message == "the end"
    keys = [value.key async for value in client.list_values(name)]
    assert (len(keys), keys[0], keys[-1]) == (1199, "put0001", "put1599")


async def test_the_later_of_a_set_and_a_put_wins(client, live, name, monkeypatch):
    put_values, under_way = Gateway.put_values, asyncio.Event()

    def announce(gateway, request, **options):
        under_way.set()
        return put_values(gateway, request, **options)

    monkeypatch.setattr(Gateway, "put_values", announce)
    async with live.begin_turn("") as turn:
        for key in "abc":
            turn.set_value(key, b"set")
        put = asyncio.create_task(turn.put_values({"a": b"put", "b": b"put"}, remove=["c"]))
        await under_way.wait()
        turn.set_value("b", b"set")
        await put
        turn.history.append("1")
    assert await pairs(client.list_values(name)) == [("a", b"put"), ("b", b"set")]
