"""Copying all that was learned from one store to another, while both may be in use.

Each cell and device is copied whole, as it stood at some moment of the copy. Cells and networks
that only the target has are left alone.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from app.admission.state import cell_state
from app.contract.durations import DAY
from app.engine.maintenance.call_transfer import copy_calls, without_calls
from app.engine.maintenance.canary import read_canaries
from app.engine.maintenance.holdings import CELLS, NETWORKS, Kind, names_of, opened, scanned
from app.engine.records import envelope, keys, listing
from app.engine.records.cell_record import StoredCell
from app.engine.records.network_record import Outdated, StoredNetwork, with_ids_skipped
from app.store.protocol import ABSENT, STAMP, Store, StoreError, Unavailable

_WEEK_SECONDS = 7 * DAY  # after this, what a broken copy left is freed, and unread origins
_DEVICE_BYTES_AT_ONCE = 2**20


@dataclass
class Copied:
    cells: int = 0
    networks: int = 0
    devices: int = 0
    damaged: set[str] = field(default_factory=set)  # keys that were left out


def _ids_to_skip() -> int:
    """More than the original can have given since, and few enough that open decisions stay open."""
    return 2**28 + secrets.randbits(28)


class Transfer:
    def __init__(self, source: Store, target: Store, overwrite: bool, to_serve: bool) -> None:
        """A copy that is `to_serve` parts ways with its original, which may have gone on.

        So it gets new generations and decision ids, and leaves history its origins to count from.
        """
        self._source, self._target = source, target
        self._overwrite, self._to_serve = overwrite, to_serve
        self._copied = Copied()
        self._renamed: dict[str, str] = {}  # the networks' generations in the target

    async def run(self) -> Copied:
        canaries = await self._canaries()
        cells, networks = [await self._checked(kind) for kind in (CELLS, NETWORKS)]
        found: dict[str, StoredNetwork] = {}
        async for page in opened(self._source, NETWORKS, networks, self._copied.damaged):
            found |= page
        self._renamed = {each.generation: self._name_for(each) for each in found.values()}
        until = int(time.time()) + _WEEK_SECONDS
        reprieves = [
            keys.generation_entry(self._renamed[network.generation], name, until)
            for name, network in found.items()
        ]
        await self._target.commit(joins=reprieves)
        # Devices go first, and nothing shows of them until their network's configuration follows.
        try:
            await self._copy_devices({each.generation: each for each in found.values()})
            async for page in opened(self._source, CELLS, cells, self._copied.damaged):
                await self._copy_cells(page)
            for name, network in found.items():
                await self._copy_network(name, network)
        finally:
            with suppress(Unavailable):  # the janitor frees those that no network came to
                entries = [
                    keys.generation_entry(self._renamed[network.generation], name)
                    for name, network in found.items()
                ]
                await self._target.commit(joins=entries)
                await self._target.leave(keys.GENERATIONS, [entry for _, entry in reprieves])
        if any(now < before for now, before in zip(await self._canaries(), canaries, strict=True)):
            raise Unavailable("it lost data meanwhile")
        return self._copied

    async def _canaries(self) -> list[int]:
        return await read_canaries(self._source) + await read_canaries(self._target)

    def _name_for(self, network: StoredNetwork) -> str:
        return secrets.token_hex(8) if self._to_serve else network.generation

    async def _checked(self, kind: Kind) -> list[str]:
        """The source's names. Finds what would stop the copy before anything is written."""
        names = await names_of(self._source, kind)
        async for page in opened(self._source, kind, names, set()):
            existing = await self._target.read(list(map(kind.key_of, page)))
            for (name, own), record in zip(page.items(), existing, strict=True):
                self._check_replaceable(kind, name, record)
                if kind is NETWORKS:  # a later release leaves its mark in the pool
                    await _check_pool(self._source, own)
                    with suppress(envelope.Damaged):
                        if record is not None:
                            await _check_pool(self._target, StoredNetwork(record))
        return names

    def _check_replaceable(self, kind: Kind, name: str, record: bytes | None) -> None:
        if record is not None:
            if not self._overwrite:
                raise StoreError(
                    f"the target already has {kind.noun} {name!r}: add --overwrite to replace it"
                )
            envelope.refuse_newer(record, kind.read)

    async def _copy_cells(self, cells: Mapping[str, StoredCell]) -> None:
        copies = {name: without_calls(cell) for name, cell in cells.items()}
        if self._to_serve:
            copies = {name: _renewed(cell) for name, cell in copies.items()}
        records = {name: cell.pack() for name, cell in copies.items()}
        await self._replace(CELLS, records)
        await self._leave_origins(
            CELLS, [(name, copies[name].generation.hex(), records[name]) for name in records]
        )
        for name, cell in cells.items():
            if cell.count and cell.count.held:
                await copy_calls(self._source, self._target, name, cell)
        self._copied.cells += len(cells)

    async def _copy_devices(self, networks: Mapping[str, StoredNetwork]) -> None:
        for generation, network in networks.items():
            async for device_ids in listing.members(self._source, keys.devices(generation)):
                await self._add_devices(network, device_ids)
            index = keys.weak_links(self._renamed[generation])
            async for links in listing.members(self._source, keys.weak_links(generation)):
                await self._target.commit(joins=[(index, each) for each in links])
        async for names in scanned(self._source, keys.DEVICE):
            by_generation = defaultdict(list)
            for generation, _, device_id in (name.partition(":") for name in names):
                by_generation[generation].append(device_id)
            for generation in by_generation.keys() & networks.keys():
                await self._add_devices(networks[generation], by_generation[generation])

    async def _add_devices(self, network: StoredNetwork, device_ids: Sequence[str]) -> None:
        """Those that the target doesn't have yet."""
        old, new = network.generation, self._renamed[network.generation]
        step = 1 + _DEVICE_BYTES_AT_ONCE // network.plan.device_size
        for start in range(0, len(device_ids), step):
            some = device_ids[start : start + step]
            present = await self._target.read([keys.device(new, each) for each in some])
            wanted = [each for each, record in zip(some, present, strict=True) if record is None]
            records = await self._source.read([keys.device(old, each) for each in wanted])
            copies = {}
            for device_id, record in zip(wanted, records, strict=True):
                try:
                    if record is not None:
                        copies[device_id] = self._device(network, record)
                except envelope.Damaged:
                    self._copied.damaged.add(keys.device(old, device_id))
            await self._target.commit(
                [(keys.device(new, each), ABSENT, copy, (), ()) for each, copy in copies.items()],
                joins=[(keys.devices(new), each) for each in copies],
            )

    def _device(self, network: StoredNetwork, record: bytes) -> bytes:
        if self._to_serve:
            return with_ids_skipped(record, network.config.algorithm, _ids_to_skip())
        with suppress(Outdated):
            network.device_bytes(record, now=0)  # only to see that it opens
        return record

    async def _copy_network(self, name: str, earlier: StoredNetwork) -> None:
        """Its configuration is read last, so that it has every channel that its devices have."""
        [pool] = await self._source.read([earlier.pool_key])
        [record] = await self._source.read([keys.network(name)])
        if record is None:
            return
        network = StoredNetwork(record)
        if network.generation == earlier.generation:
            generation = self._renamed[network.generation]
        else:  # it was reset meanwhile, and is copied as it stood then
            generation, pool = self._name_for(network), None
        writes = [(keys.pool(generation), ABSENT, pool, (), ())] if pool else []
        await self._target.commit(writes, joins=[keys.generation_entry(generation, name)])
        await self._replace(NETWORKS, {name: network.as_generation(generation).record})
        await self._leave_origins(NETWORKS, [(name, generation, pool)] if pool else [])
        self._copied.networks += 1
        self._copied.devices += await self._target.count(keys.devices(generation))

    async def _replace(self, kind: Kind, records: Mapping[str, bytes]) -> None:
        stamps = dict.fromkeys(records, ABSENT)
        while stamps:
            names = {kind.key_of(name): name for name in stamps}
            writes = [(key, stamps[name], records[name], (), ()) for key, name in names.items()]
            lost = await self._target.commit(writes, joins=[(kind.index_key, n) for n in stamps])
            stamps = {}
            for key, record in zip(lost, await self._target.read(lost), strict=True):
                self._check_replaceable(kind, names[key], record)
                stamps[names[key]] = (record or ABSENT)[:STAMP]

    async def _leave_origins(self, kind: Kind, origins: Sequence[tuple[str, str, bytes]]) -> None:
        """Each is a name, its new generation, and the cell's record or the network's pool."""
        if self._to_serve:
            writes = [(keys.origin(own), ABSENT, state, (), ()) for _, own, state in origins]
            await self._target.commit(writes, record_seconds=_WEEK_SECONDS)
            joins = [keys.origin_entry(kind.code, own, name) for name, own, _ in origins]
            await self._target.commit(joins=joins)


async def _check_pool(store: Store, network: StoredNetwork) -> None:
    [pool] = await store.read([network.pool_key])
    with suppress(Outdated):
        network.pools(pool)


def _renewed(cell: StoredCell) -> StoredCell:
    state = cell.state.copy()
    cell_state(state).tally.next_id += _ids_to_skip()
    return replace(cell, state=state, generation=secrets.token_bytes(8))
