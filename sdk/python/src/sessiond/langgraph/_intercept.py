"""Sends the model calls and tools of a durable run to their steps.

A node is any function, so its models and tools cannot be found in the graph, and LangChain's callbacks cannot stand in
for a call. So the public methods that all of them go through are wrapped. Outside a durable run they do as before.
"""

import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Lock
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolRuntime

from .._current import current_turns
from .._running_turn import RunningTurn
from ._calls import block_on, on_loop
from ._models import ModelSteps, reply_sink
from ._places import Places, signature
from ._tools import ToolCall, ToolSteps, inside_tool

Method = Callable[..., Any]


@dataclass
class Run:
    turn: RunningTurn
    models: ModelSteps
    tools: ToolSteps
    places: Places


current_run: ContextVar[Run | None] = ContextVar("sessiond_langgraph_run", default=None)

_installed = Lock()


def install() -> None:
    if not _installed.acquire(blocking=False):
        return
    for owner, name, durably in (
        (BaseTool, "run", _run),
        (BaseTool, "arun", _arun),
        (BaseChatModel, "generate", _generate),
        (BaseChatModel, "agenerate", _agenerate),
        (BaseChatModel, "stream", _stream),
        (BaseChatModel, "astream", _astream),
    ):
        setattr(owner, name, _wrap(getattr(owner, name), durably))


def _enclosing_run() -> Run | None:
    """A background task that a node or a tool starts is no part of the turn."""
    run = current_run.get()
    return run if run is not None and run.turn.session_id in current_turns.get() else None


def _wrap(original: Method, durably: Method) -> Method:
    @functools.wraps(original)
    def method(self: object, /, *args: Any, **kwargs: Any) -> Any:
        # One model call may go through several of these methods, or through another model.
        if (run := _enclosing_run()) is None or reply_sink.get() is not None:
            return original(self, *args, **kwargs)
        return durably(run, functools.partial(original, self, *args, **kwargs), self, *args, **kwargs)

    @functools.wraps(original)
    async def coroutine(self: object, /, *args: Any, **kwargs: Any) -> Any:
        return await method(self, *args, **kwargs)

    return coroutine if inspect.iscoroutinefunction(original) else method


def _run(run: Run, call: Method, tool: BaseTool, /, tool_input: object, *_: Any, **options: Any) -> object:
    return block_on(run.turn._loop, run.tools.call(_tool_call(run, call, tool, tool_input, options, blocking=True)))


async def _arun(run: Run, call: Method, tool: BaseTool, /, tool_input: object, *_: Any, **options: Any) -> object:
    step = run.tools.call(_tool_call(run, call, tool, tool_input, options, blocking=False))
    return await on_loop(run.turn._loop, step)


def _tool_call(
    run: Run, call: Method, tool: BaseTool, tool_input: object, options: dict[str, Any], blocking: bool
) -> ToolCall:
    def with_config(config: RunnableConfig) -> object:
        for argument in tool_input.values() if isinstance(tool_input, dict) else ():
            if isinstance(argument, ToolRuntime):
                argument.config = config
        return call(config=config)

    call_id, config = options.get("tool_call_id"), ensure_config(options.get("config"))
    place = _place(run, tool, call_id, tool_input)
    label = call_id or signature(tool.name, tool_input)
    asked, first = run.models.has_asked(label), run.models.is_first(call_id)
    return ToolCall(tool.name, call_id, label, asked, place, first, config, with_config, blocking)


def _place(run: Run, tool: BaseTool, call_id: str | None, tool_input: object) -> str:
    """A retried node makes its model's calls again. Each keeps its place, and so its result, unless it failed."""
    kind = run.places.of([inside_tool.get(), tool.name, call_id or tool_input])
    if not (call_id and (replies := run.models.replies_with(call_id))):
        return run.places.take(kind)
    if isinstance(tool_input, dict):
        tool_input = {name: value for name, value in tool_input.items() if not isinstance(value, ToolRuntime)}
    call = replies, tool_input
    last, place = run.places.last_calls.get(kind, (None, ""))
    if call != last or run.tools.may_run_again(place):
        run.places.last_calls[kind] = call, (place := run.places.take(kind))
    return place


def _generate(run: Run, call: Method, model: BaseChatModel, /, messages: Any, *_: Any, **options: Any) -> LLMResult:
    return run.models.call_blocking(run.models.identify(run.places, model, messages), _tags(model, options), call)


async def _agenerate(
    run: Run, call: Method, model: BaseChatModel, /, messages: Any, *_: Any, **options: Any
) -> LLMResult:
    return await run.models.call(run.models.identify(run.places, model, messages), _tags(model, options), call)


def _stream(
    run: Run, call: Method, model: BaseChatModel, /, input: Any, config: Any = None, **_: Any
) -> Iterator[BaseMessage]:
    """The turn's readers get each chunk at once. The node gets them as one, when the reply is stored."""
    asked = run.models.identify(run.places, model, [_prompt(input)])
    yield _reply(run.models.call_blocking(asked, _tags(model, config), lambda: _joined(list(call()))))


async def _astream(
    run: Run, call: Method, model: BaseChatModel, /, input: Any, config: Any = None, **_: Any
) -> AsyncIterator[BaseMessage]:
    async def generate() -> LLMResult:
        return _joined([chunk async for chunk in call()])

    yield _reply(
        await run.models.call(run.models.identify(run.places, model, [_prompt(input)]), _tags(model, config), generate)
    )


def _tags(model: BaseChatModel, options: dict[str, Any] | None) -> list[str]:
    return [*(model.tags or ()), *((options or {}).get("tags") or ())]


def _prompt(given: Any) -> Sequence[BaseMessage]:
    if isinstance(given, PromptValue):
        return given.to_messages()
    return convert_to_messages([given] if isinstance(given, str) else given)


def _joined(chunks: list[Any]) -> LLMResult:
    return LLMResult(generations=[[ChatGeneration(message=chunks[0] + chunks[1:] if chunks[1:] else chunks[0])]])


def _reply(result: LLMResult) -> BaseMessage:
    return cast(ChatGeneration, result.generations[0][0]).message
