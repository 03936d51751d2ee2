"""Pages of an index. An index serves listings only: the records are the truth."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, NamedTuple

from app.contract.refusal import Refusal
from app.contract.search import folded
from app.store.protocol import Store

Rows = list[dict[str, Any]]

_READ_AT_ONCE = 100
_ROWS_BETWEEN_PAUSES = 8
_MOST_SKIPPED = 10_000
_SEARCHED_AT_ONCE, _MOST_SEARCHED = 1_000, 100_000


class Page(NamedTuple):
    rows: Rows
    cursor: str | None  # where the next page starts, if there is one


async def members(store: Store, index: str, at_once: int = 500) -> AsyncIterator[list[str]]:
    """All of them, in pages. None is missed that is there throughout."""
    after = ""
    while names := await store.members(index, after, at_once):
        yield names
        if len(names) < at_once:
            return
        after = names[-1]
        await asyncio.sleep(0)  # the embedded store never waits


async def page(
    store: Store,
    index: str,
    key_of: Callable[[str], str],
    describe: Callable[[str, bytes], Rows],
    cursor: str,
    limit: int,
    search: str = "",
) -> Page:
    """The rows of up to `limit` members that match a search.

    One that `describe` gives no rows for doesn't count.
    """
    rows: Rows = []
    listed = seen = searched = 0
    part = folded(search)
    while True:
        wanted = min(limit - listed, _READ_AT_ONCE)
        reach = _SEARCHED_AT_ONCE if part else wanted
        ahead = await store.members(index, cursor, reach + 1)
        matches = [name for name in ahead[:reach] if part in folded(name)]
        names = matches[:wanted]
        for name, record in zip(names, await store.read(list(map(key_of, names))), strict=True):
            try:
                described = [] if record is None else describe(name, record)
            except Refusal as refusal:
                described = [{"id": name, "error": refusal.detail}]
            rows += described
            listed += bool(described)
            seen += 1
            if seen % _ROWS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)  # decisions go first
        covered = reach if names == matches else ahead.index(matches[wanted])
        if len(ahead) <= covered:
            return Page(rows, None)
        cursor, searched = ahead[covered - 1], searched + covered
        if listed == limit or seen - listed > _MOST_SKIPPED or searched >= _MOST_SEARCHED:
            return Page(rows, cursor)


async def unlist(
    store: Store, index: str, key_of: Callable[[str], str], names: Sequence[str]
) -> None:
    """Take deleted members out of an index, but not one that has come back meanwhile."""
    await store.leave(index, names)
    records = await store.read(list(map(key_of, names)))
    if back := [(index, name) for name, record in zip(names, records, strict=True) if record]:
        await store.commit(joins=back)
