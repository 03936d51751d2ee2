"""The means that `adaptive` centres its priors on: the network's, each channel's, each device's.

They are means over links and not over packets: a device's packets on a channel count for less as
it comes to know that channel, and never for much more than the prior's strength between
changes. So favourite channels don't look better than they are.
"""

import math

from app.channels.learner import Pool
from app.channels.learners.adaptive.runs import Runs, Three, mixed
from app.channels.learners.adaptive.state import Shared, SharedArm, State
from app.channels.learners.confidence import change_nats
from app.kernel.jit import jitable

_EDGE = 0.005  # no mean is nearer than this to 0 or 1
_LEVEL_MEMORY = 100.0  # packets' worth, so that a device that has moved finds its new level
_FULL_WEIGHT_RATIO = 2.0  # a device counts in full up to this many times the others' mean packets

# A channel's mean fades with the network's evidence per channel, so that it is tried again. It
# fades more slowly the longer it has held, and starts over when the channel changes.
_MEMORY = 200.0
_SHORTEST_MEMORY = 30.0
_LONGEST_MEMORY = 1000.0
_MEMORY_GAIN = 0.5
_ALARM = 6.0  # nats
_ALARM_WEIGHT = 16.0  # the weight that it takes too: more than one odd device can give
_HALVING_JUMP = 0.005  # the squared jump that halves a channel's memory


@jitable
def anchored(total: float, weight: float, anchor: float, pull: float) -> float:
    """A mean, drawn toward `anchor` with the weight `pull`."""
    return min(max((total + pull * anchor) / (weight + pull), _EDGE), 1 - _EDGE)


@jitable
def prior_evidence(
    runs: Runs, shares: Three, fits: Three, prior: tuple[float, float], plays: float, acks: float
) -> tuple[float, float]:
    """(7): what an outcome says of the prior's mean, as a weight and a weighted value.

    It is one step of Fisher scoring, which the choice of channel doesn't bias.
    """
    mean, strength = prior
    total = mixed(shares, fits)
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
    """(8): how much a device's evidence counts; less if it has sent far more than others."""
    everyone = 0.0
    for arm in range(len(pool.arms)):
        everyone += pool.arms[arm].plays
    usual = max(everyone - sent, 0.0) / max(pool.own.devices - 1, 1.0)
    return float(min(_FULL_WEIGHT_RATIO * (usual + 1) / sent, 1.0) ** 2)


@jitable
def learn_level(
    own: State, pool: Shared, influence: float, weight: float, value: float, expected: float
) -> None:
    pool.level_weight += influence * weight
    pool.level_sum += influence * value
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
        memory = min(_MEMORY + row.extra_memory + _MEMORY_GAIN * fresh, _LONGEST_MEMORY)
        weight, value = added.mean_weight, added.mean_sum
        faded = memory / (memory + fresh)
        whole, whole_sum = row.mean_weight * faded + weight, row.mean_sum * faded + value
        if weight > 0:
            new, new_sum = row.suspect_weight * faded + weight, row.suspect_sum * faded + value
            old = max(whole - new, 1e-9)
            before, since = anchored(whole_sum - new_sum, old, 0, 0), anchored(new_sum, new, 0, 0)
            changed = change_nats(old, before * old, new, since * new)
            alarm = changed > _ALARM and new > _ALARM_WEIGHT
            if alarm:
                whole, whole_sum = new, new_sum
                memory = max(memory / (1 + (since - before) ** 2 / _HALVING_JUMP), _SHORTEST_MEMORY)
            pending = changed > 1e-6 and not alarm
            row.suspect_weight, row.suspect_sum = pending * new, pending * new_sum
        row.mean_weight, row.mean_sum = whole, whole_sum
        row.extra_memory = memory - _MEMORY
