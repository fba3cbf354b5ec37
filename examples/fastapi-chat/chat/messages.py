"""The forms of an input, a message and an event. static/messages.js is the page's side of them."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError

MAX_TEXT = 100_000

Name = Annotated[str, Field(max_length=1000)]


class Attachment(BaseModel):
    id: Name  # the name of the session's file, so two attachments may share a `name`
    name: Name
    type: Name


class Input(BaseModel):
    id: Name
    text: str
    files: list[Attachment] = Field(max_length=10)


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: str
    extra_content: JsonValue = None  # Gemini refuses a history without what it put here


class Message(BaseModel):
    id: str
    role: Literal["user", "assistant", "tool"]
    content: str
    files: list[Attachment] = []
    calls: list[ToolCall] = []
    call_id: str = ""  # the call whose result this is
    recalled: bool = False  # copied from a turn that did not succeed

    def to_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Event(BaseModel):
    """More `text` for an answer that is being written, or a whole `message`, which replaces any with its id."""

    id: str = ""
    text: str = ""
    message: Message | None = None

    def to_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def question(text: str, fallback_id: str) -> Message:
    """A user token can submit anything, so what is not an Input is taken as plain text."""
    try:
        given = Input.model_validate_json(text)
    except ValidationError:
        given = Input(id=fallback_id, text=text, files=[])
    return Message(id=given.id, role="user", content=shorten(given.text, MAX_TEXT), files=given.files)


def tool_result(call_id: str, text: str) -> Message:
    return Message(id=f"result-{call_id}", role="tool", content=text, call_id=call_id)


def from_events(events: Iterable[str]) -> list[Message]:
    messages: dict[str, Message] = {}
    for event in map(Event.model_validate_json, events):
        if event.message:
            messages[event.message.id] = event.message
        else:
            messages.setdefault(event.id, Message(id=event.id, role="assistant", content="")).content += event.text
    return list(messages.values())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[The rest is left out.]"
