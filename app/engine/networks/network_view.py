"""What a network and its devices show of themselves."""

import time
from typing import Any

from app.channels.learners.lorawan import status as lorawan
from app.channels.ranking import CONFIDENCE, arm_in_use, device_rows, network_rows, only_successes
from app.channels.state import column
from app.contract.answers import Json
from app.contract.durations import DAY
from app.engine.records.network_record import StoredNetwork
from app.kernel.jit import Floats
from app.kernel.state import Rows


def _totals(arms: Rows[Any]) -> Json:
    played, acked = (int(column(arms, name).sum()) for name in ("plays", "acks"))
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
        self.pools, self.network = pools, self.plan.network(pools)

    def summary(self) -> Json:
        config, pool = self.stored.config, self.network.pool
        recent, acked = (column(pool.arms, f"recent_{each}").sum() for each in ("plays", "acks"))
        reported = column(pool.arms, "reported_at")[pool.plays > 0]
        return {
            "algorithm": config.algorithm,
            "channel_count": len(config.channels),
            **_totals(pool.arms),
            "recent_delivery": float(acked / recent) if recent else None,
            "only_successes": not self.plan.region and only_successes(self.network),
            "updated_at": self.credible(float(pool.own.updated_at)) or None,
            "last_feedback_at": max(map(self.credible, reported.tolist()), default=None),
            **(lorawan.network_totals(pool) if self.plan.region else {}),
        }

    def status(self) -> Json:
        status = self.stored.config.model_dump() | self.summary() | _advice(self.channels())
        if region := self.plan.region:
            status["lorawan"] = lorawan.network_status(region, self.network.pool, time.time())
        return status

    def channels(self, confidence: float = CONFIDENCE) -> list[Json]:
        return self.dated(network_rows(self.plan, self.network, confidence=confidence))

    def credible(self, at: float) -> float:
        """A time that is far ahead of both the clock and the request before it is a mistake."""
        previous = float(self.network.pool.own.previous_at)
        return previous if previous and at > max(time.time(), previous) + DAY else at

    def dated(self, rows: list[Json]) -> list[Json]:
        for row in rows:
            row["evidence_at"] = row["evidence_at"] and self.credible(row["evidence_at"])
        return rows

    def device(self, record: bytes | None) -> "DeviceView | None":
        state = self.stored.device_bytes(record, time.time())
        return None if state is None else DeviceView(self, state)


class DeviceView:
    def __init__(self, view: NetworkView, state: bytes) -> None:
        self._plan, self._view, self._state = view.plan, view, state
        self._device = view.plan.device(state)

    def summary(self) -> Json:
        summary = _totals(self._device.arms) | {"last_seen": float(self._device.own.seen_at)}
        summary["channel"] = self.channel_in_use()
        if region := self._plan.region:
            summary |= lorawan.link_status(region, self._view.network.pool, self._device)
        return summary

    @property
    def grade(self) -> int:
        """Of a LoRaWAN link, in the index of weak ones."""
        return int(self._device.own.standing.grade)

    def status(self) -> Json:
        plan = self._plan
        learned = plan.learner.status(self._view.network, self._device, plan.channels)
        algorithm = {"algorithm": plan.config.algorithm}
        return algorithm | self.summary() | _advice(self.channels()) | learned

    def channels(self, confidence: float = CONFIDENCE) -> list[Json]:
        rows = device_rows(self._plan, self._view.pools, self._state, confidence=confidence)
        return self._view.dated(rows)

    def channel_in_use(self) -> int | str | None:
        arm = arm_in_use(self._device)
        return None if arm is None else self._plan.channels[arm]
