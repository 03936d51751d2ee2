"""What a network and its devices show of themselves."""

import time
from typing import Any

import numpy as np

from app.channels import layout
from app.channels.ranking import device_rows, network_rows, only_successes
from app.engine.records.network_record import StoredNetwork
from app.kernel.jit import Floats

Json = dict[str, Any]

CONFIDENCE = 0.95


def _totals(plays: Floats, acks: Floats) -> Json:
    played, acked = int(plays.sum()), int(acks.sum())
    return {"plays": played, "acks": acked, "delivery": acked / played if played else None}


def _advice(rows: list[Json]) -> Json:
    return {
        "ranking": [row["channel"] for row in sorted(rows, key=lambda row: row["rank"])],
        "blacklist": [row["channel"] for row in rows if row["blacklisted"]],
        "blacklist_confidence": CONFIDENCE,
    }


class NetworkView:
    def __init__(self, stored: StoredNetwork, pools: Floats) -> None:
        self.stored, self.plan = stored, stored.plan
        self.network = self.plan.network(pools)
        times = pools[:, layout.POOL_SEEN_AT]
        self._updated_at = float(times[times > 0][-1]) if times.any() else None

    def summary(self) -> Json:
        config, pool = self.stored.config, self.network.pool
        recent = float(pool.recent_plays.sum())
        return {
            "algorithm": config.algorithm,
            "channel_count": len(config.channels),
            **_totals(pool.plays, pool.acks),
            "recent_delivery": float(pool.recent_acks.sum()) / recent if recent else None,
            "only_successes": only_successes(self.network),
            "updated_at": self._updated_at,
        }

    def status(self) -> Json:
        return self.stored.config.model_dump() | self.summary() | _advice(self.channels())

    def channels(self, confidence: float = CONFIDENCE) -> list[Json]:
        return network_rows(self.plan, self.network, confidence=confidence)

    def device(self, record: bytes | None) -> "DeviceView | None":
        words = self.stored.device_bytes(record, time.time())
        return None if words is None else DeviceView(self, np.frombuffer(words).copy())


class DeviceView:
    def __init__(self, view: NetworkView, words: Floats) -> None:
        self._plan, self._network = view.plan, view.network
        self._device = view.plan.device(words)
        self._last_seen = float(words[layout.SEEN_AT])

    def summary(self) -> Json:
        return _totals(self._device.plays, self._device.acks) | {"last_seen": self._last_seen}

    def status(self) -> Json:
        plan = self._plan
        learned = plan.learner.status(self._network, self._device, plan.channels)
        algorithm = {"algorithm": plan.config.algorithm}
        return algorithm | self.summary() | _advice(self.channels()) | learned

    def channels(self, confidence: float = CONFIDENCE) -> list[Json]:
        return device_rows(self._plan, self._network, self._device, confidence=confidence)
