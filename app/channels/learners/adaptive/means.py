"""The means that `adaptive` centres its priors on: the network's, each channel's, each device's.

They are means over links and not over packets: a device's packets on a channel count for less as
it comes to know that channel, and never for much more than the prior's strength between
changes. So favourite channels don't look better than they are.
"""

import math

from app.channels.learners.adaptive.layout import (
    CALM,
    CHOICES,
    DEVICES,
    LATE_SUM,
    LATE_WEIGHT,
    LEVEL_EXPECTED,
    LEVEL_SUM,
    LEVEL_WEIGHT,
    MEAN_SUM,
    MEAN_WEIGHT,
)
from app.channels.learners.adaptive.runs import Runs, Three
from app.kernel.jit import Floats, jitable

_EDGE = 0.005  # no mean is nearer than this to 0 or 1
_LEVEL_MEMORY = 100.0
_CHATTY = 2.0  # a device counts in full up to this many times the others' mean packets
_HERD = 5.0  # so at most 0.3 on a channel that nobody has tried, and nothing on a known one
_NEWCOMER = 20.0  # a device's level informs the network's until it has about this much weight

# A channel's mean fades with the network's evidence per channel, so that it is tried again. It
# fades more slowly the longer it has held, and starts over when it strays from its mean of late.
_MEMORY = 200.0
_SHORTEST_MEMORY = 30.0
_LONGEST_MEMORY = 1000.0
_CALM_GAIN = 0.5
_LATE_MEMORY = 50.0
_ALARM = 6.0  # a squared number of standard errors
_STARTLE = 0.005  # the squared jump that halves a channel's memory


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
def voice(pool: Floats, news: Floats, sent: float, everyone: float) -> float:
    """How much a device's evidence counts, which is less if it has sent far more than others."""
    usual = max(everyone - sent, 0.0) / max(pool[DEVICES] + news[DEVICES] - 1, 1.0)
    return float(min(_CHATTY * (usual + 1) / sent, 1.0))


@jitable
def already_asked(pool: Floats, news: Floats, arm: int, plays: float) -> float:
    """The part of a channel's promise that other devices' recent choices will soon settle.

    Without it, everyone who asks before their outcomes come would try the same unknown channel.
    """
    known = pool[arm, MEAN_WEIGHT] + news[arm, MEAN_WEIGHT] + 4
    asked = pool[arm, CHOICES] + news[arm, CHOICES]
    return float(_HERD * asked / ((asked + known) * known * known * (1 + plays) * (1 + plays)))


@jitable
def learn_level(own: Floats, news: Floats, weight: float, value: float, expected: float) -> None:
    novelty = _NEWCOMER / (_NEWCOMER + own[LEVEL_WEIGHT] + weight)
    news[LEVEL_WEIGHT] += novelty * weight
    news[LEVEL_SUM] += novelty * value
    kept = _LEVEL_MEMORY / (_LEVEL_MEMORY + weight)
    own[LEVEL_WEIGHT] = (own[LEVEL_WEIGHT] + weight) * kept
    own[LEVEL_SUM] = (own[LEVEL_SUM] + value) * kept
    own[LEVEL_EXPECTED] = (own[LEVEL_EXPECTED] + weight * expected) * kept


@jitable
def merge_means(own: Floats, arms: Floats, news_own: Floats, news_arms: Floats) -> None:
    own[DEVICES] += news_own[DEVICES]
    fresh = 0.0
    for arm in range(len(arms)):
        fresh += news_arms[arm, MEAN_WEIGHT] / len(arms)
    usual = math.exp(-fresh / _MEMORY)
    for column in (LEVEL_WEIGHT, LEVEL_SUM):
        own[column] = own[column] * usual + news_own[column]
    for arm in range(len(arms)):
        memory = min(_MEMORY + arms[arm, CALM] + _CALM_GAIN * fresh, _LONGEST_MEMORY)
        weight, value = news_arms[arm, MEAN_WEIGHT], news_arms[arm, MEAN_SUM]
        faded = memory / (memory + fresh)
        kept = min(usual, faded) * _LATE_MEMORY / (_LATE_MEMORY + weight)
        late = arms[arm, LATE_WEIGHT] = arms[arm, LATE_WEIGHT] * kept + weight
        late_sum = arms[arm, LATE_SUM] = arms[arm, LATE_SUM] * kept + value
        whole = arms[arm, MEAN_WEIGHT] = arms[arm, MEAN_WEIGHT] * faded + weight
        whole_sum = arms[arm, MEAN_SUM] = arms[arm, MEAN_SUM] * faded + value
        if late > 1 and whole > late + 1:
            mean, jump = anchored(whole_sum, whole, 0.5, 8.0), late_sum / late - whole_sum / whole
            if jump * jump > _ALARM * mean * (1 - mean) * (1 / late - 1 / whole):
                arms[arm, MEAN_WEIGHT], arms[arm, MEAN_SUM] = late, late_sum
                memory = max(memory / (1 + jump * jump / _STARTLE), _SHORTEST_MEMORY)
        arms[arm, CALM] = memory - _MEMORY
