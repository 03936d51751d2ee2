"""TSCH: delivery rises with the offsets, `stsba` beats `thompson`, and both beat plain hopping."""

from collections.abc import Iterator
from itertools import pairwise

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.arrays import Floats
from simulator_client.channels.hopping import PLAIN, hop
from simulator_client.channels.scenarios import switching
from simulator_client.channels.tsch_command import DEVICES, OFFSETS
from simulator_client.report import mean_and_margin


def figures(client: Client) -> Iterator[Figure]:
    scenario = switching(devices=DEVICES)
    delivery = {name: hop(client, scenario, name, OFFSETS) for name in ("stsba", "thompson", PLAIN)}
    for name in ("stsba", "thompson"):
        for fewer, more in pairwise(OFFSETS):
            gain = delivery[name][more] - delivery[name][fewer]
            yield _gain(f"{name}: delivery with {more} offsets less with {fewer}", gain)
    for better, worse in pairwise(delivery):
        for count in OFFSETS[1:]:  # one offset leaves no choice
            gain = delivery[better][count] - delivery[worse][count]
            yield _gain(f"{count} offsets: delivery of {better} less {worse}", gain)


def _gain(name: str, by_device: Floats) -> Figure:
    """It counts only if its whole confidence interval is above zero."""
    gain, margin = mean_and_margin(by_device)
    return Figure(name, gain, at_least=margin, margin=margin)
