"""Choosing among rival models: each device votes, and may overrule the network: (6).

A device keeps its own posterior over the models, less 1/count so that zeros mean no opinion. The
network keeps the log posterior of "all devices but a few follow this model". A device's votes
telescope to the log of one bounded number, so traffic alone buys it no more than a few nats.
"""

import math

from app.kernel.jit import Floats, jitable

_DISSENT = 0.05  # the share of devices expected not to follow the network's model
_SWITCH_RATE = 1e-4  # per report, the chance that a device has come to follow another model
_HALVING = 5000.0  # switching lets a device vote again, so after so many packets its vote halves
_LEAD = 30.0  # nats: the most that a model may lag, so that it can come back


@jitable
def weigh(own: Floats, pool: Floats, weights: Floats) -> None:
    """Fill in each model's probability for this device."""
    even, top, total = 1 / len(own), -math.inf, 0.0
    for model in range(len(own)):
        top = max(top, pool[model])
    for model in range(len(own)):
        weights[model] = math.exp(pool[model] - top) if top - pool[model] < 9 else 0.0
        total += weights[model]
    followed, total = (1 - _DISSENT) / total, 0.0
    for model in range(len(own)):
        weights[model] = (followed * weights[model] + _DISSENT * even) * max(own[model] + even, 0)
        total += weights[model]
    for model in range(len(own)):
        weights[model] /= total


@jitable
def vote(own: Floats, pool: Floats, likelihoods: Floats, sent: float, influence: float) -> None:
    """`sent` is the device's packets so far."""
    even, total = 1 / len(own), 0.0
    for model in range(len(own)):
        total += (own[model] + even) * likelihoods[model]
    scale, weight = 1 / total, influence * _HALVING / (_HALVING + sent)
    floor = even * _DISSENT / (1 - _DISSENT)
    for model in range(len(own)):
        before = own[model] + even
        after = before * likelihoods[model] * scale
        gain = 2 * (after - before) / (after + before + 2 * floor)  # the log, while it is small
        if abs(gain) > 0.05:
            gain = math.log((after + floor) / (before + floor))
        pool[model] += weight * gain
        own[model] = (after - even) * (1 - _SWITCH_RATE)


@jitable
def merge_votes(pool: Floats, delta: Floats) -> None:
    top = -math.inf
    for model in range(len(pool)):
        pool[model] += delta[model]
        top = max(top, pool[model])
    for model in range(len(pool)):
        pool[model] = max(pool[model] - top, -_LEAD)
