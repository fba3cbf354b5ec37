"""Finding checkpoints. What these return is decoded by the caller, so that the package's loop stays free."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, NamedTuple, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import Checkpoint, CheckpointTuple, DeltaChannelHistory
from langgraph.checkpoint.serde.base import SerializerProtocol

from ._pieces import Chain
from ._rows import PREFIX, Blob, Row, Write, checkpoint_key, namespace_prefix
from ._thread import ClientThread, Thread


class Found(NamedTuple):
    thread_id: str
    row: Row
    chains: dict[str, Chain]

    def decode(self, serde: SerializerProtocol) -> CheckpointTuple:
        thread_id, row, chains = self
        values = {channel: blob.load(serde, chains) for channel, blob in row.channels.items()}
        return CheckpointTuple(
            config_of(thread_id, row.namespace, row.id),
            cast(Checkpoint, {**row.rest.load(serde, chains), "channel_values": values}),
            row.metadata.load(serde, chains),
            config_of(thread_id, row.namespace, row.parent_id) if row.parent_id else None,
            [(write.task_id, write.channel, write.value.load(serde, chains)) for write in row.writes],
        )


class Ancestry(NamedTuple):
    """What delta channels are rebuilt from."""

    writes: dict[str, list[Write]]  # newest first
    seeds: dict[str, Blob]
    chains: dict[str, Chain]

    def decode(self, serde: SerializerProtocol) -> dict[str, DeltaChannelHistory]:
        histories: dict[str, DeltaChannelHistory] = {}
        for channel, writes in self.writes.items():
            decoded = [(write.task_id, channel, write.value.load(serde, self.chains)) for write in reversed(writes)]
            histories[channel] = {"writes": decoded}
            if channel in self.seeds:
                histories[channel]["seed"] = self.seeds[channel].load(serde, self.chains)
        return histories


def config_of(thread_id: str, namespace: str, checkpoint_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}


def place_of(config: RunnableConfig) -> tuple[str, str, str]:
    """Return the thread's id, the namespace, and the checkpoint's id or ""."""
    options: dict[str, Any] = config.get("configurable") or {}
    if options.get("thread_id") in (None, ""):
        raise ValueError('the config lacks a thread: pass {"configurable": {"thread_id": <a session id>}}')
    return str(options["thread_id"]), options.get("checkpoint_ns") or "", options.get("checkpoint_id") or ""


async def find(thread: Thread, namespace: str, checkpoint_id: str) -> Found | None:
    """Return a checkpoint, or the namespace's latest."""
    if isinstance(thread, ClientThread) and thread.version is None:
        async with thread.lock:
            await thread.refresh()
        known = True
    else:
        known = bool(namespace)
    stored = thread.stored
    row = await (
        thread.last_row(_prefix(namespace, checkpoint_id)) if namespace or checkpoint_id else thread.newest_row()
    )
    if not known and not (row and thread.latest and row.key == thread.latest.key):  # another process has written
        async with thread.lock:
            unchanged = stored is thread.stored
            if checkpoint_id or row is None or not thread.learn(row):
                await thread.refresh()
            elif unchanged:  # or else a later version than the row's is known, at which its pieces may be gone
                stored = thread.stored
    if row is None:
        return None
    chains = await thread.load(row.blobs)
    stored.update(piece.key for chain in chains.values() for piece in chain)
    if not namespace:
        thread.latest = row
    return Found(thread.id, row, chains)


async def history(thread: Thread, namespace: str | None, only: str, before: str) -> AsyncGenerator[Row, None]:
    """Yield the checkpoints of one namespace or of all, newest first."""
    if namespace is None:
        for row in sorted([row async for row in thread.rows(PREFIX)], key=lambda row: row.id, reverse=True):
            if only in ("", row.id) and (not before or row.id < before):
                yield row
        return
    async with aclosing(thread.rows(_prefix(namespace, only), before and checkpoint_key(namespace, before))) as rows:
        async for row in rows:
            yield row


async def ancestry(thread: Thread, namespace: str, checkpoint_id: str, channels: Sequence[str]) -> Ancestry:
    writes: dict[str, list[Write]] = {channel: [] for channel in channels}
    seeds: dict[str, Blob] = {}
    async with aclosing(_lineage(thread, namespace, checkpoint_id)) as rows:
        await anext(rows, None)  # its own writes are still pending
        while len(seeds) < len(writes) and (row := await anext(rows, None)):
            for write in reversed(row.writes):
                if write.channel in writes and write.channel not in seeds:
                    writes[write.channel].append(write)
            seeds = {channel: blob for channel, blob in row.channels.items() if channel in writes} | seeds
    blobs = [*seeds.values(), *(write.value for each in writes.values() for write in each)]
    return Ancestry(writes, seeds, await thread.load(blobs))


async def _lineage(thread: Thread, namespace: str, wanted: str) -> AsyncGenerator[Row, None]:
    """Yield a checkpoint and its ancestors. A parent that was made by a clock that is ahead takes a new listing."""
    while True:
        after = wanted and checkpoint_key(namespace, wanted) + "~"
        async with aclosing(thread.rows(namespace_prefix(namespace), after)) as rows:
            async for row in rows:
                if row.id < wanted:
                    return
                if wanted in ("", row.id):
                    yield row
                    if not (wanted := row.parent_id) or wanted == row.id:
                        return
                    if wanted > row.id:
                        break
            else:
                return


def _prefix(namespace: str, checkpoint_id: str) -> str:
    return checkpoint_key(namespace, checkpoint_id) if checkpoint_id else namespace_prefix(namespace)
