"""Reads and writes of one thread's session.

A stored piece always has those before it: pieces are written from the first and before the rows that name them, and
removed in the opposite order. A write that relies on stored pieces is conditional on the session's version, so a
prune in another process cannot take them from under it.
"""

import asyncio
import itertools
import random
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from .. import _background
from .._client import Client
from .._errors import SessiondError, SessionNotFoundError, VersionMismatchError
from .._gateways import Gateway
from .._gen.aimon.session.v1.record_pb import ListValuesRequest, ListValuesResponse, Value
from .._limits import REQUEST_BYTES, REQUEST_ITEMS
from .._running_turn import RunningTurn
from .._stage import keep
from ._pieces import Chain, Chains, Piece, prefix_of
from ._rows import Blob, Change, Row, Version, namespace_prefix, rows_of

T = TypeVar("T")

_BYTES_PER_WRITE = REQUEST_BYTES - (1 << 20)
_FIRST_PAGE = 4
_CATCH_UP_PAGE = 64
_PAGE_GROWTH = 16
_MAX_PAGE = 1000
_PARALLEL_READS = 8
_MAX_KNOWN_PIECES = 20_000
_MAX_PAUSE = 0.02
_MAX_READS = 10


class PrunedError(SessiondError):
    """A piece was removed after the row that names it was read."""


async def read_again(read: Callable[[], Awaitable[T]]) -> T:
    """Start a read over if a prune comes between its calls."""
    for _ in range(_MAX_READS - 1):
        with suppress(PrunedError):
            return await read()
    return await read()


class Thread:
    """What is the same inside and outside a turn. Its coroutines run on `loop`."""

    def __init__(self, session_id: str, chains: Chains, loop: asyncio.AbstractEventLoop) -> None:
        self.id = session_id
        self.chains = chains
        self.loop = loop
        self.latest: Row | None = None  # the root checkpoint that was last read or written
        self.stored: set[str] = set()  # pieces that are known to be stored. It is replaced when that may have changed.
        self.lock = asyncio.Lock()  # held by whatever writes
        self._queue: list[tuple[Change, asyncio.Future[None]]] = []
        self._tasks: set[asyncio.Task[Any]] = set()

    async def read_owner(self) -> str:
        raise NotImplementedError

    async def refresh(self) -> None:
        """Learn the session's version. The caller holds the lock."""

    def next_version(self) -> Version | None:
        """Return what the next write will give the session at least."""
        return None

    def learn(self, row: Row) -> bool:
        """Do as `refresh` does, if the latest checkpoint tells enough."""
        return False

    async def send(self, values: Mapping[str, bytes], remove: Sequence[str], *, conditional: bool) -> None:
        """Make one write. If `conditional`, raise VersionMismatchError if another has written since `refresh`."""
        raise NotImplementedError

    async def _page(self, request: ListValuesRequest) -> ListValuesResponse:
        raise NotImplementedError

    async def values(self, prefix: str, after: str = "", size: int = _MAX_PAGE) -> AsyncGenerator[Value, None]:
        """Yield values backwards, in pages that grow."""
        while True:
            request = ListValuesRequest(session_id=self.id, prefix=prefix, after=after, reverse=True, page_size=size)
            page = await self._page(request)
            for value in page.values:
                after = value.key
                yield value
            if not page.more:
                return
            size = min(size * _PAGE_GROWTH, _MAX_PAGE)

    def rows(self, prefix: str, after: str = "") -> AsyncGenerator[Row, None]:
        return rows_of(self.values(prefix, after, _FIRST_PAGE))

    async def last_row(self, prefix: str) -> Row | None:
        async with aclosing(self.rows(prefix)) as rows:
            return await anext(rows, None)

    async def newest_row(self) -> Row | None:
        """Return the root's latest checkpoint. Those since the one that was seen last bring its new pieces along."""
        prefix = namespace_prefix("")
        if self.latest is not None:
            after = self.latest.key[:-1]
            page = await self._page(
                ListValuesRequest(session_id=self.id, prefix=prefix, after=after, page_size=_CATCH_UP_PAGE)
            )
            if not page.more and (rows := [row async for row in rows_of(_backwards(page))]):
                pieces = {piece.key: piece for row in rows for piece in row.pieces}
                for blob in rows[0].blobs:
                    self.chains.extend(blob.last, pieces)
                return rows[0]
        return await self.last_row(prefix)

    async def exists(self, key: str) -> bool:
        page = await self._page(ListValuesRequest(session_id=self.id, prefix=key, page_size=1))
        return any(value.key == key for value in page.values)

    async def load(self, blobs: Iterable[Blob]) -> dict[str, Chain]:
        """Return the blobs' chains by their last keys, or raise PrunedError."""
        chains = {blob.last: self.chains.get(blob.last) for blob in blobs if blob.last}
        missing = [key for key, chain in chains.items() if not chain]
        for start in range(0, len(missing), _PARALLEL_READS):
            keys = missing[start : start + _PARALLEL_READS]
            chains |= zip(keys, await asyncio.gather(*map(self._fetch, keys)), strict=True)
        return chains

    async def _fetch(self, wanted: str) -> Chain:
        stored, prefix = self.stored, prefix_of(wanted)
        pieces: list[Piece] = []
        start: Chain = ()
        # If another process has gone on with a cached chain, only its last few pieces are new.
        size = _FIRST_PAGE if self.chains.has(prefix) else _MAX_PAGE
        async with aclosing(self.values(prefix, wanted + "~", size)) as values:
            async for value in values:
                if value.key == wanted:
                    pieces.append(Piece.decode(value.key, value.value))
                    if not (wanted := pieces[-1].previous_key) or (start := self.chains.get(wanted)):
                        break
            else:
                raise PrunedError(f"the thread {self.id!r} lacks a part of a checkpoint's value: {wanted}")
        self.chains.add(chain := (*start, *reversed(pieces)))
        stored.update(piece.key for piece in chain)
        return chain

    async def store(self, change: Change) -> None:
        """Store a change, together with the others that wait."""
        self._queue.append((change, done := self.loop.create_future()))
        if len(self._queue) == 1:
            keep(self._tasks, asyncio.create_task(self._flush()))
        await done

    async def _flush(self) -> None:
        async with self.lock:
            queue, self._queue = self._queue, []
            try:
                changes = [change for change, _ in queue]
                if not await self._try_store(changes):
                    await self.refresh()
                    while not await self._try_store(changes):
                        await self.catch_up()
            except Exception as error:
                for _, done in queue:
                    if not done.done():
                        done.set_exception(error)
            else:
                for _, done in queue:
                    if not done.done():
                        done.set_result(None)
            finally:
                for _, done in queue:
                    done.cancel()

    async def catch_up(self) -> None:
        """Prepare to try again after another's write. The pause keeps several writers from colliding again."""
        await asyncio.sleep(random.uniform(0, _MAX_PAUSE))
        await self.refresh()

    async def _try_store(self, changes: list[Change]) -> bool:
        if len(self.stored) > _MAX_KNOWN_PIECES:
            self.stored = set()
        values: dict[str, bytes] = {}
        relies = False
        for chain, shared in (cut for change in changes for cut in change.cuts):
            key = chain[shared - 1].key
            if shared and key not in self.stored and key not in values and await self.exists(key):
                self.stored.update(piece.key for piece in chain[:shared])
            new = list(itertools.takewhile(lambda piece: piece.key not in self.stored, reversed(chain)))
            relies |= len(new) < len(chain)
            values |= {piece.key: piece.encode() for piece in reversed(new)}
        pieces = list(values)
        for change in changes:
            values |= change.rows(self.next_version())
        try:
            await self.write(values, conditional=relies)
        except VersionMismatchError:
            return False
        self.stored.update(pieces)
        return True

    async def write(self, values: Mapping[str, bytes], *, conditional: bool) -> None:
        """Store values in their order, in as few writes as they fit in."""
        for batch in _batches(values):
            await self.send(batch, (), conditional=conditional)
            conditional = True  # the next batch may rely on this one

    async def remove(self, keys: Sequence[str]) -> None:
        """Remove keys in their order, unless another has written since `refresh`."""
        try:
            for start in range(0, len(keys), REQUEST_ITEMS):
                await self.send({}, keys[start : start + REQUEST_ITEMS], conditional=True)
        finally:
            self.stored = set()


class TurnThread(Thread):
    """A thread inside a turn of its session, whose claim keeps all other writers out."""

    def __init__(self, turn: RunningTurn, chains: Chains) -> None:
        super().__init__(turn.session_id, chains, turn._loop)
        self.turn = turn

    async def read_owner(self) -> str:
        return self.turn.owner

    async def send(self, values: Mapping[str, bytes], remove: Sequence[str], *, conditional: bool) -> None:
        try:
            await self.turn.put_values(values, remove=remove)
        except VersionMismatchError as error:  # the database was restored, which no second try mends
            raise SessiondError(str(error), reason=error.reason) from error

    async def _page(self, request: ListValuesRequest) -> ListValuesResponse:
        return await self.turn._call(Gateway.list_values, request)


class ClientThread(Thread):
    """A thread outside a turn. It stands for one generation of its session, and cannot write once that is deleted."""

    def __init__(self, client: Client, session_id: str, agent: str, owner: str) -> None:
        super().__init__(session_id, Chains(), _background.loop())
        self.client = client
        self.agent = agent
        self.owner = owner
        self.version: int | None = None  # 0 if the session does not exist
        self.deleted = False
        self._generation: int | None = None

    async def read_owner(self) -> str:
        return (await self.client.get_record(self.id)).owner

    async def refresh(self) -> None:
        try:
            record = await self.client.get_record(self.id)
            version, generation = record.version, record.generation
        except SessionNotFoundError:
            version, generation = 0, None
        # A session that was restored from a copy still has the checkpoint that a run goes on from.
        if self._generation not in (None, generation) and not (self.latest and await self.exists(self.latest.key)):
            self.deleted = True
        elif (version, generation) != (self.version, self._generation):
            self.version, self._generation, self.stored = version, generation, set()

    def next_version(self) -> Version | None:
        return None if self._generation is None else Version(self.id, self._generation, (self.version or 0) + 1)

    def learn(self, row: Row) -> bool:
        # A version that is too old does no harm: the next conditional write is refused, and made again.
        if row.writes or row.version is None or row.version[:2] != (self.id, self._generation):
            return False
        if row.version.number > (self.version or 0):
            self.version, self.stored = row.version.number, set()
        return True

    async def send(self, values: Mapping[str, bytes], remove: Sequence[str], *, conditional: bool) -> None:
        if self.deleted:
            raise SessionNotFoundError(f"the thread {self.id!r} was deleted after this run had begun")
        if conditional and self._generation is None:
            raise VersionMismatchError("the session's version is not known")
        try:
            record = await self.client.write_record(
                self.id,
                self.agent,
                values=values,
                remove=remove,
                owner=self.owner,
                if_version=self.version if conditional else None,
                if_generation=self._generation,
                # The version refuses a repeat, and the same keys are written again. An id would only swell the record.
                write_id="" if conditional else None,
            )
        except SessionNotFoundError as error:
            if self._generation is None:
                raise
            raise VersionMismatchError("the session was deleted, and may have been restored") from error
        if not conditional and record.version - 1 != self.version:
            self.stored = set()
        self.version, self._generation = record.version, record.generation

    async def _page(self, request: ListValuesRequest) -> ListValuesResponse:
        try:
            return await self.client._transport.call(Gateway.list_values, request)
        except SessionNotFoundError:
            return ListValuesResponse()


async def _backwards(page: ListValuesResponse) -> AsyncGenerator[Value, None]:
    for value in reversed(page.values):
        yield value


def _batches(values: Mapping[str, bytes]) -> Iterator[dict[str, bytes]]:
    batch: dict[str, bytes] = {}
    size = 0
    for key, value in values.items():
        if batch and (len(batch) == REQUEST_ITEMS or size + len(key) + len(value) > _BYTES_PER_WRITE):
            yield batch
            batch, size = {}, 0
        batch[key] = value
        size += len(key) + len(value)
    if batch:
        yield batch
