"""Whether a channel gets worse as more of the network is sent to it, and by how much.

With g packets a slot, a channel that takes a share s of them delivers θ·exp(−g·s), so one more
packet on it costs the others g·s of its own delivery ratio. Charging that toll (Pigou's) leads
selfish choices to the best central assignment. g is the slope of delivery against share within
each channel. Where devices don't collide there is no slope, and no toll.
"""

import math

from app.channels.learner import Pool
from app.channels.learners.adaptive.state import Shared, SharedArm
from app.kernel.jit import jitable

# The standard errors that a slope must exceed. A lucky channel draws devices and then disappoints,
# which looks like crowding.
_SIGNIFICANCE = 3.5
_CHOICE_MEMORY = 3.0  # per channel
_LOAD_MEMORY = 1000.0  # per channel
_SLOPE_MEMORY = 50000.0


@jitable
def offered_load(pool: Shared) -> float:
    """g of (14)."""
    weight = pool.crowding_weight + 0.5
    slope = pool.crowding_sum / weight
    noise = _SIGNIFICANCE * _SIGNIFICANCE * 0.25 / weight
    return (slope - noise / slope) if slope > math.sqrt(noise) else 0.0


@jitable
def learn(pool: Shared, row: SharedArm, share: float, weight: float, acks: float) -> None:
    """One step of Welford's regression. `share` is the arm's when it was chosen."""
    earlier = row.load_weight
    if earlier > 1e-6:
        excess = share - row.load_share / earlier
        usual = min(max(row.load_acks / earlier, 0.0), 1.0)
        leverage = excess * earlier / (earlier + weight)
        pool.crowding_sum += leverage * (weight * usual - acks)
        pool.crowding_weight += leverage * excess * weight * usual
    row.load_weight += weight
    row.load_share += weight * share
    row.load_acks += acks


@jitable
def merge(pool: Pool[Shared, SharedArm], delta: Pool[Shared, SharedArm]) -> None:
    arms, own, chosen, heard = len(pool.arms), pool.own, 0.0, 0.0
    for arm in range(arms):
        chosen += delta.arms[arm].choices
        heard += delta.arms[arm].load_weight
    choices_kept = 1 / (1 + chosen / (_CHOICE_MEMORY * arms))
    kept = math.exp(-heard / (_LOAD_MEMORY * arms))
    for arm in range(arms):
        row, added = pool.arms[arm], delta.arms[arm]
        row.choices = (row.choices + added.choices) * choices_kept
        row.load_weight = row.load_weight * kept + added.load_weight
        row.load_share = row.load_share * kept + added.load_share
        row.load_acks = row.load_acks * kept + added.load_acks
    kept = math.exp(-heard / _SLOPE_MEMORY)
    own.crowding_weight = own.crowding_weight * kept + delta.own.crowding_weight
    own.crowding_sum = own.crowding_sum * kept + delta.own.crowding_sum
