"""The results of the tool calls that an earlier durable turn has left open, from its journal."""

from itertools import count, takewhile

from pydantic import ValidationError
from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelRetry,
    RunCancelled,
    ToolCallPart,
    ToolFailed,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)

from .. import _agent_steps
from .._gen.aimon.session.v1.turn_pb import Step
from .._running_turn import RunningTurn
from ._durability import SessiondDurability
from ._messages import Entry, open_calls, told
from ._runs import repeat_of, result_wait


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
