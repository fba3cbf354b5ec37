"""The framework's messages as a transcript's, and the repairs that make them fit for a model."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError
from pydantic_ai import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    NativeToolCallPart,
    NativeToolReturnPart,
    RetryPromptPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.messages import repair_messages

from .._agent_steps import IN_DOUBT, NOT_RUN
from .._limits import SUMMARY_MESSAGES
from .._text import well_formed

# The key of our notes in a message's JSON. The framework ignores it.
_NOTES = "sessiond"


@dataclass
class Entry:
    message: ModelMessage
    notes: dict[str, Any] = field(default_factory=dict)


def encode(message: ModelMessage, notes: dict[str, Any] | None = None) -> str:
    """A model is shown a tool's result by its aliases, and its API refuses half of a surrogate pair."""
    [plain] = ModelMessagesTypeAdapter.dump_python([message], mode="json", by_alias=True)
    plain = {**plain, _NOTES: notes} if notes else plain
    return well_formed(json.dumps(plain, ensure_ascii=False, allow_nan=False, separators=(",", ":")))


def decode(texts: Iterable[str]) -> list[Entry]:
    entries = []
    for seq, text in enumerate(texts, 1):
        plain = json.loads(text)
        items = plain if isinstance(plain, list) else [plain]  # see `summary`
        try:
            messages = ModelMessagesTypeAdapter.validate_json(text if items is plain else f"[{text}]")
        except ValidationError as error:
            problem = f"the transcript's message {seq} is not one of Pydantic AI's"
            raise ValueError(f"{problem}: give the agent a session that nothing else writes to") from error
        entries += [Entry(message, item.get(_NOTES, {})) for message, item in zip(messages, items, strict=True)]
    return entries


def gist(text: str) -> Any:
    """Return what two runs that say the same have in common."""
    if not isinstance(plain := json.loads(text), dict):
        return plain
    # The framework writes the digests only for some types of result, and reading a result may change its type.
    parts = [{**part, "timestamp": None, "content_file_digests": None} for part in plain.get("parts", ())]
    return plain.get("kind"), plain.get("state"), parts


def summary(stored: Sequence[str], summary_count: int, messages: Sequence[ModelMessage]) -> tuple[int, list[str]]:
    """Return the smallest compaction that turns the stored messages into these."""
    texts, through = [encode(message) for message in messages], len(stored)
    while through > max(summary_count, 1) and len(texts) > 1 and gist(texts[-1]) == gist(stored[through - 1]):
        texts.pop()
        through -= 1
    size = -(-len(texts) // SUMMARY_MESSAGES)
    if size > 1:  # too many for a summary, unless some share a message
        texts = [f"[{','.join(texts[start : start + size])}]" for start in range(0, len(texts), size)]
    return through, texts


def in_order(texts: Sequence[str], summary_count: int) -> list[Entry]:
    """Decode a transcript, and keep each run's messages together: those of runs at the same time are interleaved."""
    entries = decode(texts)
    summarized = len(decode(texts[:summary_count]))
    runs: dict[object, list[Entry]] = {}
    for index, entry in enumerate(entries[summarized:]):
        runs.setdefault(entry.message.run_id or index, []).append(entry)
    entries[summarized:] = [entry for run in runs.values() for entry in run]
    _settle_doubts(entries)
    return entries


def _settle_doubts(entries: Sequence[Entry]) -> None:
    """A compaction closes another run's open calls as in doubt. Their results, which come later, take that place."""
    doubts: dict[tuple[str | None, str | None], tuple[ModelRequest, ModelRequestPart]] = {}
    asked_by = None
    for entry in entries:
        if isinstance(message := entry.message, ModelResponse):
            asked_by = message.run_id
            for call in message.tool_calls:  # some providers use an id again
                doubts.pop((asked_by, call.tool_call_id), None)
            continue
        for part in message.parts:
            if isinstance(part, ToolReturnPart) and part.outcome == "interrupted":
                doubts[asked_by, part.tool_call_id] = message, part
            elif doubt := doubts.pop((message.run_id, _answers(part)), None):
                request, note = doubt
                request.parts = [part if each is note else each for each in request.parts]


def open_calls(entries: Sequence[Entry]) -> tuple[Entry | None, list[ToolCallPart]]:
    """Return the last response, and its calls that have no result."""
    answered = set()
    for entry in reversed(entries):
        if isinstance(entry.message, ModelResponse):
            return entry, [call for call in entry.message.tool_calls if call.tool_call_id not in answered]
        answered |= set(map(_answers, entry.message.parts))
    return None, []


def repaired(entries: Sequence[Entry], *, close_last: bool = True) -> list[ModelMessage]:
    """Give each call one result, and leave out what a model would refuse."""
    messages: list[ModelMessage] = []
    waiting: list[ToolCallPart] = []
    not_run: set[str] = set()
    asked, after = ModelResponse([]), 0

    def close() -> None:
        if waiting:
            results = [told(call, NOT_RUN if call.tool_call_id in not_run else IN_DOUBT, asked) for call in waiting]
            messages.insert(after, ModelRequest(results))

    for entry in entries:
        if isinstance(message := entry.message, ModelRequest):
            not_run.update(entry.notes.get("notRun", ()))
            if parts := [part for part in message.parts if _answers(part) is None or _take(waiting, part)]:
                messages.append(message if len(parts) == len(message.parts) else replace(message, parts=parts))
        elif (response := _whole(message)).parts:
            close()
            messages.append(response)
            asked, after, waiting, not_run = response, len(messages), response.tool_calls, set()
    if close_last:
        close()
    return repair_messages(messages, repair_last_response=False)


def told(call: ToolCallPart, text: str, asked: ModelResponse) -> ToolReturnPart:
    """What stands for a result. It is the same on each reading, which keeps a provider's prompt cache valid."""
    return ToolReturnPart(call.tool_name, text, call.tool_call_id, timestamp=asked.timestamp, outcome="interrupted")


def _answers(part: ModelRequestPart) -> str | None:
    if isinstance(part, ToolReturnPart) or (isinstance(part, RetryPromptPart) and part.tool_name is not None):
        return part.tool_call_id
    return None


def _take(waiting: list[ToolCallPart], result: ModelRequestPart) -> bool:
    for index, call in enumerate(waiting):
        if call.tool_call_id == _answers(result):
            del waiting[index]
            return True
    return False


def _whole(response: ModelResponse) -> ModelResponse:
    """Take from a response that was cut off its calls, which never ran, and the reasoning that led to nothing."""
    if response.state not in ("interrupted", "suspended"):
        return response
    returned = {part.tool_call_id for part in response.parts if isinstance(part, NativeToolReturnPart)}
    parts = [
        part
        for part in response.parts
        if (part.tool_call_id in returned if isinstance(part, NativeToolCallPart) else part.has_content())
        and not isinstance(part, ToolCallPart)
    ]
    while parts and isinstance(parts[-1], ThinkingPart):
        parts.pop()
    return replace(response, parts=parts, state="interrupted")
