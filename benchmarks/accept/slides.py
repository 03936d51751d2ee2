"""The single-player learners against their check values and the slides' claims."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.channels.lockstep import play
from simulator_client.channels.scenarios import Scenario, steady
from simulator_client.report import mean_and_margin

_EXPECTED = {"thompson": 460, "sts": 290, "stsba": 200}  # check values, from another implementation
_TOLERANCE = 0.15


def figures(client: Client) -> Iterator[Figure]:
    yield from _switching(client)
    yield from _growth(client)
    yield _identification(client)


def _switching(client: Client) -> Iterator[Figure]:
    """16 means redrawn from U(0, 1) every 200 of 2,000 packets."""
    scenario = Scenario("switching", np.random.default_rng(1).random((10, 60, 16)), 200)
    for algorithm, expected in _EXPECTED.items():
        params = {} if algorithm == "thompson" else {"switch_rate": 1 / scenario.phase_packets}
        arms = play(client, scenario, algorithm, params)
        regret, margin = mean_and_margin(scenario.shortfall(arms).sum(axis=0))
        low, high = expected * (1 - _TOLERANCE), expected * (1 + _TOLERANCE)
        yield Figure(f"{algorithm}: packets lost to switching", regret, high, low, margin)


def _growth(client: Client) -> Iterator[Figure]:
    """From 2,000 packets to 8,000, log T grows 1.18 times and √T twice."""
    scenario = replace(steady(devices=10), phase_packets=8_000)
    for algorithm in ("ucb", "kl-ucb"):
        lost = scenario.shortfall(play(client, scenario, algorithm)).sum(axis=1).cumsum()
        yield Figure(
            f"{algorithm}: regret at 8,000 packets over at 2,000", lost[-1] / lost[1_999], 2
        )


def _identification(client: Client) -> Figure:
    scenario = Scenario("three channels", np.tile([0.5, 0.9, 0.7], (1, 100, 1)), 2_000)
    settled = (play(client, scenario, "successive-elimination")[-3:] == 1).all(axis=0)
    name = "successive-elimination: share of devices left with the best channel"
    return Figure(name, settled.mean(), at_least=0.95)
