"""Sliding-window UCB (Garivier and Moulines, 2011), for channels that change at a known pace.

It plays the largest mean + sqrt(ξ log min(t, τ) / n), counting only the last τ plays of all arms
together. A bulk report enters the window with its acks spread evenly.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="sw-ucb", params={"window": 40}, seed=1)
>>> bandit.observe(11, plays=1000, acks=1000)
>>> bandit.observe(11, plays=20, acks=2)
>>> bandit.observe(12, plays=20, acks=10)
>>> bandit.choose()
12
"""

import numpy as np
from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Shape
from app.channels.learners.confidence import log_total, root_bound
from app.channels.learners.selection import best_arm
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters


class WindowParameters(Parameters):
    window: int = Field(default=500, ge=1, le=10_000, description="τ: how many plays count.")
    exploration: float = Field(
        default=0.5, gt=0, le=100, description="ξ: the weight of the confidence term."
    )


_EXPLORATION = 1

# `own` is the window, newest first so that a change of its length keeps the latest plays.
# A play is 2·(arm + 1) + ack, which leaves 0 for an empty place.


@jitable
def _counts(device: Device) -> tuple[Floats, Floats]:
    plays, acks = np.zeros(len(device.plays)), np.zeros(len(device.plays))
    for place in range(len(device.own)):
        play = int(device.own[place])
        if play == 0:
            break
        plays[play // 2 - 1] += 1
        acks[play // 2 - 1] += play % 2
    return plays, acks


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    plays, acks = _counts(device)
    level = 2 * network.params[_EXPLORATION] * log_total(plays)
    for arm in range(len(plays)):
        offer.scores[arm] = root_bound(plays[arm], acks[arm], level) - network.costs[arm]
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


@jitable
def learn(network: Network, device: Device, outcome: Outcome) -> None:
    window, plays, acks = device.own, int(outcome.plays), int(outcome.acks)
    for place in range(len(window) - 1, plays - 1, -1):
        window[place] = window[place - plays]
    for place in range(min(plays, len(window))):
        ack = (place + 1) * acks // plays - place * acks // plays
        window[place] = 2 * (outcome.arm + 1) + ack


def belief(network: Network, device: Device) -> tuple[Floats, Floats]:
    played = np.bincount(device.own.astype(np.intp), minlength=2 * len(device.plays) + 2)
    shapes = played.astype(np.float64) + 1
    return shapes[3::2], shapes[2::2]


SW_UCB = Learner(
    choose,
    learn,
    parameters=WindowParameters,
    shape=lambda parameters: Shape(own=parameters.window),
    belief=belief,
)
