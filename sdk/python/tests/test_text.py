"""Text that is cut between the halves of a surrogate pair."""

import json

import pytest

import sessiond

HIGH, LOW, WHOLE = "\ud83d", "\ude00", "😀"
CUT, MENDED = f"{LOW}a{HIGH}{LOW}{HIGH}b{HIGH}", f"\ufffda{WHOLE}\ufffdb\ufffd"


@pytest.fixture
async def worker(client, name):
    async with sessiond.Worker(client, name) as worker:
        yield worker


@pytest.mark.parametrize(
    ("emitted", "read"),
    [
        ([f"a{HIGH}", f"{LOW}b"], ["a", f"{WHOLE}b"]),
        ([HIGH, "", LOW, "", "a"], [WHOLE, "", "a"]),
        ([HIGH, HIGH, LOW], ["\ufffd", WHOLE]),
        ([HIGH, "a", LOW], ["\ufffda", "\ufffd"]),
        ([CUT], [MENDED[:-1], "\ufffd"]),
    ],
    ids=["joined", "empty events", "two first halves", "lone halves", "half at the end"],
)
async def test_readers_get_whole_characters(client, worker, name, emitted, read):
    async with worker.begin_turn(name, "") as turn:
        for event in emitted:
            await turn.emit(event)
    events = client.events(name, turn_id=turn.id)
    assert [event.data async for event in events if event.kind == sessiond.EventKind.DATA] == read


async def test_every_other_text_is_mended(client, worker, name, transcript):
    async with worker.begin_turn(name, CUT) as turn:
        turn.history.append(f'"{CUT}"', sessiond.assistant_message(CUT))
        turn.state = turn.system_prompt = HIGH
        await turn.checkpoint()
        turn.state += LOW
        turn.answer = CUT
        await (await turn.start_task(lambda _: client.get_record(name), name=CUT, description=CUT)).wait()
    record = await client.get_record(name)
    assert (turn.input, turn.result.answer, record.state, record.system_prompt) == (MENDED, MENDED, WHOLE, "\ufffd")
    plain, message = await transcript(name)
    assert plain == rf'"\ude00a{WHOLE}\ud83db\ud83d"'
    assert json.loads(message)["content"][0]["text"] == json.loads(plain)
    assert (await client.submit(name, name, CUT)).input == MENDED


async def test_ids_and_keys_stay_strict(client, name):
    for session_id, key in ((HIGH, ""), (name, HIGH)):
        with pytest.raises(sessiond.InvalidFieldError):
            await client.submit(session_id, name, "", idempotency_key=key)
