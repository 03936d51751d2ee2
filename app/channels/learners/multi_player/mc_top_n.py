"""MCTopM (Besson and Kaufmann, 2018), for N players who know N and can't talk to each other.

A player keeps its channel while that is among its N best by kl-UCB on what it has sensed, and
gives way after a collision only until it is seated. Departures from the slides' version:
- Their line 2, which plays the best index in every slot, would cancel the rest and is left out.
- As in the paper, a player whose channel leaves the top N moves to one that ranked below it before.
- A player sits down only on a free channel. A busy one hides collisions, and two players who
  sat down together would never part.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12, 13], algorithm="mc-top-n", params={"players": 2}, seed=1)
>>> for channel, acks in [(11, 10), (12, 80), (13, 90)]:
...     bandit.observe(channel, plays=100, acks=acks)
>>> for _ in range(20):  # another player is seated on 13
...     channel = bandit.choose()
...     bandit.observe(channel, acks=channel != 13, free=True, collision=channel == 13)
>>> bandit.status()
{'seat': 12}
"""

from typing import Any

import numpy as np
from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome
from app.channels.learners.confidence import kl_bound, log_total
from app.channels.learners.multi_player.sensing import collisions, vacancies
from app.channels.learners.selection import any_arm, keep_best, keep_marked
from app.channels.learners.tally import Tally, add_trials
from app.channels.state import DeviceArm, DeviceState, Layout
from app.contract import limits
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Float32, Int16


class TopParameters(Parameters):
    players: int = Field(
        default=2, ge=1, le=limits.CHANNELS, description="N: how many devices share the channels."
    )


class State(DeviceState):
    arm: Int16
    standing: bool  # neither this nor seated: it is new, or has collided while standing
    seated: bool


class Arm(DeviceArm):
    vacancies: Tally
    previous_index: Float32


_ADVISED = 1.0


@jitable
def _in_top(offer: Offer, own_arm: int, players: int) -> bool:
    better = 0
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm] and offer.scores[arm] > offer.scores[own_arm]:
            better += 1
    return bool(offer.allowed[own_arm]) and better < players


@jitable
def _keep_risers(device: Device[State, Arm], offer: Offer, last: int) -> None:
    """Leave the arms whose previous index was at most the last arm's, if there are any."""
    for arm in range(len(offer.allowed)):
        offer.spare[arm] = device.arms[arm].previous_index <= device.arms[last].previous_index
    keep_marked(offer)


@jitable
def choose(
    network: Network[TopParameters], device: Device[State, Arm], offer: Offer
) -> tuple[int, float]:
    own, players, level = device.own, int(network.params.players), log_total(device)
    for arm in range(len(offer.allowed)):
        sensed = device.arms[arm].vacancies
        bound = kl_bound(np.float64(sensed.trials), np.float64(sensed.successes), level)
        offer.scores[arm] = bound - network.channels[arm].cost
    last = own.arm
    left_top = not _in_top(offer, last, players)
    if left_top or not (own.standing or own.seated):
        keep_best(offer, players, device.rng)
        if left_top:
            _keep_risers(device, offer, last)
        own.arm, own.standing, own.seated = any_arm(offer.allowed, device.rng), True, False
    for arm in range(len(offer.allowed)):
        device.arms[arm].previous_index = offer.scores[arm]
    return own.arm, _ADVISED


@jitable
def learn(network: Network[TopParameters], device: Device[State, Arm], outcome: Outcome) -> None:
    own, sent = device.own, vacancies(outcome)
    add_trials(device.arms[outcome.arm].vacancies, outcome.plays, sent)
    if outcome.note == _ADVISED and outcome.arm == own.arm and own.standing:
        if collisions(outcome) > 0:
            own.standing = False
        elif sent > 0:
            own.standing, own.seated = False, True


def status(
    network: Network[TopParameters], device: Device[State, Arm], channels: list[int | str]
) -> dict[str, Any]:
    return {"seat": channels[device.own.arm] if device.own.seated else None}


MC_TOP_N = Learner(
    choose,
    learn,
    parameters=TopParameters,
    device=Layout(State, Arm),
    status=status,
    senses=True,
)
