"""A graph's tool calls as steps."""

import asyncio
from collections.abc import Callable, Collection
from contextvars import ContextVar
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.errors import GraphBubbleUp

from .._agent_steps import IN_DOUBT, tool_step
from .._errors import StepInDoubtError
from .._running_turn import RunningTurn
from ._outcomes import ToolOutcome, describe, no_result, pack, rebuild, unpack
from ._places import Places

inside_tool: ContextVar[bool] = ContextVar("sessiond_langgraph_tool", default=False)


class ToolRun:
    """Runs a tool inside its step, and keeps what it gave, since this run needs no copy from the journal."""

    def __init__(self, serde: SerializerProtocol, run: Callable[[], Any]) -> None:
        self.ran = False
        self._serde = serde
        self._run = run
        self._output: object = None
        self._error: Exception | None = None

    def blocking(self) -> Any:
        token = inside_tool.set(True)
        try:
            self._output = self._run()
        except Exception as error:
            self._error = error
        finally:
            inside_tool.reset(token)
        return self._outcome()

    async def awaiting(self) -> Any:
        token = inside_tool.set(True)
        try:
            self._output = await self._run()
        except Exception as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise  # it may be the cancellation in another form, which leaves the step in doubt
            self._error = error
        finally:
            inside_tool.reset(token)
        return self._outcome()

    def result(self) -> object:
        if self._error is not None:
            raise self._error
        return self._output

    def _outcome(self) -> ToolOutcome:
        self.ran = True
        if self._error is None:
            return {"value": pack(self._serde, self._output)}
        return {} if isinstance(self._error, GraphBubbleUp) else {"failure": describe(self._error)}


class ToolSteps:
    def __init__(self, turn: RunningTurn, serde: SerializerProtocol, repeatable: Collection[str]) -> None:
        self._turn = turn
        self._serde = serde
        self._repeatable = repeatable
        self._outcomes: dict[str, ToolOutcome] = {}  # a node runs again after its interrupt is answered

    async def call(
        self, places: Places, tool: str, arguments: object, call_id: str | None, run: Callable[[], Any], blocking: bool
    ) -> object:
        outcome: ToolOutcome = {}
        while not outcome:  # past the runs of it that an interrupt has ended
            name = tool_step(places.next([tool, call_id or arguments]), call_id or tool)
            if name not in self._outcomes:
                now = ToolRun(self._serde, run)
                function: Callable[[], Any] = now.blocking if blocking else now.awaiting
                try:
                    self._outcomes[name] = await self._turn.step(name, function, repeatable=tool in self._repeatable)
                except StepInDoubtError:
                    if call_id is None:  # code asked for it, and would take the text for a result
                        raise
                    return no_result(call_id, IN_DOUBT, tool)
                if now.ran:
                    return now.result()
            outcome = self._outcomes[name]
        if "failure" in outcome:
            raise rebuild(outcome["failure"])
        return unpack(self._serde, outcome["value"])
