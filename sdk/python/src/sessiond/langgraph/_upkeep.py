"""Removing and copying checkpoints."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol

from .._errors import VersionMismatchError
from . import _pieces, _rows
from ._pieces import Piece
from ._rows import Row, blobs_of, checkpoint_key, checkpoint_of
from ._thread import ClientThread, PrunedError, Thread, read_again

Choice = Callable[[list[Row], Mapping[str, Any]], Iterable[Row]]
"""Picks the checkpoints to remove, from all of a thread's, newest first, and their metadata by key."""


async def remove(thread: Thread, serde: SerializerProtocol, choose: Choice) -> None:
    """Remove checkpoints with their writes, and the pieces that nothing names any more."""
    async with thread.lock:
        await thread.refresh()
        while not (isinstance(thread, ClientThread) and thread.deleted):
            try:
                await read_again(lambda: _remove(thread, serde, choose))
                break
            except VersionMismatchError:
                await thread.catch_up()


async def _remove(thread: Thread, serde: SerializerProtocol, choose: Choice) -> None:
    rows = [row async for row in thread.rows(_rows.PREFIX)]
    chains = await thread.load(row.metadata for row in rows)
    chosen = {row.key for row in choose(rows, {row.key: row.metadata.load(serde, chains) for row in rows})}
    if not chosen:
        return
    keys, named = [], set[str]()
    async for value in thread.values(_rows.PREFIX):
        if checkpoint_of(value.key) in chosen:
            keys.append(value.key)
        else:
            named.update(blob.last for blob in blobs_of(value))
    async for value in thread.values(_pieces.PREFIX):  # backwards, so a piece comes after all that follow it
        if value.key in named:
            named.add(Piece.decode(value.key, value.value).previous_key)
        else:
            keys.append(value.key)
    await thread.remove(keys)


def all_but_latest(rows: list[Row], metadata: Mapping[str, Any]) -> list[Row]:
    """Spare each namespace's latest checkpoint, and the ancestors that its delta channels are rebuilt from."""
    others = {row.key: row for row in rows}
    for latest in {row.namespace: row for row in reversed(rows)}.values():
        deltas = set(metadata[latest.key].get("counters_since_delta_snapshot") or ())
        key = latest.key
        while (row := others.pop(key, None)) and (deltas := deltas - row.channels.keys()):
            key = checkpoint_key(row.namespace, row.parent_id)
    return list(others.values())


async def erase(thread: Thread) -> None:
    """Delete the session, or inside its turn all that the saver has stored."""
    if isinstance(thread, ClientThread):
        await thread.client.delete_record(thread.id)
        return
    async with thread.lock:
        prefixes = _rows.PREFIX, _pieces.PREFIX
        await thread.remove([value.key for prefix in prefixes async for value in thread.values(prefix)])
        thread.latest = None


async def read_all(thread: Thread) -> dict[str, bytes]:
    """Return all that the saver has stored, in an order in which it can be written."""
    rows = [value async for value in thread.values(_rows.PREFIX)]
    pieces = {value.key: value.value async for value in thread.values(_pieces.PREFIX)}
    if any(blob.last and blob.last not in pieces for value in rows for blob in blobs_of(value)):
        raise PrunedError(f"the thread {thread.id!r} lacks a part of a checkpoint's value")
    return dict(reversed(pieces.items())) | {value.key: value.value for value in reversed(rows)}


async def write_all(thread: Thread, values: Mapping[str, bytes]) -> None:
    async with thread.lock:
        await thread.refresh()
        while True:
            try:
                return await thread.write(values, conditional=False)
            except VersionMismatchError:
                await thread.catch_up()
