"""Whether a channel gets worse as more of the network is sent to it, and by how much.

With g packets a slot, a channel that takes a share s of them delivers θ·exp(−g·s), so one more
packet on it costs the others g·s of its own delivery ratio. Charging that toll (Pigou's) leads
selfish choices to the best central assignment. g is the slope of delivery against share within
each channel. Where devices don't collide there is no slope, and no toll.
"""

import math

from app.channels.learners.adaptive.layout import (
    CHOICES,
    CROWDING_SUM,
    CROWDING_WEIGHT,
    LOAD_ACKS,
    LOAD_SHARE,
    LOAD_WEIGHT,
)
from app.kernel.jit import Floats, jitable

# The standard errors that a slope must exceed. A lucky channel draws devices and then disappoints,
# which looks like crowding.
_SCEPTICISM = 3.5
_CHOICE_MEMORY = 3.0  # per channel
_LOAD_MEMORY = 1000.0  # per channel
_SLOPE_MEMORY = 50000.0


@jitable
def offered_load(pool: Floats, news: Floats) -> float:
    weight = pool[CROWDING_WEIGHT] + news[CROWDING_WEIGHT] + 0.5
    slope = (pool[CROWDING_SUM] + news[CROWDING_SUM]) / weight
    noise = _SCEPTICISM * _SCEPTICISM * 0.25 / weight
    return (slope - noise / slope) if slope > math.sqrt(noise) else 0.0


@jitable
def recent_choices(pool: Floats, news: Floats, arm: int) -> float:
    return float(pool[arm, CHOICES] + news[arm, CHOICES] + 1)


@jitable
def learn_crowding(
    pool: Floats, news: Floats, news_own: Floats, arm: int, share: float, weight: float, acks: float
) -> None:
    """One step of Welford's regression. `share` is the arm's when it was chosen."""
    earlier = pool[arm, LOAD_WEIGHT] + news[arm, LOAD_WEIGHT]
    if earlier > 1e-6:
        excess = share - (pool[arm, LOAD_SHARE] + news[arm, LOAD_SHARE]) / earlier
        usual = min(max((pool[arm, LOAD_ACKS] + news[arm, LOAD_ACKS]) / earlier, 0.0), 1.0)
        leverage = excess * earlier / (earlier + weight)
        news_own[CROWDING_SUM] += leverage * (weight * usual - acks)
        news_own[CROWDING_WEIGHT] += leverage * excess * weight * usual
    news[arm, LOAD_WEIGHT] += weight
    news[arm, LOAD_SHARE] += weight * share
    news[arm, LOAD_ACKS] += acks


@jitable
def merge_crowding(own: Floats, arms: Floats, news_own: Floats, news_arms: Floats) -> None:
    chosen, heard = 0.0, 0.0
    for arm in range(len(arms)):
        chosen += news_arms[arm, CHOICES]
        heard += news_arms[arm, LOAD_WEIGHT]
    choices_kept = 1 / (1 + chosen / (_CHOICE_MEMORY * len(arms)))
    load_kept = math.exp(-heard / (_LOAD_MEMORY * len(arms)))
    for arm in range(len(arms)):
        arms[arm, CHOICES] = (arms[arm, CHOICES] + news_arms[arm, CHOICES]) * choices_kept
        for column in (LOAD_WEIGHT, LOAD_SHARE, LOAD_ACKS):
            arms[arm, column] = arms[arm, column] * load_kept + news_arms[arm, column]
    for column in (CROWDING_WEIGHT, CROWDING_SUM):
        own[column] = own[column] * math.exp(-heard / _SLOPE_MEMORY) + news_own[column]
