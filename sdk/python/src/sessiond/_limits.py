"""The API's fixed limits, checked before a request is sent."""

import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from protobuf import Message
from protobuf.wkt import Duration, Timestamp

from ._errors import InvalidFieldError, TooLargeError
from ._text import well_formed, well_formed_json

TEXT_BYTES = 4 << 20
NOTE_BYTES = 64 << 10
REQUEST_BYTES = 16 << 20
REQUEST_ITEMS = 1000
FILE_BYTES = 32 << 20
ID_BYTES = 256
SUMMARY_MESSAGES = 1000
MIN_LEASE = 1
MAX_LEASE = 600
MAX_WAITS = 100
MAX_AHEAD = 5 * 366 * 24 * 3600
MAX_CLAIMS = 100_000  # a heartbeat that lists more is refused, which would cost the worker its lease


def check_request(request: Message[Any]) -> int:
    """Return its size. Refuse what would fail on the way, where it would be retried as a broken connection."""
    try:
        size = len(request.to_binary())
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidFieldError(f"the request cannot be encoded: {error}") from error
    if size > REQUEST_BYTES:
        raise TooLargeError(f"the request is {size} bytes long, over the limit of {REQUEST_BYTES}")
    return size


def duration(seconds: float | None) -> Duration | None:
    return None if seconds is None else Duration.from_seconds(seconds)


def as_timeout(seconds: float | None) -> Duration | None:
    """A time that has passed, as when it is counted to a deadline, runs out at once."""
    if seconds is not None and not (isinstance(seconds, int | float) and seconds <= MAX_AHEAD):
        raise InvalidFieldError(f"the time {seconds!r} is not a number of seconds up to {MAX_AHEAD}")
    return None if seconds is None else duration(max(seconds, 0.001))


def as_timestamp(name: str, moment: datetime | None) -> Timestamp | None:
    if moment is not None and not isinstance(moment, datetime):
        raise TypeError(f"{name} must be a datetime, not a {type(moment).__name__}")
    return None if moment is None else Timestamp.from_datetime(moment.astimezone())


def as_list(name: str, texts: Iterable[str]) -> list[str]:
    """A str is iterable too, and would be taken for its characters."""
    if isinstance(texts, str):
        raise TypeError(f"{name} must be a list of str, not one str")
    return list(texts)


def checked(messages: Iterable[str]) -> list[str]:
    for message in (given := as_list("messages", messages)):
        if not isinstance(message, str):
            raise TypeError(f"a message is JSON text, not a {type(message).__name__}: pass it through json.dumps")
    return [well_formed_json(message) for message in given]


def check_value(key: str, value: bytes) -> None:
    if not (isinstance(key, str) and isinstance(value, bytes)):
        raise TypeError(f"a key is a str and a value is bytes, not a {type(key).__name__} and a {type(value).__name__}")


def event_size(event: str) -> int:
    """Return the bytes of an event that sessiond will accept."""
    if (size := len(event.encode())) > TEXT_BYTES:
        raise TooLargeError(f"the event is {size} bytes long, over the limit of {TEXT_BYTES}")
    return size


def is_id(text: str) -> bool:
    return all(unicodedata.category(c) not in ("Cc", "Cs") for c in text) and 0 < len(text.encode()) <= ID_BYTES


def as_note(text: str, limit: int = NOTE_BYTES) -> str:
    """Make any text fit to be a turn's error message."""
    return well_formed(text).encode()[:limit].decode(errors="ignore")
