"""LangGraph's checkpointer interface."""

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from .._client import Client
from .._limits import as_list
from . import _reading, _upkeep
from ._calls import Calls, call, run_async, run_blocking
from ._internals import TranscriptWrite
from ._listing import Listing
from ._reading import Found, config_of, place_of
from ._repair import may_need_repair, repair
from ._rows import INLINE_CHANNEL_BYTES, Change, Row, checkpoint_key
from ._thread import ClientThread, PrunedError, Thread, TurnThread, read_again
from ._threads import Threads
from ._watch import take_input


class SessiondSaver(BaseCheckpointSaver[int]):
    """Keeps each thread's checkpoints in the session whose id is the `thread_id`.

    Inside a turn of that session it writes under the turn's claim. Otherwise it uses `client`, by default the one for
    $SESSIOND_URL and $SESSIOND_TOKEN, and a session that it creates gets `agent` and `owner`.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        agent: str = "langgraph",
        owner: str = "",
        serde: SerializerProtocol | None = None,
    ) -> None:
        if client is not None and not isinstance(client, Client):
            raise TypeError(f"client must be a sessiond.Client, not a {type(client).__name__}")
        super().__init__(serde=serde)
        self._threads = Threads(client, agent, owner)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return run_blocking(self._get_tuple(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await run_async(self._get_tuple(config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        listing = Listing(self._threads, self.serde, config, filter, before, limit)
        while found := run_blocking(listing.next()):
            yield found

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncGenerator[CheckpointTuple, None]:
        listing = Listing(self._threads, self.serde, config, filter, before, limit)
        while found := await run_async(listing.next()):
            yield found

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return run_blocking(self._put(config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await run_async(self._put(config, checkpoint, metadata, new_versions))

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        run_blocking(self._put_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await run_async(self._put_writes(config, writes, task_id, task_path))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return run_blocking(self._delta_history(config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await run_async(self._delta_history(config, channels))

    def delete_thread(self, thread_id: str) -> None:
        """Delete the whole session. Inside one of its turns, remove only the checkpoints."""
        run_blocking(self._prune([thread_id], "delete"))

    async def adelete_thread(self, thread_id: str) -> None:
        await run_async(self._prune([thread_id], "delete"))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        run_blocking(self._prune(thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await run_async(self._prune(thread_ids, strategy))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """A run's id does not name its thread, so this reads the checkpoints of all the tenant's sessions."""
        run_blocking(self._delete_for_runs(run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await run_async(self._delete_for_runs(run_ids))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """A session that this creates has the source's owner, so that it is erased with that user's data."""
        run_blocking(self._copy_thread(str(source_thread_id), str(target_thread_id)))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await run_async(self._copy_thread(str(source_thread_id), str(target_thread_id)))

    def _get_tuple(self, config: RunnableConfig) -> Calls[CheckpointTuple | None]:
        thread_id, namespace, checkpoint_id = place_of(config)

        def find(thread: Thread) -> Calls[Found | None]:
            return call(thread.loop, read_again(lambda: _reading.find(thread, namespace, checkpoint_id)))

        thread = self._threads.of_run(thread_id) if namespace else self._threads.current(thread_id)
        new_input = None if namespace else take_input(thread_id)
        found = yield from find(thread)
        if not namespace:
            if isinstance(thread, ClientThread) and thread.deleted:
                found = yield from find(thread := self._threads.current(thread_id))
            self._threads.begin(thread)
        self._threads.account(thread_id)
        if found is None:
            return None
        saved = found.decode(self.serde)
        turn = thread.turn if isinstance(thread, TurnThread) and not checkpoint_id else None
        if new_input is not None and may_need_repair(turn, saved):
            yield from call(thread.loop, repair(thread, turn, self.serde, saved, new_input))
        return saved

    def _put(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata, changed: ChannelVersions
    ) -> Calls[RunnableConfig]:
        thread_id, namespace, parent_id = place_of(config)
        thread = self._threads.of_run(thread_id)
        change = Change(self.serde, thread.chains)
        parent = thread.latest
        kept = parent.channels if parent and parent.key == checkpoint_key(namespace, parent_id) else {}
        channels = {}
        for name, value in checkpoint["channel_values"].items():
            if name in kept and name not in changed and change.reuse(kept[name]):
                channels[name] = kept[name]
                continue
            if isinstance(value, TranscriptWrite):
                value = yield from self._as_list(thread, config, name, value)
            channels[name] = change.dump(value, INLINE_CHANNEL_BYTES)
        rest = change.dump({field: value for field, value in checkpoint.items() if field != "channel_values"})
        about = change.dump(get_checkpoint_metadata(config, metadata))
        key = checkpoint_key(namespace, checkpoint["id"])
        change.checkpoint = Row(key, namespace, checkpoint["id"], parent_id, rest, about, channels)
        yield from call(thread.loop, thread.store(change))
        if not namespace:
            thread.latest = change.checkpoint
        self._threads.account(thread_id)
        return config_of(thread_id, namespace, checkpoint["id"])

    def _as_list(self, thread: Thread, parent: RunnableConfig, channel: str, write: TranscriptWrite) -> Calls[object]:
        """A `TranscriptChannel` hands over only its new messages. It can load a list, which also grows in pieces."""
        before = []
        if write.base:
            found = yield from call(thread.loop, read_again(lambda: _reading.find(thread, *place_of(parent)[1:])))
            if found is None:
                raise PrunedError(f"the checkpoint that a run goes on from was removed from the thread {thread.id!r}")
            before = found.row.channels[channel].load(self.serde, found.chains)[: write.base]
        return before + [entry.value for entry in write.entries]

    def _put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str
    ) -> Calls[None]:
        thread_id, namespace, checkpoint_id = place_of(config)
        if not checkpoint_id:
            raise ValueError("the config lacks the checkpoint_id that the writes belong to")
        thread = self._threads.of_run(thread_id)
        change = Change(self.serde, thread.chains)
        change.add_writes(checkpoint_key(namespace, checkpoint_id), writes, task_id, task_path)
        yield from call(thread.loop, thread.store(change))

    def _delta_history(self, config: RunnableConfig, channels: Sequence[str]) -> Calls[dict[str, DeltaChannelHistory]]:
        if not channels:
            return {}
        thread_id, namespace, checkpoint_id = place_of(config)
        thread = self._threads.of_run(thread_id)
        read = read_again(lambda: _reading.ancestry(thread, namespace, checkpoint_id, channels))
        return (yield from call(thread.loop, read)).decode(self.serde)

    def _prune(self, thread_ids: Sequence[str], strategy: str) -> Calls[None]:
        if strategy not in ("keep_latest", "delete"):
            raise ValueError(f'the strategy must be "keep_latest" or "delete", not {strategy!r}')
        for thread_id in map(str, as_list("thread_ids", thread_ids)):
            thread = self._threads.fresh(thread_id)
            if strategy == "keep_latest":
                yield from call(thread.loop, _upkeep.remove(thread, self.serde, _upkeep.all_but_latest))
            else:
                yield from call(thread.loop, _upkeep.erase(thread))
                self._threads.forget(thread_id)

    def _delete_for_runs(self, run_ids: Sequence[str]) -> Calls[None]:
        if not (runs := set(map(str, as_list("run_ids", run_ids)))):
            return

        def choose(rows: Sequence[Row], metadata: Mapping[str, Any]) -> Iterator[Row]:
            return (row for row in rows if str(metadata[row.key].get("run_id")) in runs)

        for thread_id in (yield from self._threads.all_ids()):
            thread = self._threads.fresh(thread_id)
            yield from call(thread.loop, _upkeep.remove(thread, self.serde, choose))

    def _copy_thread(self, source_id: str, target_id: str) -> Calls[None]:
        source = self._threads.fresh(source_id)
        if values := (yield from call(source.loop, read_again(lambda: _upkeep.read_all(source)))):
            target = self._threads.fresh(target_id, (yield from call(source.loop, source.read_owner())))
            yield from call(target.loop, _upkeep.write_all(target, values))
