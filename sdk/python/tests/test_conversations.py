"""Owners, titles, lists, forks and user tokens."""

import asyncio
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

import sessiond
from conftest import running
from sessiond import Activity, Follow, Order, TurnState, View


async def echo(turn):
    turn.history.append(sessiond.user_message(turn.input), sessiond.assistant_message(turn.id))
    return f"{turn.owner}: {turn.input}"


async def test_a_sidebar_lists_an_owners_sessions_by_recency(client, name):
    a, b, c = [(await client.create_record("", name, owner=name, title=title)).session_id for title in "abc"]
    await client.create_record(name, name, owner="another")
    await client.submit(a, name, "")
    options = {"owner": name, "order": Order.RECENT}
    first, token = await client.list_records_page(**options, page_size=2)
    second, _ = await client.list_records_page(**options, page_size=2, page_token=token)
    assert [(record.title, record.activity) for record in first] == [("a", Activity.QUEUED), ("c", Activity.IDLE)]
    assert [record.session_id for record in second] == [b]
    assert [record.session_id async for record in client.list_records(**options)] == [a, c, b]

    assert await client.delete_owner(name) == 3
    assert [record.owner async for record in client.list_records(agent=name)] == ["another"]


async def test_an_empty_id_does_not_list_what_is_everyones(client):
    for listing in (client.list_turns(""), client.list_records(owner=""), client.list_tenant_turns(owner="")):
        with pytest.raises(sessiond.InvalidFieldError, match="is empty"):
            await anext(listing)


async def test_an_owner_is_fixed(client, name):
    async with sessiond.Worker(client, name) as worker:
        async with worker.begin_turn(name, "", owner="ann") as turn:
            assert turn.owner == "ann"
        with pytest.raises(sessiond.OwnerMismatchError):
            async with worker.open(name, owner="bob"):
                pass
    with pytest.raises(sessiond.OwnerMismatchError):
        await client.submit(name, name, "", owner="bob")


async def test_a_turn_sees_a_rename_and_sets_the_title(client, name):
    await client.create_record(name, name, title="first", labels={"kept": "1", "removed": "2"})
    async with sessiond.Worker(client, name) as worker, worker.open(name) as live:
        renamed = await client.update_record(name, title="second", labels={"added": "3"}, remove_labels=["removed"])
        assert dict(renamed.labels) == {"kept": "1", "added": "3"}
        async with live.begin_turn("") as turn:
            assert await turn.get_title() == "second"
            await turn.set_title("third")
            assert turn.record.title == "third"
            turn.history.append("1")
    assert (await client.update_record(name, labels={"kept": "4"})).title == "third"
    assert (await client.update_record(name, title="")).title == ""


async def test_the_tenants_turns(client, name):
    old, new = [await client.submit("", name, text, owner=name + text) for text in ("old", "new")]
    await client.interrupt(old.session_id, old.turn_id)

    async def inputs(**filters):
        return [turn.input async for turn in client.list_tenant_turns(agent=name, **filters)]

    soon = datetime.now(UTC) + timedelta(hours=1)
    assert await inputs(until=soon) == ["new", "old"]
    assert await inputs(state=TurnState.INTERRUPTED) == ["old"]
    assert await inputs(since=soon) == await inputs(waiting=True) == []
    [brief] = [turn async for turn in client.list_tenant_turns(owner=name + "new", brief=True)]
    assert (brief.turn_id, brief.agent, brief.input) == (new.turn_id, name, "")


async def test_regenerate(client, name, transcript):
    async with running(client, name, echo):
        await client.submit_and_wait(name, name, "one", owner="ann", title="Numbers")
        discarded = await client.submit_and_wait(name, name, "two")
        await client.put_file(name, "photo", b"pixels")
        before = await client.read_transcript(name)
        fork = await client.fork_record(name, through_seq=3, view=View.ALL)
        again = await client.submit_and_wait(fork.session_id, name, "again")
        with pytest.raises(sessiond.SessionExistsError):
            await client.fork_record(fork.session_id, new_session_id=name)
        await client.delete_record(name)
    after = await client.read_transcript(fork.session_id)
    assert (fork.title, again.answer, after[:3], len(after)) == ("Numbers", "ann: again", before[:3], 5)
    assert discarded.turn_id not in "".join(await transcript(fork.session_id))
    assert await client.get_file(fork.session_id, "photo") == b"pixels"
    assert (await client.fork_record(fork.session_id, through_seq=0, title="")).message_count == 0


@sessiond.durable
async def approving(turn):
    if turn.input == "wait for a manager":
        await turn.ask("manager", "Well?")
    await turn.emit(await turn.ask("confirm", "Sure?", for_owner=True, grant="sure"))
    await echo(turn)
    await turn.set_title(await turn.get_title() or "Greeting")
    await turn.put_values({"photo": await turn.get_file("photo")})
    await turn.put_file("copy", await turn.get_value("photo"))
    await turn.delete_file((await turn.list_files())[0].name)
    return (await turn.get_file("photo")).decode()


async def test_a_user_token_does_all_that_it_may(binary, serve, tmp_path, name):
    keys = tmp_path / "keys"
    create = [binary, "keys", "create", "--keys-file", keys, "--tenant", "acme", "--role"]
    caller_key, worker_key = [
        await asyncio.to_thread(subprocess.check_output, [*create, role], text=True) for role in ("caller", "worker")
    ]
    with serve("--keys-file", keys) as (_, address):
        async with (
            sessiond.Client(address, token=caller_key) as backend,
            sessiond.Client(address, token=worker_key) as workers,
            running(workers, name, approving),
        ):
            token, expires_at = await backend.create_user_token("ann", [name], ttl=60)
            assert timedelta() < expires_at - datetime.now(UTC) <= timedelta(seconds=61)
            await backend.create_record("bobs", name, owner="bob")
            async with sessiond.Client(address, token=token) as user:
                assert (await user.get_identity()).owner == "ann"
                await chat(user, backend, name)
                for call in (user.get_record("bobs"), user.put_file("bobs", "photo", b""), user.interrupt("bobs")):
                    with pytest.raises(sessiond.SessionNotFoundError):
                        await call
                await user.delete_record("bobs")
            assert [record.session_id async for record in backend.list_records()] == ["bobs"]


async def chat(user, backend, agent):
    session = (await user.create_record("", agent)).session_id
    await user.put_file(session, "photo", b"pixels")
    asked = await user.submit_and_wait(session, agent, "hello", follow=Follow.TO_QUESTION)
    await user.answer(session, asked.turn_id, asked.waits[0].name, "yes", remember=sessiond.Scope.SESSION)
    events = [event async for event in user.events(session, turn_id=asked.turn_id, follow=Follow.TO_END)]
    assert [event.data for event in events if event.data] == ["yes", "pixels"]
    assert len([turn async for turn in user.list_turns(session)]) == len(await user.read_transcript(session)) == 2
    assert (await user.get_record(session)).title == "Greeting"
    assert await user.create_events_token(session)

    # The user cannot see the manager's question, and follows the chain past it all the same.
    following = asyncio.create_task(user.submit_and_wait(session, agent, "wait for a manager", follow=Follow.TO_END))
    async for event in backend.events(session, cursor=events[-1].cursor):
        if event.turn is not None and event.turn.waits:
            await backend.answer(session, event.turn_id, "manager", "yes")
            break
    assert (await following).answer == "pixels"
    assert len([grant async for grant in user.list_grants(session_id=session)]) == 1
    await user.revoke_grant("sure", session_id=session)

    other = await user.submit_and_wait("", agent, "hello", title="Other", follow=Follow.TO_QUESTION)
    assert (await user.interrupt(other.session_id)).turn_id == other.turn_id
    assert await user.interrupt_all(other.session_id) == (None, [])
    await user.update_record(session, title="Renamed")
    fork = await user.fork_record(session, through_seq=1, title="Edited")
    assert await user.get_file(fork.session_id, "photo") == b"pixels"
    await user.delete_file(fork.session_id, "photo")
    assert [file async for file in user.list_files(fork.session_id)] == []
    records = [record async for record in user.list_records(order=Order.RECENT)]
    assert [record.title for record in records] == ["Edited", "Other", "Renamed"]
    for _ in range(2):  # the second time its generation is not the first
        await user.delete_record((await user.create_record("", agent, idempotency_key="twice")).session_id)
    for record in records:
        await user.delete_record(record.session_id)
