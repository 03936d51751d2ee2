"""Keeps what a worker would answer in an outage up to date, whichever worker takes the traffic."""

import asyncio
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from app.engine.maintenance.chores import repeat
from app.engine.records import keys, listing
from app.engine.records.configuration import parse_notice
from app.store.protocol import Store

_NOTICE_SECONDS = 10  # a worker that misses a notice comes upon the change in its walk
_NAMES_AT_ONCE = 100
_FIRST_WALK_SHARE, _WALK_SHARE = 0.2, 0.01  # of the worker's time


class Cache(Protocol):
    """What a worker last saw of each member of an index."""

    index: str
    limit: int

    @property
    def known(self) -> Collection[str]: ...

    async def refresh(self, names: Iterable[str], /) -> None: ...


class Refresher:
    def __init__(self, store: Store, caches: Sequence[Cache]) -> None:
        self._store, self._caches = store, caches
        self._noticed_at: dict[str, float] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as chores:
            chores.create_task(repeat(self._follow_changes))
            for cache in self._caches:
                chores.create_task(repeat(_Walk(self._store, cache).go))

    async def _follow_changes(self) -> None:
        """Every notice is read each time, so that the hosts' clocks needn't agree."""
        pages = listing.members(self._store, keys.CHANGES)
        notices = [notice async for page in pages for notice in page]
        changes = [parse_notice(each) for each in notices if each not in self._noticed_at]
        for cache in self._caches:
            await cache.refresh({name for index, name in changes if index == cache.index})
        now = time.monotonic()
        self._noticed_at = {each: self._noticed_at.get(each, now) for each in notices}
        old = [each for each, at in self._noticed_at.items() if now - at > _NOTICE_SECONDS]
        if old:
            await self._store.leave(keys.CHANGES, old)


class _Walk:
    """Through all cells or networks, for those new to this worker or learning elsewhere."""

    def __init__(self, store: Store, cache: Cache) -> None:
        self._store, self._cache = store, cache
        self._cursor, self._share = "", _FIRST_WALK_SHARE

    async def go(self) -> None:
        cache = self._cache
        while True:
            began = time.monotonic()
            names = await self._store.members(cache.index, self._cursor, _NAMES_AT_ONCE)
            # Near its limit, the cache is for those that this worker serves.
            has_room = len(cache.known) < 0.8 * cache.limit
            await cache.refresh(each for each in names if has_room or each in cache.known)
            await asyncio.sleep(min((time.monotonic() - began) / self._share, 5))
            if len(names) < _NAMES_AT_ONCE:
                self._cursor, self._share = "", _WALK_SHARE
                return
            self._cursor = names[-1]
