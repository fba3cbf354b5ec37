"""The framework's durable operations, each as a step."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from pydantic_ai import ModelResponse, RunContext, TextPart, ToolFailed
from pydantic_ai.durable_exec import (
    CapabilityOperationId,
    DurableOperation,
    DurableOperationBackend,
    EventStreamHandlerId,
    JournalOperationNamer,
    ModelCompactMessagesId,
    ModelRequestId,
    ToolsetCallToolId,
    durable_unit_scope,
    record_durable_unit,
)
from pydantic_ai.usage import RunUsage

from .. import _agent_steps
from .._errors import StepFailedError
from .._gen.aimon.session.v1.record_pb import Usage
from .._records import present
from .._running_turn import RunningTurn
from ._errors import dump_error, load_error
from ._runs import Failures, Run, caller, durable_turn, runs_in

Operation = DurableOperation[Any, Any, Any]


@dataclass(frozen=True)
class Steps(DurableOperationBackend[dict[str, Any]]):
    """It is no `CallableOperationBackend`, which is not given the call's id that names a tool's step."""

    find_run: Callable[[RunContext[Any]], Run]
    repeatable: frozenset[str]
    delegating: frozenset[str]
    streams: bool

    def bind(self, operation: Operation) -> "_Bound":
        return _Bound(operation, self)

    def config_for_tool(self, operation: Operation, *, tool: object | None, tool_name: str) -> dict[str, Any]:
        return {}

    def registrations(self) -> Sequence[Callable[..., object]]:
        return ()


class _Bound:
    def __init__(self, operation: Operation, steps: Steps) -> None:
        self._operation, self._steps = operation, steps

    @property
    def operation(self) -> Operation:
        return self._operation

    async def __call__(self, params: Any, *, config: object | None = None) -> Any:
        kind = self._operation.operation_id
        if isinstance(kind, EventStreamHandlerId):  # the only handler is ours, which wants just the model's events
            return None
        call = _Call(self._operation, params, self._steps)
        await call.go_on()
        if isinstance(kind, ModelRequestId):
            return await call.request()
        if isinstance(kind, ModelCompactMessagesId):
            return await call.compact()
        if isinstance(kind, ToolsetCallToolId):
            return await call.tool()
        return await call.other()


async def store_recovered(turn: RunningTurn, *recovered: Failures) -> None:
    """Store the errors that a run goes on from. Later steps rest on them, so not even a retry may undo them.

    An error that ends the turn is never stored so, and a retry runs its step again.
    """
    for failures in recovered:
        while failures:
            name, error = failures.popitem()
            await turn.step(_recovery(name), _constant(dump_error(error)), repeatable=True)


async def mark_begun(turn: RunningTurn, name: str) -> None:
    """Store a tool's step without a result, for a call that runs elsewhere. A later turn takes it to be in doubt."""
    await turn.step(name, _constant({}), repeatable=True)


class _Call:
    def __init__(self, operation: Operation, params: Any, steps: Steps) -> None:
        self._operation, self._params, self._steps = operation, params, steps
        self._ctx: RunContext[Any] = params.ctx if hasattr(params, "ctx") else params.run_context
        self.turn = present(durable_turn())
        self.run = steps.find_run(self._ctx)
        self._runs = runs_in(self.turn)
        self._counted = self._runs.counted(self._ctx.usage)
        self._executed = False

    async def go_on(self) -> None:
        """A tool call does not go on from the errors of those beside it, which may yet end the run."""
        own = self._ctx.tool_call_id
        before = [failures for call_id, failures in self.run.failures.items() if own is None or call_id in (None, own)]
        await store_recovered(self.turn, *before)

    async def request(self) -> Any:
        run = self.run
        run.model_calls += 1
        run.replays_model = False
        run.asked_by[self._ctx.run_step] = run.model_calls
        run.text.clear()

        async def emit_again(stored: Any) -> None:
            if self._steps.streams and not caller.get():
                for part in _response(self._operation.result_codec.load(stored)).parts:
                    if isinstance(part, TextPart) and part.content:
                        await self.turn.emit(part.content)

        result = await self._model(_agent_steps.model_step(run.number(self._ctx.run_step)), emit_again)
        run.text.clear()
        run.replays_model = not self._executed
        return result

    async def compact(self) -> Any:
        return await self._model(self._name("compact", ""), _constant(None))

    async def tool(self) -> Any:
        ctx = self._ctx
        name = self._runs.unique(_agent_steps.tool_step(self.run.number(ctx.run_step), ctx.tool_call_id or ""))
        tool = self.run.tool_names.get(ctx.tool_call_id)
        if tool in self._steps.delegating:
            # A step cannot wait, so the delegate runs outside one, and has steps of its own.
            await mark_begun(self.turn, name)
            try:
                return await self._handle(name)
            finally:
                self.run.failures[ctx.tool_call_id] |= self._runs.raised.pop(f"{name}/", {})

        def in_doubt(text: str) -> NoReturn:
            raise ToolFailed(text)

        try:
            return await self._counting(
                name,
                lambda body: _agent_steps.call_tool(
                    self.turn, name, body, in_doubt, repeatable=tool in self._steps.repeatable
                ),
            )
        except StepFailedError:
            if self._executed:
                raise
            # Its error has ended an earlier run. It cannot run again, so only the model can find a way on.
            raise ToolFailed(_agent_steps.stored_result([self.turn._journal.steps[name]], name)[1]) from None

    async def other(self) -> Any:
        """The framework expects any engine to retry these, so they are repeatable."""
        kind = self._operation.operation_id
        if isinstance(kind, CapabilityOperationId):
            name = self._name("capability", f"{kind.capability_id}.{kind.operation}")
        else:
            name = self._name("operation", JournalOperationNamer("").operation_name(kind).lstrip("_"))
        return await self._counting(name, lambda body: self.turn.step(name, body, repeatable=True))

    def _name(self, kind: str, label: str) -> str:
        """With the tool call's id, the hooks of parallel calls get the same names in whatever order they run."""
        place = f"{self.run.path}{self._ctx.run_step}:{self._ctx.tool_call_id or ''}"
        return self._runs.unique(f"{kind}:{place}:{label}")

    async def _model(self, name: str, emit_again: Callable[[Any], Awaitable[object]]) -> Any:
        async def body() -> Any:
            result = await self._execute(name)
            usage = _response(result).usage
            _agent_steps.record_usage(self.turn, usage.input_tokens, usage.output_tokens)
            return self._operation.result_codec.dump(result)

        stored = await self._outcome(name, lambda: _agent_steps.call_model(self.turn, name, body, emit_again))
        usage = _response(result := self._operation.result_codec.load(stored)).usage
        self._counted.incr(RunUsage(requests=1, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens))
        return result

    async def _counting(self, name: str, step: Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]) -> Any:
        """Run a step that may add to the run's usage, as one does that runs an agent with `usage=ctx.usage`."""

        async def body() -> Any:
            try:
                result = await self._execute(name)
            finally:
                spent = self._count_the_rest()
            return {"result": self._operation.result_codec.dump(result), "usage": spent}

        stored = await self._outcome(name, lambda: step(body))
        if not self._executed:
            for usage in (self._ctx.usage, self._counted):
                usage.incr(RunUsage(**stored["usage"]))
        return self._operation.result_codec.load(stored["result"])

    def _count_the_rest(self) -> dict[str, int]:
        names = ("requests", "input_tokens", "output_tokens")
        rest: dict[str, Any] = {n: max(getattr(self._ctx.usage, n) - getattr(self._counted, n), 0) for n in names}
        self._counted.incr(usage := RunUsage(**rest))
        self.turn.budget.record(
            Usage(iterations=usage.requests, prompt_tokens=usage.input_tokens, completion_tokens=usage.output_tokens)
        )
        return {name: count for name, count in rest.items() if count}

    async def _outcome(self, name: str, step: Callable[[], Awaitable[Any]]) -> Any:
        """Return a step's result, or raise its error as the type that the framework's hooks expect."""
        if _agent_steps.has_ended(self.turn, _recovery(name)):
            raise load_error(await self.turn.step(_recovery(name), _constant(None), repeatable=True))
        try:
            return await step()
        except StepFailedError as failure:
            if not isinstance(error := failure.__cause__, Exception):
                raise
            self.run.failures[self._ctx.tool_call_id][name] = error
        finally:
            record_durable_unit(executed=self._executed)
        raise error

    async def _execute(self, name: str) -> Any:
        self._executed = True
        with durable_unit_scope():
            if isinstance(self._operation.operation_id, ModelRequestId):
                return await self._operation.handler(self._params)
            return await self._handle(name)

    async def _handle(self, name: str) -> Any:
        token = caller.set(f"{name}/")
        try:
            return await self._operation.handler(self._params)
        finally:
            caller.reset(token)


def _recovery(name: str) -> str:
    return _agent_steps._name(f"error:{name}")


def _response(result: Any) -> ModelResponse:
    """A streamed request may give its response together with the output mode that it chose."""
    response: ModelResponse = result if isinstance(result, ModelResponse) else result.response
    return response


def _constant(value: object) -> Callable[..., Awaitable[Any]]:
    async def give(*_: object) -> Any:
        return value

    return give
