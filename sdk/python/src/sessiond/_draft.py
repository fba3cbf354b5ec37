"""What a turn has changed and not yet stored."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import overload

from ._gen.aimon.session.v1.holder_pb import Compaction
from ._gen.aimon.session.v1.record_pb import SessionRecord
from ._gen.aimon.session.v1.turn_pb import Base
from ._limits import SUMMARY_MESSAGES, checked
from ._text import well_formed


class TranscriptBuffer(Sequence[str]):
    """A turn's working copy of the model's context. Each message is one JSON value as text, and is stored exactly."""

    def __init__(self, messages: Sequence[str] = (), summary_count: int = 0) -> None:
        # A compaction only covers the first of these, so that checkpoints and the commit still store the originals.
        self._messages = list(messages)
        self._earlier_summary = self._messages[:summary_count]
        self._covered = 0
        self._summary: list[str] = []  # what is shown in place of the covered messages
        self._whole_summary: list[str] = []  # before any of it was dropped

    def append(self, *messages: str) -> None:
        """Add messages at the end."""
        self.replace(len(self), *messages)

    def truncate(self, keep: int) -> None:
        """Drop all but the first `keep` messages."""
        self.replace(keep)

    def replace(self, keep: int, *messages: str) -> None:
        """Keep the first `keep` messages, erase the rest and add these.

        A summary that is erased whole takes its originals with it, unless this turn has compacted and leaves a message.
        """
        if not 0 <= keep <= len(self):
            raise IndexError(f"cannot keep {keep} of {len(self)} messages")
        added = checked(messages)
        del self._messages[self._position(keep) :]
        del self._summary[keep:]
        # A summary that is put back does not become an original.
        put_back = _shared(added, self._whole_summary[keep:]) if keep == len(self._summary) else 0
        self._summary += added[:put_back]
        self._messages += added[put_back:]

    def _compact(self, through_seq: int, summary: list[str]) -> None:
        if not 1 <= through_seq <= len(self):
            raise IndexError(f"cannot compact {through_seq} of {len(self)} messages")
        if not 1 <= len(summary) <= SUMMARY_MESSAGES:
            raise ValueError(f"a summary needs from 1 to {SUMMARY_MESSAGES} messages, not {len(summary)}")
        self._covered, self._summary = self._position(through_seq), summary + self._summary[through_seq:]
        self._whole_summary = list(self._summary)

    def _settle_compaction(self) -> Compaction | None:
        """Return the compaction to store. If the handler has dropped its summary, the next message becomes one."""
        if self._covered and not self._summary:
            if self:
                self._compact(1, self[:1])
            else:
                self._covered = 0
                self.truncate(0)
        return Compaction(through_seq=self._covered, messages=list(self._summary)) if self._covered else None

    def _position(self, count: int) -> int:
        """Return how many of `_messages` the first `count` messages stand for."""
        return self._covered + max(count - len(self._summary), 0)

    @property
    def _summary_count(self) -> int:
        return len(self._summary) + max(_shared(self._messages, self._earlier_summary) - self._covered, 0)

    @property
    def _shown(self) -> list[str]:
        return self._summary + self._messages[self._covered :] if self._covered else self._messages

    def __len__(self) -> int:
        return len(self._summary) + len(self._messages) - self._covered

    def __iter__(self) -> Iterator[str]:
        return iter(self._shown)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._shown[index]


def _shared(first: list[str], second: list[str]) -> int:
    """Return how many leading messages are the same."""
    count = min(len(first), len(second))
    if first[:count] == second[:count]:  # as is usual, and far quicker to find than by a loop
        return count
    return next(n for n in range(count) if first[n] != second[n])


@dataclass(frozen=True)
class Edit:
    """Keeps the first `keep` stored messages, and puts others after them, and then compacts."""

    keep: int
    messages: list[str]
    truncates: bool = False  # stored messages may have to go
    state: str | None = None  # None if unchanged
    system_prompt: str | None = None
    compaction: Compaction | None = None
    values: dict[str, bytes | None] = field(default_factory=dict)  # None removes a key

    @property
    def is_empty(self) -> bool:
        texts = self.state is not None or self.system_prompt is not None
        return not (self.truncates or self.messages or texts or self.compaction is not None or self.values)


@dataclass(eq=False)
class _ValueChange:
    """Each is an object of its own, so that a later change to the same bytes can be told from it."""

    value: bytes | None  # None removes the key


class Draft:
    """What a handler may change in its session. A change is stored with the next checkpoint or the commit."""

    def __init__(self, messages: Sequence[str], record: SessionRecord, base: Base | None = None) -> None:
        """With a base, the draft starts from the session as it was when a durable chain began."""
        state, system_prompt = record.state, record.system_prompt
        self._history = TranscriptBuffer(
            messages if base is None else messages[: base.message_count], record.summary_count
        )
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
        # Messages that are put back stay as they are stored, so a summary keeps its originals.
        self._stored_messages = list(messages)  # those that it surely holds
        self._values: dict[str, _ValueChange] = {}  # for the commit

    @property
    def history(self) -> TranscriptBuffer:
        """The working copy of the transcript. Nothing is added to it for you, not even the input."""
        return self._history

    def compact(self, through_seq: int, messages: Iterable[str]) -> None:
        """Put a summary in place of the history's first `through_seq` messages, which stay readable in `View.ALL`.

        The history changes at once. Only the commit stores that, or in a durable handler the one that ends its chain.
        """
        self._history._compact(through_seq, checked(messages))

    def _change_value(self, key: str, value: bytes | None) -> None:
        self._values[key] = _ValueChange(value)

    def _changed_values(self) -> dict[str, bytes | None]:
        return {key: change.value for key, change in self._values.items()}

    def _for_commit(self, *, final: bool) -> Edit:
        """A chain that goes on stores no compaction and no values, since nothing could undo them for its next run."""
        if not final and self._base_count is not None:
            return self._pending()
        compaction = self.history._settle_compaction()
        return replace(self._pending(final=final), compaction=compaction, values=self._changed_values())

    def _pending(self, *, checkpoint: bool = False, final: bool = False) -> Edit:
        """Return the edit that would bring the record up to date. A final one ends its chain with success."""
        messages, stored = self.history._messages, self._stored_messages
        keep = _shared(messages, stored)
        # A later run needs the base, and a replay that has yet to catch up must not take messages back.
        if self._base_count is not None and (
            (keep < self._base_count and not final) or (checkpoint and keep == len(messages) < len(stored))
        ):
            # The state and the system prompt wait too, since they describe the messages that are held back.
            return Edit(len(stored), [], truncates=len(stored) != self._stored_count)
        return Edit(
            keep,
            messages[keep:],
            truncates=keep != self._stored_count,
            state=None if self.state == self._stored_state else well_formed(self.state),
            system_prompt=None if self.system_prompt == self._stored_prompt else well_formed(self.system_prompt),
        )

    @contextmanager
    def _storing(self) -> Iterator[Edit]:
        """Yield the pending edit for the block to write. The draft may change meanwhile."""
        edit, state, prompt = self._pending(checkpoint=True), self.state, self.system_prompt
        del self._stored_messages[edit.keep :]
        try:
            yield edit
        except BaseException:
            # The next edit replaces all that this one touched, which gives the same record whether or not it landed.
            self._stored_count = None
            self._stored_state = self._stored_state if edit.state is None else None
            self._stored_prompt = self._stored_prompt if edit.system_prompt is None else None
            raise
        self._stored_count = edit.keep + len(edit.messages)
        self._stored_state = self._stored_state if edit.state is None else state
        self._stored_prompt = self._stored_prompt if edit.system_prompt is None else prompt
        self._stored_messages += edit.messages
