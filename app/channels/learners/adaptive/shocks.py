"""Changes that hit many devices at once, which a network notices long before any one of them.

Page's (1954) CUSUM runs over all devices' reports. An alarm only moves the two models that heed
shocks, so false alarms, such as one erratic device could raise, just lose those models the vote.
"""

import math

from app.channels.learners.adaptive.layout import (
    LAST_ARM,
    RUN_WEIGHTS,
    SHAKES_ALL,
    SHAKES_ONE,
    SHOCKS,
    SINCE_SHOCK,
    TREMOR,
)
from app.channels.learners.adaptive.runs import Three
from app.kernel.jit import Floats, jitable

_THRESHOLD = 11.0  # nats
_SPARED = 0.1  # the share of links that a shock is expected to leave as they were
_COUNTED = 1 << 20  # a device's float32 holds the count of shocks modulo this


@jitable
def catch_up(own: Floats, arms: Floats, pool: Floats, news: Floats) -> None:
    """Tell a device of any shock since it was last heard from."""
    shocks = int(pool[SHOCKS] + news[SHOCKS]) % _COUNTED
    if own[SHOCKS] != shocks:
        own[SHOCKS], own[SINCE_SHOCK] = shocks, 0.0
        for run in range(2):
            arms[int(own[LAST_ARM]), RUN_WEIGHTS + 2 * SHAKES_ONE + run] *= _SPARED
            for arm in range(len(arms)):
                arms[arm, RUN_WEIGHTS + 2 * SHAKES_ALL + run] *= _SPARED


@jitable
def listen(
    own: Floats, pool: Floats, news: Floats, arm: int, plays: float, fits: Three, unshaken: float
) -> None:
    """`unshaken` is the outcome's likelihood if there has been no new shock."""
    own[LAST_ARM] = arm
    own[SINCE_SHOCK] += plays
    odds = _SPARED + (1 - _SPARED) * fits[2] / unshaken
    tremor = max(pool[TREMOR] + news[TREMOR] + min(math.log(odds), _THRESHOLD / 4), 0.0)
    if tremor > _THRESHOLD:
        news[SHOCKS] += 1
        tremor = 0.0
    news[TREMOR] = tremor - pool[TREMOR]


@jitable
def merge_shocks(pool: Floats, news: Floats) -> None:
    pool[SHOCKS] += news[SHOCKS]
    pool[TREMOR] = min(max(pool[TREMOR] + news[TREMOR], 0.0), _THRESHOLD)
