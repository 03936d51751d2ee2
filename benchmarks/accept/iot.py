"""How much of the gap from selfish Thompson to a central assignment `adaptive` closes."""

from collections.abc import Iterator

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.iot.crowd import Crowd, play
from simulator_client.report import mean_and_margin

_SEEDS = range(1, 5)


def figures(client: Client) -> Iterator[Figure]:
    crowd, success = Crowd(), {}
    for algorithm in ("thompson", "adaptive"):
        runs = [play(client, crowd, algorithm, seed)[0].mean() for seed in _SEEDS]
        success[algorithm], margin = mean_and_margin(runs)
        yield Figure(f"{algorithm}: share delivered", success[algorithm], margin=margin)
    central = crowd.success(crowd.central_assignment())
    yield Figure("central assignment: share delivered", central)
    closed = (success["adaptive"] - success["thompson"]) / (central - success["thompson"])
    yield Figure("adaptive: share of the gap closed", closed, at_least=0.75)
