"""One form of message, which the CLI and the console can show. A message may be any JSON text."""

import json

from ._text import well_formed_json


def user_message(text: str) -> str:
    """Return a user's message of one text block."""
    return _text_message("USER", text)


def assistant_message(text: str) -> str:
    """Return an assistant's message of one text block."""
    return _text_message("ASSISTANT", text)


def _text_message(role: str, text: str) -> str:
    return to_json({"role": role, "content": [{"type": "text", "text": text}]})


def to_json(value: object) -> str:
    return well_formed_json(json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")))
