"""`adaptive` against the best peer, on kinds of network that played no part in its design.

Whoever tunes the learner after seeing these figures must replace the scenarios.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.accept.channels import against_peers, with_mean
from benchmarks.accept.unlisted import logistic
from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.channels.scenarios import Scenario


def _scenarios(rng: np.random.Generator) -> Iterator[Scenario]:
    profiles = rng.normal(0.5, 1.2, (2, 1, 12)) + rng.normal(0, 0.6, (20, 12))
    yield Scenario("day and night", logistic(np.tile(profiles, (2, 1, 1))), 150)

    showers = np.where(rng.random((20, 1, 1)) < 0.25, -2.5, 0)
    yield Scenario("rain on all channels", logistic(rng.normal(1, 1, (20, 8)) + showers), 30)

    camps = np.outer(np.repeat([1, -1], 30), rng.normal(0, 1.3, 10))
    yield Scenario("two camps", logistic(camps + rng.normal(0, 0.4, (1, 60, 10))), 150)

    first, last = rng.uniform(0.2, 0.95, (2, 20, 6))
    yield Scenario("slow trend", np.linspace(first, last, 30), 25)
    yield Scenario("near ties", rng.uniform(0.6, 0.8, (1, 20, 10)), 600)

    alive = rng.random((1, 30, 24)) < 0.2
    yield Scenario("mostly dead", np.where(alive, rng.uniform(0.4, 1, alive.shape), 0.01), 300)

    phases = [rng.uniform(0.1, 0.9, (15, 8))]
    for _ in range(15):
        redrawn = np.arange(8) == rng.integers(0, 8, (15, 1))
        phases.append(np.where(redrawn, rng.uniform(0.1, 0.9, (15, 8)), phases[-1]))
    yield Scenario("one change at a time", np.array(phases), 50)


def figures(client: Client) -> Iterator[Figure]:
    scenarios = _scenarios(np.random.default_rng(1))
    yield from with_mean((against_peers(client, [each], 1) for each in scenarios), at_most=0.85)
