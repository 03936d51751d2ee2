"""`adaptive` against the best peer, on kinds of network that played no part in its design.

Whoever tunes the learner after seeing these figures must replace the scenarios.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.accept.channels import against_peers, with_mean
from benchmarks.accept.unlisted import logistic
from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.arrays import Floats
from simulator_client.channels.scenarios import Scenario


def _on_and_off(rng: np.random.Generator, shape: tuple[int, ...], flip: float) -> Floats:
    """Two-state Markov chains, along the first axis."""
    states: Floats = (rng.integers(0, 2, shape[1:]) + (rng.random(shape) < flip).cumsum(axis=0)) % 2
    return states


def _scenarios(rng: np.random.Generator) -> Iterator[Scenario]:
    busy = _on_and_off(rng, (40, 1, 4), 0.1).repeat(4, axis=2)  # each covers four channels
    exposure = rng.uniform(0.2, 0.9, (20, 4)).repeat(4, axis=1)
    yield Scenario("Wi-Fi", rng.uniform(0.6, 0.98, (20, 16)) * (1 - busy * exposure), 15)

    delays, paths = rng.uniform(0, 0.15, (20, 1, 4)), rng.uniform(0, 1, (20, 1, 4))
    motion = rng.normal(0, 0.01, (30, 20, 1, 4)).cumsum(axis=0)
    field = np.exp(2j * np.pi * (np.arange(16)[:, None] * delays + paths + motion)).sum(axis=3)
    margin_db = 20 * np.log10(abs(field) / 2) + rng.normal(-2, 4, (20, 1))
    yield Scenario("multipath", logistic(margin_db / 2), 20)

    swept = (np.arange(8) - np.arange(12)[:, None, None]) % 8 < 2
    site = logistic(rng.normal(1, 1, 8) + rng.normal(0, 0.5, (20, 8)))
    yield Scenario("sweeping jammer", site * np.where(swept, 0.1, 1), 50)

    needle = np.full((1, 20, 12), 0.3)
    needle[0, np.arange(20), rng.integers(0, 12, 20)] = rng.uniform(0.55, 0.8, 20)
    yield Scenario("one good channel", needle, 600)

    faded = _on_and_off(rng, (120, 20, 5), 0.04)
    yield Scenario("bursts", rng.uniform(0.7, 1, (20, 5)) * (1 - 0.6 * faded), 5)

    visitors = rng.normal(0, 1, 24) + rng.normal(0, 1, (1, 200, 24))
    yield Scenario("short visits", logistic(visitors), 40)
    yield Scenario("three devices", rng.beta(2, 2, (3, 3, 10)), 1_000)


def figures(client: Client) -> Iterator[Figure]:
    scenarios = _scenarios(np.random.default_rng(1))
    yield from with_mean((against_peers(client, [each], 1) for each in scenarios), at_most=0.85)
