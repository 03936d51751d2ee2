"""`adaptive` against the best of River's and SMPyBandits' policies, on six scenarios.

The sixth is the Grenoble trace: give the path of `grenoble.k7.gz` in the variable K7_TRACE.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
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

SEEDS = (1, 2, 3)


def against_peers(client: Client, draws: Sequence[Scenario], at_most: float) -> Figure:
    """`adaptive`'s regret over that of the first draw's best peer. Each draw has its own luck."""
    peers = {peer: regret.mean() for peer, regret in peer_regrets(draws[0]).items()}
    best, runs = min(peers, key=peers.__getitem__), list(enumerate(draws, start=1))
    theirs = float(np.mean([peer_regret(best, each, seed) for seed, each in runs]))
    ours = [each.regret(play(client, each, "adaptive", seed=seed)) for seed, each in runs]
    regret, margin = mean_and_margin(np.concatenate(ours))
    name = f"{draws[0].name}: {regret:.1f} ± {margin:.1f} over {theirs:.1f} of {best}"
    return Figure(name, regret / theirs, at_most)


def with_mean(ratios: Iterable[Figure], at_most: float) -> Iterator[Figure]:
    values = []
    for ratio in ratios:
        values.append(ratio.value)
        yield ratio
    yield Figure(f"geometric mean of the {len(values)}", geometric_mean(values), at_most)


def figures(client: Client) -> Iterator[Figure]:
    scenarios = [[make(seed) for seed in SEEDS] for make in SYNTHETIC.values()]
    if trace := os.environ.get("K7_TRACE"):
        scenarios.append([trace_scenario(Path(trace))] * len(SEEDS))
    else:
        print("K7_TRACE is not set: the trace is left out, and counts as 0.8 in the mean's bound")
    ratios = (against_peers(client, draws, at_most=0.85) for draws in scenarios)
    yield from with_mean(ratios, 0.48 if trace else round((0.48**6 / 0.8) ** (1 / 5), 3))
