"""Musical Chairs (Rosenski, Shamir and Szlak, 2016), for players who don't know their number.

A player hops at random for T0 slots, infers the number of players N from its collisions, then
tries its N best channels until it has one to itself. Departures from the slides' version:
- The estimate of N is rounded and clamped: flooring biases it, and it can take log 0.
- Collisions are a share of transmissions, not of slots, since a busy channel hides them.
- T0 is a setting. The formula gives 254,137 slots for 16 channels and ε = 0.1.
- A player gets up to sense an added channel, or when its seat is not allowed.

>>> from app.channels.bandit import Bandit
>>> params = {"exploration_slots": 50}
>>> bandit = Bandit(channels=[11, 12, 13], algorithm="musical-chairs", params=params, seed=1)
>>> for _ in range(60):
...     channel = bandit.choose()
...     bandit.observe(channel, acks=channel == 13, free=channel == 13, collision=False)
>>> bandit.status()
{'players': 1, 'seat': 13}
"""

import math
from typing import Any

from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Shape
from app.channels.learners.multi_player.sensing import collisions, vacancies
from app.channels.learners.selection import any_arm, count_arms, keep_best
from app.channels.learners.tally import SUCCESSES, TALLY, TRIALS, add_trials, success_rate
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters


class ChairsParameters(Parameters):
    exploration_slots: int = Field(
        default=500, ge=1, le=1_000_000, description="T0: reported slots of random hopping."
    )


_EXPLORATION_SLOTS = 0
# `own`: a tally of transmissions and collisions while exploring, then these. An arm's row is a
# tally of its vacancies.
_EXPLORED, _PLAYERS, _ARM, _SEATED = range(TALLY, TALLY + 4)
_EXPLORING, _SEEKING = 1.0, 2.0  # notes


@jitable
def estimate_players(transmissions: float, collided: float, arms: int) -> int:
    """Line 7: a transmission is alone with probability (1 − 1/K)^(N − 1)."""
    if arms == 1 or collided == 0:
        return 1
    if collided >= transmissions:
        return arms
    others = math.log(1 - collided / transmissions) / math.log(1 - 1 / arms)
    return min(int(others + 0.5) + 1, arms)


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    own, slots = device.own, network.params[_EXPLORATION_SLOTS]
    if own[_EXPLORED] < slots:
        own[_SEATED] = 0
        return any_arm(offer.allowed, device.rng), _EXPLORING
    enough = slots / (2 * count_arms(network.active))  # half of what hopping gives each arm
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm] and device.arms[arm, TRIALS] < enough:
            own[_SEATED] = 0
            return arm, 0.0
        offer.scores[arm] = success_rate(device.arms[arm]) - network.costs[arm]
    if own[_SEATED] == 0 or not offer.allowed[int(own[_ARM])]:
        keep_best(offer.scores, offer.allowed, int(own[_PLAYERS]), device.rng)
        own[_ARM], own[_SEATED] = any_arm(offer.allowed, device.rng), 0  # line 11
    return int(own[_ARM]), _SEEKING


@jitable
def learn(network: Network, device: Device, outcome: Outcome) -> None:
    own, sent, collided = device.own, vacancies(outcome), collisions(outcome)
    add_trials(device.arms[outcome.arm], outcome.plays, sent)
    if outcome.note == _EXPLORING:
        own[_EXPLORED] += outcome.plays
        add_trials(own, sent, collided)
        own[_PLAYERS] = estimate_players(own[TRIALS], own[SUCCESSES], count_arms(network.active))
    elif outcome.note == _SEEKING and outcome.arm == own[_ARM] and sent > 0 and collided == 0:
        own[_SEATED] = 1  # line 12


def status(network: Network, device: Device, channels: list[int | str]) -> dict[str, Any]:
    own = device.own
    return {
        "players": int(own[_PLAYERS]) or None,
        "seat": channels[int(own[_ARM])] if own[_SEATED] else None,
    }


MUSICAL_CHAIRS = Learner(
    choose,
    learn,
    parameters=ChairsParameters,
    shape=lambda parameters: Shape(own=TALLY + 4, per_arm=TALLY),
    status=status,
    senses=True,
)
