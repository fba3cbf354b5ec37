"""The agent, and the handler that runs one turn of it."""

import asyncio
import os
from collections.abc import AsyncIterator

from agents import Agent, Runner
from agents.items import TResponseStreamEvent
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message
from openai.types.responses import Response, ResponseCompletedEvent, ResponseTextDeltaEvent

import sessiond
from sessiond.openai_agents import SessiondSession

SECONDS_PER_WORD = 0.15


async def chat(turn: sessiond.RunningTurn) -> str:
    session, answer = SessiondSession(turn.session_id), ""
    run = Runner.run_streamed(new_agent(), turn.input, session=session)
    try:
        async for event in run.stream_events():
            if event.type == "raw_response_event" and isinstance(event.data, ResponseTextDeltaEvent):
                await turn.emit(event.data.delta)
                answer += event.data.delta
    except asyncio.CancelledError:
        if not isinstance(turn.cancel_cause, sessiond.TurnInterruptedError):
            raise
        if answer:  # Stop was pressed. The session has the question, and gets the answer as far as it got.
            await session.add_items([{"role": "assistant", "content": answer}])
    finally:
        turn.budget.record_tokens(run.context_wrapper.usage.input_tokens, run.context_wrapper.usage.output_tokens)
    return answer


def new_agent() -> Agent:
    if os.environ.get("OPENAI_API_KEY"):
        return Agent(name="chat", instructions="Be helpful.", model=os.environ.get("OPENAI_MODEL") or None)
    return Agent(name="chat", model=ScriptedModel([ModelStep.stream(stand_in)]))


async def stand_in(call: ModelCall) -> AsyncIterator[TResponseStreamEvent]:
    """Stream a canned reply, slowly enough to be reloaded or stopped."""
    text = (
        f"This is reply {len(call.input) // 2 + 1}, from a stand-in for a model. Reload the page while it is "
        "being written, or open it on the other replica, or press Stop. Set OPENAI_API_KEY for real answers."
    )
    for number, word in enumerate(text.split()):
        yield ResponseTextDeltaEvent.model_construct(
            type="response.output_text.delta", delta=f" {word}" if number else word
        )
        await asyncio.sleep(SECONDS_PER_WORD)
    response = Response.model_construct(id="stand-in", output=[assistant_message(text)])
    yield ResponseCompletedEvent.model_construct(type="response.completed", response=response)
