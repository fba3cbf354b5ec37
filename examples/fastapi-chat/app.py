"""A chat server. Every replica serves every chat, and runs turns too."""

import asyncio
import json
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Header, Request
from fastapi.responses import FileResponse, JSONResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel

import sessiond
from agent import chat

AGENT = "fastapi-chat"

client = sessiond.Client()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    await anext(client.list_records(agent=AGENT), None)  # a replica that cannot reach sessiond does not start
    # The short lease lets another replica take over soon after a crash.
    async with client, asyncio.TaskGroup() as tasks, sessiond.Worker(client, AGENT, lease=5) as worker:
        tasks.create_task(worker.run(chat))
        yield


app = FastAPI(lifespan=lifespan)


class Question(BaseModel):
    text: str
    key: str = ""  # makes it safe to send again


@app.get("/")
async def page() -> FileResponse:
    return FileResponse(Path(__file__).with_name("index.html"))


@app.get("/chats/{chat_id}")
async def read_chat(chat_id: str) -> dict[str, Any]:
    """Return the messages so far, and the turns whose events are still to be followed."""
    try:
        # Read in the order that a turn moves in, so that none slips between two reads.
        queued = [turn async for turn in client.list_turns(chat_id, state=sessiond.TurnState.QUEUED)]
        running = [turn async for turn in client.list_turns(chat_id, state=sessiond.TurnState.RUNNING)]
        entries = await client.read_transcript(chat_id)
    except sessiond.SessionNotFoundError:
        return {"messages": [], "pending": {}}
    pending = {turn.turn_id: turn.input for turn in running + queued}
    # A running turn has stored its question already, but the page shows all of it from its events.
    items = [json.loads(entry.message) for entry in entries if entry.turn_id not in pending]
    return {
        "messages": [{"role": item["role"], "text": text_of(item["content"])} for item in items if "role" in item],
        "pending": pending,
    }


@app.post("/chats/{chat_id}/turns")
async def ask(chat_id: str, question: Question) -> dict[str, str]:
    """Queue a turn. It belongs to no request, which is why a reload cannot end it."""
    turn = await client.submit(chat_id, AGENT, question.text, idempotency_key=question.key, max_attempts=2)
    return {"turnId": turn.turn_id}


@app.get("/chats/{chat_id}/turns/{turn_id}/events", response_class=EventSourceResponse)
async def follow(
    chat_id: str, turn_id: str, last_event_id: Annotated[str, Header()] = ""
) -> AsyncIterable[ServerSentEvent]:
    try:
        async for event in client.events(chat_id, turn_id=turn_id, cursor=last_event_id):
            state = event.turn.state.name if event.turn else None
            yield ServerSentEvent(id=event.cursor, event=event.kind.name, data={"text": event.data, "state": state})
    except sessiond.SessiondError as error:  # too late for a status code
        yield ServerSentEvent(event="TURN_RESULT", data={"text": str(error), "state": error.reason})


@app.post("/chats/{chat_id}/turns/{turn_id}/stop", status_code=204)
async def stop(chat_id: str, turn_id: str) -> None:
    await client.interrupt(chat_id, turn_id)


@app.exception_handler(sessiond.SessiondError)
async def explain(_: Request, error: sessiond.SessiondError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, sessiond.UnavailableError) else 400)


def text_of(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
