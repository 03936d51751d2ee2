"""A batch of /choose-channel and /feedback requests."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from app.contract.answers import Answer, Result
from app.contract.refusal import Refusal
from app.contract.requests import Request
from app.engine.batching.attempt import Attempt
from app.engine.batching.effort import Effort
from app.engine.networks.known import KnownNetworks
from app.engine.networks.network_batch import NetworkBatch
from app.engine.observer import Observer
from app.engine.records import keys
from app.engine.records.network_record import StoredNetwork
from app.store.protocol import Addition, Store, Unavailable

_PER_NAMED_CHANNEL = 0.4  # microseconds
_SLOT_SECONDS = 900  # how long after a slot's last request its assignment is kept


class Choices:
    def __init__(
        self, store: Store, observer: Observer, retry_window: int, max_devices: int
    ) -> None:
        self._store, self._observer = store, observer
        self._retry_window, self._max_devices = retry_window, max_devices
        self.networks = KnownNetworks(store)

    async def attempt(self, requests: Sequence[Request]) -> list[Result | None]:
        positions = defaultdict(list)
        for position, request in enumerate(requests):
            positions[request["network_id"]].append(position)
        networks, refusals = await self._look_up(positions)

        generation = dict.fromkeys(refusals, "") | {
            n: each.generation for n, each in networks.items()
        }
        record_keys = [keys.device(generation[r["network_id"]], r["device_id"]) for r in requests]
        attempt = Attempt(self._store, requests, record_keys)
        boards = {
            name: _board_keys(network, (requests[position] for position in positions[name]))
            for name, network in networks.items()
        }
        shared = [
            key
            for name, network in networks.items()
            for key in (keys.network(name), network.pool_key, *boards[name].values())
        ]
        stored = dict(zip(shared, await attempt.read(shared), strict=True))
        if all(stored[keys.network(name)] == each.record for name, each in networks.items()):
            attempt.answer_repeats(lambda key: b"")
        else:  # a configuration changed, and perhaps the keys with it: everything runs again
            for name in networks:
                with suppress(Refusal):
                    self.networks.open(name, stored[keys.network(name)])
            return attempt.results

        now, batches, has_newcomers = time.time(), {}, None in attempt.records.values()
        for name, network in networks.items():
            try:
                if network.room < (len(positions[name]) if has_newcomers else 0):
                    await self._count_devices(network, len(positions[name]))
                slots = {slot: stored[key] for slot, key in boards[name].items()}
                batch = NetworkBatch(network, stored[network.pool_key], slots)
                batch.gather(attempt, requests, positions[name], now)
                if batch:
                    batch.decide(now)
                    batches[name] = batch
            except Refusal as refusal:
                refusals[name] = refusal
        for name, refused in refusals.items():
            for position in positions[name]:
                attempt.results[position] = refused

        if any(boards.values()):
            batches = await self._claim_channels(batches, boards)
        await self._commit(attempt, batches, now)
        return attempt.results

    async def _look_up(
        self, names: Iterable[str]
    ) -> tuple[dict[str, StoredNetwork], dict[str, Refusal]]:
        """A device's key holds its network's generation, so that must be known first."""
        networks = {
            name: self.networks.known[name] for name in names if name in self.networks.known
        }
        refusals = {}
        if missing := [name for name in names if name not in networks]:
            records = await self._store.read(list(map(keys.network, missing)))
            for name, record in zip(missing, records, strict=True):
                try:
                    networks[name] = self.networks.open(name, record)
                except Refusal as refusal:
                    refusals[name] = refusal
        return networks, refusals

    async def _count_devices(self, network: StoredNetwork, wanted: int) -> None:
        left = self._max_devices - await self._store.count(keys.devices(network.generation))
        network.room = max(min(left, wanted), left // 1_000, 0)  # the rest is for other workers

    async def _claim_channels(
        self, batches: dict[str, NetworkBatch], boards: Mapping[str, Mapping[int, str]]
    ) -> dict[str, NetworkBatch]:
        """Boards go first: a device whose own write then fails finds its channel on the board."""
        writes = [w for name, batch in batches.items() for w in batch.board_writes(boards[name])]
        lost = set(await self._store.commit(writes, record_seconds=_SLOT_SECONDS))
        return {
            name: each for name, each in batches.items() if lost.isdisjoint(boards[name].values())
        }

    async def _commit(
        self, attempt: Attempt, batches: Mapping[str, NetworkBatch], now: float
    ) -> None:
        records: dict[str, bytes] = {}
        answers: dict[int, Answer] = {}
        joins, leaving = [], defaultdict[str, dict[str, str]](dict)
        for batch in batches.values():
            records |= batch.records()
            answers |= batch.answers()
            for entry, (key, joining) in batch.regraded().items():
                index = keys.weak_links(batch.network.generation)
                if joining:
                    joins.append((index, entry))
                else:
                    leaving[index][entry] = key
            if batch.newcomers:
                index = keys.devices(batch.network.generation)
                joins += [(index, device_id) for device_id in batch.newcomers]
                batch.network.room -= len(batch.newcomers)
        additions = _additions(batches)
        added = list(additions.values())
        if lost := await attempt.commit(records, answers, self._retry_window, None, added, joins):
            # So the store added nothing. Those who lost will run again, and add their part then.
            for batch in batches.values():
                batch.leave_out(lost, now)
            additions = _additions(batches)
            try:
                await self._store.commit(additions=list(additions.values()))
            except Unavailable:
                return  # the other devices' answers stand
        for name in additions:
            self._observer.network_changed(name, batches[name].network, batches[name].pools[0])
        for index, entries in leaving.items():
            if left := [entry for entry, key in entries.items() if key not in lost]:
                with suppress(Unavailable):  # a listing passes over what is outdated
                    await self._store.leave(index, left)

    def independent_names(self, requests: Sequence[Request]) -> list[str]:
        """A network stays together if it has slots or a seed, or is nearly full."""
        divisible = {
            name
            for name in {request["network_id"] for request in requests}
            if (known := self.networks.known.get(name))
            and known.room >= len(requests)
            and known.config.seed is None
            and not known.plan.learner.slotted
        }
        return [
            request["device_id" if request["network_id"] in divisible else "network_id"]
            for request in requests
        ]

    def record_of(self, request: Request) -> tuple[str, str]:
        return request["network_id"], request["device_id"]

    def effort(self, request: Request) -> Effort:
        effort = self.networks.effort(request["network_id"])
        if named := request.get("allowed") or request.get("offsets"):
            return Effort(effort.record, effort.request + _PER_NAMED_CHANNEL * len(named))
        return effort

    async def look_up(self, requests: Sequence[Request]) -> None:
        names = {request["network_id"] for request in requests}
        await self.networks.refresh(names.difference(self.networks.known))

    def fall_back(self, request: Request) -> Result:
        return self.networks.answer(request)


def _additions(batches: Mapping[str, NetworkBatch]) -> dict[str, Addition]:
    return {name: addition for name, each in batches.items() if (addition := each.addition())}


def _board_keys(network: StoredNetwork, requests: Iterable[Request]) -> dict[int, str]:
    if not network.plan.learner.slotted:
        return {}
    slots = {request.get("slot") for request in requests}
    return {slot: keys.board(network.generation, slot) for slot in slots if slot is not None}
