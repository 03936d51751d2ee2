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

import math

from pydantic import Field

from app.channels.learner import Device, Learner, Network, Offer, Outcome
from app.channels.learners.confidence import root_bound
from app.channels.learners.selection import best_arm
from app.kernel.jit import jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Int16, Record, Rows, rows, size


class WindowParameters(Parameters):
    window: int = Field(default=500, ge=1, le=10_000, description="τ: how many plays count.")
    exploration: float = Field(
        default=0.5, gt=0, le=100, description="ξ: the weight of the confidence term."
    )


class Play(Record):
    arm: Int16
    made: bool
    ack: bool


@jitable
def _window(device: Device) -> Rows[Play]:
    """Newest first, so that a change of its length keeps the latest plays."""
    return rows(Play, device.rest, 0, len(device.rest) // size(Play))


@jitable
def believe(network: Network[WindowParameters], device: Device) -> None:
    window, beliefs = _window(device), network.beliefs
    for arm in range(len(beliefs)):
        beliefs[arm].alpha = beliefs[arm].beta = 1
    for place in range(int(network.params.window)):
        play = window[place]
        if not play.made:
            break
        beliefs[play.arm].alpha += play.ack
        beliefs[play.arm].beta += not play.ack


@jitable
def choose(network: Network[WindowParameters], device: Device, offer: Offer) -> tuple[int, float]:
    believe(network, device)
    played = 0.0
    for arm in range(len(offer.allowed)):
        played += network.beliefs[arm].alpha + network.beliefs[arm].beta - 2
    level = 2 * network.params.exploration * math.log(max(played, 1.0))
    for arm in range(len(offer.allowed)):
        acks, losses = network.beliefs[arm].alpha - 1, network.beliefs[arm].beta - 1
        offer.scores[arm] = root_bound(acks + losses, acks, level) - network.channels[arm].cost
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


@jitable
def learn(network: Network[WindowParameters], device: Device, outcome: Outcome) -> None:
    window, plays, acks = _window(device), int(outcome.plays), int(outcome.acks)
    for place in range(len(window) - 1, plays - 1, -1):
        window[place] = window[place - plays]  # type: ignore[index]
    for place in range(min(plays, len(window))):
        play = window[place]
        play.arm, play.made = outcome.arm, True
        play.ack = (place + 1) * acks // plays > place * acks // plays


SW_UCB = Learner(
    choose,
    learn,
    believe,
    parameters=WindowParameters,
    rest_bytes=lambda parameters: math.ceil(parameters.window * size(Play) / 8) * 8,
)
