"""An agent as a durable handler."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

from agents import (
    Agent,
    InputGuardrailTripwireTriggered,
    OpenAIResponsesCompactionSession,
    OutputGuardrailTripwireTriggered,
    RunConfig,
    RunHooks,
    Runner,
    RunResultStreaming,
    RunState,
    Session,
    ToolApprovalItem,
)
from agents.run_config import DEFAULT_MAX_TURNS
from agents.run_error_handlers import RunErrorHandlers
from pydantic_core import to_json

from .._agent_steps import ask_approval, resolved
from .._errors import TurnSuspendedError
from .._limits import as_list
from .._running_turn import Handler, RunningTurn, durable
from ._agents import copy_agent, copy_config
from ._history import History
from ._models import compact_in_steps
from ._session import SessiondSession
from ._steps import Steps, using

T = TypeVar("T")
PerTurn: TypeAlias = T | Callable[[RunningTurn], T | Awaitable[T]]


def durable_agent(
    agent: PerTurn[Agent[Any]],
    *,
    context: PerTurn[Any] = None,
    run_config: PerTurn[RunConfig | dict[str, Any] | None] = None,
    max_turns: PerTurn[int | None] = DEFAULT_MAX_TURNS,
    hooks: PerTurn[RunHooks[Any] | None] = None,
    error_handlers: RunErrorHandlers[Any] | None = None,
    session: Callable[[SessiondSession], Session] | None = None,
    repeatable: Iterable[str] = (),
    for_owner: bool = False,
) -> Handler:
    """Return a durable handler that runs an agent on each turn's input, and streams its text.

    Model calls and tools are steps, and a tool that needs an approval is a wait. The agent is not changed.
    `context`, `run_config`, `max_turns`, `hooks` and `error_handlers` go to the framework's run. The agent and the
    first four may be functions of the turn, which are called in each attempt and resumption.

    Args:
        session: Returns an `OpenAIResponsesCompactionSession` around the turn's session.
        repeatable: The names of the tools that run again if a call is in doubt.
        for_owner: Lets the session's end user see and answer approvals.
    """
    if not (isinstance(agent, Agent) or _is_function(agent)):
        raise TypeError(f"durable_agent takes an Agent or a function that returns one, not a {type(agent).__name__}")
    if not (session is None or callable(session)):
        raise TypeError("session takes a function that wraps the turn's session, not a session")
    names = as_list("repeatable", repeatable)
    if not all(isinstance(name, str) for name in names):
        raise TypeError("repeatable takes the names of tools, not the tools")

    @durable
    async def handler(turn: RunningTurn) -> str:
        history = History(turn)
        steps = Steps(turn, frozenset(names), history, replays=history.replays)
        own_session = _session(steps, session)  # first, so that nothing is stored if the wrapper is refused
        await history.begin()
        async with AsyncExitStack() as stack:
            stack.enter_context(history.serving())
            try:
                config = await _for_turn(run_config, turn) or {}
                if isinstance(config, dict):
                    own_provider, config = "model_provider" not in config, RunConfig(**config)
                    if own_provider:
                        stack.push_async_callback(config.model_provider.aclose)
                start = partial(
                    Runner.run_streamed,
                    copy_agent(steps, await _for_turn(agent, turn)),
                    run_config=copy_config(steps, config),
                    max_turns=await _for_turn(max_turns, turn),
                    hooks=await _for_turn(hooks, turn),
                    error_handlers=error_handlers,
                    session=own_session,
                )
                output = await _run(steps, start, await _for_turn(context, turn), for_owner)
            except (Exception, asyncio.CancelledError) as error:
                if isinstance(error, InputGuardrailTripwireTriggered | OutputGuardrailTripwireTriggered):
                    history.drop_rejected()
                if not isinstance(turn.cancel_cause, TurnSuspendedError):
                    await history.keep_what_happened()
                raise
        history.hold([])
        return output if isinstance(output, str) else to_json(output, fallback=str).decode()

    return handler


def _session(steps: Steps, wrap: Callable[[SessiondSession], Session] | None) -> Session:
    """The history holds items before the framework saves them, so no wrapper may change items."""
    own = SessiondSession(steps.turn.session_id)
    if wrap is None or (wrapped := wrap(own)) is own:
        return own
    if not (isinstance(wrapped, OpenAIResponsesCompactionSession) and wrapped.underlying_session is own):
        raise TypeError("session must return its argument, or an OpenAIResponsesCompactionSession around it")
    compact_in_steps(steps, wrapped)
    return wrapped


async def _run(steps: Steps, start: Callable[..., RunResultStreaming], context: Any, for_owner: bool) -> Any:
    """Return the final output. After a suspension the steps lead to the same approvals, which then have answers."""
    with using(steps):
        result = start(steps.turn.input, context=context)
        while True:
            async for _ in result.stream_events():
                pass
            if not (result.interruptions or result.checkpoint_reason):
                return result.final_output
            state = result.to_state()
            await asyncio.gather(*(_decide(steps, state, item, for_owner) for item in result.interruptions))
            result = start(state)


async def _decide(top: Steps, state: RunState[Any], item: ToolApprovalItem, for_owner: bool) -> None:
    steps = next(steps for steps in top.all() if id(item.agent) in steps.agents)
    name = steps.approval(item.call_id or "")
    rejection = await ask_approval(steps.turn, name, item.qualified_name or "", _arguments(item), for_owner=for_owner)
    if rejection is None:
        state.approve(item)
    else:
        state.reject(item, rejection_message=rejection)


def _arguments(item: ToolApprovalItem) -> Any:
    call = cast(dict[str, Any], json.loads(to_json(item.raw_item, exclude_none=True, fallback=str)))
    if "arguments" in call:
        with suppress(ValueError, TypeError):
            return json.loads(call["arguments"], parse_constant=str)
    return next((call[key] for key in ("arguments", "input", "action", "operation", "operations") if key in call), None)


def _is_function(value: object) -> bool:
    """Not `callable`, which a context may well be."""
    return inspect.isroutine(value) or isinstance(value, partial)


async def _for_turn(value: Any, turn: RunningTurn) -> Any:
    return await resolved(value(turn)) if _is_function(value) else value
