"""The IoT model of Féraud's slides: slotted, asynchronous, and with collisions unseen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from guardband_client import Client
from simulator_client.arrays import Floats
from simulator_client.channels.lockstep import START, temporary_devices
from simulator_client.channels.scenarios import Arms
from simulator_client.report import Advance


@dataclass(frozen=True)
class Crowd:
    devices: int = 1_000
    activity: float = 0.001  # the chance that a device sends in a slot
    channels: int = 10
    packets: int = 50  # from a device, on average

    @property
    def clear(self) -> Floats:
        """θ: each channel's chance of being free of outside interference."""
        return np.linspace(0.95, 0.1, self.channels)

    def success(self, policies: Floats) -> float:
        """The slides' μ(π) per packet sent. π is each device's distribution over the channels.

        >>> round(Crowd().success(np.full((1_000, 10), 0.1)), 3)
        0.475
        """
        sends = self.activity * policies
        alone = sends / (1 - sends) * (1 - sends).prod(axis=0)
        return float((self.clear * alone).sum() / sends.sum())

    def central_assignment(self) -> Floats:
        """A policy that knows θ: each device in turn is fixed where it adds most to μ(π).

        >>> round(Crowd().success(Crowd().central_assignment()), 3)
        0.641
        """
        policies, held = np.zeros((self.devices, self.channels)), np.zeros(self.channels)
        quiet = 1 - self.activity
        for policy in policies:
            gain = self.clear * quiet**held * (held + 1 - held / quiet)
            channel = gain.argmax()
            policy[channel] = 1
            held[channel] += 1
        return policies

    def traffic(self, rng: np.random.Generator) -> tuple[Arms, Arms]:
        """Each packet's slot and device, in order of time."""
        total = self.devices * self.packets
        return np.divmod(rng.geometric(self.activity, total).cumsum() - 1, self.devices)


def play(
    client: Client, crowd: Crowd, algorithm: str, seed: int = 1, advance: Advance = lambda n: None
) -> tuple[Floats, Arms]:
    """Each packet's chance of success given who else sent, and its channel.

    The service is told nothing of slots: a batch holds many, shuffled, and has one time.
    """
    rng = np.random.default_rng(seed)
    slots, senders = crowd.traffic(rng)
    luck, clear = rng.random(len(slots)), crowd.clear
    chances, arms = np.empty(len(slots)), np.empty(len(slots), np.intp)
    config = {"channels": list(range(crowd.channels)), "algorithm": algorithm, "seed": seed}
    with temporary_devices(client, [config], crowd.devices) as devices:
        for span in _batches(slots, senders):
            batch = span.start + rng.permutation(span.stop - span.start)
            asking = senders[batch].tolist()
            answers = devices.choose(START + float(slots[span.start]), asking)
            arms[batch] = [answer["channel"] for answer in answers]
            places = slots[batch] * crowd.channels + arms[batch]
            _, place, sharing = np.unique(places, return_inverse=True, return_counts=True)
            chances[batch] = clear[arms[batch]] * (sharing[place] == 1)
            for device, ack in zip(asking, (luck[batch] < chances[batch]).tolist(), strict=True):
                devices.report(device, ack=ack)
            advance(len(asking))
    return chances, arms


def _batches(slots: Arms, senders: Arms) -> Iterator[slice]:
    """Whole slots, up to the one in which a device sends again and so needs its last outcome."""
    first, seen = 0, set()
    for packet, sender in enumerate(senders.tolist()):
        if sender in seen:
            slot_start = int(slots.searchsorted(slots[packet]))
            yield slice(first, slot_start)
            first, seen = slot_start, set(senders[slot_start:packet].tolist())
        seen.add(sender)
    yield slice(first, len(slots))
