"""sessiond as one of the framework's durable execution engines."""

import asyncio
import uuid
from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any

from pydantic_ai import (
    AgentRunResult,
    AgentStreamEvent,
    DeferredToolRequests,
    DeferredToolResults,
    PartDeltaEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
    ToolCallPart,
    ToolDefinition,
    ToolDenied,
    UserError,
)
from pydantic_ai.capabilities import AgentNode, ValidatedToolArgs, WrapRunHandler
from pydantic_ai.durable_exec import replay_scope
from pydantic_ai.models import Model

from .. import _agent_steps
from .._limits import as_list
from .._messages import to_json
from .._records import present
from ._engine import Engine
from ._runs import Run, caller, durable_turn, result_wait, runs_in
from ._steps import Steps, mark_begun, store_recovered


class SessiondDurability(Engine):
    """Makes an agent's model requests and tools steps, and its deferred calls waits, inside a durable handler.

    Elsewhere it does nothing.

    Args:
        models: Other model instances that the agent may use, by an id for each.
        name: Names the agent's steps. The default is the agent's name.
        stream: Whether to emit the model's text as the turn's events.
        repeatable: The tools that run again if they are in doubt.
        for_owner: Whether the session's end user may answer the waits.
    """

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

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        if (turn := durable_turn()) is None:
            return await handler()
        run, raised = self._find_run(ctx), runs_in(turn).raised[caller.get()]
        await store_recovered(turn, raised)  # whoever begins this run has caught them
        try:
            # Keeps replays out of traces and metrics. The framework cannot tell a streamed one by itself.
            with replay_scope(is_replaying=lambda: run.replays_model):
                result = await super().wrap_run(ctx, handler=handler)
        except Exception:
            for failures in run.failures.values():
                raised.update(failures)
            raise
        await store_recovered(turn, *run.failures.values())
        return result

    async def before_node_run(self, ctx: RunContext[Any], *, node: "AgentNode[Any]") -> "AgentNode[Any]":
        if self.in_durable_context:
            self._find_run(ctx).replays_model = False
        return await super().before_node_run(ctx, node=node)

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: ValidatedToolArgs
    ) -> ValidatedToolArgs:
        if self.in_durable_context:
            self._find_run(ctx).tool_names[call.tool_call_id] = call.tool_name
        return args

    async def handle_deferred_tool_calls(
        self, ctx: RunContext[Any], *, requests: DeferredToolRequests
    ) -> DeferredToolResults | None:
        if (turn := durable_turn()) is None:
            return None
        calls = [*requests.approvals, *requests.calls]
        if turn._journal.inside_step:
            raise UserError(
                f"the tool {calls[0].tool_name!r} needs an answer, but its agent runs inside a step, "
                "which cannot wait: name the tool that runs that agent in `delegates`"
            )
        run = self._find_run(ctx)
        await store_recovered(turn, *run.failures.values())
        number, approvals, results = run.number(ctx.run_step), dict[str, Any](), dict[str, Any]()
        for call in requests.calls:  # the journal does not keep a wait that is cancelled
            await mark_begun(turn, runs_in(turn).unique(_agent_steps.tool_step(number, call.tool_call_id)))

        async def ask(call: ToolCallPart) -> None:
            call_id, tool = call.tool_call_id, call.tool_name
            # What the tool will get, which a validator may have made of the model's arguments.
            arguments = requests.validated_args.get(call_id, call.args_as_dict())
            if requests.kind(call_id) == "approval":
                wait = runs_in(turn).unique(_agent_steps.approval_wait(number, call_id))
                refusal = await _agent_steps.ask_approval(turn, wait, tool, arguments, for_owner=self._for_owner)
                approvals[call_id] = refusal is None or ToolDenied(refusal)
            else:
                wait = runs_in(turn).unique(result_wait(number, call_id))
                question = to_json({"tool": tool, "arguments": arguments})
                results[call_id] = await turn.ask(wait, question, for_owner=self._for_owner)

        await asyncio.gather(*map(ask, calls))
        return requests.build_results(approvals=approvals, calls=results)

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
