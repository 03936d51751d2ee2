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

from app.channels.learner import Device, Learner, Network, Offer, Outcome
from app.channels.learners.multi_player.sensing import collisions, vacancies
from app.channels.learners.selection import any_arm, count_arms, keep_best
from app.channels.learners.tally import Tally, add_trials, success_rate
from app.channels.state import DeviceArm, DeviceState, Layout
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Int16


class ChairsParameters(Parameters):
    exploration_slots: int = Field(
        default=500, ge=1, le=1_000_000, description="T0: reported slots of random hopping."
    )


class State(DeviceState):
    collisions: Tally  # of its transmissions while exploring
    explored: float
    players: Int16
    arm: Int16
    seated: bool


class Arm(DeviceArm):
    vacancies: Tally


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
def choose(
    network: Network[ChairsParameters], device: Device[State, Arm], offer: Offer
) -> tuple[int, float]:
    own, slots = device.own, network.params.exploration_slots
    if own.explored < slots:
        own.seated = False
        return any_arm(offer.allowed, device.rng), _EXPLORING
    enough = slots / (2 * count_arms(network.active))  # half of what hopping gives each arm
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm] and device.arms[arm].vacancies.trials < enough:
            own.seated = False
            return arm, 0.0
        offer.scores[arm] = success_rate(device.arms[arm].vacancies) - network.channels[arm].cost
    if not own.seated or not offer.allowed[own.arm]:
        keep_best(offer, own.players, device.rng)
        own.arm, own.seated = any_arm(offer.allowed, device.rng), False  # line 11
    return own.arm, _SEEKING


@jitable
def learn(network: Network[ChairsParameters], device: Device[State, Arm], outcome: Outcome) -> None:
    own, sent, collided = device.own, vacancies(outcome), collisions(outcome)
    add_trials(device.arms[outcome.arm].vacancies, outcome.plays, sent)
    if outcome.note == _EXPLORING:
        own.explored += outcome.plays
        add_trials(own.collisions, sent, collided)
        tally = own.collisions
        own.players = estimate_players(tally.trials, tally.successes, count_arms(network.active))
    elif outcome.note == _SEEKING and outcome.arm == own.arm and sent > 0 and collided == 0:
        own.seated = True  # line 12


def status(
    network: Network[ChairsParameters], device: Device[State, Arm], channels: list[int | str]
) -> dict[str, Any]:
    own = device.own
    return {
        "players": int(own.players) or None,
        "seat": channels[own.arm] if own.seated else None,
    }


MUSICAL_CHAIRS = Learner(
    choose,
    learn,
    parameters=ChairsParameters,
    device=Layout(State, Arm),
    status=status,
    senses=True,
)
