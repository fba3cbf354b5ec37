"""An agent as a durable handler."""

import copy
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

from pydantic_ai import Agent
from pydantic_core import to_json

from .._agent_steps import resolved
from .._limits import as_list
from .._running_turn import Handler, RunningTurn, durable
from ._durability import SessiondDurability
from ._history import SessiondHistory
from ._unfinished import UnheardQuestions

RunOptions = Mapping[str, Any]

_SET_BY_THE_TURN = ("user_prompt", "message_history", "conversation", "deferred_tool_results")


def durable_agent(
    agent: Agent[Any, Any],
    *,
    options: Callable[[RunningTurn], RunOptions | Awaitable[RunOptions]] | None = None,
    repeatable: Iterable[str] = (),
    delegates: Mapping[str, Agent[Any, Any]] | None = None,
    for_owner: bool = False,
    stream: bool = True,
    **run_options: Any,
) -> Handler:
    """Return a durable handler that runs the agent on each turn's input, with the session's history.

    Args:
        options: Returns more arguments for `Agent.run`, such as `deps`. Each attempt calls it.
        repeatable: The tools that run again if they are in doubt.
        delegates: The tools that do nothing but run another agent, and that agent. Its calls are steps in their place.
        for_owner: Whether the session's end user may answer the waits.
        stream: False emits the answer whole, for a model that cannot stream.
        run_options: Arguments for `Agent.run`.
    """
    repeatable, delegates = as_list("repeatable", repeatable), dict(delegates or {})
    others = {id(other): other for other in delegates.values() if other is not agent}
    _check(agent, run_options)

    @durable
    async def handler(turn: RunningTurn) -> str:
        given = {} if options is None else options(turn)
        arguments = {"infer_name": False, **run_options, **await resolved(given)}
        _check(agent, arguments)
        history = SessiondHistory(turn.session_id), UnheardQuestions(turn)
        arguments["capabilities"] = [*history, *(arguments.get("capabilities") or ())]
        main = agent
        if agent.model is None and arguments.get("model") is not None:  # an engine needs its agent to have one
            main = copy.copy(agent)
            main.model = arguments["model"]
        with ExitStack() as overrides:
            for each in (main, *others.values()):
                durability = _TurnDurability(each is main, stream, repeatable, delegates, for_owner)
                own = each.effective_root_capability.capabilities
                overrides.enter_context(each.override(capabilities=[*own, durability]))
            output = (await main.run(turn.input, **arguments)).output
        answer = output if isinstance(output, str) else to_json(output, bytes_mode="base64").decode()
        if not stream and answer:
            await turn.emit(answer)
        return answer

    for each in (agent, *others.values()):
        if SessiondDurability.from_agent(each) is not None:
            raise ValueError(f"durable_agent adds SessiondDurability itself: take it out of the agent {each.name!r}")
    return handler


def _check(agent: Agent[Any, Any], arguments: RunOptions) -> None:
    for name in arguments:
        if name in _SET_BY_THE_TURN:
            raise TypeError(f"durable_agent cannot take {name!r}: the turn and its session provide it")
    inspect.signature(agent.run).bind(**arguments)


class _TurnDurability(SessiondDurability):
    """It lasts for one attempt."""

    registers_models = True

    def __init__(
        self, is_main: bool, stream: bool, repeatable: Iterable[str], delegating: Iterable[str], for_owner: bool
    ) -> None:
        # Not the agent's name, which the framework may infer in its first run.
        name = "agent" if is_main else "delegate"
        super().__init__(name=name, stream=stream and is_main, repeatable=repeatable, for_owner=for_owner)
        self._delegating = frozenset(delegating)

    def _next_path(self) -> str:
        return "" if (path := super()._next_path()) == "agent/" else path
