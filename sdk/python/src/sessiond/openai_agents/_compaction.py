"""What the framework's compaction session asks for, as one of sessiond's compactions."""

from collections.abc import Callable
from dataclasses import dataclass

from .._limits import SUMMARY_MESSAGES

# Half of what one write may hold.
_CARRIED_BYTES = 8 << 20


@dataclass(frozen=True)
class Change:
    """Adds messages, and then puts a summary in place of the first `through_seq`."""

    added: list[str]
    through_seq: int
    summary: list[str]


Plan = Callable[[list[str]], Change | None]
"""Returns the change to make to the messages as they are now, or None if they are no longer what was summarized."""


def summarized(messages: list[str], through_seq: int, summary: list[str]) -> Change | None:
    """Return the change that replaces the first messages. An empty summary never takes a history's place."""
    if not (through_seq and summary):
        return None
    if len(summary) <= SUMMARY_MESSAGES:
        return Change([], through_seq, summary)
    # What does not fit in a summary follows it as ordinary messages.
    return Change(summary[SUMMARY_MESSAGES:] + messages[through_seq:], len(messages), summary[:SUMMARY_MESSAGES])


def can_carry(messages: list[str]) -> bool:
    """A compaction starts at the first message, so those before a replaced suffix are copied into its summary."""
    return len(messages) < SUMMARY_MESSAGES and sum(len(message.encode()) for message in messages) < _CARRIED_BYTES
