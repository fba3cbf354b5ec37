"""What the entries of a transcript mean. The SDK calls their form internal, so only this file knows it."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

# The model of the messages that Claude Code makes up itself.
_SYNTHETIC = "<synthetic>"


def is_claude_codes(entries: list[Any]) -> bool:
    return any("sessionId" in entry for entry in entries)


def without_half_compactions(entries: list[Any]) -> list[Any]:
    """A boundary hides all that precedes it. If its writer died before the summary, that would be the whole history."""
    parents = {entry.get("parentUuid") for entry in entries}
    kept, has_summary = [], False
    for entry in reversed(entries):
        is_boundary = entry.get("subtype") == "compact_boundary"
        if not is_boundary or has_summary or entry.get("uuid") in parents:
            kept.append(entry)
        has_summary = not is_boundary and (has_summary or bool(entry.get("isCompactSummary")))
    return kept[::-1]


@dataclass
class ModelReply:
    number: int | str
    """Counts the main agent's replies, from 1. A subagent's has its message's id."""
    text: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    stop_reason: str | None = None
    """None if it was cut short."""


@dataclass
class ToolCall:
    id: str
    name: str
    arguments: object
    reply_number: int | str


class Transcript:
    """How far a conversation has come."""

    def __init__(self, entries: Iterable[Any]) -> None:
        self.uuids: set[str] = set()
        self.replies: dict[str, ModelReply] = {}  # by the message's id, in order
        self.calls: dict[str, ToolCall] = {}  # the main agent's, by id
        self.answered: set[str] = set()  # the ids of the calls that have a result
        self.deferred: ToolCall | None = None  # the call that waits for an approval
        self.answer: str | None = None  # set if the transcript ends with the model's final reply
        self.last_said: list[str] = []  # the texts of the user's last message
        self._reply_count = 0
        self._last: dict[str, Any] = {}
        self.extend(entries)

    @property
    def conversation_id(self) -> str | None:
        """Claude's own id for the session."""
        return self._last.get("sessionId")

    def begin_turn(self) -> None:
        """Forget the replies so far."""
        self.replies, self._reply_count, self.answer = {}, 0, None

    def extend(self, entries: Iterable[Any], *, from_subagent: bool = False) -> None:
        for entry in entries:
            if "parentUuid" in entry and entry["uuid"] not in self.uuids:
                self.uuids.add(entry["uuid"])
                self._add(entry, from_subagent)

    def failed_result(self, call: ToolCall, text: str) -> dict[str, Any]:
        """Return the entry that answers a call, to be added next."""
        block = {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": True}
        return {
            "type": "user",
            "uuid": str(uuid.uuid4()),
            "parentUuid": self._last["uuid"],
            "sessionId": self.conversation_id,
            "isSidechain": False,
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "message": {"role": "user", "content": [block]},
        }

    def _add(self, entry: dict[str, Any], from_subagent: bool) -> None:
        match entry:
            case {"type": "assistant", "message": {"model": model} as message} if model != _SYNTHETIC:
                self._add_reply(message, from_subagent)
            case {"type": "user", "message": {"content": content}} if not from_subagent:
                self._add_user_message([{"type": "text", "text": content}] if isinstance(content, str) else content)
            case {"attachment": {"type": "hook_deferred_tool", "toolUseID": call_id}} if not from_subagent:
                self.deferred = self.calls.get(call_id)
        if self.deferred is not None and self.deferred.id in self.answered:
            self.deferred = None
        if not from_subagent:
            self._last = entry

    def _add_user_message(self, blocks: list[dict[str, Any]]) -> None:
        self.answer = None
        self.answered.update(block["tool_use_id"] for block in blocks if block["type"] == "tool_result")
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        if texts and not texts[0].startswith("[Request interrupted"):
            self.last_said = texts

    def _add_reply(self, message: dict[str, Any], from_subagent: bool) -> None:
        """Each block of a reply is an entry of its own."""
        if (reply := self.replies.get(message["id"])) is None:
            self._reply_count += not from_subagent
            reply = self.replies[message["id"]] = ModelReply(message["id"] if from_subagent else self._reply_count)
        usage = message["usage"]
        prompt = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        reply.prompt_tokens = sum(usage.get(kind) or 0 for kind in prompt)
        reply.completion_tokens = usage.get("output_tokens") or 0
        reply.stop_reason = message.get("stop_reason")
        if from_subagent:
            return
        for block in message["content"]:
            if block["type"] == "text":
                reply.text += block["text"]
            elif block["type"] == "tool_use":
                self.calls[block["id"]] = ToolCall(block["id"], block["name"], block["input"], reply.number)
        self.answer = reply.text if reply.stop_reason == "end_turn" else None
