"""A graph's tool calls as steps."""

import asyncio
import dataclasses
import functools
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection
from contextvars import ContextVar
from typing import Any, NamedTuple

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.types import Interrupt

from .._agent_steps import IN_DOUBT, tool_step
from .._errors import StepInDoubtError
from .._running_turn import RunningTurn
from ._internals import ToolCounters
from ._outcomes import ToolOutcome, describe, no_result, pack, rebuild, unpack
from ._waits import Waits

# The place of the tool call that the running code is inside.
inside_tool: ContextVar[str] = ContextVar("sessiond_langgraph_tool", default="")


class ToolCall(NamedTuple):
    tool: str
    id: str | None  # None if code has given only arguments
    label: str  # its id, or else its signature
    passed_on: bool  # whether those arguments are a model's
    place: str
    first: bool  # among the calls of a model's reply
    config: RunnableConfig
    run: Callable[[RunnableConfig], Any]
    blocking: bool


class ToolRun:
    """Runs a tool inside its step, and keeps what it gave, since this run needs no copy from the journal."""

    def __init__(self, serde: SerializerProtocol, step: str, call: ToolCall, counters: ToolCounters) -> None:
        self.ran = False
        self._serde = serde
        self._step = step
        self._place = call.place
        self._counters = counters
        self._run = functools.partial(call.run, counters.start())
        self._output: object = None
        self._error: Exception | None = None

    def blocking(self) -> Any:
        token = inside_tool.set(self._place)
        try:
            self._output = self._run()
        except Exception as error:
            self._error = error
        finally:
            inside_tool.reset(token)
        return self._outcome()

    async def awaiting(self) -> Any:
        token = inside_tool.set(self._place)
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
        if isinstance(self._error, GraphInterrupt) and self._counters.lacks_answer:
            # LangGraph gives the same id to the interrupts of all the tools in one task.
            interrupt = dataclasses.replace(self._error.args[0][0], id=_digest(self._step))
            return {"interrupt": pack(self._serde, interrupt)}
        return {} if isinstance(self._error, GraphBubbleUp) else {"failure": describe(self._error)}


class ToolSteps:
    def __init__(self, turn: RunningTurn, serde: SerializerProtocol, waits: Waits, repeatable: Collection[str]) -> None:
        self._turn = turn
        self._serde = serde
        self._waits = waits
        self._repeatable = repeatable
        # A node may run twice in one run of the handler, while a tool that it has left behind is still under way.
        self._outcomes: dict[str, ToolOutcome | StepInDoubtError] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._interrupts: list[Interrupt] = []
        self._failed: set[str] = set()

    def may_run_again(self, place: str) -> bool:
        """Whether a call has failed, or was cut short and is repeatable."""
        return place in self._failed

    async def take_interrupts(self) -> list[Interrupt]:
        """A node gives up at the first interrupt of its tools. Wait for the others, and return all that they raised."""
        for lock in list(self._locks.values()):
            async with lock:
                pass
        raised, self._interrupts = self._interrupts, []
        return raised

    async def call(self, call: ToolCall) -> object:
        counters = ToolCounters(call.config, int(_digest(call.place)[:12], 16), first_call=call.first)
        async with self._locks[call.place]:
            try:
                result = await self._call(call, counters)
            except StepInDoubtError:
                if call.id is not None:
                    return no_result(call.id, IN_DOUBT, call.tool)
                if call.passed_on:  # the node makes the message itself
                    return IN_DOUBT
                raise  # code would take the text for a result
            except GraphBubbleUp:
                raise
            except BaseException as error:
                if isinstance(error, Exception) or call.tool in self._repeatable:
                    self._failed.add(call.place)
                raise
            if isinstance(result, ToolMessage) and result.status == "error":
                self._failed.add(call.place)
            return result

    async def _call(self, call: ToolCall, counters: ToolCounters) -> object:
        """After an interrupt the tool runs again from its start, as a further step."""
        for place in itertools.chain([call.place], (f"{call.place}+{number}" for number in itertools.count(1))):
            name = tool_step(place, call.label)
            now = ToolRun(self._serde, name, call, counters)
            outcome = await self._step(name, now.blocking if call.blocking else now.awaiting, call.tool)
            if "interrupt" in outcome:
                if not self._waits.is_answered(interrupt := unpack(self._serde, outcome["interrupt"])):
                    self._interrupts.append(interrupt)
                    raise GraphInterrupt([interrupt])
                counters.answers.append(self._waits.answer_to(interrupt))
            elif now.ran:
                return now.result()
            elif outcome:
                break
        if "failure" in outcome:
            raise rebuild(outcome["failure"])
        return unpack(self._serde, outcome["value"])

    async def _step(self, name: str, function: Callable[[], Any], tool: str) -> ToolOutcome:
        if name not in self._outcomes:
            try:
                self._outcomes[name] = await self._turn.step(name, function, repeatable=tool in self._repeatable)
            except StepInDoubtError as error:
                self._outcomes[name] = error
            except asyncio.CancelledError:  # as by a node's timeout, after which the node may be retried
                self._outcomes[name] = StepInDoubtError(f"a call of the tool {tool!r} began and did not end")
                raise
        if isinstance(outcome := self._outcomes[name], StepInDoubtError):
            raise outcome
        return outcome


def _digest(text: str) -> str:
    """It has the form of an interrupt's id."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]
