"""Changes that hit many devices at once, which a network notices long before any one of them.

Page's (1954) CUSUM runs over all devices' reports. An alarm only moves the two models that heed
shocks, so false alarms, such as one erratic device could raise, just lose those models the vote.
"""

import math

from app.channels.learner import Outcome
from app.channels.learners.adaptive.runs import Three
from app.channels.learners.adaptive.state import (
    SHOCKS_ALL,
    SHOCKS_ONE,
    Member,
    Shared,
    State,
)
from app.kernel.jit import jitable

_THRESHOLD = 11.0  # nats
_SPARED = 0.1  # the share of links that a shock is expected to leave as they were


@jitable
def catch_up(device: Member, pool: Shared) -> None:
    """Tell a device of any shock since it was last heard from."""
    own = device.own
    if own.shocks != pool.shocks:
        own.shocks, own.since_shock = int(pool.shocks), 0.0
        for run in range(2):
            device.arms[own.last_arm].run_weights[SHOCKS_ONE, run] *= _SPARED
            for arm in range(len(device.arms)):
                device.arms[arm].run_weights[SHOCKS_ALL, run] *= _SPARED


@jitable
def listen(own: State, pool: Shared, outcome: Outcome, fits: Three, unshaken: float) -> None:
    """`unshaken` is the outcome's likelihood if there has been no new shock."""
    own.last_arm = outcome.arm
    own.since_shock += outcome.plays
    odds = _SPARED + (1 - _SPARED) * fits[2] / unshaken
    pool.cusum = max(pool.cusum + min(math.log(odds), _THRESHOLD / 4), 0.0)
    if pool.cusum > _THRESHOLD:
        pool.shocks, pool.cusum = pool.shocks + 1, 0.0


@jitable
def merge(pool: Shared, delta: Shared) -> None:
    pool.shocks += delta.shocks
    pool.cusum = min(max(pool.cusum + delta.cusum, 0.0), _THRESHOLD)
