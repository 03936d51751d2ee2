"""Class A devices with ADR on, and what their network server knows of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulator_client.arrays import Floats, Integers, Mask

# The data rate, the power index and NbTrans.
SETTING = np.dtype([("rate", np.int64), ("power", np.int64), ("copies", np.int64)])
Settings = NDArray[Any]
ACK_LIMIT, ACK_DELAY = 64, 32


class Uplinks(NamedTuple):
    """One period's frames, as the network server has them. Each array is by run and device."""

    f_cnt: int
    heard: Mask
    forwarded: Mask  # heard, and its event reached the integrations
    snr: Floats
    settings: Settings  # the data rate is the frame's; the rest is the server's belief


class Devices:
    """Each starts at the slowest rate and full power. Back-off is as in LoRaWAN 1.0.4."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.settings: Settings = np.full(shape, np.array((0, 0, 1), SETTING))
        self._believed = self.settings.copy()
        self._unanswered: Integers = np.zeros(shape, np.int64)

    def as_heard(self, heard: Mask) -> Settings:
        """The server's belief. A rate that it didn't command resets the power, as in ChirpStack."""
        surprising = heard & (self._believed["rate"] != self.settings["rate"])
        self._believed["rate"][surprising] = self.settings["rate"][surprising]
        self._believed["power"][surprising] = 0
        return self._believed

    def answer(self, heard: Mask, wanted: Settings, downlink_arrives: Mask) -> Mask:
        """After a frame, the server commands what it wants. Gives who was sent a command."""
        commanded: Mask = heard & (wanted != self._believed)
        answered = downlink_arrives & (commanded | heard & (self._unanswered >= ACK_LIMIT))
        obeying = commanded & downlink_arrives
        self.settings[obeying] = self._believed[obeying] = wanted[obeying]

        self._unanswered = np.where(answered, 0, self._unanswered + 1)
        overdue = self._unanswered - ACK_LIMIT - ACK_DELAY
        slowing = (overdue > 0) & (overdue % ACK_DELAY == 0)
        slowest = self.settings["rate"] == 0
        self.settings["power"][overdue >= 0] = 0
        self.settings["copies"][slowing & slowest] = 1
        self.settings["rate"][slowing & ~slowest] -= 1
        return commanded
