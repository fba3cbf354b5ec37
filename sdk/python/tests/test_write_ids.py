"""Each write to the transcript names the one before, so that none lands on messages that the worker has not seen."""

import asyncio
import copy

import pytest

import sessiond
from sessiond import TurnState
from sessiond._gateways import Gateway


@pytest.fixture
async def live(client, name):
    async with sessiond.Worker(client, name) as worker, worker.open(name) as live:
        yield live


@pytest.fixture
def lose_checkpoint(monkeypatch):
    """Return a function that leaves a turn as a restore can: another write has the version of its checkpoint."""
    append = Gateway.append

    async def store_another(gateway, request, **options):
        monkeypatch.setattr(Gateway, "append", append)
        late = copy.deepcopy(request)
        late.write_id, late.messages[0] = "late", '"late"'
        reply = await append(gateway, late, **options)
        reply.record.last_write_id = request.write_id
        return reply

    async def lose(turn):
        monkeypatch.setattr(Gateway, "append", store_another)
        turn.history.append('"lost"')
        await turn.checkpoint()

    return lose


@pytest.mark.parametrize("write", ["append", "rewrite", "commit"])
async def test_a_turn_does_not_write_after_a_lost_checkpoint(live, name, transcript, lose_checkpoint, write):
    async def handler(turn):
        await lose_checkpoint(turn)
        await turn.increment_compaction_failures()  # its reply names the other write
        turn.history.append('"refused"')
        if write == "rewrite":
            turn.system_prompt = "new"
        if write != "commit":
            with pytest.raises(sessiond.VersionMismatchError):
                await turn.checkpoint()

    failed = await live.run_turn("", handler)
    assert (failed.state, failed.error and failed.error.reason) == (TurnState.FAILED, "VERSION_MISMATCH")
    async with live.begin_turn("") as turn:
        assert list(turn.history) == ['"late"']
        turn.history.append('"next"')
    assert await transcript(name) == ['"late"', '"next"']


@pytest.mark.parametrize("text", ["state", "system_prompt"])
async def test_a_text_alone_is_not_committed_after_a_lost_checkpoint(live, lose_checkpoint, text):
    async def handler(turn):
        await lose_checkpoint(turn)
        setattr(turn, text, "refused")

    failed = await live.run_turn("", handler)
    assert (failed.state, failed.error and failed.error.reason) == (TurnState.FAILED, "VERSION_MISMATCH")
    async with live.begin_turn("") as turn:
        assert getattr(turn, text) == ""


async def test_a_commit_that_shows_another_last_write_has_the_transcript_read_again(live, lose_checkpoint):
    assert (await live.run_turn("", lose_checkpoint)).state == TurnState.SUCCEEDED
    async with live.begin_turn("") as turn:
        assert list(turn.history) == ['"late"']


@pytest.mark.parametrize("lands", [True, False])
@pytest.mark.parametrize("checkpoint", [True, False])
async def test_a_write_may_follow_one_whose_reply_never_came(live, name, transcript, monkeypatch, lands, checkpoint):
    loop, append, unanswered = asyncio.get_running_loop(), Gateway.append, asyncio.Event()

    async def never_answer(gateway, request, **options):
        monkeypatch.setattr(Gateway, "append", append)
        if lands:
            await append(gateway, request, **options)
        loop.call_soon_threadsafe(unanswered.set)
        await asyncio.Event().wait()

    async with live.begin_turn("") as turn:
        turn.history.append("1")
        await turn.checkpoint()
        turn.history.append("2")
        monkeypatch.setattr(Gateway, "append", never_answer)
        cancelled = asyncio.create_task(turn.checkpoint())
        await unanswered.wait()
        cancelled.cancel()
        await asyncio.wait([cancelled])
        turn.history.append("3")
        if checkpoint:
            await turn.checkpoint()
        turn.history.append("4")
    async with live.begin_turn("") as turn:
        turn.history.append("5")
    assert await transcript(name) == ["1", "2", "3", "4", "5"]


async def test_writes_name_each_other_across_turns_with_no_read_between(live, sent):
    batches, appends = sent("batch"), sent("append")
    for messages in (["1"], [], ["2"]):
        async with live.begin_turn("") as turn:
            turn.history.append(*messages)
            await turn.checkpoint()
            turn.history.append(*messages)
    calls = [call.request for batch in batches for call in batch.calls]
    commits = [call.value for call in calls if call.field == "complete_turn"]
    writes = [appends[0], commits[0], appends[1], commits[2]]
    assert all(write.write_id and write.has_field("after_write_id") for write in writes)
    assert [write.after_write_id for write in writes] == ["", *(write.write_id for write in writes[:-1])]
    assert all(call.value.known_version >= 0 for call in calls if call.field == "begin_turn")
