"""What the engine needs of a store.

Keys that share a `{tag}` are read at one instant and written together. A record's first
`STAMP` bytes change with each write, and are what a compare-and-set compares.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import NamedTuple, Protocol

STAMP = 8
ABSENT = b""  # the stamp of a record that isn't there


class StoreError(Exception):
    """The store can't be used as it is set up."""


class Unavailable(Exception):
    """The store is down, silent or full. A write may or may not have landed."""


# Key, expected stamp, value, then the keys and values of its receipts. There is one for each
# record of each batch, and a plain tuple is several times quicker to make than a named one.
Write = tuple[str, bytes, bytes, Sequence[str], Sequence[bytes]]


class Addition(NamedTuple):
    """A change to a value that is a total followed by deltas. It never loses a race.

    If the value still starts with `stamp`, `total` replaces its first `seen` bytes. Otherwise
    `delta` is appended, for a later addition to take in.
    """

    key: str
    stamp: bytes
    seen: int
    total: bytes
    delta: bytes


class Entries(NamedTuple):
    """Keys and an index that share a record's tag. They change with it, or not at all."""

    lasting: Mapping[str, bytes]
    expiring: Mapping[str, bytes]  # as receipts do
    index_key: str
    left: Sequence[str]
    joined: Sequence[str]  # after those have left


class Store(Protocol):
    sharded: bool

    async def read(self, keys: Sequence[str]) -> list[bytes | None]: ...

    async def commit(
        self,
        writes: Sequence[Write] = (),
        additions: Sequence[Addition] = (),
        joins: Sequence[tuple[str, str]] = (),
        *,
        receipt_seconds: int = 0,
        record_seconds: int = 0,
        entries: Mapping[str, Entries] | None = None,
    ) -> list[str]:
        """Give the keys whose stamp wasn't as expected: nothing of those writes is stored.

        If any write loses, no addition is made. On a cluster they follow the writes, and an
        outage between the two drops them.

        `joins` are (index, member), and are stored no later than the writes. Records last for
        ever unless `record_seconds` is given. `entries` are by the key of their write.
        Nothing is ever sent twice.
        """

    async def delete(self, keys: Sequence[str], stamps: Sequence[bytes] | None = None) -> None:
        """With `stamps`, only those that are unchanged. Works when the store is full."""

    async def members(self, index: str, after: str, limit: int) -> list[str]:
        """In the order of their UTF-8 bytes."""

    async def count(self, index: str) -> int: ...

    async def leave(self, index: str, members: Sequence[str]) -> None: ...

    async def increment(self, keys: Sequence[str]) -> list[int]:
        """Add 1 to each counter. It fails whenever the store can't take a request's write."""

    def scan(self, prefix: str) -> AsyncIterator[list[str]]:
        """Pages of keys. Some may come twice, and one that moves between shards may be missed."""

    async def expire(self) -> bool:
        """Free some of what has run out. True if there may be more."""

    async def close(self) -> None: ...
