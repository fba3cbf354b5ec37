"""Models and compactions whose calls are steps."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, nullcontext
from types import SimpleNamespace
from typing import Any

from agents import Model, ModelProvider, ModelResponse, OpenAIResponsesCompactionSession, Usage
from agents.items import TResponseStreamEvent
from openai.types.responses import Response, ResponseCompletedEvent, ResponseUsage

from .._agent_steps import record_usage
from ._private import MODEL_METHODS, replace_client, turn_decision
from ._steps import Result, Steps, current_steps

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.error", "error")


class _NoResponseError(Exception):
    """The stream has ended without a response. The framework makes its own error of the events."""


class DurableModel(Model):
    """Outside a durable run's own calls, as when a tool or a guardrail borrows it, it is the model as it was."""

    def __init__(self, model: Model) -> None:
        self._model = model
        for name in ("get_default_model_settings", "get_live_input_mode", "get_retry_advice", "close", *MODEL_METHODS):
            setattr(self, name, getattr(model, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_model"), name)

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        if (steps := current_steps.get()) is None:
            return await self._model.get_response(*args, **kwargs)

        async def call() -> Result:
            response = await self._model.get_response(*args, **kwargs)
            _record(steps, response.usage)
            decision = {"end_turn": response.end_turn, "checkpoint_reason": response.checkpoint_reason}
            return _result(response.response_id, response.output, response.usage, decision)

        result = await steps.model(call)
        usage = Usage(requests=1, **(result["usage"] or {}))
        return ModelResponse(_response(result).output, usage, result["id"], **result["decision"])

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        if (steps := current_steps.get()) is None:
            async for event in self._model.stream_response(*args, **kwargs):
                yield event
            return
        # The turn's readers get the text as it comes. The framework gets the events once the step has ended.
        events: list[Any] = []
        try:
            result = await steps.model(lambda: _consume(steps, self._model.stream_response(*args, **kwargs), events))
        except Exception as error:
            for event in events:  # which tell it whether a retry is safe
                yield event
            if isinstance(error, _NoResponseError):
                return
            raise
        for event in events[:-1]:
            yield event
        last = ResponseCompletedEvent(
            type="response.completed", sequence_number=len(events), response=_response(result)
        )
        yield self.with_turn_decision(last, **result["decision"])


class DurableProvider(ModelProvider):
    def __init__(self, provider: ModelProvider) -> None:
        self._provider = provider

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_provider"), name)

    def get_model(self, model_name: str | None) -> Model:
        return DurableModel(self._provider.get_model(model_name))


def compact_in_steps(steps: Steps, session: OpenAIResponsesCompactionSession) -> None:
    """Make a step of each call that the session makes for a summary."""
    responses = session.client.responses

    async def compact(**request: Any) -> SimpleNamespace:
        async def call() -> Result:
            response = await responses.compact(**request)
            _record(steps, response.usage)
            return _result(None, response.output or [], response.usage, {})

        result = await steps.summary(call)
        usage = result["usage"] and ResponseUsage.construct(**result["usage"])
        return SimpleNamespace(output=result["output"], usage=usage)

    replace_client(session, SimpleNamespace(responses=SimpleNamespace(compact=compact)))


def _record(steps: Steps, usage: object) -> None:
    """Some providers report no usage."""
    record_usage(steps.turn, getattr(usage, "input_tokens", 0), getattr(usage, "output_tokens", 0))


async def _consume(steps: Steps, stream: AsyncIterator[Any], events: list[Any]) -> Result:
    async with aclosing(stream) if isinstance(stream, AsyncGenerator) else nullcontext():
        try:
            async for event in stream:
                events.append(event)
                if event.type == "response.output_text.delta":
                    await steps.emit(event.delta)
        finally:
            # A response that is cut short for its length has been paid for too.
            last = next((event for event in reversed(events) if event.type in _LAST_EVENTS), None)
            if (response := getattr(last, "response", None)) is not None:
                usage = getattr(response, "usage", None)
                _record(steps, usage)
    if last is None or response is None or (decision := turn_decision(last)) is None:
        raise _NoResponseError
    if last.type != "response.completed" and not decision["checkpoint_reason"]:
        raise _NoResponseError
    events[:] = [*(event for event in events if event is not last), last]
    output = response.output or [event.item for event in events if event.type == "response.output_item.done"]
    return _result(response.id, output, usage, decision)


def _result(response_id: str | None, output: list[Any], usage: Any, decision: dict[str, Any]) -> Result:
    counts = ("input_tokens", "output_tokens", "total_tokens", "input_tokens_details", "output_tokens_details")
    return {
        "id": response_id,
        "output": [_plain(item) for item in output],
        "usage": usage and {name: _plain(getattr(usage, name)) for name in counts},
        "decision": decision,
    }


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    return value


def _response(result: Result) -> Response:
    return Response.construct(id=result["id"], output=result["output"], usage=result["usage"], status="completed")
