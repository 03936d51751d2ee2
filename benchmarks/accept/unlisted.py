"""`adaptive` against the best peer, on kinds of network that the six scenarios leave out."""

from collections.abc import Iterator

import numpy as np

from benchmarks.accept.channels import SEEDS, against_peers, with_mean
from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.arrays import Floats
from simulator_client.channels.scenarios import Scenario


def logistic(logits: Floats) -> Floats:
    ratios: Floats = 1 / (1 + np.exp(-logits))
    return ratios


def _scenarios(rng: np.random.Generator) -> Iterator[Scenario]:
    walk = rng.normal(0, 1, (20, 8)) + rng.normal(0, 0.2, (100, 20, 8)).cumsum(axis=0)
    yield Scenario("drifting", logistic(walk - 1), 10)

    phase = np.linspace(0, 4 * np.pi, 100)[:, None, None] + rng.uniform(0, 2 * np.pi, (20, 6))
    yield Scenario("periodic", 0.55 + 0.35 * np.sin(phase), 10)

    blocked = (np.arange(100)[:, None, None] + rng.integers(0, 100, (20, 8))) % 37 < 6
    yield Scenario("outages", rng.uniform(0.4, 1, (20, 8)) * ~blocked, 10)

    site = np.tile(logistic(np.linspace(-1, 2.5, 8) + rng.normal(0, 0.3, (50, 8))), (3, 1, 1))
    site[1, :, -3:] = 0.1
    yield Scenario("passing jammer", site, 130)

    cleared = np.tile(rng.uniform(0.1, 0.7, (20, 6)), (2, 1, 1))
    cleared[1, np.arange(20), cleared[0].argmin(axis=1)] = 0.95
    yield Scenario("worst turns best", cleared, 500)

    sites = rng.normal(0, 1.5, (4, 8)).repeat(25, axis=0)
    yield Scenario("four sites", logistic(sites + rng.normal(0, 0.2, (1, 100, 8))), 150)
    yield Scenario("all good", rng.uniform(0.85, 1, (1, 20, 8)), 1_000)
    yield Scenario("2 channels", rng.uniform(0.1, 1, (1, 100, 2)), 200)
    yield Scenario("64 channels", rng.uniform(0, 1, (1, 10, 64)), 500)


def figures(client: Client) -> Iterator[Figure]:
    kinds = zip(*(_scenarios(np.random.default_rng(seed)) for seed in SEEDS), strict=True)
    ratios = (
        against_peers(client, draws, 0.9 if draws[0].channels == 64 else 1) for draws in kinds
    )
    yield from with_mean(ratios, at_most=0.7)
