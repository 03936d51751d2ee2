"""Successive elimination (Even-Dar, Mannor and Mansour, 2006), to settle on one channel for good.

With probability 1 − δ the channel that is left is within ε of the best. Departures from the
slides' version:
- Arms take turns and are compared by their empirical means, as in the paper.
- The leader is never dropped: with ε > 0 the printed rule drops it too.
- Each arm has its own radius, since missing and bulk feedback make the counts differ.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12, 13], algorithm="successive-elimination", seed=1)
>>> for channel, acks in [(11, 20), (12, 180), (13, 170)]:
...     bandit.observe(channel, plays=200, acks=acks)
>>> bandit.status()
{'remaining': [12, 13], 'finished': False}
"""

import math
from typing import Any

import numpy as np
from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Shape
from app.channels.learners.selection import any_arm, best_arm, count_arms
from app.kernel.jit import Mask, jitable
from app.kernel.parameters import Parameters


class EliminationParameters(Parameters):
    epsilon: float = Field(
        default=0.05, ge=0, le=1, description="How far below the best the last channel may be."
    )
    delta: float = Field(default=0.05, ge=1e-12, lt=1, description="The chance that it is further.")


_EPSILON, _DELTA = range(2)
_NEXT_TURN = 0  # of `own`: 1 + the arm advised last
_DROPPED = 0  # of an arm's row


@jitable
def _remaining(network: Network, device: Device) -> Mask:
    """If the network has removed every arm that was left, all the others are back."""
    remaining = network.active.copy()
    for arm in range(len(remaining)):
        if device.arms[arm, _DROPPED] > 0:
            remaining[arm] = False
    return remaining if count_arms(remaining) > 0 else network.active.copy()


@jitable
def _value(network: Network, device: Device, arm: int) -> float:
    return float(device.acks[arm] / max(device.plays[arm], 1.0) - network.costs[arm])


@jitable
def _radius(plays: float, arms: int, delta: float) -> float:
    return math.sqrt(math.log(4 * arms * plays * plays / delta) / (2 * plays))


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    remaining, arms = _remaining(network, device), len(offer.allowed)
    start = int(device.own[_NEXT_TURN]) or any_arm(offer.allowed, device.rng)
    for step in range(arms):
        arm = (start + step) % arms
        if remaining[arm] and offer.allowed[arm]:
            device.own[_NEXT_TURN] = arm + 1
            return arm, 0.0
    for arm in range(arms):  # the request allows only dropped arms
        offer.scores[arm] = _value(network, device, arm)
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


@jitable
def learn(network: Network, device: Device, outcome: Outcome) -> None:
    tried, values = _remaining(network, device), np.empty(len(network.active))
    for arm in range(len(tried)):
        if tried[arm]:
            device.arms[arm, _DROPPED] = 0
        tried[arm] = tried[arm] and device.plays[arm] > 0
        values[arm] = _value(network, device, arm)
    leader = best_arm(values, tried, device.rng)
    if leader < 0:
        return
    arms, delta = count_arms(network.active), network.params[_DELTA]
    bar = values[leader] - _radius(device.plays[leader], arms, delta) + network.params[_EPSILON]
    for arm in range(len(tried)):
        rival = tried[arm] and arm != leader
        if rival and values[arm] + _radius(device.plays[arm], arms, delta) <= bar:  # line 5
            device.arms[arm, _DROPPED] = 1


def status(network: Network, device: Device, channels: list[int | str]) -> dict[str, Any]:
    remaining = [channels[arm] for arm in np.flatnonzero(_remaining(network, device))]
    return {"remaining": remaining, "finished": len(remaining) == 1}


SUCCESSIVE_ELIMINATION = Learner(
    choose,
    learn,
    parameters=EliminationParameters,
    shape=lambda parameters: Shape(own=1, per_arm=1),
    status=status,
)
