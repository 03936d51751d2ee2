"""Creating, changing, reading and deleting networks and their devices."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from app.channels.config import NetworkConfig
from app.channels.lorawan.regions import REGIONS
from app.channels.registry import DEFAULT
from app.contract import limits
from app.contract.answers import Json
from app.contract.refusal import Invalid, NotFound, Refusal, unknown
from app.engine.networks import weak_links
from app.engine.networks.known import KnownNetworks
from app.engine.networks.network_view import DeviceView, NetworkView
from app.engine.observer import Observer
from app.engine.records import keys, listing
from app.engine.records.configuration import (
    Joins,
    carried_over,
    erase,
    give_notice,
    patched,
    rewrite,
)
from app.engine.records.envelope import Damaged
from app.engine.records.network_record import Outdated, StoredNetwork
from app.store.protocol import Store


class Networks:
    def __init__(self, store: Store, known: KnownNetworks, observer: Observer) -> None:
        self._store, self._known, self._observer = store, known, observer

    async def put(self, network_id: str, config: NetworkConfig, reset: bool) -> NetworkView:
        def change(record: bytes | None) -> StoredNetwork:
            if record is None or reset:
                return StoredNetwork.new(config)
            return carried_over(StoredNetwork(record), config)

        if reset:
            await self._refuse_newer(network_id)
        return await self._rewrite(network_id, change)

    async def patch(self, network_id: str, changes: Json, reset: bool) -> NetworkView:
        def change(record: bytes | None) -> StoredNetwork:
            network = self._known.open(network_id, record)
            completed = _with_costs(network.config, _with_preset(network.config, changes))
            config = patched(network.config, completed)
            return StoredNetwork.new(config) if reset else carried_over(network, config)

        if reset:
            await self._refuse_newer(network_id)
        return await self._rewrite(network_id, change)

    async def get(self, network_id: str) -> NetworkView:
        [record] = await self._store.read([keys.network(network_id)])
        network = self._known.open(network_id, record)
        [pool] = await self._store.read([network.pool_key])
        network.last_pools = pools = network.pools(pool)
        return NetworkView(network, pools)

    async def device_count(self, view: NetworkView) -> int:
        return await self._store.count(keys.devices(view.stored.generation))

    async def delete(self, network_id: str) -> None:
        """Its devices, of which there may be millions, are left to the janitor."""
        await self._refuse_newer(network_id)
        await erase(
            self._store, keys.network(network_id), StoredNetwork, unknown("network_id", network_id)
        )
        self._known.forget(network_id)
        self._observer.network_deleted(network_id)
        await give_notice(self._store, keys.NETWORKS, network_id)
        await listing.unlist(self._store, keys.NETWORKS, keys.network, [network_id])

    async def page(self, cursor: str, limit: int, search: str = "") -> listing.Page:
        def configured(network_id: str, record: bytes) -> listing.Rows:
            return [{"id": network_id, "network": self._known.open(network_id, record)}]

        found = await listing.page(
            self._store, keys.NETWORKS, keys.network, configured, cursor, limit, search
        )
        sound = [(row, row.pop("network")) for row in found.rows if "network" in row]
        pools = await self._store.read([network.pool_key for _, network in sound])
        for (row, network), pool in zip(sound, pools, strict=True):
            try:
                row |= NetworkView(network, network.pools(pool)).summary()
            except Refusal as refusal:
                row["error"] = refusal.detail
        return found

    async def device(self, network_id: str, device_id: str) -> DeviceView:
        view = await self.get(network_id)
        [record] = await self._store.read([keys.device(view.stored.generation, device_id)])
        if (device := view.device(record)) is None:
            raise unknown("device_id", device_id)
        return device

    async def delete_device(self, network_id: str, device_id: str) -> None:
        view = await self.get(network_id)
        generation = view.stored.generation
        key_of = partial(keys.device, generation)
        await erase(self._store, key_of(device_id), view.device, unknown("device_id", device_id))
        await listing.unlist(self._store, keys.devices(generation), key_of, [device_id])

    async def device_page(
        self,
        network_id: str,
        rows_of: Callable[[DeviceView], listing.Rows],
        cursor: str,
        limit: int,
        search: str = "",
    ) -> listing.Page:
        view = await self.get(network_id)
        generation = view.stored.generation

        def describe(device_id: str, record: bytes) -> listing.Rows:
            device = view.device(record)
            return [{"id": device_id} | row for row in rows_of(device)] if device else []

        key_of = partial(keys.device, generation)
        index = keys.devices(generation)
        return await listing.page(self._store, index, key_of, describe, cursor, limit, search)

    async def link_page(self, network_id: str, cursor: str, limit: int) -> listing.Page:
        return await weak_links.page(self._store, await self.get(network_id), cursor, limit)

    async def _refuse_newer(self, network_id: str) -> None:
        """Before all that was learned is discarded. A later release leaves its mark in the pool."""
        with suppress(Damaged, NotFound, Outdated):
            await self.get(network_id)

    async def _rewrite(
        self, network_id: str, change: Callable[[bytes | None], StoredNetwork]
    ) -> NetworkView:
        def listed(old: bytes | None) -> tuple[bytes, Joins]:
            new = change(old)
            entry = keys.generation_entry(new.generation, network_id)
            return new.record, [(keys.NETWORKS, network_id), entry]

        record = await rewrite(self._store, keys.network(network_id), StoredNetwork, listed)
        network = self._known.open(network_id, record)
        self._observer.network_changed(network_id, network, None)
        await give_notice(self._store, keys.NETWORKS, network_id)
        [pool] = await self._store.read([network.pool_key])
        return NetworkView(network, network.pools(pool))


def _with_preset(config: NetworkConfig, changes: Json) -> Json:
    """A LoRaWAN preset's channels, costs and learner come and go with it."""
    preset = changes.get("preset", config.preset)
    to_lorawan = preset in list(REGIONS)  # it may be anything, so far
    if preset == config.preset or not (to_lorawan or config.preset in REGIONS):
        return changes
    algorithm = "lorawan" if to_lorawan else DEFAULT
    return {"channels": None, "costs": None, "algorithm": algorithm} | changes


def _with_costs(config: NetworkConfig, changes: Json) -> Json:
    """A new list of channels keeps each one's cost, wherever it now stands."""
    channels = changes.get("channels")
    if config.costs is None or "costs" in changes or not isinstance(channels, list):
        return changes
    if len(channels) > limits.CHANNELS:
        return changes  # to be refused
    cost_of = dict(zip(config.channels, config.costs, strict=True))
    if any(channel not in config.channels for channel in channels):
        raise Invalid("costs: this network prices its channels, so new ones need costs too")
    return changes | {"costs": [cost_of[channel] for channel in channels]}
