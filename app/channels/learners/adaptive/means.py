"""The means that `adaptive` centres its priors on: the network's, each channel's, each device's.

They are means over links and not over packets: a device's packets on a channel count for less as
it comes to know that channel, and never for much more than the prior's strength between
changes. So favourite channels don't look better than they are.
"""

import math

from app.channels.learner import Pool
from app.channels.learners.adaptive.runs import Runs, Three
from app.channels.learners.adaptive.state import (
    Shared,
    SharedArm,
    State,
)
from app.kernel.jit import jitable

_EDGE = 0.005  # no mean is nearer than this to 0 or 1
_LEVEL_MEMORY = 100.0
_CHATTY = 2.0  # a device counts in full up to this many times the others' mean packets
_PENDING_DISCOUNT = (
    5.0  # so at most 0.3 on a channel that nobody has tried, and nothing on a known one
)
_NEWCOMER = 20.0  # a device's level informs the network's until it has about this much weight

# A channel's mean fades with the network's evidence per channel, so that it is tried again. It
# fades more slowly the longer it has held, and starts over when it strays from its mean of late.
_MEMORY = 200.0
_SHORTEST_MEMORY = 30.0
_LONGEST_MEMORY = 1000.0
_CALM_GAIN = 0.5
_LATE_MEMORY = 50.0
_ALARM = 6.0  # a squared number of standard errors
_HALVING_JUMP = 0.005  # the squared jump that halves a channel's memory


@jitable
def anchored(total: float, weight: float, anchor: float, pull: float) -> float:
    """A mean, drawn toward `anchor` with the weight `pull`."""
    return min(max((total + pull * anchor) / (weight + pull), _EDGE), 1 - _EDGE)


@jitable
def prior_evidence(
    runs: Runs, shares: Three, fits: Three, prior: tuple[float, float], plays: float, acks: float
) -> tuple[float, float]:
    """What an outcome says of the prior's mean, as a weight and a weighted value.

    It is one step of Fisher scoring, which the choice of channel doesn't bias.
    """
    mean, strength = prior
    total = shares[0] * fits[0] + shares[1] * fits[1] + shares[2] * fits[2]
    weight, value = 0.0, 0.0
    for run in range(3):
        known = strength + runs[run][0]
        reliance = strength / known
        surprise = acks / plays - (strength * mean + runs[run][1]) / known
        part = shares[run] * fits[run] / total * reliance * plays * (known + 1) / (known + plays)
        weight += part * reliance
        value += part * (reliance * mean + surprise)
    return weight, value


@jitable
def influence(pool: Pool[Shared, SharedArm], sent: float) -> float:
    """How much a device's evidence counts, which is less if it has sent far more than others."""
    everyone = 0.0
    for arm in range(len(pool.arms)):
        everyone += pool.arms[arm].plays
    usual = max(everyone - sent, 0.0) / max(pool.own.devices - 1, 1.0)
    return float(min(_CHATTY * (usual + 1) / sent, 1.0))


@jitable
def already_asked(row: SharedArm, plays: float) -> float:
    """The part of a channel's promise that other devices' recent choices will soon settle.

    Without it, everyone who asks before their outcomes come would try the same unknown channel.
    """
    known = row.mean_weight + 4
    asked = row.choices
    return float(
        _PENDING_DISCOUNT * asked / ((asked + known) * known * known * (1 + plays) * (1 + plays))
    )


@jitable
def learn_level(own: State, pool: Shared, weight: float, value: float, expected: float) -> None:
    novelty = _NEWCOMER / (_NEWCOMER + own.level_weight + weight)
    pool.level_weight += novelty * weight
    pool.level_sum += novelty * value
    kept = _LEVEL_MEMORY / (_LEVEL_MEMORY + weight)
    own.level_weight = (own.level_weight + weight) * kept
    own.level_sum = (own.level_sum + value) * kept
    own.level_expected = (own.level_expected + weight * expected) * kept


@jitable
def merge(pool: Pool[Shared, SharedArm], delta: Pool[Shared, SharedArm]) -> None:
    own, fresh = pool.own, 0.0
    for arm in range(len(pool.arms)):
        fresh += delta.arms[arm].mean_weight / len(pool.arms)
    usual = math.exp(-fresh / _MEMORY)
    own.level_weight = own.level_weight * usual + delta.own.level_weight
    own.level_sum = own.level_sum * usual + delta.own.level_sum
    for arm in range(len(pool.arms)):
        row, added = pool.arms[arm], delta.arms[arm]
        memory = min(_MEMORY + row.extra_memory + _CALM_GAIN * fresh, _LONGEST_MEMORY)
        weight, value = added.mean_weight, added.mean_sum
        faded = memory / (memory + fresh)
        kept = min(usual, faded) * _LATE_MEMORY / (_LATE_MEMORY + weight)
        late = row.late_weight = row.late_weight * kept + weight
        late_sum = row.late_sum = row.late_sum * kept + value
        whole = row.mean_weight = row.mean_weight * faded + weight
        whole_sum = row.mean_sum = row.mean_sum * faded + value
        if late > 1 and whole > late + 1:
            mean, jump = anchored(whole_sum, whole, 0.5, 8.0), late_sum / late - whole_sum / whole
            if jump * jump > _ALARM * mean * (1 - mean) * (1 / late - 1 / whole):
                row.mean_weight, row.mean_sum = late, late_sum
                memory = max(memory / (1 + jump * jump / _HALVING_JUMP), _SHORTEST_MEMORY)
        row.extra_memory = memory - _MEMORY
