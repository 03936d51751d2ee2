"""The service against ADR, whose margin is tuned in hindsight to spend the same energy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from guardband_client import Client
from simulator_client.lorawan.adr import Adr
from simulator_client.lorawan.loop import PRESET, Outcome, World, run
from simulator_client.lorawan.policies import Bridged, Informed
from simulator_client.lorawan.replay import temporary_network
from simulator_client.report import Advance

MARGINS_DB = tuple(range(5, 26))
POLICIES = 3


class Comparison(NamedTuple):
    """Means over the worlds."""

    ours: Outcome
    informed: Outcome
    adr: Outcome  # by margin

    @property
    def tuned_adr_losses(self) -> float:
        return tuned_losses(self.adr, self.ours.millijoules[0])

    @property
    def ratio(self) -> float:
        return float(self.ours.lost[0] / self.tuned_adr_losses)


def compare(
    client: Client,
    worlds: Sequence[World],
    advance: Advance = lambda frames: None,
    **params: Any,
) -> Comparison:
    ours, informed, adr = [], [], []
    for world in worlds:
        with temporary_network(client, PRESET, **params) as network_id:
            bridged = Bridged(client.choose_channel_batch, network_id, world.devices)
            ours.append(run(world, bridged, advance))
        informed.append(run(world, Informed(world), advance))
        adr.append(run(world, Adr(MARGINS_DB, world.devices), advance))
    return Comparison(*map(mean_of, (ours, informed, adr)))


def mean_of(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(*np.mean(outcomes, axis=0))


def tuned_losses(sweep: Outcome, millijoules: float) -> float:
    """The least that any margin loses on no more energy, or any mix of two margins.

    Where even the thriftiest margin spends more, it is that margin's.

    >>> sweep = Outcome(np.array([90.0, 10, 20]), np.array([20.0, 40, 60]), *np.zeros((2, 3)))
    >>> [tuned_losses(sweep, energy) for energy in (10, 30, 70)]
    [90.0, 50.0, 10.0]
    """
    energy, lost = sweep.millijoules, sweep.lost
    budget = max(millijoules, energy.min())
    low, high = np.meshgrid(np.flatnonzero(energy <= budget), np.flatnonzero(energy > budget))
    share = (budget - energy[low]) / (energy[high] - energy[low])
    mixes = lost[low] + share * (lost[high] - lost[low])
    return float(mixes.min(initial=lost[energy <= budget].min()))
