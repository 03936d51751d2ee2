"""A batch of /choose-channel and /feedback requests."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from app.channels import choice_terms
from app.channels.request_row import NO_CHOICE
from app.contract.answers import Answer, Choice, Reported, Result
from app.contract.refusal import Refusal, unavailable, unknown
from app.contract.requests import Request
from app.engine.batching.attempt import Attempt
from app.engine.bounded import trim
from app.engine.networks.network_batch import NetworkBatch, device_tag
from app.engine.observer import Observer
from app.engine.records import keys
from app.engine.records.network_record import StoredNetwork
from app.store.protocol import Addition, Store, Unavailable

_KNOWN_NETWORKS = 10_000
_SLOT_SECONDS = 900  # how long after a slot's last request its assignment is kept


class Choices:
    def __init__(
        self, store: Store, observer: Observer, retry_window: int, max_devices: int
    ) -> None:
        self._store, self._observer = store, observer
        self._retry_window, self._max_devices = retry_window, max_devices
        self._known: dict[str, StoredNetwork] = {}

    def open(self, network_id: str, record: bytes | None) -> StoredNetwork:
        """The network of that record, which this worker now knows as the current one."""
        known = self._known.get(network_id)
        if known is not None and known.record == record:
            return known
        self.forget(network_id)
        if record is None:
            raise unknown("network_id", network_id)
        network = self._known[network_id] = StoredNetwork(record)
        if known and known.generation == network.generation:
            network.inherit(known)
        trim(self._known, _KNOWN_NETWORKS)
        return network

    def forget(self, network_id: str) -> None:
        self._known.pop(network_id, None)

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
                    self.open(name, stored[keys.network(name)])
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
        networks = {name: self._known[name] for name in names if name in self._known}
        refusals = {}
        if missing := [name for name in names if name not in networks]:
            records = await self._store.read(list(map(keys.network, missing)))
            for name, record in zip(missing, records, strict=True):
                try:
                    networks[name] = self.open(name, record)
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
        joins = []
        for batch in batches.values():
            records |= batch.records()
            answers |= batch.answers()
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

    def independent_names(self, requests: Sequence[Request]) -> list[str]:
        """A network stays together if it has slots or a seed, or is nearly full."""
        divisible = {
            name
            for name in {request["network_id"] for request in requests}
            if (known := self._known.get(name))
            and known.room >= len(requests)
            and known.config.seed is None
            and not known.plan.learner.slotted
        }
        return [
            request["device_id" if request["network_id"] in divisible else "network_id"]
            for request in requests
        ]

    def fall_back(self, request: Request) -> Result:
        network = self._known.get(request["network_id"])
        if network is None:
            return unavailable()
        plan = network.plan
        try:
            row, permitted = choice_terms.read(plan, request)
        except Refusal as refusal:
            return refusal
        if row.mask == NO_CHOICE:
            return Reported(feedback="unknown")
        arms = permitted or dict.fromkeys(plan.active_arms)
        ranked = [arm for arm in network.ranking() if arm in arms]
        # Players of one slot would all collide on the best channel.
        arm = ranked[device_tag(request["device_id"]) % len(ranked) if plan.learner.senses else 0]
        answer: Choice = {
            "channel": plan.channels[arm],
            "decision_id": None,
            "feedback": "unknown" if row.plays else None,
            "degraded": True,
        }
        if (offset := arms[arm]) is not None:
            answer["offset"] = offset
        return answer


def _additions(batches: Mapping[str, NetworkBatch]) -> dict[str, Addition]:
    return {name: addition for name, each in batches.items() if (addition := each.addition())}


def _board_keys(network: StoredNetwork, requests: Iterable[Request]) -> dict[int, str]:
    if not network.plan.learner.slotted:
        return {}
    slots = {request.get("slot") for request in requests}
    return {slot: keys.board(network.generation, slot) for slot in slots if slot is not None}
