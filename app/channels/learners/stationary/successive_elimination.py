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

from app.channels.learner import Device, Learner, Network, Offer, Outcome
from app.channels.learners.selection import any_arm, best_arm, count_arms
from app.channels.state import DeviceArm, DeviceState, Layout
from app.kernel.draws import uniform
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Int32


class EliminationParameters(Parameters):
    epsilon: float = Field(
        default=0.05, ge=0, le=1, description="How far below the best the last channel may be."
    )
    delta: float = Field(default=0.05, ge=1e-12, lt=1, description="The chance that it is further.")


class State(DeviceState):
    next_turn: Int32  # 1 + the arm advised last


class Arm(DeviceArm):
    dropped: bool


@jitable
def _all_dropped(network: Network[EliminationParameters], device: Device[State, Arm]) -> bool:
    """If the network has removed every arm that was left, all the others are back."""
    dropped = True
    for arm in range(len(device.arms)):
        dropped &= device.arms[arm].dropped or not network.active[arm]
    return dropped


@jitable
def _value(network: Network[EliminationParameters], device: Device[State, Arm], arm: int) -> float:
    return float(
        device.arms[arm].acks / max(device.arms[arm].plays, 1.0) - network.channels[arm].cost
    )


@jitable
def _radius(plays: float, arms: int, delta: float) -> float:
    return math.sqrt(math.log(4 * arms * plays * plays / delta) / (2 * plays))


@jitable
def choose(
    network: Network[EliminationParameters], device: Device[State, Arm], offer: Offer
) -> tuple[int, float]:
    all_back, arms = _all_dropped(network, device), len(offer.allowed)
    start = device.own.next_turn or any_arm(offer.allowed, device.rng)
    for step in range(arms):
        arm = (start + step) % arms
        if offer.allowed[arm] and (all_back or not device.arms[arm].dropped):
            device.own.next_turn = arm + 1
            return arm, 0.0
    for arm in range(arms):  # the request allows only dropped arms
        offer.scores[arm] = _value(network, device, arm)
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


@jitable
def learn(
    network: Network[EliminationParameters], device: Device[State, Arm], outcome: Outcome
) -> None:
    all_back, leader, best = _all_dropped(network, device), -1, -math.inf
    for arm in range(len(device.arms)):
        row = device.arms[arm]
        if network.active[arm] and (all_back or not row.dropped):
            row.dropped = False
            value = _value(network, device, arm) + 1e-12 * uniform(device.rng)  # breaks ties
            if row.plays > 0 and value > best:
                leader, best = arm, value
    if leader < 0:
        return
    arms, delta = count_arms(network.active), network.params.delta
    bar = best - _radius(device.arms[leader].plays, arms, delta) + network.params.epsilon
    for arm in range(len(device.arms)):
        row = device.arms[arm]
        if network.active[arm] and row.plays > 0 and arm != leader:  # line 5
            row.dropped |= _value(network, device, arm) + _radius(row.plays, arms, delta) <= bar


def status(
    network: Network[EliminationParameters], device: Device[State, Arm], channels: list[int | str]
) -> dict[str, Any]:
    active = np.flatnonzero(network.active).tolist()
    left = [arm for arm in active if not device.arms[arm].dropped]
    remaining = [channels[arm] for arm in left or active]
    return {"remaining": remaining, "finished": len(remaining) == 1}


SUCCESSIVE_ELIMINATION = Learner(
    choose,
    learn,
    parameters=EliminationParameters,
    device=Layout(State, Arm),
    status=status,
)
