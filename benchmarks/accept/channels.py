"""`adaptive` against the best of River's and SMPyBandits' policies, on six scenarios.

The sixth is the Grenoble trace: give the path of `grenoble.k7.gz` in the variable K7_TRACE.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.peers.regret import peer_regret, peer_regrets
from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.channels.k7 import trace_scenario
from simulator_client.channels.lockstep import play
from simulator_client.channels.scenarios import SYNTHETIC, Scenario
from simulator_client.report import mean_and_margin

_TRACE_RUNS = 4  # a few weak links make most of its regret, so one run is too noisy


def against_peers(
    client: Client, scenario: Scenario, at_most: float, runs: int = 1
) -> list[Figure]:
    """The regret of the first run's best peer, that of `adaptive`, and their ratio."""
    peers = {peer: regret.mean() for peer, regret in peer_regrets(scenario).items()}
    best = min(peers, key=peers.__getitem__)
    seeds = range(1, runs + 1)
    theirs = float(np.mean([peer_regret(best, scenario, seed) for seed in seeds]))
    ours = [scenario.regret(play(client, scenario, "adaptive", seed=seed)) for seed in seeds]
    regret, margin = mean_and_margin(np.mean(ours, axis=0))
    return [
        Figure(f"{scenario.name}: regret of the best peer, {best}", theirs),
        Figure(f"{scenario.name}: regret of adaptive", regret, margin=margin),
        Figure(f"{scenario.name}: adaptive over the best peer", regret / theirs, at_most),
    ]


def figures(client: Client) -> Iterator[Figure]:
    scenarios = [(make(), 1) for make in SYNTHETIC.values()]
    if trace := os.environ.get("K7_TRACE"):
        scenarios.append((trace_scenario(Path(trace)), _TRACE_RUNS))
    else:
        print("K7_TRACE is not set: the trace is left out, and so is the target for all six")
    ratios = []
    for scenario, runs in scenarios:
        measured = against_peers(client, scenario, at_most=0.85, runs=runs)
        ratios.append(measured[-1].value)
        yield from measured
    target = 0.5 if trace else None
    yield Figure(f"geometric mean over {len(ratios)}", geometric_mean(ratios), at_most=target)
