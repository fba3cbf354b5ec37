"""A runner in front of the process's own, for what neither a session nor an agent's copy can reach.

A session is not told that a run or a tool starts, nor how its items are cut, and an agent's tool holds that agent
in a closure. Other runs pass through.
"""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any, cast

from agents import Agent, OpenAIResponsesCompactionSession, RunHooks, RunResultStreaming, RunState
from agents.run_config import CallModelData, ModelInputData

from .._agent_steps import resolved
from .._running_turn import RunningTurn
from ._history import history_of
from ._hooks import StoringHooks
from ._items import repaired_request
from ._private import get_default_runner, set_default_runner
from ._runs import starting
from ._session import SessiondSession

Prepare = Callable[[Agent[Any], dict[str, Any]], Agent[Any]]
"""Returns the agent to run in place of the one given, and may change the run's options."""

prepare_run: ContextVar[Prepare | None] = ContextVar("sessiond_prepare_run", default=None)


class _Runner:
    def __init__(self, runner: Any) -> None:
        self._runner = runner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> Any:
        agent, turn = _prepare(starting_agent, options)
        if options.get("session") is None:
            return self._runner.run(agent, input, **options)
        return self._run_with_session(turn, agent, input, options)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> Any:
        _repair_cuts(options)
        with _starting(input, options):
            return self._runner.run_sync(starting_agent, input, **options)

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        agent, turn = _prepare(starting_agent, options)
        with _starting(input, options):
            result: RunResultStreaming = self._runner.run_streamed(agent, input, **options)
        if turn is not None and result.run_loop_task is not None:  # a task that no handler's cancellation reaches
            forget = turn._running.on_end(lambda _: result.cancel())
            result.run_loop_task.add_done_callback(lambda _: forget())
        return result

    async def _run_with_session(
        self, turn: RunningTurn | None, agent: Agent[Any], input: Any, options: dict[str, Any]
    ) -> Any:
        with _starting(input, options), nullcontext() if turn is None else turn._running.scope():
            return await self._runner.run(agent, input, **options)


def _starting(input: Any, options: dict[str, Any]) -> AbstractContextManager[None]:
    return starting(reads_history=options.get("session") is not None and not isinstance(input, RunState))


def install() -> None:
    if not isinstance(runner := get_default_runner(), _Runner):
        set_default_runner(_Runner(runner))


def _prepare(agent: Agent[Any], options: dict[str, Any]) -> tuple[Agent[Any], RunningTurn | None]:
    """Return the agent to run, and the turn of its session if the run is inside that."""
    if (prepare := prepare_run.get()) is not None:
        agent = prepare(agent, options)
    _repair_cuts(options)
    session, unchanged = _own_session(options)
    if session is None or (turn := session._turn) is None:
        return agent, None
    turn._running.check()
    # Nothing may be stored past a wrapper that changes the items, as encryption does.
    if unchanged and not session._is_overridden and history_of(turn) is None:
        options["hooks"] = StoringHooks(turn, options.get("hooks") or RunHooks[Any]())
    return agent, turn


def _own_session(options: dict[str, Any]) -> tuple[SessiondSession | None, bool]:
    """Return the run's SessiondSession, and whether the wrappers around it leave its items unchanged."""
    session, unchanged = options.get("session"), True
    while (underlying := getattr(session, "underlying_session", None)) is not None:
        session, unchanged = underlying, unchanged and type(session) is OpenAIResponsesCompactionSession
    return session if isinstance(session, SessiondSession) else None, unchanged


def _repair_cuts(options: dict[str, Any]) -> None:
    """The author's functions cut the history after the session has repaired it, so it is repaired again."""
    if _own_session(options)[0] is None or not (config := options.get("run_config")):
        return
    fields = config if isinstance(config, dict) else vars(config)
    if (own_filter := fields.get("call_model_input_filter")) is None and not fields.get("session_input_callback"):
        return

    async def repair(call: CallModelData[Any]) -> Any:
        data = call.model_data if own_filter is None else await resolved(own_filter(call))
        if not isinstance(data, ModelInputData):
            return data  # the framework says what is wrong with it
        return ModelInputData(cast(Any, repaired_request(cast(Any, data.input))), data.instructions)

    options["run_config"] = config = copy.copy(config)
    (config if isinstance(config, dict) else vars(config))["call_model_input_filter"] = repair
