"""All use of the framework's private names: the hooks that it has for its own durable execution engines."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic_ai import RunContext, UserError
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.durable_exec import BaseDurabilityCapability, CallToolResult, DurabilityEngineSpec
from pydantic_ai.models import Model
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from ._codec import Codec

_HOOKS = {
    BaseDurabilityCapability: (
        "_build_function_toolset",
        "_companion_capabilities",
        "_find_model_id",
        "_unwrap_tool_result",
        "_wrap_and_register_leaf",
        "_wrap_leaf_toolset",
    ),
    DurabilityEngineSpec: ("_suspends_by_ending_run",),
}
if _missing := [name for owner, names in _HOOKS.items() for name in names if not hasattr(owner, name)]:
    raise ImportError(f"this version of Pydantic AI lacks {', '.join(_missing)}: upgrade sessiond, or downgrade it")


class Engine(BaseDurabilityCapability[Any]):
    """Steps run in the handler's process, so unlike other engines it need not know toolsets beforehand, by an id."""

    engine_spec = DurabilityEngineSpec(
        engine_name="sessiond",
        durable_unit_noun="step",
        durable_container_noun="turn",
        codec=Codec(),
        _suspends_by_ending_run=True,
    )

    registers_models = False
    """Whether to keep each model instance that a run brings, as only a short-lived engine may."""

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        if not self.in_durable_context:
            return None
        ids: Counter[str | None] = Counter()
        toolset.apply(lambda leaf: ids.update([leaf.id]))

        def wrap(leaf: AbstractToolset[Any]) -> AbstractToolset[Any]:
            # The framework keeps a stored list of tools under its toolset's id. Without one, each run lists them.
            has_own_id = leaf.id is not None and ids[leaf.id] == 1
            durable = self._wrap_leaf_toolset(leaf) if has_own_id else None
            return durable or _DurableCalls(leaf, self._build_function_toolset)

        return toolset.visit_and_replace(wrap)

    def load_tool_result(self, stored: Any) -> Any:
        """Return what a tool returned, or raise what it raised for the framework, such as ModelRetry."""
        return self._unwrap_tool_result(self.engine_spec.codec.load(CallToolResult, stored))

    def _companion_capabilities(self) -> list[AbstractCapability[Any]]:
        return [_AddedToolsets(self), *super()._companion_capabilities()]

    def _wrap_and_register_leaf(self, ts: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return ts  # `get_wrapper_toolset` wraps it

    def _find_model_id(self, model: Model) -> str | None:
        try:
            return super()._find_model_id(model)
        except UserError:
            if not self.registers_models:
                raise
        self.register_model(f"instance:{id(model)}", model)
        return super()._find_model_id(model)


class _AddedToolsets(AbstractCapability[Any]):
    """The engine is the innermost capability, so it does not see the toolsets that the others' wrappers add."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        return self._engine.get_wrapper_toolset(toolset)


@dataclass
class _DurableCalls(WrapperToolset[Any]):
    """Wraps its toolset anew for each use, since a toolset may replace itself for a run, or for a step of one."""

    durable: Callable[[Any], AbstractToolset[Any]]

    def visit_and_replace(self, visitor: Callable[[Any], AbstractToolset[Any]]) -> AbstractToolset[Any]:
        return self  # so that it is wrapped once

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        return await self.durable(self.wrapped).get_tools(ctx)

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        return await self.durable(self.wrapped).call_tool(name, tool_args, ctx, tool)
