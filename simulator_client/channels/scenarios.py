"""Delivery probabilities over time, for the devices of one network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simulator_client.arrays import Floats

Arms = NDArray[np.intp]  # positions among the channels


@dataclass(frozen=True)
class Scenario:
    name: str
    delivery: Floats  # by phase, device and channel
    phase_packets: int  # how many packets each device sends in a phase

    @property
    def devices(self) -> int:
        return int(self.delivery.shape[1])

    @property
    def channels(self) -> int:
        return int(self.delivery.shape[2])

    @property
    def packets(self) -> int:
        return len(self.delivery) * self.phase_packets

    def at(self, packet: int) -> Floats:
        """Delivery probabilities, by device and channel."""
        delivery: Floats = self.delivery[packet // self.phase_packets]
        return delivery

    def luck(self, seed: int) -> Floats:
        """By packet and device. A packet arrives if this is below its channel's probability."""
        return np.random.default_rng([seed, 1]).random((self.packets, self.devices))

    def delivered(self, arms: Arms) -> Floats:
        """The delivery probability of each choice. Both are by packet and device."""
        phases = np.arange(self.packets)[:, np.newaxis] // self.phase_packets
        return self.delivery[phases, np.arange(self.devices), arms]

    def shortfall(self, arms: Arms) -> Floats:
        """What each choice lost, in expectation, against the best channel of the moment."""
        best: Floats = self.delivery.max(axis=2).repeat(self.phase_packets, axis=0)
        return best - self.delivered(arms)

    def regret(self, arms: Arms) -> Floats:
        """By device, the packets lost per 1,000 against the best channel of the moment."""
        regret: Floats = 1_000 * self.shortfall(arms).mean(axis=0)
        return regret


def steady(seed: int = 1, devices: int = 40) -> Scenario:
    """16 channels that never change, and differ from device to device."""
    delivery = np.random.default_rng(seed).uniform(0.05, 0.95, (1, devices, 16))
    return Scenario("steady", delivery, 2_000)


def weak(seed: int = 1, devices: int = 40) -> Scenario:
    """8 channels, all poor."""
    delivery = np.random.default_rng(seed).uniform(0.02, 0.3, (1, devices, 8))
    return Scenario("weak", delivery, 2_000)


def switching(seed: int = 1, devices: int = 40) -> Scenario:
    """16 channels, all drawn anew every 200 packets."""
    delivery = np.random.default_rng(seed).uniform(0.05, 0.95, (10, devices, 16))
    return Scenario("switching", delivery, 200)


def jammed(seed: int = 1, devices: int = 40) -> Scenario:
    """8 channels. Halfway, each device's best is jammed."""
    before = np.random.default_rng(seed).uniform(0.3, 0.95, (devices, 8))
    after = before.copy()
    after[np.arange(devices), before.argmax(axis=1)] = 0.05
    return Scenario("jammed", np.array([before, after]), 1_000)


def fleet(seed: int = 1, devices: int = 400) -> Scenario:
    """Many devices that see nearly the same 16 channels, and send only 50 packets each."""
    rng = np.random.default_rng(seed)
    shared = rng.permutation(np.linspace(0.1, 0.9, 16))
    return Scenario("fleet", (shared + rng.normal(0, 0.05, (1, devices, 16))).clip(0, 1), 50)


SYNTHETIC: dict[str, Callable[..., Scenario]] = {
    each.__name__: each for each in (steady, weak, switching, jammed, fleet)
}
