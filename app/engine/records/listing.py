"""Pages of an index. An index serves listings only: the records are the truth."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from app.contract.refusal import Refusal
from app.store.protocol import Store

Rows = list[dict[str, Any]]

_READ_AT_ONCE = 100
_ROWS_BETWEEN_PAUSES = 8
_MOST_SKIPPED = 10_000


class Page(NamedTuple):
    rows: Rows
    cursor: str | None  # where the next page starts, if there is one


async def page(
    store: Store,
    index: str,
    key_of: Callable[[str], str],
    describe: Callable[[str, bytes], Rows],
    cursor: str,
    limit: int,
) -> Page:
    """The rows of up to `limit` members. One that `describe` gives no rows for doesn't count."""
    rows: Rows = []
    listed = seen = 0
    while True:
        wanted = min(limit - listed, _READ_AT_ONCE)
        ahead = await store.members(index, cursor, wanted + 1)
        names = ahead[:wanted]
        for name, record in zip(names, await store.read(list(map(key_of, names))), strict=True):
            try:
                described = [] if record is None else describe(name, record)
            except Refusal as refusal:
                described = [{"id": name, "error": refusal.detail}]
            rows += described
            listed += bool(described)
            cursor, seen = name, seen + 1
            if seen % _ROWS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)  # decisions go first
        if len(ahead) <= wanted:
            return Page(rows, None)
        if listed == limit or seen - listed > _MOST_SKIPPED:
            return Page(rows, cursor)


async def unlist(
    store: Store, index: str, key_of: Callable[[str], str], names: Sequence[str]
) -> None:
    """Take deleted members out of an index, but not one that has come back meanwhile."""
    await store.leave(index, names)
    records = await store.read(list(map(key_of, names)))
    if back := [(index, name) for name, record in zip(names, records, strict=True) if record]:
        await store.commit(joins=back)
