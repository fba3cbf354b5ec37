"""The same operations on a SessiondSession and on the framework's own sessions must give the same results."""

import asyncio
import sys
import uuid
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Any

import pytest
from agents import Agent, RunConfig, RunState, SessionSettings, SQLiteSession, function_tool
from agents.extensions.memory import AdvancedSQLiteSession, EncryptedSession
from agents.testing import ScriptedModel, assistant_message, function_call
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from openai_agents_kit import compacting, double, run_plainly, run_streamed, said

import sessiond
from sessiond.openai_agents import SessiondSession


def encrypting(session):
    return EncryptedSession(session.session_id, session, "a key for this test")


def compacting_long(session):
    return compacting(session, due=lambda context: len(context["session_items"]) > 3)


def advanced(session_id, **options):
    return AdvancedSQLiteSession(session_id=session_id, create_tables=True, **options)


# Their session, and the wrapper for both sides.
PAIRS = {
    "sqlite": (SQLiteSession, lambda session: session),
    "advanced": (advanced, lambda session: session),
    "encrypted": (SQLiteSession, encrypting),
    "compacting": (SQLiteSession, compacting_long),
    "encrypted and compacting": (SQLiteSession, lambda session: encrypting(compacting_long(session))),
}


@function_tool(needs_approval=True)
def refund(number: int) -> str:
    return f"refunded {number}"


@dataclass
class Add:
    items: list[dict[str, Any]]

    async def on(self, session, _):
        return await session.add_items(self.items)


@dataclass
class Get:
    limit: int | None

    async def on(self, session, _):
        return await session.get_items(self.limit)


@dataclass
class Pop:
    async def on(self, session, _):
        return await session.pop_item()


@dataclass
class Clear:
    async def on(self, session, _):
        return await session.clear_session()


@dataclass
class Compact:
    async def on(self, session, _):
        if hasattr(session, "run_compaction") and await session.get_items(1):
            await session.run_compaction({"force": True})


@dataclass
class Run:
    """Gives what the model saw. `rounds` has the tools that each response calls."""

    rounds: list[list[str]]
    streams: bool = False
    fails: bool = False
    approves: bool = True
    limit: int | None = None

    async def on(self, session, number):
        script = [
            [function_call(tool, {"number": n}, call_id=f"c{number}.{i}.{n}") for n, tool in enumerate(tools)]
            for i, tools in enumerate(self.rounds)
        ]
        last = OSError("down") if self.fails else [assistant_message(f"answer {number}", item_id=f"m{number}")]
        agent = Agent(name="a", model=ScriptedModel([*script, last]), tools=[double, refund])
        run, given = run_streamed if self.streams else run_plainly, f"question {number}"
        config = RunConfig(session_settings={"limit": self.limit})
        with pytest.raises(OSError, match="down") if self.fails else nullcontext():
            while (result := await run(agent, given, session, run_config=config)).interruptions:
                given = await RunState.from_string(agent, result.to_state().to_string())
                for request in given.get_interruptions():
                    (given.approve if self.approves else given.reject)(request)
        # Where a limit has cut the history, ours leaves out more of the ids that the API would look up.
        return [[{**item, "id": None} for item in call.input] for call in agent.model.calls]


texts = st.text(max_size=8) | st.sampled_from(["a\x00b", "\u2028", '"}'])
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
extras = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=4)
items = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "system"]), "content": texts},
    optional={"extra": extras},
)
# No negative limit: the framework specifies that it gives nothing, but SQLite takes it for no limit.
limits = st.none() | st.integers(0, 7)
rounds = st.lists(st.lists(st.sampled_from(["double", "refund"]), min_size=1, max_size=2), max_size=2)
operations = st.one_of(
    st.builds(Add, st.lists(items, max_size=4)),
    st.builds(Get, limits | st.just(2**40)),
    st.builds(Run, rounds, st.booleans(), st.booleans(), st.booleans(), limits),
    st.sampled_from([Pop(), Pop(), Compact(), Clear()]),
)
forms = st.one_of(st.none(), st.just({}), st.builds(SessionSettings, limits), st.builds(dict, limit=limits))
LONG = [Add([said("a"), said("b")]), Run([["double"]]), Get(2), Run([], limit=2), Compact(), Run([["refund"]]), Pop()]


@pytest.mark.parametrize("pair", PAIRS)
@settings(max_examples=20, derandomize=True, database=None, deadline=None, phases=set(Phase) - {Phase.explain})
@given(form=forms, script=st.lists(st.tuples(operations, st.booleans()), min_size=4, max_size=10))
@example(form=None, script=[(operation, False) for operation in LONG])
@example(form=None, script=[(operation, True) for operation in LONG])
def test_any_operations_give_the_same_results(url, pair, form, script):
    asyncio.run(compare(url, *PAIRS[pair], form, script))


async def compare(url, their_class, wrap, form, script):
    name = uuid.uuid4().hex
    async with sessiond.Client(url) as client, sessiond.Worker(client, name) as worker:
        with closing(their_class(name, session_settings=form)) as their_store:
            our_store = SessiondSession(name, client=client, agent=name, session_settings=form)
            assert our_store.session_settings == their_store.session_settings
            ours, theirs = wrap(our_store), wrap(their_store)
            for number, (operation, in_turn) in enumerate(script):
                if isinstance(operation, Pop) and await ends_with_summary(client, name):
                    assert await ours.pop_item() is None  # theirs would pop it, and has no originals to lose
                    continue
                async with worker.begin_turn(name, "") if in_turn else nullcontext():
                    result = await operation.on(ours, number)
                assert result == await operation.on(theirs, number)
                assert await ours.get_items(1000) == await theirs.get_items(1000)


async def ends_with_summary(client, name):
    return any([0 < record.summary_count == record.message_count async for record in client.list_records(agent=name)])


class OwnSettings(SessionSettings):
    pass


@pytest.mark.parametrize("form", [None, {}, {"limit": 2}, {"limit": "2"}, SessionSettings(2), OwnSettings(2)], ids=repr)
def test_settings_are_taken_in_the_same_forms(form):
    with closing(SQLiteSession("s", session_settings=form)) as theirs:
        assert SessiondSession("s", session_settings=form).session_settings == theirs.session_settings


@pytest.mark.parametrize("form", [{"limt": 2}, {"limit": "many"}, 2, []], ids=repr)
def test_bad_settings_get_the_same_error(form):
    with pytest.raises((TypeError, ValueError)) as theirs:
        SQLiteSession("s", session_settings=form)
    with pytest.raises(theirs.type) as ours:
        SessiondSession("s", session_settings=form)
    assert str(ours.value) == str(theirs.value)


@pytest.mark.parametrize("limit", [-1, sys.maxsize])
async def test_a_limit_may_be_any_number(client, name, limit):
    session = SessiondSession(name, client=client)
    await session.add_items([said("a")])
    assert await session.get_items(limit) == ([] if limit < 0 else [said("a")])
