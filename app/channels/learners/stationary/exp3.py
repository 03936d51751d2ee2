"""Exp3 (Auer, Cesa-Bianchi, Freund and Schapire, 2002), for channels that an adversary controls.

Departures from the paper:
- Weights are kept as logarithms, since plain ones overflow within a few thousand steps.
- Each decision carries its probability, so late feedback is weighted as it was drawn.
- A play that wasn't advised has no known probability. Its arm's share of all such plays stands
  in, which makes the arm's estimated gain their number times its delivery ratio among them.
- With costs, ack minus cost is rescaled to lie in [0, 1].

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="exp3", params={"gamma": 0.5}, seed=1)
>>> for _ in range(200):
...     channel = bandit.choose()
...     bandit.observe(channel, acks=channel == 12)
>>> [round(each, 2) for each in bandit.status()["probabilities"].values()]
[0.25, 0.75]
"""

import math
from typing import Any

import numpy as np
from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome
from app.channels.learners.selection import count_arms, weighted_index
from app.channels.learners.tally import Tally, add_trials, success_rate
from app.channels.state import DeviceArm, DeviceState, Layout
from app.kernel.jit import Floats, Mask, jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Float32


class Exp3Parameters(Parameters):
    gamma: float = Field(
        default=0.1, ge=1e-6, le=1, description="The share of plays that are spread evenly."
    )


class Arm(DeviceArm):
    unadvised: Tally
    log_weight: Float32


@jitable
def _dearest(network: Network[Exp3Parameters]) -> float:
    dearest = 0.0
    for arm in range(len(network.channels)):
        dearest = max(dearest, network.channels[arm].cost)
    return dearest


@jitable
def _gain(
    network: Network[Exp3Parameters], arm: int, delivery: float, dearest: float, arms: int
) -> float:
    """γ·r / K of line 7."""
    reward = (delivery - network.channels[arm].cost + dearest) / (1 + dearest)
    return float(network.params.gamma * reward / arms)


@jitable
def _fill_probabilities(
    network: Network[Exp3Parameters], device: Device[DeviceState, Arm], allowed: Mask, out: Floats
) -> None:
    unadvised, dearest, active = 0.0, _dearest(network), count_arms(network.active)
    for arm in range(len(allowed)):
        unadvised += device.arms[arm].unadvised.trials
    top, total = -math.inf, 0.0
    for arm in range(len(allowed)):
        if allowed[arm]:
            gain = _gain(network, arm, success_rate(device.arms[arm].unadvised), dearest, active)
            out[arm] = device.arms[arm].log_weight + unadvised * gain
            top = max(top, out[arm])
    for arm in range(len(allowed)):
        out[arm] = math.exp(out[arm] - top) if allowed[arm] else 0.0
        total += out[arm]
    gamma, arms = network.params.gamma, count_arms(allowed)
    for arm in range(len(allowed)):
        if allowed[arm]:
            out[arm] = (1 - gamma) * out[arm] / total + gamma / arms  # line 3


@jitable
def choose(
    network: Network[Exp3Parameters], device: Device[DeviceState, Arm], offer: Offer
) -> tuple[int, float]:
    _fill_probabilities(network, device, offer.allowed, offer.scores)
    arm = weighted_index(offer.scores, device.rng)
    return arm, offer.scores[arm]


@jitable
def learn(
    network: Network[Exp3Parameters], device: Device[DeviceState, Arm], outcome: Outcome
) -> None:
    row = device.arms[outcome.arm]
    if outcome.note == 0:
        add_trials(row.unadvised, outcome.plays, outcome.acks)
        return
    delivery = outcome.acks / outcome.plays
    gain = _gain(network, outcome.arm, delivery, _dearest(network), count_arms(network.active))
    row.log_weight += outcome.plays * gain / outcome.note  # lines 6 and 7
    # The leader stays at zero, where float32 is finest and where an added channel starts.
    excess = max(row.log_weight, 0.0)
    for arm in range(len(network.active)):
        device.arms[arm].log_weight -= excess


def status(
    network: Network[Exp3Parameters], device: Device[DeviceState, Arm], channels: list[int | str]
) -> dict[str, Any]:
    chances = np.zeros(len(channels))
    _fill_probabilities(network, device, network.active, chances)
    return {
        "probabilities": {
            str(channels[arm]): float(chances[arm]) for arm in np.flatnonzero(network.active)
        }
    }


EXP3 = Learner(
    choose,
    learn,
    parameters=Exp3Parameters,
    device=Layout(DeviceState, Arm),
    status=status,
)
