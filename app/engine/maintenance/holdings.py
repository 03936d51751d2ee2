"""Going through all that a store holds, while it is in use.

A scan may miss a key that moves between shards, and an index may lack a member whose worker died.
So both are followed.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from app.engine.records import envelope, keys, listing
from app.engine.records.cell_record import StoredCell
from app.engine.records.network_record import StoredNetwork
from app.store.protocol import Store

_RECORDS_AT_ONCE = 100


class Kind(NamedTuple):
    noun: str
    code: str
    index_key: str
    key_of: Callable[[str], str]
    read: Callable[[bytes], Any]


CELLS = Kind("cell", keys.CELL, keys.CELLS, keys.cell, StoredCell.unpack)
NETWORKS = Kind("network", keys.NETWORK, keys.NETWORKS, keys.network, StoredNetwork)


async def scanned(store: Store, code: str) -> AsyncIterator[list[str]]:
    async for page in store.scan(keys.prefix(code)):
        yield list(filter(None, map(keys.name_in, page)))


async def names_of(store: Store, kind: Kind) -> list[str]:
    walks = listing.members(store, kind.index_key), scanned(store, kind.code)
    return sorted({name for walk in walks async for page in walk for name in page})


async def opened(
    store: Store, kind: Kind, names: list[str], damaged: set[str]
) -> AsyncIterator[dict[str, Any]]:
    """Pages of those that are still there, by name. Raises `TooNew` for a later release's."""
    for start in range(0, len(names), _RECORDS_AT_ONCE):
        some, page = names[start : start + _RECORDS_AT_ONCE], {}
        for name, record in zip(some, await store.read(list(map(kind.key_of, some))), strict=True):
            if record is not None:
                with suppress(envelope.Damaged):
                    page[name] = kind.read(record)
                if name not in page:
                    damaged.add(kind.key_of(name))
        yield page


async def generations(store: Store) -> set[str | bytes]:
    """One for each cell and network. It tells one from another of the same name."""
    found = set()
    for kind in (CELLS, NETWORKS):
        async for page in opened(store, kind, await names_of(store, kind), set()):
            found |= {each.generation for each in page.values()}
    return found
