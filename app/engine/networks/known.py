"""What a worker last saw of each network: enough to answer in an outage, and to size a batch."""

from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from app.channels import choice_terms
from app.channels.lorawan.uplink import UplinkRow, safe_arm
from app.channels.request_row import NO_CHOICE
from app.contract.answers import Choice, Reported, Result
from app.contract.refusal import Refusal, unavailable, unknown
from app.contract.requests import Request
from app.engine.batching.effort import UNKNOWN, Effort, within_budget
from app.engine.bounded import trim
from app.engine.networks.network_batch import device_tag
from app.engine.records import keys
from app.engine.records.network_record import StoredNetwork
from app.store.protocol import Store


class KnownNetworks:
    index, limit = keys.NETWORKS, 10_000

    def __init__(self, store: Store) -> None:
        self._store = store
        self.known: dict[str, StoredNetwork] = {}

    def open(self, network_id: str, record: bytes | None) -> StoredNetwork:
        """The network of that record, which this worker now knows as the current one."""
        known = self.known.get(network_id)
        if known is not None and known.record == record:
            return known
        self.forget(network_id)
        if record is None:
            raise unknown("network_id", network_id)
        network = self.known[network_id] = StoredNetwork(record)
        if known and known.generation == network.generation:
            network.inherit(known)
        trim(self.known, self.limit)
        return network

    def forget(self, network_id: str) -> None:
        self.known.pop(network_id, None)

    def effort(self, network_id: str) -> Effort:
        known = self.known.get(network_id)
        return UNKNOWN if known is None else known.effort

    async def refresh(self, network_ids: Iterable[str]) -> None:
        for part, _ in within_budget(list(network_ids), self.effort, str):
            networks, records = [], await self._store.read(list(map(keys.network, part)))
            for network_id, record in zip(part, records, strict=True):
                with suppress(Refusal):
                    networks.append(self.open(network_id, record))
            pools = await self._store.read([each.pool_key for each in networks])
            for network, pool in zip(networks, pools, strict=True):
                with suppress(Refusal):
                    network.last_pools = network.pools(pool)

    def answer(self, request: Request) -> Result:
        network = self.known.get(request["network_id"])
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
        if plan.region:  # what is best for the network could silence this device
            arm = safe_arm(plan.region, arms, cast(UplinkRow, row))
        else:
            ranked = [arm for arm in network.ranking() if arm in arms]
            # Players of one slot would all collide on the best channel.
            place = device_tag(request["device_id"]) % len(ranked) if plan.learner.senses else 0
            arm = ranked[place]
        answer: Choice = {
            "channel": plan.channels[arm],
            "decision_id": None,
            "feedback": "unknown" if row.plays or request.get("uplink") else None,
            "degraded": True,
        }
        if (offset := arms[arm]) is not None:
            answer["offset"] = offset
        if plan.settings:
            answer["setting"] = plan.settings[arm]
        return answer
