"""When did the channels last switch? The posterior that `sts` and `stsba` share.

Each expert stands for one time of the last switch, and has a weight and a tally per arm of what
came after it. A bulk report is one step: no switch falls inside it.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome, match_moments
from app.channels.learners.confidence import log_beta
from app.channels.learners.tally import Tally, add_trials
from app.channels.state import DeviceArm, DeviceState, Layout
from app.kernel.draws import beta, uniform
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Record, Rows

EXPERTS = 32


class SwitchParameters(Parameters):
    switch_rate: float = Field(
        default=0.001, ge=1e-12, lt=1, description="h: the chance of a switch at each report."
    )


class State(DeviceState):
    weights: Annotated[Floats, np.float32, EXPERTS]  # 0 is a vacancy


class Arm(DeviceArm):
    seen: Annotated[Rows[Tally], Tally, EXPERTS]


class Scratch(Record):
    posterior: Annotated[Floats, np.float64, EXPERTS]


Experts = Device[State, Arm]


@jitable
def weights(device: Experts) -> Floats:
    """They may sum to a little less than 1. A new device gets its first expert here."""
    weight = device.own.weights
    for expert in range(EXPERTS):
        if weight[expert] > 0:
            return weight
    weight[0] = 1
    return weight


@jitable
def draw(rng: Floats, trials: float, acks: float) -> float:
    """From a tally's posterior. Most are empty or one-sided, where the Beta has a quick inverse."""
    if trials == 0:
        return uniform(rng)
    if 0 < acks < trials:
        return beta(rng, 1 + acks, 1 + trials - acks)
    root = math.exp(math.log(uniform(rng)) / (1 + trials))
    return root if acks > 0 else 1 - root


@jitable
def _log_likelihood(tally: Tally, outcome: Outcome) -> float:
    a, b = 1.0 + tally.successes, 1.0 + tally.trials - tally.successes
    if outcome.plays == 1:
        return math.log((a if outcome.acks > 0 else b) / (a + b))
    return log_beta(a + outcome.acks, b + outcome.plays - outcome.acks) - log_beta(a, b)


@jitable
def learn(network: Network[SwitchParameters], device: Experts, outcome: Outcome) -> None:
    """w ← (1 − h)·w·L / Σ w·L, then a fresh expert of weight h, and the lightest makes room."""
    weight, posterior, rate = weights(device), network.scratch.posterior, network.params.switch_rate
    top, total, lightest = -math.inf, 0.0, 0
    for expert in range(EXPERTS):  # by logarithms, since L underflows on a bulk report
        posterior[expert] = -math.inf
        if weight[expert] > 0:
            tally = device.arms[outcome.arm].seen[expert]
            posterior[expert] = math.log(weight[expert]) + _log_likelihood(tally, outcome)
            top = max(top, posterior[expert])
            add_trials(tally, outcome.plays, outcome.acks)
    for expert in range(EXPERTS):
        posterior[expert] = math.exp(posterior[expert] - top)
        total += posterior[expert]
    for expert in range(EXPERTS):
        weight[expert] = (1 - rate) * posterior[expert] / total
        if weight[expert] < weight[lightest]:
            lightest = expert
    if weight[lightest] < rate:
        weight[lightest] = rate
        for arm in range(len(device.arms)):
            fresh = device.arms[arm].seen[lightest]
            fresh.trials = fresh.successes = 0


@jitable
def believe(network: Network, device: Experts) -> None:
    """The Beta with the mean and variance of the experts' mixture."""
    weight = weights(device)
    for arm in range(len(device.arms)):
        total, mean, square = 0.0, 0.0, 0.0
        for expert in range(EXPERTS):
            tally = device.arms[arm].seen[expert]
            a, count = tally.successes + 1.0, tally.trials + 2.0
            total += weight[expert]
            mean += weight[expert] * a / count
            square += weight[expert] * a * (a + 1) / (count * (count + 1))
        mean /= total
        match_moments(network.beliefs[arm], mean, max(square / total - mean * mean, 1e-15))


def learner(choose: Callable[[Any, Experts, Offer], tuple[int, float]]) -> Learner:
    layout = Layout(State, Arm)
    return Learner(
        choose, learn, believe, parameters=SwitchParameters, device=layout, scratch=Scratch
    )
