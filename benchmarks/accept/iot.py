"""How much of the gap from selfish Thompson to a central assignment `adaptive` closes."""

from collections.abc import Iterator

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.iot.crowd import Crowd, play
from simulator_client.report import mean_and_margin

_SEEDS = range(1, 5)


def figures(client: Client) -> Iterator[Figure]:
    crowd = Crowd()
    (selfish, _), (ours, margin) = (
        mean_and_margin([play(client, crowd, algorithm, seed)[0].mean() for seed in _SEEDS])
        for algorithm in ("thompson", "adaptive")
    )
    central = crowd.success(crowd.central_assignment())
    name = (
        f"{ours:.3f} ± {margin:.3f} delivered: share of the way from {selfish:.3f} to {central:.3f}"
    )
    yield Figure(name, (ours - selfish) / (central - selfish), at_least=0.75)
