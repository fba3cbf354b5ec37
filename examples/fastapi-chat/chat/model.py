"""Streams one reply from an OpenAI-compatible endpoint."""

import os

import httpx2
import openai

import sessiond

from . import prompt, settings, stand_in, tools
from .messages import Event, Message, ToolCall

# A page sees only the reason of a failure. static/errors.js has the words for each.
REFUSED, BUSY, FAILED = "MODEL_REFUSED", "MODEL_BUSY", "MODEL_FAILED"

if settings.MODEL:
    client = openai.AsyncOpenAI(api_key=os.environ.get("OPENAI_API_KEY") or "none")  # a local server may need none
else:
    transport = httpx2.MockTransport(stand_in.respond)
    client = openai.AsyncOpenAI(api_key="none", http_client=httpx2.AsyncClient(transport=transport))


async def reply(turn: sessiond.RunningTurn, history: list[Message], message_id: str) -> Message:
    try:
        return await stream_reply(turn, history, message_id)
    except (openai.APIError, httpx2.TransportError) as error:
        status = error.status_code if isinstance(error, openai.APIStatusError) else 0
        reason = {400: REFUSED, 413: REFUSED, 422: REFUSED, 429: BUSY}.get(status, FAILED)
        raise sessiond.SessiondError(f"the model call failed: {error!r}", reason=reason) from error


async def stream_reply(turn: sessiond.RunningTurn, history: list[Message], message_id: str) -> Message:
    text: list[str] = []
    calls: dict[int, ToolCall] = {}
    finish_reason = usage = None
    async with await client.chat.completions.create(
        model=settings.MODEL or "stand-in",
        messages=await prompt.build(turn, history),
        tools=tools.DEFINITIONS,
        stream=True,
        stream_options={"include_usage": True},
    ) as stream:
        async for chunk in stream:
            usage = chunk.usage or usage
            for choice in chunk.choices:
                finish_reason = choice.finish_reason or finish_reason
                if piece := choice.delta.content or choice.delta.refusal:
                    text.append(piece)
                    await turn.emit(Event(id=message_id, text=piece).to_json())
                for part in choice.delta.tool_calls or []:
                    # The id names a step, and some endpoints repeat theirs or leave them out.
                    call_id = turn.step_key(f"{message_id}-{part.index}")[:24]
                    call = calls.setdefault(part.index, ToolCall(id=call_id, name="", arguments=""))
                    if part.function:
                        call.name = part.function.name or call.name
                        call.arguments += part.function.arguments or ""

    turn.budget.record_iteration()
    if usage:
        turn.budget.record_tokens(usage.prompt_tokens, usage.completion_tokens)
    if finish_reason is None or not (text or calls):
        raise sessiond.SessiondError("the model's reply broke off, or was empty", reason=FAILED)
    if finish_reason in ("length", "content_filter"):
        text.append("\n\n[The model cut this answer short.]")
    return Message(id=message_id, role="assistant", content="".join(text), calls=list(calls.values()))
