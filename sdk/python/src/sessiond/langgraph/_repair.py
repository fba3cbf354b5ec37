"""Mending the conversation that a failed or stopped run has left, when new input comes.

LangGraph then drops what that run's last step had done, and leaves tool calls without results, which no model accepts.
A run that resumes instead needs the checkpoint as it is, so what is stored is not changed.
"""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage, convert_to_messages
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.constants import START

from .._agent_steps import IN_DOUBT
from .._errors import TurnNotFoundError
from .._gateways import Gateway
from .._gen.aimon.session.v1.turn_pb import ListStepsRequest, Step
from .._running_turn import RunningTurn
from ._internals import has_tasks
from ._outcomes import TURN, call_ids, model_outcomes, no_result, result_of
from ._reading import Found, ancestry, place_of
from ._rows import PREFIX
from ._thread import Thread

MESSAGES = "messages"
_NO_TASK = str(UUID(int=0))  # LangGraph applies such writes before the input, as it does a Command's update


def may_need_repair(turn: RunningTurn | None, saved: CheckpointTuple) -> bool:
    """Tell without reading the whole history."""
    lists = (value for value in saved.checkpoint["channel_values"].values() if isinstance(value, list))
    return has_tasks(saved) or bool(turn and turn.unfinished) or any(map(_ends_with_open_calls, lists))


async def repair(
    thread: Thread, turn: RunningTurn | None, serde: SerializerProtocol, saved: CheckpointTuple, new_input: object
) -> None:
    """Add to each list of messages what the run had finished, and a result for each call that lacks one.

    Without a turn, a history that a model accepts stays as it is, as with any other checkpointer.
    """
    values = saved.checkpoint["channel_values"]
    channels = {MESSAGES} | {name for name, value in values.items() if _has_messages(value)}
    subgraphs = await _subgraphs(thread, serde, saved) if turn and (turn.unfinished or turn.attempt > 1) else []
    writer = str(saved.metadata.get(TURN, ""))
    for channel in channels:
        if (before := await _messages(thread, serde, saved, channel)) is None:
            continue
        answered = {_answered_by(each) for each in _items(_field(new_input, channel))}
        if turn is None and len(_closed(before, answered, _in_doubt)) == len(before):
            continue
        finished = before + _finished(before, channel, saved, subgraphs)
        after = _closed(finished, answered, _in_doubt)
        if turn and writer:
            stopped = channel == MESSAGES and any(each.partial for each in turn.unfinished)
            if (len(after) > len(finished) or stopped) and (steps := await _journal(turn, writer)) is not None:
                after = _closed(finished, answered, functools.partial(result_of, serde, steps))
                if stopped and not answered - {None} and (text := _partial_text(turn, writer, steps)):
                    after.append(AIMessage(text))
        if len(after) == len(before):
            continue
        thread.latest = None  # the next checkpoint cannot take this channel from the stored one
        if isinstance(values.get(channel), list):
            values[channel] = after
        elif saved.pending_writes is not None:
            old = set(map(id, before))
            saved.pending_writes.append((_NO_TASK, channel, [each for each in after if id(each) not in old]))


def _in_doubt(call_id: str) -> ToolMessage:
    return no_result(call_id, IN_DOUBT)


def _ends_with_open_calls(messages: list[Any]) -> bool:
    answered: set[str] = set()
    for message in reversed(messages):
        if (call_id := _answered_by(message)) is None:
            return not answered.issuperset(call_ids(message))
        answered.add(call_id)
    return False


async def _messages(
    thread: Thread, serde: SerializerProtocol, saved: CheckpointTuple, channel: str
) -> list[Any] | None:
    """Return a channel's messages, or None if it holds something else. A delta channel's are those written to it."""
    values = saved.checkpoint["channel_values"]
    if channel in values:
        value = getattr(values[channel], "value", values[channel])  # a delta channel's snapshot
        return value if isinstance(value, list) else None
    if channel not in saved.checkpoint["channel_versions"]:
        return []
    history = (await ancestry(thread, *place_of(saved.config)[1:], [channel])).decode(serde)[channel]
    seed = history.get("seed")
    written = [*_items(getattr(seed, "value", seed)), *(each for *_, new in history["writes"] for each in _items(new))]
    by_id = {getattr(each, "id", None) or id(each): each for each in written}
    return [each for each in by_id.values() if not isinstance(each, RemoveMessage)]


async def _subgraphs(thread: Thread, serde: SerializerProtocol, saved: CheckpointTuple) -> list[CheckpointTuple]:
    """Return the latest checkpoints of the subgraphs that ran from this checkpoint, outer ones first."""
    found, namespace = [], None
    async with aclosing(thread.rows(PREFIX)) as rows:
        async for row in rows:
            if not row.namespace:  # the root's rows come last
                break
            if row.namespace != namespace and row.id > saved.checkpoint["id"]:
                found.append(Found(thread.id, row, await thread.load(row.blobs)).decode(serde))
            namespace = row.namespace
    return [each for each in reversed(found) if each.metadata.get("parents", {}).get("") == saved.checkpoint["id"]]


def _finished(before: list[Any], channel: str, saved: CheckpointTuple, subgraphs: list[CheckpointTuple]) -> list[Any]:
    """Return the messages that were made after the checkpoint. A subgraph counts if it goes on from the same ones."""
    updates = list(_written(saved, channel)) or [_items(_field(saved.checkpoint["channel_values"].get(START), channel))]
    for subgraph in subgraphs:
        own = _items(subgraph.checkpoint["channel_values"].get(channel))
        if before and before[-1] in own:
            updates += [own[own.index(before[-1]) + 1 :], *_written(subgraph, channel)]
    seen = {getattr(each, "id", None) for each in before} - {None}
    added: list[Any] = []
    for update in filter(_only_adds, updates):
        for each in update[len(before) :] if update[: len(before)] == before else update:
            if getattr(each, "id", None) not in seen and each not in added:
                added.append(each)
                seen |= {getattr(each, "id", None)} - {None}
    return added


def _only_adds(update: list[Any]) -> bool:
    """Half of a compaction would be wrong, and what is no message would fail every later run, as it did that one."""
    try:
        return not any(isinstance(each, RemoveMessage) for each in convert_to_messages(update))
    except (ValueError, NotImplementedError):
        return False


def _closed(messages: list[Any], answered: set[str | None], result: Callable[[str], ToolMessage]) -> list[Any]:
    """Return the messages with a result after each call, apart from the last calls that the new input answers."""
    closed: list[Any] = []
    waiting: list[str] = []
    for message in messages:
        if (call_id := _answered_by(message)) is None:
            closed += map(result, waiting)
            waiting = call_ids(message)
        elif call_id in waiting:
            waiting.remove(call_id)
        closed.append(message)
    return closed + [result(call_id) for call_id in waiting if call_id not in answered]


async def _journal(turn: RunningTurn, turn_id: str) -> list[Step] | None:
    """Return the steps of an earlier turn's chain, or None if the session lacks that turn, as a fork does."""
    request = ListStepsRequest(session_id=turn.session_id, turn_id=turn_id)
    try:
        with turn._while_active():
            pages = turn._claim.host.transport.pages(Gateway.list_steps, request, window=math.inf)
            return [step async for page in pages for step in page.steps]
    except TurnNotFoundError:
        return None


def _partial_text(turn: RunningTurn, writer: str, steps: Sequence[Step]) -> str:
    """Return what the turn that wrote the checkpoint had streamed of a reply that it did not finish."""
    text = "".join(event for each in turn.unfinished if each.turn_id == writer for event in each.partial)
    for step, outcome in model_outcomes(steps):
        if text.startswith(outcome["text"]):
            text = text.removeprefix(outcome["text"])
        elif step.turn_id == writer:  # several replies were streamed at once
            return ""
    return text.strip()


def _written(saved: CheckpointTuple, channel: str) -> Iterator[list[Any]]:
    for task_id, name, value in saved.pending_writes or ():
        if name == channel and task_id != _NO_TASK:
            yield _items(value)


def _items(value: object) -> list[Any]:
    """Return an update as a list, without what is no message, such as an `Overwrite`."""
    items = value if isinstance(value, list) else [value]
    return [
        each
        for each in items
        if isinstance(each, BaseMessage | str | tuple | list) or (isinstance(each, dict) and "content" in each)
    ]


def _has_messages(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(each, AIMessage) for each in value)


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _answered_by(message: object) -> str | None:
    call_id = _field(message, "tool_call_id")
    return call_id if isinstance(call_id, str) else None
