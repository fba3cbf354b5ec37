"""Hooks that store a run's tool calls as they happen. The framework saves them only once all their tools have ended."""

from contextlib import suppress
from typing import Any

from agents import Agent, FunctionTool, ModelResponse, RunContextWrapper, RunHooks, Tool, UserError
from agents.memory import await_session_mutation
from agents.tool_context import ToolContext

from .._running_turn import RunningTurn
from ._items import Item, call_id, output_item
from ._private import shown_output
from ._turn_store import TurnStore


class StoringHooks(RunHooks[Any]):
    def __init__(self, turn: RunningTurn, hooks: RunHooks[Any]) -> None:
        self._turn = turn
        self._hooks = hooks
        self._response: list[Item] = []  # until a tool starts
        self._unsaved: list[Item] = []
        for name in dir(RunHooks[Any]()):
            if name.startswith("on_") and name not in vars(StoringHooks):
                setattr(self, name, getattr(hooks, name))

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        await self._hooks.on_llm_end(context, agent, response)
        self._response, self._unsaved = [dict(item) for item in response.to_input_items()], []

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool) -> None:
        # Each of several tools waits here, since the first one's checkpoint may still be under way.
        response, self._response = self._response, []
        if response or self._unsaved:
            await TurnStore(self._turn).hold(self._unsaved, response)
        await self._hooks.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: RunContextWrapper[Any], agent: Agent[Any], tool: Tool, result: object) -> None:
        # A result that may be the final output has yet to pass the agent's guardrails.
        unchecked = agent.output_guardrails and agent.tool_use_behavior != "run_llm_again"
        if isinstance(tool, FunctionTool) and isinstance(context, ToolContext) and not unchecked:
            for call in [item for item in self._unsaved if call_id(item) == context.tool_call_id][:1]:
                with suppress(UserError):  # an error's text does not fit an output schema
                    if output := output_item(call, shown_output(tool, context, result), ran=True):
                        await await_session_mutation(TurnStore(self._turn).hold(self._unsaved, [output]))
        await self._hooks.on_tool_end(context, agent, tool, result)
