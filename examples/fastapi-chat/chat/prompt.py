"""Turns the history into messages that Chat Completions accepts, with the attachments' contents."""

import base64
import codecs
from contextlib import suppress
from typing import Any

import sessiond

from .messages import MAX_TEXT, Attachment, Message, ToolCall
from .tools import parse_arguments

INSTRUCTIONS = "You are a helpful assistant. Answer in Markdown."
PDF = "application/pdf"
BINARY_TYPES = {"image/gif", "image/jpeg", "image/png", "image/webp", PDF}
MAX_ATTACHED_BYTES = 20 << 20  # for one request; the latest attachments come first, and the rest go by name

Part = dict[str, Any]


async def build(turn: sessiond.RunningTurn, history: list[Message]) -> list[Any]:
    attached = await read_attachments(turn, [file for message in history for file in message.files])
    results = {message.call_id: message.content for message in history if message.role == "tool"}
    prompt: list[dict[str, Any]] = [{"role": "system", "content": [text_part(INSTRUCTIONS)]}]
    for message in history:
        if message.role == "tool":
            continue
        # Some models insist that the roles alternate.
        if (prompt[-1]["role"], message.role) == ("tool", "user"):
            prompt.append({"role": "assistant", "content": [text_part("[The user wrote again first.]")]})
        if prompt[-1]["role"] != message.role:
            prompt.append({"role": message.role, "content": []})
        parts = prompt[-1]["content"]
        for file in message.files:
            parts += [text_part(f"[Attached: {file.name}]"), attached[file.id]]
        if message.content or not (message.files or message.calls):
            parts.append(text_part(message.content or "[Empty]"))
        if message.calls:
            prompt[-1]["tool_calls"] = [tool_call(call) for call in message.calls]
        for call in message.calls:  # each needs a result, also if the turn was stopped first
            result = results.get(call.id, "The turn ended before this call had a result.")
            prompt.append({"role": "tool", "tool_call_id": call.id, "content": [text_part(result)]})

    for entry in prompt:  # endpoints without vision may take only a string
        if all(part["type"] == "text" for part in entry["content"]):
            entry["content"] = "\n\n".join(part["text"] for part in entry["content"])
    return prompt


async def read_attachments(turn: sessiond.RunningTurn, attachments: list[Attachment]) -> dict[str, Part]:
    stored = {file.name: file for file in await turn.list_files()} if attachments else {}
    parts, room = {}, MAX_ATTACHED_BYTES
    for attachment in reversed(attachments):
        file, part = stored.get(attachment.id), None
        if file and file.size > 0:
            is_binary = file.content_type in BINARY_TYPES
            size = file.size if is_binary else min(file.size, MAX_TEXT)
            if size <= room:
                room -= size
                data = await turn.get_file(file.name, length=size)
                if is_binary:
                    part = binary_part(data, file.content_type, attachment.name)
                else:
                    part = file_text_part(data, size < file.size)
        parts[attachment.id] = part or text_part("[Its content is not available.]")
    return parts


def binary_part(data: bytes, content_type: str, name: str) -> Part:
    url = f"data:{content_type};base64,{base64.b64encode(data).decode()}"
    if content_type == PDF:
        return {"type": "file", "file": {"filename": name, "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def file_text_part(data: bytes, is_cut: bool) -> Part | None:
    """A file's type says little, since browsers know none for most source code. So text is whatever decodes."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    with suppress(UnicodeDecodeError):
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=not is_cut)
        if "\0" not in text and not text.startswith("%PDF-"):
            return text_part(f"{text}\n[The rest is left out.]" if is_cut else text)
    return None


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def tool_call(call: ToolCall) -> Part:
    """An endpoint may refuse a history with the broken call that its own model wrote."""
    arguments = call.arguments if parse_arguments(call) else "{}"
    function = {"name": call.name or "unnamed", "arguments": arguments}
    return call.model_dump(include={"id", "extra_content"}, exclude_none=True) | {
        "type": "function",
        "function": function,
    }
