"""A compaction shortens what the model sees, and loses nothing that the user may scroll back to."""

import asyncio
import random

import pytest

import sessiond
from sessiond import View
from sessiond._gateways import Gateway


@pytest.fixture
async def live(client, name):
    async with sessiond.Worker(client, name) as worker, worker.open(name) as live:
        yield live


@pytest.fixture
def views(client, name):
    """Return a function that reads the context and the whole conversation. The messages are digits, and are joined."""

    async def read():
        both = [await client.read_transcript(name, view=view) for view in (View.CONTEXT, View.ALL)]
        return tuple("".join(entry.message for entry in entries) for entries in both)

    return read


async def add(live, messages):
    async with live.begin_turn("") as turn:
        turn.history.append(*messages)


async def test_the_worker_keeps_its_copy(live, sent):
    await add(live, "12")
    batches = sent("batch")
    async with live.begin_turn("") as turn:
        turn.compact(2, ["9"])
    await add(live, "3")
    begun = [call.request.value for batch in batches for call in batch.calls if call.request.field == "begin_turn"]
    assert [request.known_version >= 0 for request in begun] == [True, True]


@pytest.mark.parametrize("durable", [False, True])
async def test_any_mix_of_edits_compactions_and_cancelled_checkpoints(client, live, name, transcript, durable):
    chance, numbers = random.Random(1), map(str, range(10_000))
    summary, compacted, rest = [], [], []
    for _ in range(12):
        async with live.begin_turn("", durable=durable) as turn:
            for _ in range(6):
                assert list(turn.history) == summary + rest
                checkpoint = asyncio.create_task(turn.checkpoint())
                await asyncio.sleep(chance.choice([0, 0.001, 0.003]))
                count, new = len(turn.history), [next(numbers), next(numbers)]
                at = chance.randint(1, count) if count else 0
                after_summary = max(at - len(summary), 0)
                match chance.choice(["append", "append", "replace", "compact"]) if count else "append":
                    case "append":
                        turn.history.append(*new)
                        rest += new
                    case "replace":
                        turn.history.replace(at, *new)
                        summary, rest = summary[:at], rest[:after_summary] + new
                    case "compact":
                        turn.compact(at, new)
                        compacted += rest[:after_summary]
                        summary, rest = new + summary[at:], rest[after_summary:]
                if chance.random() < 0.5:
                    checkpoint.cancel()
                await asyncio.wait([checkpoint])
                assert checkpoint.cancelled() or checkpoint.exception() is None
        assert await transcript(name) == summary + rest
        assert [entry.message for entry in await client.read_transcript(name, view=View.ALL)] == compacted + rest


async def test_a_compaction_whose_reply_is_lost_happens_once(live, views, monkeypatch):
    compact, replies = Gateway.compact, []

    async def lose_reply(gateway, request, **options):
        replies.append(await compact(gateway, request, **options))
        if len(replies) == 1:
            raise sessiond.UnavailableError("cut")
        return replies[-1]

    await add(live, "1234")
    monkeypatch.setattr(Gateway, "compact", lose_reply)
    await live.compact(2, ["9"])
    assert len(replies) == 2
    async with live.begin_turn("") as turn:
        assert "".join(turn.history) == "934"
    assert await views() == ("934", "1234")


async def test_a_compaction_is_not_laid_over_one_that_was_cancelled_and_stored(live, views, monkeypatch):
    compact = Gateway.compact

    async def store_and_cancel(gateway, request, **options):
        monkeypatch.setattr(Gateway, "compact", compact)
        await compact(gateway, request, **options)
        raise asyncio.CancelledError

    await add(live, "1234")
    monkeypatch.setattr(Gateway, "compact", store_and_cancel)
    with pytest.raises(asyncio.CancelledError):
        await live.compact(2, ["9"])
    with pytest.raises(sessiond.VersionMismatchError):
        await live.compact(2, ["9"])
    await live.compact(2, ["8"])
    await add(live, "5")
    assert await views() == ("845", "12345")


async def test_a_bad_compaction_is_refused_at_once(live):
    async with live.begin_turn("") as turn:
        turn.history.append("1")
        for error, through, summary in [
            (IndexError, 0, ["9"]),
            (IndexError, 2, ["9"]),
            (ValueError, 1, []),
            (ValueError, 1, ["9"] * 1001),
            (TypeError, 1, "9"),
            (TypeError, 1, [{}]),
        ]:
            with pytest.raises(error):
                turn.compact(through, summary)
        with pytest.raises(RuntimeError, match="turn's own"):
            await live.compact(1, ["9"])
        assert list(turn.history) == ["1"]
