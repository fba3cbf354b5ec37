"""Copies of the other tools that run in the program: custom tools, shells, editors and computers."""

import dataclasses
import inspect
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from agents import (
    ApplyPatchOperation,
    ApplyPatchResult,
    ApplyPatchTool,
    AsyncComputer,
    ComputerProvider,
    ComputerTool,
    CustomTool,
    LocalShellTool,
    RunContextWrapper,
    ShellCallOutcome,
    ShellCommandOutput,
    ShellResult,
    ShellTool,
    Tool,
)

from .._agent_steps import resolved
from ._steps import Result, Steps
from ._tools import settled


def local_tool(steps: Steps, tool: Tool) -> Tool:
    """A hosted tool is returned as it is, since it runs within the model's call."""
    changes: dict[str, Any]
    match tool:
        case CustomTool():
            changes = {"on_invoke_tool": partial(_custom, steps, tool)}
        case ShellTool() | LocalShellTool() if tool.executor is not None:
            changes = {"executor": partial(_shell, steps, tool)}
        case ApplyPatchTool():
            changes = {"editor": _Editor(steps, tool)}
        case ComputerTool():
            changes = {"computer": _computer_provider(steps, tool)}
        case _:
            return tool
    if callable(policy := getattr(tool, "needs_approval", None)):
        changes["needs_approval"] = settled(steps, partial(_call, policy))
    return dataclasses.replace(tool, **changes)


async def _call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return await resolved(function(*args, **kwargs))


async def _custom(steps: Steps, tool: CustomTool, context: Any, text: str) -> Any:
    async def call() -> Result:
        return {"output": str(await _call(tool.on_invoke_tool, context, text))}

    return (await steps.tool(tool.name, context.tool_call_id, call))["output"]


async def _shell(steps: Steps, tool: Any, request: Any) -> Any:
    async def call() -> Result:
        returned = await _call(tool.executor, request)
        if not isinstance(returned, ShellResult):
            return {"output": str(returned)}
        return {
            "output": "\n".join(each.stdout + each.stderr for each in returned.output),
            "value": dataclasses.asdict(returned),
        }

    result = await steps.tool(tool.name, request.data.call_id, call)
    if (value := result.get("value")) is None:
        return result["output"]
    outputs = [
        ShellCommandOutput(**each | {"outcome": ShellCallOutcome(**each["outcome"])}) for each in value["output"]
    ]
    return ShellResult(**value | {"output": outputs})


class _Editor:
    def __init__(self, steps: Steps, tool: ApplyPatchTool) -> None:
        self._steps = steps
        self._tool = tool
        self._parts = Counter[str]()

    async def apply(self, operation: ApplyPatchOperation) -> ApplyPatchResult:
        async def call() -> Result:
            returned = await _call(getattr(self._tool.editor, operation.type), operation)
            if isinstance(returned, ApplyPatchResult):
                returned = dataclasses.asdict(returned)
            elif not isinstance(returned, dict):
                returned = {"output": returned}
            return {"output": str(returned.get("output") or ""), "failed": returned.get("status") == "failed"}

        called = operation.call_id or ""
        self._parts[called] += 1
        result = await self._steps.tool(self._tool.name, called, call, part=self._parts[called] - 1)
        return ApplyPatchResult(status="failed" if result["failed"] else "completed", output=result["output"])

    create_file = update_file = delete_file = apply


def _computer_provider(steps: Steps, tool: ComputerTool[Any]) -> ComputerProvider[Any]:
    given = tool.computer
    parts = Counter[str]()

    async def create(*, run_context: RunContextWrapper[Any]) -> _Computer:
        make = getattr(given, "create", given)
        return _Computer(
            steps, tool.name, await _call(make, run_context=run_context) if callable(make) else given, parts
        )

    async def dispose(*, run_context: RunContextWrapper[Any], computer: _Computer) -> None:
        if hasattr(given, "create") and (own_dispose := getattr(given, "dispose", None)) is not None:
            await _call(own_dispose, run_context=run_context, computer=computer.inner)

    return ComputerProvider(create=create, dispose=dispose)


def _action(name: str) -> Any:
    async def act(self: "_Computer", *args: Any, **kwargs: Any) -> Any:
        return await self.act(name, args, kwargs)

    return act


class _Computer(AsyncComputer):
    """Each action is a step. One in doubt is left out, and the screenshot after it shows the model what happened."""

    def __init__(self, steps: Steps, name: str, inner: Any, parts: Counter[str]) -> None:
        self.inner = inner
        self._steps = steps
        self._name = name
        self._parts = parts

    @property
    def environment(self) -> Any:
        return self.inner.environment

    @property
    def dimensions(self) -> Any:
        return self.inner.dimensions

    async def act(self, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        async def call() -> Result:
            method = getattr(self.inner, action)
            # The framework gives modifier keys only to a computer that takes them.
            accepted = inspect.signature(method).parameters.values()
            takes_keys = any(each.name == "keys" or each.kind is each.VAR_KEYWORD for each in accepted)
            returned = await _call(method, *args, **(kwargs if takes_keys else {}))
            return {"output": returned if action == "screenshot" else None}

        # A computer is not told which call it serves, but a response's calls run in order.
        called = next(item["call_id"] for item in self._steps.last_output if item["type"] == "computer_call")
        self._parts[called] += 1
        part, repeatable = self._parts[called], action == "screenshot"
        return (await self._steps.tool(self._name, called, call, part=part, repeatable=repeatable))["output"]

    screenshot, click, double_click = _action("screenshot"), _action("click"), _action("double_click")
    scroll, type, wait = _action("scroll"), _action("type"), _action("wait")
    move, keypress, drag = _action("move"), _action("keypress"), _action("drag")
