"""Large values as chains of immutable pieces, so that a value which grows is stored as its additions.

A piece is named by the hash of its data and of the piece before it. A name therefore stands for all the bytes up to
there, whatever has become of the thread since, and a cache of pieces is never stale.
"""

import bisect
import hashlib
import threading
from collections.abc import Mapping
from typing import NamedTuple

PREFIX = "lg p "
_PIECE_BYTES = 256 << 10
_HASH_BYTES = 16
_NO_HASH = bytes(_HASH_BYTES)
_CACHED_CHAINS = 256
_CACHED_BYTES = 64 << 20


class Piece(NamedTuple):
    key: str  # has the hash of the chain's first piece, the offset of this one's end, and its own hash
    before: bytes  # the hash of the piece before it
    data: bytes

    @classmethod
    def decode(cls, key: str, value: bytes) -> "Piece":
        return cls(key, value[:_HASH_BYTES], value[_HASH_BYTES:])

    def encode(self) -> bytes:
        return self.before + self.data

    @property
    def previous_key(self) -> str:
        """The key of the piece before it, or "" for the first."""
        start = _end_of(self.key) - len(self.data)
        return _key(prefix_of(self.key), start, self.before) if start else ""


Chain = tuple[Piece, ...]


class Cut(NamedTuple):
    chain: Chain
    shared: int  # how many of its first pieces came from the cache, and so are likely to be stored


def prefix_of(key: str) -> str:
    """Return what the keys of a chain and its forks begin with."""
    return key[: len(PREFIX) + 2 * _HASH_BYTES + 1]


def _key(prefix: str, end: int, digest: bytes) -> str:
    return f"{prefix}{end:012x} {digest.hex()}"


def _end_of(key: str) -> int:
    return int(key.split()[-2], 16)


class Chains:
    """The chains that one thread has used last. Any OS thread may use it."""

    def __init__(self) -> None:
        self.size = 0
        self._chains: dict[str, Chain] = {}  # by prefix, the least recently used first
        self._lock = threading.Lock()

    def has(self, prefix: str) -> bool:
        return prefix in self._chains

    def get(self, key: str) -> Chain:
        """Return the cached chain up to that piece, or an empty one."""
        chain = self._chains.get(prefix_of(key), ())
        index = bisect.bisect_left(chain, key, key=lambda piece: piece.key)
        return chain[: index + 1] if index < len(chain) and chain[index].key == key else ()

    def add(self, chain: Chain) -> None:
        with self._lock:
            prefix = prefix_of(chain[0].key)
            self._drop(prefix)
            self._chains[prefix] = chain
            self.size += _end_of(chain[-1].key)
            while len(self._chains) > _CACHED_CHAINS or (self.size > _CACHED_BYTES and len(self._chains) > 1):
                self._drop(next(iter(self._chains)))

    def extend(self, last: str, pieces: Mapping[str, Piece]) -> None:
        """Cache the chain that ends with `last`, if these pieces lead to it from a cached one or from its start."""
        added: list[Piece] = []
        while last in pieces:
            added.append(pieces[last])
            last = pieces[last].previous_key
        if added and ((start := self.get(last)) or not last):
            self.add((*start, *reversed(added)))

    def cut(self, data: bytes) -> Cut:
        """Return a chain that holds the data, and has as much as possible of one that is cached."""
        with self._lock:
            cached = list(self._chains.values())
        start, shared, base = max((_match(chain, data) for chain in cached), key=lambda m: m[0], default=(0, 0, ()))
        pieces = list(base[:shared])
        # A piece also ends where the data has changed. Otherwise each edit of a list's last item would store
        # all the items since the first such edit again.
        changed = start + _common_length(base[shared].data, data, start) if shared < len(base) else start
        while start < len(data):
            end = changed if start < changed else min(start + _PIECE_BYTES, len(data))
            before = bytes.fromhex(pieces[-1].key[-2 * _HASH_BYTES :]) if pieces else _NO_HASH
            digest = hashlib.sha256(before + (part := data[start:end])).digest()[:_HASH_BYTES]
            prefix = prefix_of(pieces[0].key) if pieces else f"{PREFIX}{digest.hex()} "
            pieces.append(Piece(_key(prefix, end, digest), before, part))
            start = end
        self.add(chain := tuple(pieces))
        return Cut(chain, shared)

    def _drop(self, prefix: str) -> None:
        if chain := self._chains.pop(prefix, None):
            self.size -= _end_of(chain[-1].key)


def _match(chain: Chain, data: bytes) -> tuple[int, int, Chain]:
    """Return how many of the chain's bytes and pieces the data begins with, and the chain if it is any."""
    length = count = 0
    for piece in chain:
        if not data.startswith(piece.data, length):
            break
        length, count = length + len(piece.data), count + 1
    return length, count, chain if count else ()


def _common_length(old: bytes, data: bytes, start: int) -> int:
    return bisect.bisect(range(1, len(old) + 1), False, key=lambda length: not data.startswith(old[:length], start))
