"""Streams one reply from an OpenAI-compatible endpoint."""

import logging
import re
from typing import Any, cast

import openai
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall

import sessiond

from . import endpoint, prompt, tools
from .messages import Event, Message, ToolCall

# A page sees only the reason of a failure. static/errors.js has the words for each.
REFUSED, BUSY, MISCONFIGURED, FAILED = "MODEL_REFUSED", "MODEL_BUSY", "MODEL_MISCONFIGURED", "MODEL_FAILED"

# What a chat can do without, and how endpoints say that they lack it.
OPTIONS: dict[str, Any] = {"stream_options": {"include_usage": True}, "tools": tools.DEFINITIONS}
LACKS = {"stream_options": r"stream_options|include_usage", "tools": r"support tool|tool.{,20}(requires|support)"}

log = logging.getLogger(__name__)
client, MODEL = endpoint.connect()


async def reply(turn: sessiond.RunningTurn, history: list[Message], message_id: str) -> Message:
    try:
        return await stream_reply(turn, history, message_id)
    except openai.OpenAIError as error:
        cause = f"the model call failed: {error} {error.__cause__ or ''}".strip()
        log.error("in the chat %s, %s", turn.session_id, cause)
        raise sessiond.SessiondError(cause, reason=reason_for(error)) from error


def reason_for(error: openai.OpenAIError) -> str:
    if not isinstance(error, openai.APIStatusError):
        return FAILED
    status = error.status_code
    # Some servers answer an attachment that they cannot read with 404 or 500.
    if status in (400, 413, 415, 422) or (status in (404, 500) and re.search(r"\b(image|file)\b", error.message)):
        return REFUSED
    if status in (401, 402, 403, 404) or error.code == "insufficient_quota":
        return MISCONFIGURED
    return BUSY if status == 429 else FAILED


async def stream_reply(turn: sessiond.RunningTurn, history: list[Message], message_id: str) -> Message:
    text: list[str] = []
    parts: list[ChoiceDeltaToolCall] = []
    finish_reason = usage = None
    async with await open_stream(await prompt.build(turn, history), OPTIONS) as stream:
        async for chunk in stream:
            usage = chunk.usage or usage
            for choice in chunk.choices or []:
                finish_reason = choice.finish_reason or finish_reason
                if delta := choice.delta:
                    parts += delta.tool_calls or []
                    if piece := delta.content or delta.refusal:
                        text.append(piece)
                        await turn.emit(Event(id=message_id, text=piece).to_json())

    turn.budget.record_iteration()
    if usage:
        turn.budget.record_tokens(usage.prompt_tokens or 0, usage.completion_tokens or 0)
    if finish_reason is None:
        raise openai.OpenAIError("the reply ended without a finish_reason, or was not a stream")
    if not (text or parts):
        raise openai.OpenAIError(f"the reply was empty, with the finish_reason {finish_reason}")
    if finish_reason in ("length", "content_filter"):
        text.append("\n\n[The model cut this answer short.]")
    return Message(id=message_id, role="assistant", content="".join(text), calls=join_calls(turn, message_id, parts))


async def open_stream(messages: list[Any], options: dict[str, Any]) -> openai.AsyncStream[ChatCompletionChunk]:
    try:
        stream = await client.chat.completions.create(model=MODEL, messages=messages, stream=True, **options)
    except openai.APIStatusError as error:
        rest = {name: value for name, value in options.items() if not re.search(LACKS[name], error.message, re.I)}
        if rest == options:
            raise
        log.warning("asking the model again without %s: %s", " and ".join(options.keys() - rest.keys()), error)
        return await open_stream(messages, rest)
    return cast("openai.AsyncStream[ChatCompletionChunk]", stream)


def join_calls(turn: sessiond.RunningTurn, message_id: str, parts: list[ChoiceDeltaToolCall]) -> list[ToolCall]:
    """Some endpoints repeat a call's index or its id, or leave them out."""
    calls: list[ToolCall] = []
    latest: dict[int, tuple[str | None, ToolCall]] = {}
    for part in parts:
        name, arguments = (part.function.name, part.function.arguments) if part.function else ("", "")
        given_id, call = latest.get(part.index, (None, None))
        if call is None or (name and (part.index is None or (part.id and part.id != given_id))):
            # The id names a step, so it is ours. Mistral takes only nine letters and digits.
            call = ToolCall(id=turn.step_key(f"{message_id}-{len(calls)}")[:9], name="", arguments="")
            calls.append(call)
            latest[part.index] = part.id, call
        call.name = name or call.name
        call.arguments += arguments or ""
        call.extra_content = getattr(part, "extra_content", call.extra_content)
    for call in calls:
        call.arguments = call.arguments or "{}"  # for a tool that has no fields
    return calls
