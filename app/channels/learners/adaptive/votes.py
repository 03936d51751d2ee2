"""How `adaptive` picks among rival models: each device votes, and may overrule the network.

A device keeps its own posterior over the models, less 1/count so that zeros mean no opinion. The
network keeps the log posterior of "all devices but a few follow this model". A device's votes
telescope to the log of one bounded number, so traffic alone buys it no more than a few nats.
"""

import math

from app.kernel.jit import Floats, jitable

_DISSENT = 0.05  # the share of devices expected not to follow the network's model
_DOUBT = 1e-4  # per report, the chance that a device has come to follow another model
_TENURE = 5000.0  # doubt lets a device vote again, so after this many packets its say halves
_LEAD = 30.0  # nats: the most that a model may lag, so that it can come back


@jitable
def weigh(own: Floats, pool: Floats, news: Floats, first: int, end: int, weights: Floats) -> None:
    """Fill `weights[first:end]` with each model's probability for this device."""
    even, top, total = 1 / (end - first), -math.inf, 0.0
    for model in range(first, end):
        top = max(top, pool[model] + news[model])
    for model in range(first, end):
        lag = top - (pool[model] + news[model])
        weights[model] = math.exp(-lag) if lag < 9 else 0.0
        total += weights[model]
    followed, total = (1 - _DISSENT) / total, 0.0
    for model in range(first, end):
        weights[model] = (followed * weights[model] + _DISSENT * even) * (own[model] + even)
        total += weights[model]
    scale = 1 / total
    for model in range(first, end):
        weights[model] *= scale


@jitable
def vote(own: Floats, news: Floats, first: int, end: int, evidence: Floats, sent: float) -> None:
    """`evidence` is each model's likelihood, and `sent` the device's packets so far."""
    even, total = 1 / (end - first), 0.0
    for model in range(first, end):
        total += (own[model] + even) * evidence[model]
    scale, say = 1 / total, _TENURE / (_TENURE + sent)
    floor = even * _DISSENT / (1 - _DISSENT)
    for model in range(first, end):
        before = own[model] + even
        after = before * evidence[model] * scale
        gain = 2 * (after - before) / (after + before + 2 * floor)  # the log, while it is small
        if abs(gain) > 0.05:
            gain = math.log((after + floor) / (before + floor))
        news[model] += say * gain
        own[model] = (after - even) * (1 - _DOUBT)


@jitable
def merge_votes(pool: Floats, news: Floats, first: int, end: int) -> None:
    top = -math.inf
    for model in range(first, end):
        pool[model] += news[model]
        top = max(top, pool[model])
    for model in range(first, end):
        pool[model] = max(pool[model] - top, -_LEAD)
