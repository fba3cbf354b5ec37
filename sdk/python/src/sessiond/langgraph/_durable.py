"""A compiled graph as a durable handler."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from typing import Any, cast

from langchain_core.messages import BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.constants import START
from langgraph.pregel import Pregel
from langgraph.types import Command, StateSnapshot

from .._agent_steps import approval_wait, resolved
from .._errors import SessiondError, TurnSuspendedError
from .._gateways import Gateway
from .._gen.aimon.session.v1.turn_pb import GetTurnRequest
from .._limits import as_list
from .._messages import assistant_message, user_message
from .._records import present
from .._running_turn import Handler, RunningTurn, durable
from ._intercept import Run, current_run, install
from ._models import ModelSteps, Tokens
from ._outcomes import CHAIN, TURN, no_result
from ._places import Places
from ._repair import MESSAGES
from ._saver import SessiondSaver
from ._tools import ToolSteps
from ._waits import Waits, as_text

Graph = Pregel[Any, Any, Any, Any]


def durable_graph(
    graph: Graph,
    *,
    input: Callable[[RunningTurn], Any] | None = None,
    output: Callable[[Any], Any] | None = None,
    config: RunnableConfig | Callable[[RunningTurn], RunnableConfig | Awaitable[RunnableConfig]] | None = None,
    context: Any = None,
    repeatable: Iterable[str] = (),
    for_owner: bool = False,
) -> Handler:
    """Return a durable handler that runs the graph on the thread whose id is the turn's session's.

    Its model calls and tools are steps, and its interrupts are waits. `input` makes the graph's input from the turn,
    and `output` the answer from the graph's output. By default they use `messages`. `config` and `context` go to the
    graph, and each may be a function of the turn. A tool that `repeatable` names runs again if it is in doubt.
    `for_owner` lets the session's end user answer the waits.
    """
    _check(graph, input)
    tools_to_repeat = frozenset(as_list("repeatable", repeatable))
    saver = SessiondSaver(serde=getattr(graph.checkpointer, "serde", None))
    graph = graph.copy({"checkpointer": saver})
    install()

    @durable
    async def handler(turn: RunningTurn) -> str:
        turn.history.append(user_message(turn.input))
        await turn.checkpoint()
        waits = Waits(turn, for_owner)
        run = Run(turn, ModelSteps(turn, saver.serde), ToolSteps(turn, saver.serde, waits, tools_to_repeat), Places())
        await run.models.replay()

        chain = turn._turn.chain_id or turn.id
        own: RunnableConfig = {
            "configurable": {"thread_id": turn.session_id},
            "metadata": {CHAIN: chain, TURN: turn.id},
        }
        settings, given = merge_configs(await _resolve(config, turn), own), await _resolve(context, turn)
        if settings["configurable"].get("checkpoint_id"):
            raise ValueError(
                "a durable graph goes on from the latest checkpoint: to go back, call `update_state` between turns"
            )

        async def advance(command: object) -> tuple[Any, StateSnapshot]:
            try:
                return await _advance(graph, run, command, settings, given), await graph.aget_state(settings)
            except (Exception, asyncio.CancelledError):
                await _keep_partial(turn, "".join(run.models.partial))
                raise

        state = await graph.aget_state(settings)
        if await _writer(saver, state) != chain:
            first = await (_messages(turn, state) if input is None else _resolve(input, turn))
            if first is None:
                raise ValueError("`input` returned None, which LangGraph takes for a request to resume")
            result, state = await advance(first)
        elif _has_just_resumed(turn) if state.interrupts else _stops(graph, state):
            result = _output(graph, state)
        else:
            # After a failure the stored interrupts may be out of date, and LangGraph would give an old answer to a new
            # question. A run without answers raises those that are open.
            result, state = await advance(None)
        while state.next or state.interrupts:
            if state.interrupts:
                answers = await waits.ask([*state.interrupts, *await run.tools.take_interrupts()])
                result, state = await advance(Command(resume=answers))
            elif await _may_go_on(graph, saver, waits, state):
                result, state = await advance(None)
            else:
                break

        answer = as_text(_answer(result) if output is None else await _resolve(output, result))
        turn.history.append(assistant_message(answer))
        return answer

    return handler


def _check(graph: Graph, input: object) -> None:
    if not isinstance(graph, Pregel):
        raise TypeError(f"durable_graph takes a compiled graph, not a {type(graph).__name__}")
    if input is None and MESSAGES not in graph.channels:
        raise ValueError("the graph's state has no `messages`: pass `input`, a function of the turn")
    subgraphs = [cast(Graph, each) for _, each in graph.get_subgraphs(recurse=True)]
    if graph.interrupt_after_nodes or any(
        getattr(each, "interrupt_after_nodes", ()) or getattr(each, "interrupt_before_nodes", ()) for each in subgraphs
    ):
        raise ValueError(
            "no checkpoint shows a pause at `interrupt_after`, or at a subgraph's `interrupt_before`, "
            "so a second attempt would pass it: call `interrupt()` in the node"
        )


async def _advance(graph: Graph, run: Run, command: object, config: RunnableConfig, context: object) -> Any:
    """Run the graph until it ends or is interrupted, and return its output."""
    places, result = Places(), None
    token = current_run.set(dataclasses.replace(run, places=places))
    try:
        parts: Any = graph.astream(
            command,
            merge_configs(config, {"callbacks": [places, Tokens()]}),
            context=context,
            stream_mode=["values", "messages"],  # the second makes the models stream
            output_keys=graph.output_channels,
            durability="sync",
        )
        async with aclosing(parts):
            async for mode, part in parts:
                if mode == "values":
                    result = part
    finally:
        current_run.reset(token)
    await run.models.finish()
    return result


async def _keep_partial(turn: RunningTurn, text: str) -> None:
    """Store what the readers of a turn that is failing or stopped have seen of a reply."""
    if text and not isinstance(turn.cancel_cause, TurnSuspendedError):
        with suppress(SessiondError):  # the turn's own error says more
            turn.history.append(assistant_message(text))
            await turn.checkpoint()


async def _writer(saver: SessiondSaver, state: StateSnapshot) -> object:
    """Return the chain that has led to a state, whatever `update_state` has done since."""
    metadata, parent = state.metadata or {}, state.parent_config
    while metadata.get("source") == "update" and parent and (saved := await saver.aget_tuple(parent)):
        metadata, parent = saved.metadata, saved.parent_config
    return metadata.get(CHAIN)


def _has_just_resumed(turn: RunningTurn) -> bool:
    return bool(turn.resumes) and turn.attempt == 1 and not turn._turn.retries


def _stops(graph: Graph, state: StateSnapshot) -> list[str]:
    """Return the next nodes that the graph names in `interrupt_before`."""
    before = graph.interrupt_before_nodes
    return [node for node in state.next if node != START and (before == "*" or node in before)]


async def _may_go_on(graph: Graph, saver: SessiondSaver, waits: Waits, state: StateSnapshot) -> bool:
    if not (nodes := _stops(graph, state)):
        return True
    calls = [call for message in _last_message(state.values) for call in getattr(message, "tool_calls", ())]
    question = {"next": nodes, "calls": [{"tool": call["name"], "arguments": call["args"]} for call in calls]}
    refusal = await waits.refusal(approval_wait((state.metadata or {})["step"], "next"), question)
    if refusal is not None and calls:
        # The next input takes them into the history, as it does all that a cut run has written.
        results = [no_result(call["id"], refusal, call["name"]) for call in calls]
        await saver.aput_writes(state.config, [(MESSAGES, results)], "refusal")
    return refusal is None


def _output(graph: Graph, state: StateSnapshot) -> Any:
    """Return what a run that stops there gives."""
    if isinstance(graph.output_channels, str):
        return state.values
    return {name: value for name, value in state.values.items() if name in graph.output_channels}


async def _messages(turn: RunningTurn, state: StateSnapshot) -> dict[str, Any]:
    """Return the question, after those of the turns that were stopped before they reached the graph."""
    writer, inputs = (state.metadata or {}).get(CHAIN), [turn.input]
    for each in reversed(turn.unfinished if writer or state.metadata is None else []):
        if each.steps or await _chain_of(turn, each.turn_id) == writer:
            break
        inputs.append(each.input)
    return {MESSAGES: [HumanMessage(text) for text in reversed(inputs)]}


async def _chain_of(turn: RunningTurn, turn_id: str) -> str:
    reply = await turn._call(Gateway.get_turn, GetTurnRequest(session_id=turn.session_id, turn_id=turn_id))
    return present(reply.turn).chain_id or turn_id


def _answer(result: object) -> object:
    if not isinstance(result, Mapping):
        return "" if result is None else result
    if result.get("structured_response") is not None:
        return result["structured_response"]
    if MESSAGES not in result:
        return result
    return "".join(message.text for message in _last_message(result) if message.type != "human")


def _last_message(state: object) -> list[BaseMessage]:
    return convert_to_messages(state.get(MESSAGES, [])[-1:]) if isinstance(state, Mapping) else []


async def _resolve(option: Any, argument: object) -> Any:
    return await resolved(option(argument) if callable(option) else option)
