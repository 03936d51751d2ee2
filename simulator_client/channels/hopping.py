"""TSCH: each device may use a few channel offsets, whose channels change with every slot."""

from collections.abc import Sequence

import numpy as np

from guardband_client import Client, Json
from simulator_client.arrays import Floats
from simulator_client.channels.lockstep import START, temporary_devices
from simulator_client.channels.scenarios import Scenario
from simulator_client.report import Advance

# The radios' own copy of IEEE 802.15.4's default, which the service's offsets must agree with.
_SEQUENCE = (16, 17, 23, 18, 26, 15, 25, 22, 19, 11, 12, 13, 24, 14, 20, 21)
CHANNELS = sorted(_SEQUENCE)
PLAIN = "random"  # plain hopping takes any of its offsets
_SLOTFRAME = 101  # slots between packets: coprime with 16, so an offset meets every channel
_SLOT_SECONDS = 0.01


def hop(
    client: Client,
    scenario: Scenario,
    algorithm: str,
    counts: Sequence[int],
    seed: int = 1,
    advance: Advance = lambda packets: None,
) -> dict[int, Floats]:
    """For each number of offsets, the expected delivery ratio by device.

    Each number gets a network of its own. The schedule keeps the devices from colliding.
    """
    config: Json = {"channels": CHANNELS, "algorithm": algorithm, "seed": seed}
    rng = np.random.default_rng([seed, 2])
    # One order per device, so that more offsets always means the same ones and others.
    orders = [rng.permutation(len(CHANNELS)).tolist() for _ in range(scenario.devices)]
    given = [(device, order[:count]) for count in counts for device, order in enumerate(orders)]
    own = np.arange(scenario.devices)
    arms = np.empty((scenario.packets, len(counts), scenario.devices), np.intp)
    with temporary_devices(client, [config] * len(counts), scenario.devices) as devices:
        for packet, luck in enumerate(scenario.luck(seed)):
            first = packet * _SLOTFRAME
            cells = [{"asn": first + device, "offsets": offsets} for device, offsets in given]
            answers = devices.choose(START + first * _SLOT_SECONDS, fields=cells)
            # A radio is given only the offset, and finds the channel for itself.
            offsets = np.reshape([answer["offset"] for answer in answers], arms.shape[1:])
            channels = np.take(_SEQUENCE, (first + own + offsets) % len(_SEQUENCE))
            arms[packet] = np.searchsorted(CHANNELS, channels)
            acks = luck < scenario.at(packet)[own, arms[packet]]
            for device, ack in enumerate(acks.ravel().tolist()):
                devices.report(device, ack=ack)
            advance(len(given))
    return {count: scenario.delivered(arms[:, n]).mean(axis=0) for n, count in enumerate(counts)}
