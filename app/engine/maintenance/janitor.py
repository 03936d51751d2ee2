"""Frees what nothing will read again. Any worker may do any of it, and two may at once."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from app.contract.refusal import Refusal
from app.engine.bounded import trim
from app.engine.cells.calls import Calls
from app.engine.maintenance.call_upkeep import CallUpkeep
from app.engine.maintenance.chores import repeat
from app.engine.records import keys, listing
from app.engine.records.network_record import StoredNetwork
from app.store.protocol import STAMP, Store

_GENERATIONS = 50  # looked at in one round
_DEVICES = 200  # in one step
_REMEMBERED = 100_000
_PAUSE_SECONDS = 0.002
_STRAGGLER_SECONDS = 30  # a request that raced a reset may write to the old generation this late


class Janitor:
    def __init__(self, store: Store, calls: Calls) -> None:
        self._store, self._calls = store, CallUpkeep(store, calls)
        self._cursor = ""
        self._device_cursors: dict[str, str] = {}  # by generation, part of the way through
        self._dead_since: dict[str, float] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as chores:
            for chore in (self._expire, self._visit_generations, self._calls.round):
                chores.create_task(repeat(chore))

    async def _expire(self) -> None:
        while await self._store.expire():
            await asyncio.sleep(0)

    async def _visit_generations(self) -> None:
        entries = await self._store.members(keys.GENERATIONS, self._cursor, _GENERATIONS)
        self._cursor = entries[-1] if len(entries) == _GENERATIONS else ""
        for entry in entries:
            generation, not_before, network_id = keys.parse_generation_entry(entry)
            # A network that can't be read keeps its devices.
            with suppress(Refusal):
                if network := await self._live(network_id, generation):
                    while network and network.config.idle_seconds and await self._forget(network):
                        await asyncio.sleep(_PAUSE_SECONDS)
                        network = await self._live(network_id, generation)
                elif time.time() >= not_before:
                    await self._sweep(entry, network_id, generation)
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _live(self, network_id: str, generation: str) -> StoredNetwork | None:
        [record] = await self._store.read([keys.network(network_id)])
        network = None if record is None else StoredNetwork(record)
        return network if network and network.generation == generation else None

    async def _sweep(self, entry: str, network_id: str, generation: str) -> None:
        store, index = self._store, keys.devices(generation)
        while device_ids := await store.members(index, "", _DEVICES):
            # It may only have been about to begin. One that has devices and isn't live has ended.
            if await self._live(network_id, generation):
                return
            await store.delete([keys.device(generation, each) for each in device_ids])
            await store.leave(index, device_ids)
            await asyncio.sleep(_PAUSE_SECONDS)
        while links := await store.members(keys.weak_links(generation), "", _DEVICES):
            if await self._live(network_id, generation):
                return
            await store.leave(keys.weak_links(generation), links)
            await asyncio.sleep(_PAUSE_SECONDS)
        now = time.monotonic()
        if now - self._dead_since.setdefault(entry, now) > _STRAGGLER_SECONDS:
            await store.delete([keys.pool(generation)])
            await store.leave(keys.GENERATIONS, [entry])
            del self._dead_since[entry]
        trim(self._dead_since, _REMEMBERED)

    async def _forget(self, network: StoredNetwork) -> bool:
        """Delete the idle ones of the next few devices. True if there were any."""
        store, generation, now = self._store, network.generation, time.time()
        index, key_of = keys.devices(generation), partial(keys.device, generation)
        device_ids = await store.members(index, self._device_cursors.pop(generation, ""), _DEVICES)
        if len(device_ids) == _DEVICES:
            self._device_cursors[generation] = device_ids[-1]
            trim(self._device_cursors, _REMEMBERED)
        stamps = {}
        records = await store.read(list(map(key_of, device_ids)))
        for device_id, record in zip(device_ids, records, strict=True):
            with suppress(Refusal):
                if record is not None and network.device_bytes(record, now) is None:
                    stamps[device_id] = record[:STAMP]
        if stamps:
            await store.delete(list(map(key_of, stamps)), list(stamps.values()))
            await listing.unlist(store, index, key_of, list(stamps))
        return bool(stamps)
