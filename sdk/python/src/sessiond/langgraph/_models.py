"""A graph's model calls as steps."""

import asyncio
import functools
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import ensure_config
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.constants import TAG_NOSTREAM

from .._agent_steps import call_model, has_ended, model_step, note_model_call, record_usage
from .._errors import StepFailedError
from .._journal import _start_thread
from .._running_turn import RunningTurn
from .._stage import keep
from ._calls import block_on, on_loop, runs_here
from ._outcomes import ModelOutcome, call_ids, model_outcomes, pack, unpack
from ._places import Places, signature
from ._tools import inside_tool

# Takes the text of the model call that the running code is inside.
reply_sink: ContextVar[Callable[[str], object] | None] = ContextVar("sessiond_langgraph_reply", default=None)


class Tokens(BaseCallbackHandler):
    run_inline = True

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        if (sink := reply_sink.get()) and (text := token if chunk is None else chunk.text):
            sink(str(text))


class ModelCall(NamedTuple):
    step: str
    prompt: str  # as in ModelOutcome


class ModelSteps:
    def __init__(self, turn: RunningTurn, serde: SerializerProtocol) -> None:
        self.partial: list[str] = []  # what the last call to emit has emitted, if it has not finished
        self._turn = turn
        self._serde = serde
        self._outcomes: dict[str, ModelOutcome] = {}
        self._by_prompt: dict[str, list[str]] = {}
        self._replies: Counter[str] = Counter()
        self._signatures: set[str] = set()
        self._first_calls: set[tuple[str, str]] = set()
        self._failures: dict[str, BaseException] = {}
        self._late: set[asyncio.Task[Any]] = set()

    async def replay(self) -> None:
        """Count and emit the chain's finished calls. The graph resumes from a checkpoint, and skips most of them."""
        for step, outcome in list(model_outcomes(self._turn._journal.steps.values())):
            self._keep(step.name, outcome)
            self._replies.update(outcome["calls"])
            await call_model(self._turn, step.name, functools.partial(asyncio.sleep, 0, outcome), self._emit)

    def identify(self, places: Places, model: object, prompts: Sequence[Sequence[BaseMessage]]) -> ModelCall:
        """Calls that one node makes at once are told apart by their prompts.

        A system message often has the time of day, so a call that differs only there takes the next step in order.
        """
        which = [type(model).__name__, getattr(model, "model_name", None) or getattr(model, "model", None)]
        parts = [[(each.type, each.content, call_ids(each)) for each in prompt] for prompt in prompts]
        spoken = [[part for part in prompt if part[0] != "system"] for prompt in parts]
        kind = places.of([inside_tool.get(), which, spoken])
        prompt = places.of([kind, [[part for part in prompt if part[0] == "system"] for prompt in parts]])
        for name in self._by_prompt.get(prompt, ()):
            if places.claim(name):
                return ModelCall(name, prompt)
        steps = self._turn._journal.steps
        while True:
            name = model_step(places.take(kind))
            # A stored error has lost its type, so the graph's retries might not come to the call that followed it.
            retried = name in steps and steps[name].error is not None and model_step(places.peek(kind)) in steps
            if not retried and places.claim(name):
                return ModelCall(name, prompt)

    def is_first(self, call_id: str | None) -> bool:
        """Whether a tool call leads a reply of the running agent, and not of one that is inside another tool."""
        return (inside_tool.get(), call_id) in self._first_calls

    def has_asked(self, signed: str) -> bool:
        """Whether a model has asked for a call with that signature."""
        return signed in self._signatures

    def replies_with(self, call_id: str) -> int:
        """Count the replies that have asked for a call. Some providers use an id again."""
        return self._replies[call_id]

    async def finish(self) -> None:
        await asyncio.gather(*self._late)

    async def call(
        self, call: ModelCall, tags: Sequence[str], generate: Callable[[], Awaitable[LLMResult]]
    ) -> LLMResult:
        return self._counted(await on_loop(self._turn._loop, self._step(call, _is_shown(tags), generate)))

    def call_blocking(self, call: ModelCall, tags: Sequence[str], generate: Callable[[], LLMResult]) -> LLMResult:
        return self._counted(self._call_blocking(call, _is_shown(tags), generate))

    def _counted(self, result: LLMResult) -> LLMResult:
        replies = (getattr(each, "message", None) for prompt in result.generations for each in prompt)
        self._replies.update(call_id for reply in replies for call_id in call_ids(reply))
        return result

    def _call_blocking(self, call: ModelCall, shown: bool, generate: Callable[[], LLMResult]) -> LLMResult:
        turn, name = self._turn, call.step
        if not runs_here(turn._loop):
            # Not in the loop's pool, which the callers of this may have filled.
            return block_on(turn._loop, self._step(call, shown, lambda: _start_thread(generate, ())))
        # An async node has made a blocking call, so the step can be stored only after it.
        if name in self._outcomes:
            return self._result(self._outcomes[name])
        turn._running.check()
        turn.budget.check()
        token = reply_sink.set(lambda _: None)
        try:
            result = generate()
        finally:
            reply_sink.reset(token)
        if not has_ended(turn, name):
            store = functools.partial(self._perform, call, shown, lambda: asyncio.sleep(0, result), [])
            keep(self._late, asyncio.create_task(note_model_call(turn, name, store)))
        return result

    async def _step(self, call: ModelCall, shown: bool, generate: Callable[[], Awaitable[LLMResult]]) -> LLMResult:
        if (name := call.step) in self._failures:
            raise self._failures[name]
        results: list[LLMResult] = []
        if name not in self._outcomes:
            try:
                perform = functools.partial(self._perform, call, shown, generate, results)
                self._keep(name, await call_model(self._turn, name, perform, self._emit))
            except StepFailedError as error:
                self._failures[name] = failure = error.__cause__ or error  # the graph's retries look at its type
                raise failure from failure.__cause__
        return results[0] if results else self._result(self._outcomes[name])

    async def _perform(
        self, call: ModelCall, shown: bool, generate: Callable[[], Awaitable[LLMResult]], results: list[LLMResult]
    ) -> ModelOutcome:
        loop = asyncio.get_running_loop()
        texts: asyncio.Queue[str | None] = asyncio.Queue()
        emitted: list[str] = []

        async def run() -> LLMResult:
            reply_sink.set(lambda text: shown and loop.call_soon_threadsafe(texts.put_nowait, text))
            return await generate()

        (task := asyncio.create_task(run())).add_done_callback(lambda _: texts.put_nowait(None))
        try:
            while (text := await texts.get()) is not None:
                emitted.append(text)
                self.partial = emitted
                await self._turn.emit(text)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
        results.append(result := task.result())
        if emitted:
            self.partial = []
        replies = [[each for each in prompt if isinstance(each, ChatGeneration)] for prompt in result.generations]
        for reply in replies:  # each of a prompt's candidates has the usage of them all
            usage = (getattr(reply[0].message, "usage_metadata", None) if reply else None) or {}
            record_usage(self._turn, usage.get("input_tokens", 0), usage.get("output_tokens", 0))
        value = [[[each.message, each.generation_info] for each in reply] for reply in replies]
        calls = [call_id for reply in replies for each in reply for call_id in call_ids(each.message)]
        asked = [each for reply in replies for choice in reply for each in getattr(choice.message, "tool_calls", ())]
        outcome = ModelOutcome(
            signatures={each["id"]: signature(each["name"], each["args"]) for each in asked if each["id"]},
            prompt=call.prompt,
            text="".join(emitted),
            calls=calls,
            tool=inside_tool.get(),
            value=pack(self._serde, value),
        )
        if shown and not emitted:  # the model does not stream
            outcome["text"] = "".join(reply[0].text for reply in replies if reply)
            await self._emit(outcome)
        return outcome

    def _keep(self, name: str, outcome: ModelOutcome) -> None:
        self._outcomes[name] = outcome
        self._by_prompt.setdefault(outcome["prompt"], []).append(name)
        self._signatures.update(outcome["signatures"].values())
        self._first_calls.update((outcome["tool"], call_id) for call_id in outcome["calls"][:1])

    async def _emit(self, outcome: ModelOutcome) -> None:
        if outcome["text"]:
            await self._turn.emit(outcome["text"])

    def _result(self, outcome: ModelOutcome) -> LLMResult:
        replies = unpack(self._serde, outcome["value"])
        return LLMResult(
            generations=[[ChatGeneration(message=m, generation_info=info) for m, info in reply] for reply in replies]
        )


def _is_shown(tags: Sequence[str]) -> bool:
    """What a model says inside a tool is for the model that called the tool."""
    return not inside_tool.get() and TAG_NOSTREAM not in (*tags, *ensure_config().get("tags", ()))
