"""Every use of what the framework does not publish. The hooks that it looks for on a session are in SessiondSession."""

import pkgutil
from typing import Any, cast

import agents
from agents import Agent, FunctionTool, ItemHelpers, OpenAIResponsesCompactionSession, RunContextWrapper
from agents.memory import SessionABC
from agents.tool_context import ToolContext

from .._records import present


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        message = f"sessiond.openai_agents needs {name}, which openai-agents {agents.__version__} lacks"
        raise ImportError(f"{message}: upgrade sessiond, or install a version that its extra allows") from error


get_default_runner = _find("agents.run:get_default_agent_runner")
set_default_runner = _find("agents.run:set_default_agent_runner")
CompactionSnapshot = _find("agents.memory.session:_CompactionSnapshot")
_evaluate_approval = _find("agents.util._approvals:evaluate_function_tool_approval")
_ERROR_MARK = _find("agents.tool:_DEFAULT_FAILURE_HANDLED_ATTR")
_find("agents:FunctionTool._agent_instance")
_find("agents:FunctionTool._output_type_adapter")
_find("agents.memory:SessionABC._take_history_window")

# What the runner asks of a model beside its public methods, and `Model` would answer with a default.
MODEL_METHODS = [_find(f"agents:Model.{name}").__name__ for name in ("_get_request_settings", "_cleanup_on_run_end")]


def report_limit(session: SessionABC, limit: int | None) -> bool:
    """Tell the runner which limit its read of a run's history gets. Return whether this is such a read."""
    if (window := session._take_history_window()) is not None:
        window.limit = limit
    return window is not None


def replace_client(session: OpenAIResponsesCompactionSession, client: Any) -> None:
    session._client = client
    if session.client is not client:
        raise TypeError(f"the client of this {type(session).__name__} cannot be replaced, so it cannot be durable")


def agent_of(tool: FunctionTool) -> Agent[Any] | None:
    """Return the agent of a tool that `as_tool` has made."""
    return cast(Agent[Any] | None, tool._agent_instance)


async def needs_approval(tool: FunctionTool, context: RunContextWrapper[Any], arguments: str, call_id: str) -> bool:
    """Ask the tool's policy. Arguments that the tool would coerce need an approval whatever that says."""
    return bool((await _evaluate_approval(tool, context, arguments, call_id)).outcome != "invoke")


def shown_output(tool: FunctionTool, context: ToolContext[Any], result: object) -> Any:
    """Return a tool's result as the model gets it: text, or a list of parts."""
    schema = {"output_json_schema": tool.output_json_schema, "output_type_adapter": tool._output_type_adapter}
    return ItemHelpers.tool_call_output_item(present(context.tool_call), result, **cast(Any, schema))["output"]


def mark_as_error(context: ToolContext[Any]) -> None:
    """Exempt the text that a tool is about to return from its output schema."""
    setattr(context, _ERROR_MARK, True)


def turn_decision(event: object) -> dict[str, Any] | None:
    """Return what `Model.with_turn_decision` has put on a stream's last event, or None if the model rejects it."""
    control = getattr(event, "_agents_control", None)
    if control is not None and control.rejected:
        return None
    return {name: getattr(control, name, None) for name in ("end_turn", "checkpoint_reason")}
