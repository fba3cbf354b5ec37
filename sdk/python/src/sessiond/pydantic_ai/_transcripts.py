"""Where one run keeps its messages: in its turn's history, or else in the session at once."""

from contextlib import suppress

from .._client import Client
from .._errors import VersionMismatchError
from .._running_turn import RunningTurn
from ._messages import gist


class TurnTranscript:
    def __init__(self, turn: RunningTurn) -> None:
        turn._check_active()
        if turn._turn.base is not None:
            turn._check_outside_step("run an agent with its session's history")
        self.turn = turn
        self.texts = list(turn.history)
        """The context as the run has read and written it."""
        self.summary_count = turn.history._summary_count

    @property
    def is_behind(self) -> bool:
        """Whether an earlier run of a durable handler has stored more than this one has reached."""
        return len(self.turn._stored_messages) > len(self.turn.history._messages)

    async def append(self, texts: list[str]) -> None:
        turn = self.turn
        turn._check_active()  # a run that outlives its turn must not store what the turn dropped
        for text in texts:
            # A replay has new timestamps. With them it would take back all that follows, until it had caught up.
            if self.is_behind and gist(earlier := turn._stored_messages[len(turn.history._messages)]) == gist(text):
                text = earlier
            turn.history.append(text)
            self.texts.append(text)
        await turn.checkpoint()

    def truncate(self, keep: int) -> None:
        self.turn.history.truncate(keep)
        del self.texts[keep:]

    async def compact(self, through: int, summary: list[str]) -> None:
        """Do nothing if others have written, since the summary lacks their messages."""
        self.turn._check_active()
        if list(self.turn.history) == self.texts:
            self.turn.compact(through, summary)


class SessionTranscript:
    """It has the methods of `TurnTranscript` that a run outside a turn needs."""

    def __init__(self, client: Client, session_id: str, agent: str, wait: float) -> None:
        self._client, self._session_id, self._agent, self._wait = client, session_id, agent, wait
        self.texts: list[str] = []
        self.summary_count = 0
        self._generation = 0
        self._version: int | None = None  # None once others have written

    async def read(self, owner: str) -> None:
        # Deleting a session that does not exist leaves no trace, so a run creates its session before it acts.
        record = await self._client.write_record(self._session_id, self._agent, owner=owner, wait=self._wait)
        self._generation, self._version, self.summary_count = record.generation, record.version, record.summary_count
        self.texts = [entry.message for entry in await self._client.read_transcript(self._session_id)]

    async def append(self, texts: list[str]) -> None:
        try:
            await self._write(texts, None)
        except VersionMismatchError:
            await self._write(texts, None)
        self.texts += texts

    async def compact(self, through: int, summary: list[str]) -> None:
        if self._version is not None:
            with suppress(VersionMismatchError):
                await self._write([], (through, summary))

    async def _write(self, texts: list[str], compaction: tuple[int, list[str]] | None) -> None:
        version, self._version = self._version, None
        record = await self._client.write_record(
            self._session_id,
            self._agent,
            messages=texts,
            compaction=compaction,
            if_version=version,
            if_generation=self._generation,
            wait=self._wait,
        )
        self._version = None if version is None else record.version
