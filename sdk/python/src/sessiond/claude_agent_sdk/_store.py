"""A SessionStore that keeps each of Claude's sessions in a session of its own."""

import asyncio
import hashlib
import json
from contextlib import suppress

from claude_agent_sdk import (
    SessionKey,
    SessionListSubkeysKey,
    SessionStore,
    SessionStoreEntry,
    SessionStoreListEntry,
    SessionSummaryEntry,
    fold_session_summary,
)

from .._client import Client, shared_client
from .._errors import SessionNotFoundError, VersionMismatchError
from .._gen.aimon.session.v1.record_pb import SessionRecord
from .._limits import REQUEST_ITEMS
from .._messages import to_json
from .._records import present
from . import _layout

DEFAULT_AGENT = "claude-agent-sdk"
_PROJECT_LABEL = "claude-project"
_SUMMARY = "claude/summary"
_READS_AT_ONCE = 16


class SessiondStore(SessionStore):
    """Give it to `ClaudeAgentOptions` as `session_store`, and any machine can resume the sessions.

    Stores that differ in `agent` or `owner` do not see each other's sessions. Once a session that a store has used
    is deleted, that store writes it no more.

    Args:
        client: By default the process's own, for $SESSIOND_URL and $SESSIOND_TOKEN.
        agent: The agent of the sessions that it creates.
        owner: Their end user.
    """

    def __init__(self, *, client: Client | None = None, agent: str = DEFAULT_AGENT, owner: str = "") -> None:
        self._given_client, self._agent, self._owner = client, agent, owner
        self._generations: dict[str, int] = {}

    def session_id_of(self, key: SessionKey | SessionListSubkeysKey) -> str:
        """Return the id that sessiond knows one of Claude's sessions by."""
        return self._id_prefix(key["project_key"]) + key["session_id"]

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        for batch in _layout.batches(entries):
            record = await self._open(key)
            if subpath := key.get("subpath"):
                values = _layout.as_values(subpath, record.version, batch)
                await self._client.write_record(
                    record.session_id, self._agent, values=values, if_generation=record.generation
                )
            else:
                while not await self._append_with_summary(key, record, batch):
                    record = await self._open(key)

    async def load(self, key: SessionKey) -> list[SessionStoreEntry] | None:
        session_id = self.session_id_of(key)
        try:
            self._generations.setdefault(session_id, (await self._client.get_record(session_id)).generation)
            if subpath := key.get("subpath"):
                values = self._client.list_values(session_id, prefix=_layout.prefix_of(subpath))
                return await _layout.from_values(values) or None
            stored = await self._client.read_transcript(session_id)
            return _layout.transcript_of(entry.message for entry in stored) or None
        except SessionNotFoundError:
            return None

    async def list_sessions(self, project_key: str) -> list[SessionStoreListEntry]:
        prefix = self._id_prefix(project_key)
        records = self._client.list_records(agent=self._agent, labels={_PROJECT_LABEL: self._project(project_key)})
        return [
            {"session_id": record.session_id.removeprefix(prefix), "mtime": _modified_ms(record)}
            async for record in records
            if record.message_count and record.session_id.startswith(prefix)  # a fork has the label, but not the id
        ]

    async def list_session_summaries(self, project_key: str) -> list[SessionSummaryEntry]:
        reading = asyncio.Semaphore(_READS_AT_ONCE)

        async def read(listed: SessionStoreListEntry) -> SessionSummaryEntry | None:
            async with reading:
                summary = await self._summary(self._id_prefix(project_key) + listed["session_id"])
            return summary and {**summary, "mtime": listed["mtime"]}

        summaries = await asyncio.gather(*map(read, await self.list_sessions(project_key)))
        return [summary for summary in summaries if summary is not None]

    async def delete(self, key: SessionKey) -> None:
        session_id = self.session_id_of(key)
        if not (subpath := key.get("subpath")):
            await self._client.delete_record(session_id)
            return
        with suppress(SessionNotFoundError):
            generation = (await self._client.get_record(session_id)).generation
            keys = [
                found.key async for found in self._client.list_values(session_id, prefix=_layout.prefix_of(subpath))
            ]
            # From the end, so that what a failure leaves is the start of the transcript.
            while keys:
                keys, last = keys[:-REQUEST_ITEMS], keys[-REQUEST_ITEMS:]
                await self._client.write_record(session_id, self._agent, remove=last, if_generation=generation)

    async def list_subkeys(self, key: SessionListSubkeysKey) -> list[str]:
        try:
            return await _layout.subpaths_of(self._client.list_values(self.session_id_of(key), prefix=_layout.SUBPATHS))
        except SessionNotFoundError:
            return []

    @property
    def _client(self) -> Client:
        return self._given_client or shared_client()

    def _project(self, project_key: str) -> str:
        return hashlib.sha256(json.dumps([self._agent, self._owner, project_key]).encode()).hexdigest()[:32]

    def _id_prefix(self, project_key: str) -> str:
        return f"claude-{self._project(project_key)}-"

    async def _open(self, key: SessionKey) -> SessionRecord:
        """Return the session's record. It is created only if this store has not met it before."""
        session_id = self.session_id_of(key)
        known = self._generations.get(session_id)
        record = await self._client.write_record(session_id, self._agent, owner=self._owner, if_generation=known)
        self._generations.setdefault(session_id, record.generation)
        if _PROJECT_LABEL not in record.labels:
            await self._client.update_record(session_id, labels={_PROJECT_LABEL: self._project(key["project_key"])})
        return record

    async def _append_with_summary(self, key: SessionKey, record: SessionRecord, batch: list[str]) -> bool:
        """Return False if another writer has come first, since the summary would then lack its entries."""
        summary = fold_session_summary(await self._summary(record.session_id), key, _layout.entries_of(batch))
        try:
            await self._client.write_record(
                record.session_id,
                self._agent,
                messages=batch,
                values={_SUMMARY: to_json(summary).encode()},
                if_version=record.version,
                if_generation=record.generation,
            )
        except VersionMismatchError:
            return False
        return True

    async def _summary(self, session_id: str) -> SessionSummaryEntry | None:
        try:
            stored = await self._client.get_value(session_id, _SUMMARY)
        except SessionNotFoundError:
            return None
        return None if stored is None else json.loads(stored)


def _modified_ms(record: SessionRecord) -> int:
    moment = present(record.active_at)
    return moment.seconds * 1000 + moment.nanos // 1_000_000
