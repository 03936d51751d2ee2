"""A device learner on its own, with no service around it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.channels.config import NetworkConfig
from app.channels.learner import Device, Network
from app.channels.plan import Plan
from app.channels.ranking import device_rows
from app.channels.step import CHOSEN
from app.kernel.jit import Mask


class Bandit:
    """One device in a network of its own. Takes the fields of `PUT /networks/{id}`."""

    def __init__(self, **config: Any) -> None:
        self.plan = Plan(NetworkConfig(**config))
        self.pools = np.zeros((1, self.plan.pool_words))
        self.devices = self.plan.new_device("")[np.newaxis]

    def choose(self, allowed: Sequence[int | str] | None = None) -> int | str:
        masks = self.plan.all_active
        if allowed is not None:
            masks = masks & [channel in allowed for channel in self.plan.channels]
            if not masks.any():
                raise ValueError("allowed: names none of the channels")
        return self.plan.channels[self._step(masks, 0, (-1, 0, 0, -1, -1))]

    def observe(
        self,
        channel: int | str,
        acks: int,
        plays: int = 1,
        free: bool | None = None,
        collision: bool | None = None,
    ) -> None:
        sensed = [-1 if flag is None else flag for flag in (free, collision)]
        self._step(self.plan.all_active, -1, (self.plan.arm_of[channel], plays, acks, *sensed))

    def status(self) -> dict[str, Any]:
        """What the learner adds to a device's status."""
        return self.plan.learner.status(*self._state(), self.plan.channels)

    def rows(self, confidence: float = 0.95) -> list[dict[str, Any]]:
        """The device's table of channels."""
        return device_rows(self.plan, *self._state(), confidence=confidence)

    def _state(self) -> tuple[Network, Device]:
        return self.plan.network(self.pools), self.plan.device(self.devices[0])

    def _step(self, masks: Mask, mask: int, outcome: Sequence[float]) -> int:
        requests = np.array([[0, 1, 0, mask, 0, -1, *outcome]], dtype=np.float64)
        boards = self.plan.no_board.copy()
        answers, _ = self.plan.step(self.pools, self.devices, requests, masks, boards)
        return int(answers[0, CHOSEN])
