"""When did the channels last switch? The posterior that `sts` and `stsba` share.

Each expert stands for one time of the last switch, and has a weight and a tally per arm of what
came after it. A bulk report is one step: no switch falls inside it.
"""

import math

import numpy as np
from pydantic import Field

from app.channels.learner import Device, Network, Outcome, Shape
from app.channels.learners.tally import SUCCESSES, TALLY, TRIALS, add_trials
from app.kernel.draws import beta, uniform
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters

EXPERTS = 32
SHAPE = Shape(own=EXPERTS, per_arm=EXPERTS * TALLY)  # `own` holds the weights; 0 is a vacancy


class SwitchParameters(Parameters):
    switch_rate: float = Field(
        default=0.001, ge=1e-12, lt=1, description="h: the chance of a switch at each report."
    )


_SWITCH_RATE = 0


@jitable
def tallies(device: Device) -> Floats:
    """By arm and expert."""
    return device.arms.reshape((len(device.arms), EXPERTS, TALLY))


@jitable
def weights(device: Device) -> Floats:
    """They may sum to a little less than 1. A new device gets its first expert here."""
    for expert in range(EXPERTS):
        if device.own[expert] > 0:
            return device.own
    device.own[0] = 1
    return device.own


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
def _log_gamma(x: float) -> float:
    """Stirling's series at x + 3, within 1e-6 for x ≥ 1. `math.lgamma` differs once compiled."""
    y = x + 3
    series = (y - 0.5) * math.log(y) - y + 1 / (12 * y) - 1 / (360 * y * y * y)
    return series + 0.5 * math.log(2 * math.pi) - math.log(x * (x + 1) * (x + 2))


@jitable
def _log_beta(a: float, b: float) -> float:
    return _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)


@jitable
def _log_likelihood(tally: Floats, outcome: Outcome) -> float:
    a, b = 1 + tally[SUCCESSES], 1 + tally[TRIALS] - tally[SUCCESSES]
    if outcome.plays == 1:
        return math.log((a if outcome.acks > 0 else b) / (a + b))
    return _log_beta(a + outcome.acks, b + outcome.plays - outcome.acks) - _log_beta(a, b)


@jitable
def learn(network: Network, device: Device, outcome: Outcome) -> None:
    """w ← (1 − h)·w·L / Σ w·L, then a fresh expert of weight h, and the lightest makes room."""
    weight, seen, rate = weights(device), tallies(device), network.params[_SWITCH_RATE]
    top, total, lightest = -math.inf, 0.0, 0
    for expert in range(EXPERTS):  # by logarithms, since L underflows on a bulk report
        if weight[expert] > 0:
            tally = seen[outcome.arm, expert]
            weight[expert] = math.log(weight[expert]) + _log_likelihood(tally, outcome)
            top = max(top, weight[expert])
            add_trials(tally, outcome.plays, outcome.acks)
        else:
            weight[expert] = -math.inf
    for expert in range(EXPERTS):
        weight[expert] = math.exp(weight[expert] - top)
        total += weight[expert]
    for expert in range(EXPERTS):
        weight[expert] *= (1 - rate) / total
        if weight[expert] < weight[lightest]:
            lightest = expert
    if weight[lightest] < rate:
        weight[lightest] = rate
        for arm in range(len(network.active)):
            seen[arm, lightest, TRIALS] = seen[arm, lightest, SUCCESSES] = 0


def belief(network: Network, device: Device) -> tuple[Floats, Floats]:
    """The Beta with the mean and variance of the experts' mixture."""
    share = weights(device) / device.own.sum()
    a, count = tallies(device)[..., SUCCESSES] + 1, tallies(device)[..., TRIALS] + 2
    mean = (a / count) @ share
    square = (a * (a + 1) / (count * (count + 1))) @ share
    strength = (mean - square) / np.maximum(square - mean * mean, 1e-15)
    return mean * strength, (1 - mean) * strength
