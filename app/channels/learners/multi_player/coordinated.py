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

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Pool
from app.channels.learners.selection import best_arm, keep_marked, mark_best
from app.channels.state import DeviceArm, DeviceState, Layout, PoolArm, PoolState
from app.kernel.draws import beta
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters


class CoordinatedParameters(Parameters):
    memory_slots: int = Field(
        default=20_000, ge=1, le=10**12, description="Slots after which an outcome counts 1/e."
    )


class State(DeviceState):
    lead: float


class Shared(PoolState):
    given: float  # recent decisions
    given_value: float  # their expected deliveries, less costs


class SharedArm(PoolArm):
    acked: float
    lost: float
    reached: float  # in row n, the recent slots that had more than n devices


Slots = Network[CoordinatedParameters, Shared, SharedArm]

_CROWD_MEMORY_SLOTS = 20.0
_TOLERATED_LEAD = 1.0  # in packets; devices that come in random order seldom need to give way
_UNFAIR_LEAD = 6.0
_LARGEST_LEAD = 10.0  # so that no device has a long past to pay for, or to live on


@jitable
def _likely_crowd(network: Slots, earlier: int) -> int:
    """The median number of devices in a slot that has more than `earlier`."""
    arms = network.pool.arms
    crowd, half = earlier + 1, arms[earlier].reached / 2
    while crowd < len(arms) and arms[crowd].reached > half:
        crowd += 1
    return crowd


@jitable
def _give_way(network: Slots, device: Device[State], offer: Offer, earlier: int) -> None:
    """Leave the free arms among the slot's likely best allowed, if any, and score them anew."""
    mark_best(offer, network.active, _likely_crowd(network, earlier), device.rng)
    if keep_marked(offer):
        for arm in range(len(offer.scores)):
            offer.scores[arm] = -offer.scores[arm] if device.own.lead > _UNFAIR_LEAD else 0.0


@jitable
def _account(network: Slots, device: Device[State], arm: int) -> None:
    shared, row = network.pool.own, network.pool.arms[arm]
    value = (1 + row.acked) / (2 + row.acked + row.lost) - network.channels[arm].cost
    shared.given += 1
    shared.given_value += value
    lead = device.own.lead + value - shared.given_value / shared.given
    device.own.lead = min(max(lead, -_LARGEST_LEAD), _LARGEST_LEAD)


@jitable
def choose(network: Slots, device: Device[State], offer: Offer) -> tuple[int, float]:
    earlier = 0
    for arm in range(len(offer.allowed)):
        seat, row = offer.seats[arm], network.pool.arms[arm]
        if seat.holder != 0:
            earlier += 1
        if network.active[arm] and seat.draw == 0:
            seat.draw = beta(device.rng, 1 + row.acked, 1 + row.lost)
        offer.scores[arm] = seat.draw - network.channels[arm].cost
    if device.own.lead > _TOLERATED_LEAD:
        _give_way(network, device, offer, earlier)
    arm = best_arm(offer.scores, offer.allowed, device.rng)
    network.pool.arms[earlier].reached += 1
    _account(network, device, arm)
    return arm, 0.0


@jitable
def learn(network: Slots, device: Device[State], outcome: Outcome) -> None:
    row = network.pool.arms[outcome.arm]
    row.acked += outcome.acks
    row.lost += outcome.plays - outcome.acks


@jitable
def believe(network: Slots, device: Device[State]) -> None:
    for arm in range(len(network.beliefs)):
        belief, row = network.beliefs[arm], network.pool.arms[arm]
        belief.alpha, belief.beta = 1 + row.acked, 1 + row.lost


@jitable
def merge(network: Slots, delta: Pool[Shared, SharedArm]) -> None:
    shared, slots = network.pool.own, delta.arms[0].reached
    outcomes_kept = math.exp(-slots / network.params.memory_slots)
    crowd_kept = math.exp(-slots / _CROWD_MEMORY_SLOTS)
    shared.given = shared.given * crowd_kept + delta.own.given
    shared.given_value = shared.given_value * crowd_kept + delta.own.given_value
    for arm in range(len(delta.arms)):
        row, added = network.pool.arms[arm], delta.arms[arm]
        row.acked = row.acked * outcomes_kept + added.acked
        row.lost = row.lost * outcomes_kept + added.lost
        row.reached = row.reached * crowd_kept + added.reached


COORDINATED = Learner(
    choose,
    learn,
    believe,
    merge,
    parameters=CoordinatedParameters,
    device=Layout(State, DeviceArm),
    pool=Layout(Shared, SharedArm),
    senses=True,
    slotted=True,
)
