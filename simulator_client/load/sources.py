"""Cells and devices whose next request depends on the last answer, as a real one's does."""

import random
import time
from typing import Protocol

from guardband_client import Json

CAPACITY = 20
CHANNELS = list(range(11, 27))

_NEW, _HANDOFF, _LEAVING = 5 / 60, 3 / 60, 1 / 120  # the paper's cell, per second
_HANDOFF_WEIGHT = 10


class Source(Protocol):
    def request(self) -> Json: ...

    def hear(self, answer: Json | None) -> None:
        """None if the request failed."""


class CellSource:
    """Asks about new calls, and reports each stage's cost. Its calls run in simulated time."""

    __slots__ = ("_busy", "_cell_id", "_clock", "_stage")

    def __init__(self, cell_id: str) -> None:
        self._cell_id, self._busy, self._clock = cell_id, CAPACITY * 3 // 4, time.time()
        self._stage: Json | None = None

    def request(self) -> Json:
        fields = {"busy": self._busy, "at": self._clock, "feedback": self._stage}
        return {"cell_id": self._cell_id, **fields}

    def hear(self, answer: Json | None) -> None:
        admitted = answer["admit"] if answer else self._busy < CAPACITY
        self._busy += admitted
        cost, sojourn = int(not admitted), 0.0
        while True:
            total = _NEW + _HANDOFF + _LEAVING * self._busy
            sojourn += random.expovariate(total)
            event = random.random() * total
            if event < _NEW:
                break
            if event >= _NEW + _HANDOFF:
                self._busy -= 1
            elif self._busy < CAPACITY:
                self._busy += 1
            else:
                cost += _HANDOFF_WEIGHT
        self._clock += sojourn
        decision_id = answer and answer["decision_id"]
        self._stage = {"decision_id": decision_id, "cost": cost, "sojourn": sojourn}


class DeviceSource:
    """Sends on the channel that it was given, and reports the outcome with its next request."""

    __slots__ = ("_network_id", "_number", "_outcome")

    def __init__(self, network_id: str, number: int) -> None:
        self._network_id, self._number = network_id, number
        self._outcome: Json | None = None

    def request(self) -> Json:
        names = {"network_id": self._network_id, "device_id": f"{self._number:016x}"}
        return {**names, "feedback": self._outcome}

    def hear(self, answer: Json | None) -> None:
        self._outcome = None
        if answer:
            channel = answer["channel"]
            shared, own = channel * 7 % 16 / 15, hash((self._number, channel)) % 101 / 100
            ack = random.random() < 0.1 + 0.6 * shared + 0.25 * own
            self._outcome = {"decision_id": answer["decision_id"], "channel": channel, "ack": ack}
