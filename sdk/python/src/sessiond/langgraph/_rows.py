"""How checkpoints and their writes are laid out in a session's values.

    lg c <namespace> <id>                     a checkpoint, with each channel's value or the name of its last piece
    lg c <namespace> <id> w <time> <part>     the ordinary writes of one call
    lg c <namespace> <id> x <task> <index>    an error, an interrupt or an answer, which a later one replaces
    lg p ...                                  the pieces of large values

Read backwards, a namespace gives the writes of its latest checkpoint and then that checkpoint, in one page.
A checkpoint also has a copy of its last pieces and the session's version, which spares another process two reads.
"""

import secrets
import time
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import ormsgpack
from langgraph.checkpoint.base import WRITES_IDX_MAP, writes_sort_key
from langgraph.checkpoint.serde.base import SerializerProtocol

from .._gen.aimon.session.v1.record_pb import Value
from ._pieces import Chain, Chains, Cut, Piece

PREFIX = "lg c "
# A channel's value is repeated in each checkpoint if it is inline. The rest is stored once.
INLINE_CHANNEL_BYTES = 1 << 10
INLINE_BYTES = 16 << 10
_COPIED_BYTES = 8 << 10
_WRITES_PER_ROW = 200
# As a list grows, a serializer changes its length at the start, or moves its closing brackets at the end.
_HEAD_BYTES = 32
_TAIL_BYTES = 16


class Blob(NamedTuple):
    """A serialized value: `head`, then the chain that ends with the piece `last` if there is one, then `tail`."""

    type: str
    head: bytes
    last: str = ""
    tail: bytes = b""

    def load(self, serde: SerializerProtocol, chains: Mapping[str, Chain]) -> Any:
        middle = [piece.data for piece in chains[self.last]] if self.last else []
        return serde.loads_typed((self.type, b"".join([self.head, *middle, self.tail])))


class Write(NamedTuple):
    task_path: str
    task_id: str
    position: int
    channel: str
    value: Blob


class Version(NamedTuple):
    """The version that a write gave its session, or an earlier one. A copy of the thread has the source's id here."""

    session_id: str
    generation: int
    number: int


@dataclass
class Row:
    """A stored checkpoint, with its writes."""

    key: str
    namespace: str
    id: str
    parent_id: str
    rest: Blob  # the checkpoint without its channels' values
    metadata: Blob
    channels: dict[str, Blob]
    writes: list[Write] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    version: Version | None = None

    @property
    def blobs(self) -> list[Blob]:
        return [self.rest, self.metadata, *self.channels.values(), *(write.value for write in self.writes)]


class Change:
    """What one call of the saver stores."""

    def __init__(self, serde: SerializerProtocol, chains: Chains) -> None:
        self.checkpoint: Row | None = None
        self.cuts: list[Cut] = []
        self._writes: dict[str, bytes] = {}
        self._serde = serde
        self._chains = chains

    def dump(self, value: object, inline: int = INLINE_BYTES) -> Blob:
        kind, data = self._serde.dumps_typed(value)
        if len(data := bytes(data)) <= inline:
            return Blob(kind, data)
        self.cuts.append(cut := self._chains.cut(data[_HEAD_BYTES:-_TAIL_BYTES]))
        return Blob(kind, data[:_HEAD_BYTES], cut.chain[-1].key, data[-_TAIL_BYTES:])

    def reuse(self, blob: Blob) -> bool:
        """Refer to a value that was dumped or loaded before, if its pieces are at hand."""
        if blob.last:
            if not (chain := self._chains.get(blob.last)):
                return False
            self.cuts.append(Cut(chain, len(chain)))
        return True

    def rows(self, version: Version | None) -> dict[str, bytes]:
        if (row := self.checkpoint) is None:
            return self._writes
        added = [piece for chain, shared in self.cuts for piece in chain[shared:]]
        copied = added if sum(len(piece.data) for piece in added) <= _COPIED_BYTES else []
        return {row.key: _pack([row.parent_id, row.rest, row.metadata, row.channels, copied, version])}

    def add_writes(self, checkpoint: str, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str) -> None:
        ordinary = []
        for position, (channel, value) in enumerate(writes):
            write = Write(task_path, task_id, WRITES_IDX_MAP.get(channel, position), channel, self.dump(value))
            if write.position < 0:
                self._writes[f"{checkpoint}x {_field(task_id)}{write.position}"] = _pack([write])
            else:
                ordinary.append(write)
        call = f"{checkpoint}w {time.time_ns():016x}{secrets.token_hex(4)}"
        for start in range(0, len(ordinary), _WRITES_PER_ROW):
            self._writes[f"{call} {start}"] = _pack(ordinary[start : start + _WRITES_PER_ROW])


def namespace_prefix(namespace: str) -> str:
    return PREFIX + _field(namespace)


def checkpoint_key(namespace: str, checkpoint_id: str) -> str:
    """The keys of its writes begin with it."""
    return namespace_prefix(namespace) + _field(checkpoint_id)


def checkpoint_of(key: str) -> str:
    """Return the key of the checkpoint that a key belongs to."""
    return " ".join([*key.split(" ")[:4], ""])


async def rows_of(values: AsyncGenerator[Value, None]) -> AsyncGenerator[Row, None]:
    """Group values that are listed backwards. Writes whose checkpoint is not stored yet are passed over."""
    held: list[Value] = []
    async with aclosing(values):
        async for value in values:
            if value.key != checkpoint_of(value.key):
                held.append(value)
                continue
            writes: dict[tuple[str, int], Write] = {}
            for each in held:  # the earliest comes last, and wins
                if each.key.startswith(value.key):
                    writes |= {(write.task_id, write.position): write for write in _writes(each)}
            held = []
            yield _row(value, sorted(writes.values(), key=lambda write: writes_sort_key(*write[:3])))


def blobs_of(value: Value) -> list[Blob]:
    if value.key == checkpoint_of(value.key):
        return _row(value, []).blobs
    return [write.value for write in _writes(value)]


def _row(value: Value, writes: list[Write]) -> Row:
    namespace, checkpoint_id = map(unquote, value.key.split(" ")[2:4])
    parent_id, rest, metadata, channels, copied, version = ormsgpack.unpackb(value.value)
    blobs = {channel: Blob(*blob) for channel, blob in channels.items()}
    row = Row(value.key, namespace, checkpoint_id, parent_id, Blob(*rest), Blob(*metadata), blobs, writes)
    row.pieces, row.version = [Piece(*piece) for piece in copied], version and Version(*version)
    return row


def _writes(value: Value) -> Iterator[Write]:
    for task_path, task_id, position, channel, blob in ormsgpack.unpackb(value.value):
        yield Write(task_path, task_id, position, channel, Blob(*blob))


def _field(text: str) -> str:
    return quote(text, safe=":|") + " "


def _pack(fields: object) -> bytes:
    return ormsgpack.packb(fields, default=list)
