"""The steps of one run: that of the handler's agent, or that of an agent which is called as a tool."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from agents import Agent

from .._agent_steps import approval_wait, call_model, call_tool, has_ended, model_step, stored_result, tool_step
from .._running_turn import RunningTurn
from ._history import History
from ._items import Item, call_id

Result = dict[str, Any]


class _ModelFailure(BaseException):
    """Carries a model's error past the journal, which would store it and give a replay only its text.

    So the framework's retries and error handlers get the error itself, and a retry is the same step.
    """

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass(eq=False)
class Steps:
    turn: RunningTurn
    repeatable: frozenset[str]
    history: History | None  # None in a nested run, which is not part of the conversation
    replays: bool  # whether an earlier run of the handler has stored any step
    path: str = ""
    agents: dict[int, tuple[Agent[Any], Agent[Any]]] = field(default_factory=dict)  # with its copy, by an agent's id
    last_output: list[Item] = field(default_factory=list)
    _count: int = 0  # of the model calls that have ended
    _numbers: dict[str, str] = field(default_factory=dict)  # that of the model call which asked, by call id
    _nested: dict[str, "Steps"] = field(default_factory=dict)

    def nested(self, called: str) -> "Steps":
        """Return the steps of the agent that a call runs. Their names do not depend on the order of calls."""
        path = f"{self._numbers[called]}:{called}:"
        return self._nested.setdefault(called, Steps(self.turn, self.repeatable, None, self.replays, path))

    def all(self) -> Iterator["Steps"]:
        yield self
        for nested in self._nested.values():
            yield from nested.all()

    def approval(self, called: str) -> str:
        return approval_wait(self._numbers[called], called)

    async def emit(self, text: str) -> None:
        if self.history is not None and text:
            self.history.partial.append(text)
            await self.turn.emit(text)

    async def model(self, call: Callable[[], Awaitable[Result]]) -> Result:
        """Return the next model call's result, whose `output` has the items."""
        number = f"{self.path}{self._count + 1}"

        async def step() -> Result:
            try:
                if self.history is not None:
                    self.history.partial.clear()
                    await self.history.checkpoint()
                result = await call()
            except Exception as error:
                raise _ModelFailure(error) from None
            self._rename_reused_ids(result["output"])
            if self.history is not None and not self.history.partial:  # the model has streamed no deltas
                await self._emit_text(result)
            return result

        try:
            result: Result = await call_model(self.turn, model_step(number), step, self._emit_text)
        except _ModelFailure as failure:
            raise failure.error from failure.error.__cause__
        self._count += 1
        self.last_output = result["output"]
        self._numbers |= {called: number for item in self.last_output if (called := call_id(item))}
        if self.history is not None:
            self.history.partial.clear()
            self.history.results.clear()
            self.history.hold(self.last_output)
        return result

    async def summary(self, call: Callable[[], Awaitable[Result]]) -> Result:
        """Return the result of a compaction, which follows a model call."""
        result: Result = await call_model(self.turn, model_step(f"{self._count}:summary"), call, _emit_nothing)
        return result

    def step_of(self, called: str, part: int = 0) -> str:
        return tool_step(self._numbers[called], f"{called}:{part}" if part else called)

    def has_begun(self, called: str) -> bool:
        """Whether an earlier run has started a call. An agent's tool gets a step of its own only at its end."""
        names = self.step_of(called), model_step(f"{self._numbers[called]}:{called}:1")
        return any(name in self.turn._journal.steps for name in names)

    def was_refused(self, called: str) -> bool:
        """Whether the result of a call that has ended is the message of its input guardrail."""
        step = self.turn._journal.steps[self.step_of(called)]
        has_result, result = stored_result([step], step.name)
        return has_result and "refused" in result

    async def tool(
        self, tool: str, called: str, call: Callable[[], Awaitable[Result]], *, part: int = 0, repeatable: bool = False
    ) -> Result:
        """Return a tool's result, whose `output` is for the model. A call that has several effects numbers them."""
        name = self.step_of(called, part)
        if not has_ended(self.turn, name):
            await self.checkpoint()
        with using(None):  # a run that the tool starts is part of its one step
            result: Result = await call_tool(
                self.turn,
                name,
                call,
                lambda text: {"output": text, "failed": True},
                repeatable=repeatable or tool in self.repeatable,
            )
        if self.history is not None:
            self.history.results[called] = result
        return result

    async def checkpoint(self) -> None:
        if self.history is not None:
            await self.history.checkpoint()

    async def _emit_text(self, result: Result) -> None:
        for item in result["output"]:
            for part in item["content"] if item["type"] == "message" else ():
                await self.emit(part.get("text", ""))

    def _rename_reused_ids(self, output: list[Item]) -> None:
        """The framework takes calls with the same id for one call, and some providers use ids again."""
        earlier = set() if self.history is None else self.history.call_ids
        ids: dict[tuple[Any, ...], str] = {}  # a call that a response repeats exactly is still one call
        for item in (item for item in output if item["type"] == "function_call"):
            call = tuple(item.get(field) for field in ("call_id", "namespace", "name", "arguments"))
            if call not in ids:
                called = item["call_id"]
                while called in self._numbers or called in earlier or called in ids.values():
                    called += f"_{len(earlier) + len(self._numbers) + len(ids)}"
                ids[call] = called
            item["call_id"] = ids[call]


async def _emit_nothing(_: Result) -> None:
    """A summary is not for the turn's readers."""


current_steps: ContextVar[Steps | None] = ContextVar("sessiond_agent_steps", default=None)


@contextmanager
def using(steps: Steps | None) -> Iterator[None]:
    token = current_steps.set(steps)
    try:
        yield
    finally:
        current_steps.reset(token)
