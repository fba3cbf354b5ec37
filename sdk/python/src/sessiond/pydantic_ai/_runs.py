"""What a turn knows of the agents' runs in it."""

import copy
from collections import Counter, defaultdict
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast
from weakref import WeakKeyDictionary

from pydantic_ai.usage import RunUsage

from .. import _agent_steps
from .._current import current_turns
from .._running_turn import RunningTurn

# The step whose function is running. An agent that it runs names its own steps after it.
caller: ContextVar[str] = ContextVar("sessiond_caller", default="")

# The errors of steps, by name, that nothing has gone on from yet.
Failures = dict[str, Exception]


@dataclass
class Run:
    """One durable run of an agent."""

    path: str
    """What the names of its steps have before their numbers."""
    model_calls: int = 0
    asked_by: dict[int, int] = field(default_factory=dict)
    """The last model call of each of the framework's run steps, which may retry or fall back."""
    text: list[str] = field(default_factory=list)
    """What the model has streamed of a response that has not ended."""
    replays_model: bool = False
    """Whether the model request under way was answered from the journal."""
    tool_names: dict[str | None, str] = field(default_factory=dict)
    """By call id, as the model knows them. A toolset sees them without their prefix."""
    failures: defaultdict[str | None, Failures] = field(default_factory=lambda: defaultdict(dict))
    """By the id of the tool call that they belong to, if any."""

    def number(self, run_step: int) -> str:
        return f"{self.path}{self.asked_by.setdefault(run_step, self.model_calls)}"


@dataclass
class Runs:
    """It has no reference to its turn, so that it is freed with it."""

    by_id: dict[str | None, Run] = field(default_factory=dict)
    raised: defaultdict[str, Failures] = field(default_factory=lambda: defaultdict(dict))
    """The failures that have ended runs, by their `caller`."""
    _names: Counter[str] = field(default_factory=Counter)
    _counted: dict[int, tuple[RunUsage, RunUsage]] = field(default_factory=dict)

    def unique(self, name: str) -> str:
        """Number the repeats of a name."""
        self._names[name] += 1
        return repeat_of(name, self._names[name])

    def counted(self, usage: RunUsage) -> RunUsage:
        """Return the part of a run's usage that the turn's budget has. Delegates may share their caller's."""
        return self._counted.setdefault(id(usage), (usage, copy.copy(usage)))[1]


def repeat_of(name: str, count: int) -> str:
    return _agent_steps._name(name if count == 1 else f"{name}#{count}")


def result_wait(number: str, call_id: str) -> str:
    """The wait for the result of a call that runs elsewhere."""
    return _agent_steps._name(f"result:{number}:{call_id}")


_runs: WeakKeyDictionary[RunningTurn, Runs] = WeakKeyDictionary()


def runs_in(turn: RunningTurn) -> Runs:
    return _runs.setdefault(turn, Runs())


def turn_of(session_id: str) -> RunningTurn | None:
    return cast(RunningTurn | None, current_turns.get().get(session_id))


def durable_turn() -> RunningTurn | None:
    """Return the innermost turn of a durable handler that the running code is inside."""
    turns: list[Any] = list(current_turns.get().values())
    return next((turn for turn in reversed(turns) if turn._turn.base is not None), None)
