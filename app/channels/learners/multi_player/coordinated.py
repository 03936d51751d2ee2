"""Multiple-play Thompson sampling (Komiyama, Honda and Nakagawa, 2015) over a slot's devices.

For devices that see the same channels. Their outcomes are pooled, each slot gets one draw per
channel, and its N devices get the N best draws, so none collide.

The paper assigns all N at once. Here they ask one by one, N is unknown, and whoever always asks
first would always get the best channel. So each device keeps its lead: the expected deliveries it
has been given, less the network's average. It takes the best free channel until it is a packet
ahead. Then it takes any of those that the slot is likely to need, and when far ahead the worst.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="coordinated", seed=1)
>>> bandit.observe(11, plays=30, acks=3)
>>> bandit.observe(12, plays=30, acks=27)
>>> bandit.choose()
12
"""

import math

from pydantic import Field

from app.channels.learner import (
    Device,
    Learner,
    Network,
    Offer,
    Outcome,
    Pool,
    Shape,
    add_news,
)
from app.channels.learners.selection import best_arm, count_arms, keep_best
from app.kernel.draws import beta
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters


class CoordinatedParameters(Parameters):
    memory_slots: int = Field(
        default=20_000, ge=1, le=10**12, description="Slots after which an outcome counts 1/e."
    )


_MEMORY_SLOTS = 0
_LEAD = 0  # of a device's `own`
_GIVEN, _GIVEN_VALUE = range(2)  # of the pool's `own`: recent decisions, and their summed value
# Of the pool's rows. _REACHED in row n counts the recent slots that had more than n devices.
_ACKED, _LOST, _REACHED = range(3)

_CROWD_MEMORY_SLOTS = 20.0
_TOLERATED_LEAD = 1.0  # in packets; devices that come in random order seldom need to give way
_UNFAIR_LEAD = 6.0
_LARGEST_LEAD = 10.0  # so that no device has a long past to pay for, or to live on


@jitable
def _pooled(network: Network, row: int, column: int) -> float:
    return float(network.pool.arms[row, column] + network.news.arms[row, column])


@jitable
def _likely_crowd(network: Network, earlier: int) -> int:
    """The median number of devices in a slot that has more than `earlier`."""
    crowd, half = earlier + 1, _pooled(network, earlier, _REACHED) / 2
    while crowd < len(network.active) and _pooled(network, crowd, _REACHED) > half:
        crowd += 1
    return crowd


@jitable
def _give_way(network: Network, device: Device, offer: Offer, earlier: int) -> None:
    """Leave the free arms among the slot's likely best allowed, if any, and score them anew."""
    needed = network.active.copy()
    keep_best(offer.scores, needed, _likely_crowd(network, earlier), device.rng)
    for arm in range(len(needed)):
        needed[arm] = needed[arm] and offer.allowed[arm]
    if count_arms(needed) > 0:
        for arm in range(len(needed)):
            offer.allowed[arm] = needed[arm]
            offer.scores[arm] = -offer.scores[arm] if device.own[_LEAD] > _UNFAIR_LEAD else 0.0


@jitable
def _account(network: Network, device: Device, arm: int) -> None:
    acked, lost = 1 + _pooled(network, arm, _ACKED), 1 + _pooled(network, arm, _LOST)
    value, pool, news = acked / (acked + lost) - network.costs[arm], network.pool, network.news
    news.own[_GIVEN] += 1
    news.own[_GIVEN_VALUE] += value
    given = pool.own[_GIVEN] + news.own[_GIVEN]
    lead = device.own[_LEAD] + value - (pool.own[_GIVEN_VALUE] + news.own[_GIVEN_VALUE]) / given
    device.own[_LEAD] = min(max(lead, -_LARGEST_LEAD), _LARGEST_LEAD)


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    earlier = 0
    for arm in range(len(offer.allowed)):
        if offer.holders[arm] != 0:
            earlier += 1
        if network.active[arm] and offer.board[arm] == 0:
            acked, lost = _pooled(network, arm, _ACKED), _pooled(network, arm, _LOST)
            offer.board[arm] = beta(device.rng, 1 + acked, 1 + lost)
        offer.scores[arm] = offer.board[arm] - network.costs[arm]
    if device.own[_LEAD] > _TOLERATED_LEAD:
        _give_way(network, device, offer, earlier)
    arm = best_arm(offer.scores, offer.allowed, device.rng)
    network.news.arms[earlier, _REACHED] += 1
    _account(network, device, arm)
    return arm, 0.0


@jitable
def learn(network: Network, device: Device, outcome: Outcome) -> None:
    network.news.arms[outcome.arm, _ACKED] += outcome.acks
    network.news.arms[outcome.arm, _LOST] += outcome.plays - outcome.acks


@jitable
def merge(network: Network, news: Pool) -> None:
    pool, slots = network.pool, news.arms[0, _REACHED]
    outcomes_kept = math.exp(-slots / network.params[_MEMORY_SLOTS])
    crowd_kept = math.exp(-slots / _CROWD_MEMORY_SLOTS)
    pool.own[_GIVEN] *= crowd_kept
    pool.own[_GIVEN_VALUE] *= crowd_kept
    for arm in range(len(network.active)):
        pool.arms[arm, _ACKED] *= outcomes_kept
        pool.arms[arm, _LOST] *= outcomes_kept
        pool.arms[arm, _REACHED] *= crowd_kept
    add_news(network, news)


def belief(network: Network, device: Device) -> tuple[Floats, Floats]:
    return network.pool.arms[:, _ACKED] + 1, network.pool.arms[:, _LOST] + 1


COORDINATED = Learner(
    choose,
    learn,
    merge,
    parameters=CoordinatedParameters,
    shape=lambda parameters: Shape(own=1, pool_own=2, pool_per_arm=3, board_per_arm=1),
    belief=belief,
    senses=True,
    slotted=True,
)
