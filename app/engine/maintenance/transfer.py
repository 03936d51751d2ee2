"""Copying all that was learned from one store to another, while both may be in use.

Each cell and device is copied whole, as it stood at some moment of the copy. It goes by the
records themselves, and builds the target's indexes from them.
"""

import secrets
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field

from app.engine.records import envelope, keys
from app.engine.records.cell_record import StoredCell
from app.engine.records.network_record import StoredNetwork, with_ids_skipped
from app.store.protocol import ABSENT, STAMP, Store, StoreError

_LONGEST_COPY_SECONDS = 7 * 86_400  # after this, the janitor frees what a broken copy left


@dataclass
class Copied:
    cells: int = 0
    networks: int = 0
    devices: int = 0
    damaged: list[str] = field(default_factory=list)  # keys that were left out


async def transfer(source: Store, target: Store, overwrite: bool) -> Copied:
    """Cells and networks that only the target has are left alone."""
    await _check(source, target, overwrite)
    copied = Copied()

    async for records in _records(source, keys.CELL, copied):
        cells = {keys.cell(name): record for name, record in records.items()}
        await _write(target, cells, [(keys.CELLS, name) for name in records], overwrite)
        copied.cells += len(records)

    # Each network gets a new generation, and its configuration goes last. So it appears whole or
    # not at all, and none of the devices of a network that it replaces can show through.
    networks: dict[str, StoredNetwork] = {}
    async for records in _records(source, keys.NETWORK, copied):
        networks |= {name: StoredNetwork(record) for name, record in records.items()}
    by_generation = {network.generation: network for network in networks.values()}
    renamed = {generation: secrets.token_hex(8) for generation in by_generation}

    sheltered_until = int(time.time()) + _LONGEST_COPY_SECONDS
    shelters = [
        keys.generation_entry(renamed[network.generation], name, sheltered_until)
        for name, network in networks.items()
    ]
    await target.commit(joins=shelters)

    async for records in _records(source, keys.DEVICE, copied):
        devices, joins = {}, []
        for name, record in records.items():
            generation, _, device_id = name.partition(":")
            if generation in renamed:
                try:
                    moved = with_ids_skipped(record, by_generation[generation].config.algorithm)
                except envelope.Damaged:
                    copied.damaged.append(keys.device(generation, device_id))
                    continue
                devices[keys.device(renamed[generation], device_id)] = moved
                joins.append((keys.devices(renamed[generation]), device_id))
        await _write(target, devices, joins, overwrite=True)

    for name, network in networks.items():
        generation, key = renamed[network.generation], keys.network(name)
        [pool] = await source.read([network.pool_key])
        if pool is not None:
            await _write(target, {keys.pool(generation): pool}, [], overwrite=True)
        joins = [(keys.NETWORKS, name), keys.generation_entry(generation, name)]
        await _write(target, {key: network.as_generation(generation).record}, joins, overwrite)
        copied.networks += 1
        copied.devices += await target.count(keys.devices(generation))
    await target.leave(keys.GENERATIONS, [entry for _, entry in shelters])
    return copied


async def _check(source: Store, target: Store, overwrite: bool) -> None:
    """Find what would stop the copy before anything is written."""
    for kind in (keys.CELL, keys.NETWORK):
        async for records in _records(source, kind, Copied()):
            key_of = keys.cell if kind == keys.CELL else keys.network
            existing = await target.read(list(map(key_of, records)))
            for name, record in zip(records, existing, strict=True):
                _may_replace(
                    f"{'cell' if kind == keys.CELL else 'network'} {name!r}", record, overwrite
                )


def _checked(record: bytes) -> None:
    envelope.check(record, "")


def _may_replace(name: str, record: bytes | None, overwrite: bool) -> None:
    if record is not None:
        if not overwrite:
            raise StoreError(f"the target already has {name}: add --overwrite to replace it")
        envelope.refuse_newer(
            record,
            StoredCell.unpack if name.startswith(("cell", keys.prefix(keys.CELL))) else _checked,
        )


async def _records(store: Store, kind: str, copied: Copied) -> AsyncIterator[dict[str, bytes]]:
    seen: set[str] = set()  # a scan may repeat itself; devices are too many to remember
    async for page in store.scan(keys.prefix(kind)):
        names = {key: name for key in page if (name := keys.name_in(key)) and key not in seen}
        if kind != keys.DEVICE:
            seen.update(names)
        records = {}
        for key, record in zip(names, await store.read(list(names)), strict=True):
            if record is not None:
                try:
                    envelope.check(record, "")
                    records[names[key]] = record
                except envelope.Damaged:
                    copied.damaged.append(key)
        yield records


async def _write(
    store: Store, records: Mapping[str, bytes], joins: Sequence[tuple[str, str]], overwrite: bool
) -> None:
    stamps = dict.fromkeys(records, ABSENT)
    while stamps:
        writes = [(key, stamp, records[key], (), ()) for key, stamp in stamps.items()]
        lost = await store.commit(writes, joins=joins)
        stamps = {}
        for key, record in zip(lost, await store.read(lost), strict=True):
            _may_replace(key, record, overwrite)
            stamps[key] = (record or ABSENT)[:STAMP]
