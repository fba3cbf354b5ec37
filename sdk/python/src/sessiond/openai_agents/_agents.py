"""Copies of an agent, of those that it reaches and of a run's configuration, in which every call is a step."""

import copy
import dataclasses
from typing import Any

from agents import Agent, FunctionTool, Handoff, InputGuardrail, Model, RunConfig, RunContextWrapper, Tool, handoff
from agents.sandbox import SandboxAgent

from .._agent_steps import resolved
from ._local_tools import local_tool
from ._models import DurableModel, DurableProvider
from ._private import agent_of
from ._steps import Steps, using
from ._tools import agent_tool, function_tool

_COPIED = "_sessiond_copy"


def copy_agent(steps: Steps, agent: Agent[Any]) -> Agent[Any]:
    """Return the run's one copy of an agent. Those that it hands off to are copied when it does."""
    if (known := steps.agents.get(id(agent))) is not None:
        return known[1]
    if isinstance(agent, SandboxAgent):
        raise TypeError(
            f"the sandbox agent {agent.name!r} cannot be durable: its tools are added out of reach of steps"
        )
    copied = copy.copy(agent)
    steps.agents[id(agent)] = steps.agents[id(copied)] = agent, copied

    async def get_all_tools(run_context: RunContextWrapper[Any]) -> list[Tool]:
        """An MCP server's tools appear only here."""
        return [_copy_tool(steps, tool) for tool in await type(agent).get_all_tools(copied, run_context)]

    vars(copied)["get_all_tools"] = get_all_tools
    copied.model = _copy_model(agent.model)
    copied.tools = [_copy_tool(steps, tool) for tool in agent.tools]
    copied.handoffs = [_copy_handoff(steps, each) for each in agent.handoffs]
    copied.input_guardrails = _copy_guardrails(steps, agent.input_guardrails)
    copied.output_guardrails = _copy_guardrails(steps, agent.output_guardrails)
    return copied


def copy_config(steps: Steps, config: RunConfig) -> RunConfig:
    provider = config.model_provider  # a nested run may have its parent's
    return dataclasses.replace(
        config,
        model=_copy_model(config.model),
        model_provider=provider if isinstance(provider, DurableProvider) else DurableProvider(provider),
        input_guardrails=_copy_guardrails(steps, config.input_guardrails or []),
        output_guardrails=_copy_guardrails(steps, config.output_guardrails or []),
    )


def _copy_model(model: str | Model | None) -> str | Model | None:
    return DurableModel(model) if isinstance(model, Model) and not isinstance(model, DurableModel) else model


def _copy_tool(steps: Steps, tool: Tool) -> Tool:
    if getattr(tool, _COPIED, False):
        return tool
    copied: Tool
    if not isinstance(tool, FunctionTool):
        copied = local_tool(steps, tool)
    elif (agent := agent_of(tool)) is None:
        copied = function_tool(steps, tool)
    else:

        def prepare(nested: Steps, options: dict[str, Any]) -> Agent[Any]:
            options["run_config"] = copy_config(nested, options["run_config"])
            return copy_agent(nested, agent)

        copied = agent_tool(steps, tool, prepare)
    if copied is not tool:
        setattr(copied, _COPIED, True)
    return copied


def _copy_handoff(steps: Steps, given: Agent[Any] | Handoff[Any, Any]) -> Handoff[Any, Any]:
    original = given if isinstance(given, Handoff) else handoff(given)

    async def invoke(context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        return copy_agent(steps, await original.on_invoke_handoff(context, arguments))

    copied = copy.copy(original)
    copied.on_invoke_handoff = invoke
    return copied


def _copy_guardrails(steps: Steps, guardrails: list[Any]) -> list[Any]:
    def copy_one(guardrail: Any) -> Any:
        async def check(*args: Any) -> Any:
            with using(None):  # it may borrow the agent's model
                return await resolved(guardrail.guardrail_function(*args))

        copied = dataclasses.replace(guardrail, guardrail_function=check, name=guardrail.get_name())
        if isinstance(copied, InputGuardrail) and steps.replays:
            # A stored response comes at once, so its tools would start before the verdict.
            copied.run_in_parallel = False
        return copied

    return [copy_one(guardrail) for guardrail in guardrails]
