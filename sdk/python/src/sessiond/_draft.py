"""What a turn has changed and not yet stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import overload

from ._gen.aimon.session.v1.turn_pb import Base
from ._text import well_formed, well_formed_json


class TranscriptBuffer(Sequence[str]):
    """A turn's working copy of the transcript. Each message is one JSON value as text, and is stored exactly."""

    def __init__(self, messages: Sequence[str] = ()) -> None:
        self._messages = list(messages)
        self._stored = len(self._messages)  # so many leading messages are the record's

    def append(self, *messages: str) -> None:
        """Add messages at the end."""
        self.replace(len(self), *messages)

    def truncate(self, keep: int) -> None:
        """Drop all but the first `keep` messages."""
        self.replace(keep)

    def replace(self, keep: int, *messages: str) -> None:
        """Keep the first `keep` messages and put these in place of the rest, as compaction does."""
        if not 0 <= keep <= len(self):
            raise IndexError(f"cannot keep {keep} of {len(self)} messages")
        for message in messages:
            if not isinstance(message, str):
                raise TypeError(f"a message is JSON text, not a {type(message).__name__}: pass it through json.dumps")
        self._messages[keep:] = map(well_formed_json, messages)
        self._stored = min(self._stored, keep)

    def __len__(self) -> int:
        return len(self._messages)

    def __iter__(self) -> Iterator[str]:
        return iter(self._messages)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._messages[index]


@dataclass(frozen=True)
class Edit:
    """Keeps the first `keep` stored messages, and puts others after them."""

    keep: int
    messages: list[str]
    truncates: bool = False  # stored messages may have to go
    state: str | None = None  # None if unchanged
    system_prompt: str | None = None

    @property
    def is_empty(self) -> bool:
        return not self.truncates and not self.messages and self.state is None and self.system_prompt is None


class Draft:
    """What a handler may change in its session. A change is stored with the next checkpoint or the commit."""

    def __init__(self, messages: Sequence[str], state: str, system_prompt: str, base: Base | None = None) -> None:
        """With a base, the draft starts from the session as it was when a durable chain began."""
        self._history = TranscriptBuffer(messages if base is None else messages[: base.message_count])
        self._base_count = None if base is None else len(self._history)
        self.state = base.state if base is not None and base.has_field("state") else state
        """The agent's own text for this session."""
        self.system_prompt = (
            base.system_prompt if base is not None and base.has_field("system_prompt") else system_prompt
        )
        """The session's system prompt."""
        # What the record holds. None means unknown, after a write whose reply never came.
        self._stored_count: int | None = len(messages)
        self._stored_state: str | None = state
        self._stored_prompt: str | None = system_prompt
        self._stored_messages = [] if base is None else list(messages)  # in a chain: those that it surely holds

    @property
    def history(self) -> TranscriptBuffer:
        """The working copy of the transcript. Nothing is added to it for you, not even the input."""
        return self._history

    def _pending(self, *, checkpoint: bool = False, final: bool = False) -> Edit:
        """Return the edit that would bring the record up to date. A final one ends its chain with success."""
        keep = self.history._stored
        if self._base_count is not None:
            stored = self._stored_messages
            differences = (n for n, (own, other) in enumerate(zip(self.history, stored, strict=False)) if own != other)
            keep = next(differences, min(len(self.history), len(stored)))
            # A later run needs the base, and a replay that has yet to catch up must not take messages back.
            if (keep < self._base_count and not final) or (checkpoint and keep == len(self.history) < len(stored)):
                # The state and the system prompt wait too, since they describe the messages that are held back.
                return Edit(len(stored), [], truncates=len(stored) != self._stored_count)
        return Edit(
            keep,
            self.history[keep:],
            truncates=keep != self._stored_count,
            state=None if self.state == self._stored_state else well_formed(self.state),
            system_prompt=None if self.system_prompt == self._stored_prompt else well_formed(self.system_prompt),
        )

    @contextmanager
    def _storing(self) -> Iterator[Edit]:
        """Yield the pending edit for the block to write. The draft may change meanwhile."""
        edit, history, state, prompt = self._pending(checkpoint=True), self.history, self.state, self.system_prompt
        history._stored = len(history)
        del self._stored_messages[edit.keep :]
        try:
            yield edit
        except BaseException:
            history._stored = min(history._stored, edit.keep)
            # The next edit replaces all that this one touched, which gives the same record whether or not it landed.
            self._stored_count = None
            self._stored_state = self._stored_state if edit.state is None else None
            self._stored_prompt = self._stored_prompt if edit.system_prompt is None else None
            raise
        self._stored_count = edit.keep + len(edit.messages)
        self._stored_state = self._stored_state if edit.state is None else state
        self._stored_prompt = self._stored_prompt if edit.system_prompt is None else prompt
        if self._base_count is not None:
            self._stored_messages += edit.messages
