"""Copies of function tools, whose calls are steps."""

import copy
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    UserError,
)
from agents.tool import invoke_function_tool
from agents.tool_context import ToolContext

from .. import _results
from .._agent_steps import has_ended, model_step
from .._messages import to_json
from . import _private
from ._runner import prepare_run
from ._steps import Result, Steps, using

Policy = Callable[[RunContextWrapper[Any], Any, str], Awaitable[bool]]
# The forms in which a tool returns what the model gets as these parts.
_PARTS = {"input_text": "text", "input_image": "image", "input_file": "file"}


def function_tool(steps: Steps, tool: FunctionTool) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        call = partial(invoke_function_tool, function_tool=tool, context=context, arguments=arguments)
        return await _in_step(steps, tool, context, call)

    copied = _copy(steps, tool, invoke)
    copied.timeout_seconds = None  # it runs inside the step, so that a timeout is the step's result
    return copied


def agent_tool(
    steps: Steps, tool: FunctionTool, prepare: Callable[[Steps, dict[str, Any]], Agent[Any]]
) -> FunctionTool:
    """The agent runs outside any step, since it may stop for an approval. Its own calls are steps, and so is its end.

    Without that last step, a replay would go on with an agent whose failure the model has already been told of.
    """

    async def run(context: ToolContext[Any], arguments: str) -> Any:
        nested = steps.nested(context.tool_call_id)
        if not has_ended(steps.turn, model_step(f"{nested.path}1")):
            await steps.checkpoint()

        def prepare_own(agent: Agent[Any], options: dict[str, Any]) -> Agent[Any]:
            return prepare(nested, options) if agent is _private.agent_of(tool) else agent

        token = prepare_run.set(prepare_own)
        try:
            with using(nested):
                return await tool.on_invoke_tool(context, arguments)
        finally:
            prepare_run.reset(token)

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        output = None
        if not has_ended(steps.turn, steps.step_of(context.tool_call_id)):
            output = await run(context, arguments)
            if output is None:  # it has stopped for an approval
                return None

        async def ended() -> Any:
            return output

        return await _in_step(steps, tool, context, ended, repeatable=True)

    return _copy(steps, tool, invoke)


async def _in_step(
    steps: Steps,
    tool: FunctionTool,
    context: ToolContext[Any],
    invoke: Callable[[], Awaitable[Any]],
    *,
    repeatable: bool = False,
) -> Any:
    returned = []

    async def call() -> Result:
        returned.append(await invoke())
        return _result(tool, context, returned[0])

    result = await steps.tool(tool.name, context.tool_call_id, call, repeatable=repeatable)
    if result.get("failed"):
        _private.mark_as_error(context)
    return returned[0] if returned else _restore(tool, context, result)


def settled(steps: Steps, policy: Policy) -> Policy:
    """An earlier run's decision to ask about a call, or to start it, stands even if the policy has changed its mind."""

    async def needs_approval(context: RunContextWrapper[Any], arguments: Any, called: str) -> bool:
        if steps.turn.answered(steps.approval(called)) is not None:
            return True
        return not steps.has_begun(called) and await policy(context, arguments, called)

    return needs_approval


def _settled_guardrail(steps: Steps, tool: FunctionTool, guardrail: ToolInputGuardrail[Any]) -> ToolInputGuardrail[Any]:
    """A refusal is the call's step, so that no replay runs a call that was refused, or refuses one that has run."""

    async def check(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        called = data.context.tool_call_id
        if not has_ended(steps.turn, steps.step_of(called)):
            with using(None):  # it may borrow the agent's model
                verdict = await guardrail.run(data)
        elif steps.was_refused(called):
            verdict = ToolGuardrailFunctionOutput.reject_content("")  # the step has the message
        else:
            verdict = ToolGuardrailFunctionOutput.allow()
        if (behavior := verdict.behavior)["type"] != "reject_content":
            return verdict

        async def refuse() -> Result:
            return {"output": behavior.get("message"), "failed": True, "refused": True}

        result = await steps.tool(tool.name, called, refuse)
        return ToolGuardrailFunctionOutput.reject_content(result["output"], verdict.output_info)

    return ToolInputGuardrail(check, guardrail.get_name())


def _copy(steps: Steps, tool: FunctionTool, invoke: Callable[[ToolContext[Any], str], Awaitable[Any]]) -> FunctionTool:
    copied = copy.copy(tool)
    copied.on_invoke_tool = invoke
    copied.tool_input_guardrails = [_settled_guardrail(steps, tool, each) for each in tool.tool_input_guardrails or ()]
    if callable(tool.needs_approval):
        copied.needs_approval = settled(
            steps,
            lambda context, arguments, called: _private.needs_approval(tool, context, json.dumps(arguments), called),
        )
    return copied


def _result(tool: FunctionTool, context: ToolContext[Any], returned: object) -> Result:
    result: Result = {"guarded": True} if tool.tool_output_guardrails else {}
    try:
        result["output"] = _private.shown_output(tool, context, returned)
    except UserError:
        if not isinstance(returned, str):
            raise
        return {**result, "output": returned, "failed": True}  # an error's text, from a tool with an output schema
    if not isinstance(returned, str) and isinstance(result["output"], str):
        with suppress(TypeError, ValueError, RecursionError):
            result["value"] = json.loads(_results.encode(returned))
    return result


def _restore(tool: FunctionTool, context: ToolContext[Any], result: Result) -> Any:
    """Return the tool's own value, for hooks and `tool_use_behavior`, if the model would get the same from it."""
    output = result["output"]
    if "value" in result:
        with suppress(Exception):
            value = _results.decode(to_json(result["value"]), getattr(tool, "__wrapped__", tool.on_invoke_tool))
            if _private.shown_output(tool, context, value) == output:
                return value
    return output if isinstance(output, str) else [{**part, "type": _PARTS[part["type"]]} for part in output]
