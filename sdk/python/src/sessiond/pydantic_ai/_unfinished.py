"""What earlier durable turns have left out of the history: their questions, and the results of their calls."""

from itertools import count, takewhile
from typing import Any

from pydantic import ValidationError
from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    ModelMessage,
    ModelRequest,
    ModelRequestNode,
    ModelRequestPart,
    ModelResponse,
    ModelRetry,
    RunCancelled,
    RunContext,
    ToolCallPart,
    ToolFailed,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability, AgentNode

from .. import _agent_steps
from .._gen.aimon.session.v1.turn_pb import Step
from .._running_turn import RunningTurn
from ._durability import SessiondDurability
from ._messages import Entry, open_calls, told
from ._runs import repeat_of, result_wait


class UnheardQuestions(AbstractCapability[Any]):
    """Puts before a turn's question those of the turns that ended before their run had made a request."""

    def __init__(self, turn: RunningTurn) -> None:
        self._unfinished = list(turn.unfinished)

    async def before_node_run(self, ctx: RunContext[Any], *, node: "AgentNode[Any]") -> "AgentNode[Any]":
        if self._unfinished and isinstance(node, ModelRequestNode):
            said = _unanswered([message for message in ctx.messages if message is not node.request])
            parts = list(node.request.parts)
            place = next((index for index, part in enumerate(parts) if isinstance(part, UserPromptPart)), len(parts))
            for unfinished in reversed(self._unfinished):
                if unfinished.input in said or any(step.name.startswith("model:") for step in unfinished.steps):
                    break
                if unfinished.input:
                    parts.insert(place, UserPromptPart(unfinished.input))
            node.request.parts, self._unfinished = parts, []
        return node


def _unanswered(messages: list[ModelMessage]) -> list[object]:
    """Return what the user has said since the model's last whole response."""
    tail = takewhile(lambda each: isinstance(each, ModelRequest) or each.state == "interrupted", reversed(messages))
    return [part.content for message in tail for part in message.parts if isinstance(part, UserPromptPart)]


async def closing(turn: RunningTurn, entries: list[Entry]) -> ModelRequest | None:
    """Return a result for each open call, if the turn that made them has a journal."""
    asked, calls = open_calls(entries)
    if asked is None or not calls or "model" not in asked.notes:
        return None
    assert isinstance(asked.message, ModelResponse)
    number = asked.notes["model"]
    # A turn closes the open calls before its first model call, so the last to have that call has made these.
    for journal in reversed(await _agent_steps.unfinished_steps(turn)):
        steps = {step.name: step for step in journal}
        if _agent_steps.model_step(number) in steps:
            parts = [part for call in calls for part in _result(steps, number, call, asked.message)]
            parts.sort(key=lambda part: isinstance(part, UserPromptPart))
            return ModelRequest(parts, run_id=asked.message.run_id, conversation_id=asked.message.conversation_id)
    return None


def _result(steps: dict[str, Step], number: str, call: ToolCallPart, asked: ModelResponse) -> list[ModelRequestPart]:
    if (answered := steps.get(result_wait(number, call.tool_call_id))) is not None:
        return [ToolReturnPart(call.tool_name, answered.result, call.tool_call_id)]
    # A tool that raised ApprovalRequired has a second step, if it was approved.
    first = _agent_steps.tool_step(number, call.tool_call_id)
    names = (repeat_of(first, repeat) for repeat in count(1))
    *_, name = first, *takewhile(steps.__contains__, names)
    found, stored = _agent_steps.stored_result([steps[name]] if name in steps else [], name)
    if not found or "result" not in stored:  # see `mark_begun`
        return [told(call, _agent_steps.IN_DOUBT if found else stored, asked)]
    try:
        value = SessiondDurability().load_tool_result(stored["result"])
    except ApprovalRequired:
        return [told(call, _agent_steps.NOT_RUN, asked)]
    except (CallDeferred, RunCancelled):
        return [told(call, _agent_steps.IN_DOUBT, asked)]
    except (ModelRetry, ToolFailed, ValidationError) as error:
        return [ToolReturnPart(call.tool_name, str(error), call.tool_call_id, outcome="failed")]
    if not isinstance(value, ToolReturn):
        value = ToolReturn(value)
    result = ToolReturnPart(call.tool_name, value.return_value, call.tool_call_id, metadata=value.metadata)
    return [result, UserPromptPart(value.content)] if value.content else [result]
