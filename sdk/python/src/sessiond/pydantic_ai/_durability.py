"""sessiond as one of the framework's durable execution engines.

The overrides whose names begin with an underscore are hooks that the framework has for its own engines.
"""

import asyncio
import uuid
from collections import Counter
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any

from pydantic_ai import (
    AgentStreamEvent,
    DeferredToolRequests,
    DeferredToolResults,
    PartDeltaEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
    ToolCallPart,
    ToolDenied,
    UserError,
)
from pydantic_ai.durable_exec import JSON_CODEC, BaseDurabilityCapability, DurabilityEngineSpec
from pydantic_ai.models import Model
from pydantic_ai.toolsets import AbstractToolset

from .. import _agent_steps
from .._limits import as_list
from .._records import present
from ._runs import Run, caller, durable_turn, runs_in
from ._steps import Steps, go_on


class SessiondDurability(BaseDurabilityCapability[Any]):
    """Makes an agent's model requests and tools steps, and its approvals waits, inside a durable handler.

    Elsewhere it does nothing.

    Args:
        models: Other model instances that the agent may use, by an id for each.
        name: Names the agent's steps. The default is the agent's name.
        stream: Whether to emit the model's text as the turn's events.
        repeatable: The tools that run again if they are in doubt.
        for_owner: Whether the session's end user may approve tools.
    """

    engine_spec = DurabilityEngineSpec(
        engine_name="sessiond", durable_unit_noun="step", durable_container_noun="turn", codec=JSON_CODEC
    )
    _records_wrapper_toolset_leaves = True

    def __init__(
        self,
        *,
        models: Mapping[str, Model] | None = None,
        name: str | None = None,
        stream: bool = False,
        repeatable: Iterable[str] = (),
        for_owner: bool = False,
    ) -> None:
        super().__init__(models=models, name=name, event_stream_handler=_emit_text if stream else None)
        self._stream = stream
        self._repeatable = frozenset(as_list("repeatable", repeatable))
        self._delegating: frozenset[str] = frozenset()
        self._for_owner = for_owner

    @property
    def in_durable_context(self) -> bool:
        return durable_turn() is not None

    def get_durable_operation_backend(self) -> Steps:
        return Steps(self._find_run, self._repeatable, self._delegating, self._stream)

    def get_default_run_id(self) -> str | None:
        if (turn := durable_turn()) is None:
            return None
        run = Run(self._next_path())
        run_id = str(uuid.UUID(turn.step_key(f"run:{run.path}")[:32]))
        runs_in(turn).by_id[run_id] = run
        return run_id

    def get_default_conversation_id(self, run_id: str) -> str | None:
        return None if (turn := durable_turn()) is None else turn.session_id

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any] | None:
        """Wrap each toolset that the run has. Other engines must know them beforehand, by an id."""
        if not self.in_durable_context:
            return None
        ids: Counter[str | None] = Counter()
        toolset.apply(lambda leaf: ids.update([leaf.id]))

        def wrap(leaf: Any) -> AbstractToolset[Any]:
            # The framework keeps a stored list of tools under its toolset's id. Without one, each run lists them.
            has_own_id = leaf.id is not None and ids[leaf.id] == 1
            return (self._wrap_leaf_toolset(leaf) if has_own_id else None) or self._build_function_toolset(leaf)

        return toolset.visit_and_replace(wrap)

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        if (turn := durable_turn()) is None or not requests.approvals:
            return None
        if turn._journal.inside_step:
            raise UserError(
                f"the tool {requests.approvals[0].tool_name!r} needs an approval, but its agent runs inside a step, "
                "which cannot wait: name the tool that runs that agent in `delegates`"
            )
        await go_on(turn, run := self._find_run(ctx))

        async def ask(call: ToolCallPart) -> tuple[str, bool | ToolDenied]:
            wait = _agent_steps.approval_wait(run.number(ctx.run_step), call.tool_call_id)
            wait = _agent_steps._name(runs_in(turn).unique(wait))
            refusal = await _agent_steps.ask_approval(
                turn, wait, call.tool_name, call.args_as_dict(), for_owner=self._for_owner
            )
            return call.tool_call_id, refusal is None or ToolDenied(refusal)

        return DeferredToolResults(approvals=dict(await asyncio.gather(*map(ask, requests.approvals))))

    def _wrap_and_register_leaf(self, ts: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return ts  # `get_wrapper_toolset` wraps it

    def _next_path(self) -> str:
        return runs_in(present(durable_turn())).unique(f"{caller.get()}{self.name}") + "/"

    def _find_run(self, ctx: RunContext[Any]) -> Run:
        runs = runs_in(present(durable_turn())).by_id
        if ctx.run_id not in runs:  # the author has chosen its id
            runs[ctx.run_id] = Run(self._next_path())
        return runs[ctx.run_id]


async def _emit_text(ctx: RunContext[Any], events: AsyncIterable[AgentStreamEvent]) -> None:
    turn = durable_turn()
    async for event in events:
        match event:
            case PartStartEvent(part=TextPart(content=text)) | PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                if text and turn is not None and not caller.get():  # a delegate answers its caller, not the user
                    runs_in(turn).by_id[ctx.run_id].text.append(text)
                    await turn.emit(text)
