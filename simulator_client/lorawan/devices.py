"""Class A devices with ADR on, and what their network server knows of them."""

from typing import NamedTuple

import numpy as np

from simulator_client.lora.radio import Flags, Floats, Integers

RATE, POWER, COPIES = range(3)  # the last axis of an array of settings
ACK_LIMIT, ACK_DELAY = 64, 32


class Uplinks(NamedTuple):
    """One period's frames, as the network server has them. Each array is by run and device."""

    f_cnt: int
    heard: Flags
    forwarded: Flags  # heard, and its event reached the integrations
    snr: Floats
    settings: Integers  # the data rate is the frame's; the rest is the server's belief


class Devices:
    """Each starts at the slowest rate and full power. Back-off is as in LoRaWAN 1.0.4."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.settings: Integers = np.tile([0, 0, 1], (*shape, 1))
        self._believed = self.settings.copy()
        self._unanswered: Integers = np.zeros(shape, np.int64)

    def as_heard(self, heard: Flags) -> Integers:
        """The server's belief. A rate that it didn't command resets the power, as in ChirpStack."""
        surprising = heard & (self._believed[..., RATE] != self.settings[..., RATE])
        self._believed[surprising, RATE] = self.settings[surprising, RATE]
        self._believed[surprising, POWER] = 0
        return self._believed

    def answer(self, heard: Flags, wanted: Integers, downlink_arrives: Flags) -> Flags:
        """After a frame, the server commands what it wants. Gives who was sent a command."""
        commanded: Flags = heard & (wanted != self._believed).any(axis=-1)
        answered = downlink_arrives & (commanded | heard & (self._unanswered >= ACK_LIMIT))
        obeying = commanded & downlink_arrives
        self.settings[obeying] = self._believed[obeying] = wanted[obeying]

        self._unanswered = np.where(answered, 0, self._unanswered + 1)
        overdue = self._unanswered - ACK_LIMIT - ACK_DELAY
        slowing = (overdue > 0) & (overdue % ACK_DELAY == 0)
        slowest = self.settings[..., RATE] == 0
        self.settings[overdue >= 0, POWER] = 0
        self.settings[slowing & slowest, COPIES] = 1
        self.settings[slowing & ~slowest, RATE] -= 1
        return commanded
