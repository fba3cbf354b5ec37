"""How Claude's transcripts lie in a session: the main one as its messages, and those of subagents as values."""

import json
from collections.abc import AsyncIterable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from claude_agent_sdk import SessionStoreEntry

from .._gen.aimon.session.v1.record_pb import Value
from .._limits import REQUEST_ITEMS, TEXT_BYTES
from .._messages import to_json
from .._transport import random_id
from ._transcript import without_half_compactions

SUBPATHS = "claude/subpath/"


def batches(entries: Iterable[SessionStoreEntry]) -> Iterator[list[str]]:
    """Yield the entries as JSON, in lists that each fit one write."""
    batch: list[str] = []
    size = 0
    for line in map(to_json, entries):
        length = len(line.encode())
        if batch and (size + length > TEXT_BYTES or len(batch) == REQUEST_ITEMS):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += length
    if batch:
        yield batch


def entries_of(lines: Iterable[str | bytes]) -> list[Any]:
    """The SDK sends a batch again after a failure. An entry then replaces the one that has its uuid."""
    entries = (entry for entry in map(json.loads, lines) if isinstance(entry, dict))
    return list({entry.get("uuid") or position: entry for position, entry in enumerate(entries)}.values())


def transcript_of(lines: Iterable[str | bytes]) -> list[Any]:
    """Return what Claude Code is to resume from, given all of a transcript's lines."""
    return without_half_compactions(entries_of(lines))


def prefix_of(subpath: str) -> str:
    return f"{SUBPATHS}{quote(subpath, safe='')}/"


def as_values(subpath: str, version: int, batch: list[str]) -> dict[str, bytes]:
    """The session's version puts the batches in order, and the random id parts two writers that have read the same."""
    data = "".join(f"{line}\n" for line in batch).encode()
    prefix = f"{prefix_of(subpath)}{version:020}/{random_id()}"
    return {f"{prefix}/{start:010}": data[start : start + TEXT_BYTES] for start in range(0, len(data), TEXT_BYTES)}


async def from_values(values: AsyncIterable[Value]) -> list[Any]:
    return transcript_of(b"".join([found.value async for found in values]).splitlines())


async def subpaths_of(values: AsyncIterable[Value]) -> list[str]:
    return list({unquote(found.key.removeprefix(SUBPATHS).partition("/")[0]): None async for found in values})
