"""The learner for settings that are ordered by link margin: `adaptive` on `lora-eu868`.

What works at one margin works at a larger one, so every ack tells of every setting. The device
keeps a posterior over its hidden path loss, on a grid a little over 1 dB apart. How deep the
fading is, how much is lost at any margin and how much devices move are put to the vote. Each
setting also keeps what that model fails to explain, such as interference on it alone.
"""

import math
from typing import Annotated

import numpy as np

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Pool, match_moments
from app.channels.learners.confidence import total_plays
from app.channels.learners.selection import best_arm
from app.channels.learners.votes import merge_votes, vote, weigh
from app.channels.state import DeviceArm, DeviceState, Layout, PoolArm, PoolState
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Float32, Record

# A model delivers ceiling / (1 + exp((loss − margin) / fade)), and its loss may jump.
_FADES_DB = (1.2, 2.4, 4.5)
_KINDS = ((0.995, 5e-4), (0.9, 5e-4), (0.995, 1e-2), (0.9, 1e-2))  # ceiling, chance of a jump
_MODELS = len(_FADES_DB) * len(_KINDS)

_POINTS = 30
_EVEN = 1 / _POINTS
_LEAST_DB, _MOST_DB = 114.0, 155.0  # from 12 dB below the weakest setting to 4 above the strongest
_STEP_DB = (_MOST_DB - _LEAST_DB) / (_POINTS - 1)
_TRUST = 40.0  # packets' worth, in the model against a setting's own record
_RECORD_MEMORY = 300.0
_BULK = 100.0  # the grid is too coarse for a report to count for more packets
_LONGEST_REPORT = 8.0  # a report of more packets counts as no more time
_NEGLIGIBLE = 1e-4


class State(DeviceState):
    votes: Annotated[Floats, np.float32, _MODELS]
    path_loss: Annotated[Floats, np.float32, _MODELS, _POINTS]  # probabilities, less 1/points


class Arm(DeviceArm):
    recent_plays: Float32
    residual: Float32  # recent acks, less those that the model expected


class Shared(PoolState):
    votes: Annotated[Floats, np.float64, _MODELS]


class Scratch(Record):
    weights: Annotated[Floats, np.float64, _MODELS]
    likelihoods: Annotated[Floats, np.float64, _MODELS]
    heard: Annotated[Floats, np.float64, _POINTS]
    ceiling: Annotated[Floats, np.float64, len(_FADES_DB), _POINTS]
    square: Annotated[Floats, np.float64, len(_FADES_DB), _POINTS]


Links = Network[Parameters, Shared]


@jitable
def believe(network: Links, device: Device[State, Arm]) -> None:
    work, path_loss, counted = network.scratch, device.own.path_loss, 0.0
    weigh(device.own.votes, network.pool.own.votes, work.weights)
    for fading in range(len(_FADES_DB)):
        for point in range(_POINTS):
            mass, first, second = 0.0, 0.0, 0.0
            for kind in range(len(_KINDS)):
                model, ceiling = fading * len(_KINDS) + kind, _KINDS[kind][0]
                part = work.weights[model] * (path_loss[model, point] + _EVEN)
                mass, first, second = (
                    mass + part,
                    first + part * ceiling,
                    second + part * ceiling**2,
                )
            kept = mass > _NEGLIGIBLE
            counted += kept * mass
            work.ceiling[fading, point], work.square[fading, point] = kept * first, kept * second
    for arm in range(len(device.arms)):
        mean, square, margin = 0.0, 0.0, network.channels[arm].margin
        for fading in range(len(_FADES_DB) if network.active[arm] else 0):
            odds = math.exp((_LEAST_DB - margin) / _FADES_DB[fading])
            growth = math.exp(_STEP_DB / _FADES_DB[fading])
            for point in range(_POINTS):
                if work.ceiling[fading, point] > 0:
                    heard = 1 / (1 + odds)
                    mean += work.ceiling[fading, point] * heard
                    square += work.square[fading, point] * heard * heard
                odds *= growth
        mean, row = mean / counted, device.arms[arm]
        doubt = (square / counted - mean * mean) / (mean * (1 - mean) + 1e-300)
        mean = min(max(mean + row.residual / (row.recent_plays + _TRUST), 1e-3), 1 - 1e-3)
        match_moments(network.beliefs[arm], mean, min(max(doubt, 1e-4), 0.9) * mean * (1 - mean))


@jitable
def choose(network: Links, device: Device[State, Arm], offer: Offer) -> tuple[int, float]:
    """Every packet tells of every setting, so a little optimism is enough."""
    believe(network, device)
    for arm in range(len(offer.allowed)):
        belief = network.beliefs[arm]
        strength = belief.alpha + belief.beta
        deviation = math.sqrt(belief.alpha * belief.beta / (strength + 1)) / strength
        offer.scores[arm] = belief.alpha / strength + deviation - network.channels[arm].cost
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


@jitable
def _update(
    grid: Floats, kind: int, heard: Floats, plays: float, acks: float
) -> tuple[float, float]:
    """Bayes' rule on one model's grid, then a step of time.

    Gives the outcome's likelihood, and the delivery ratio that the model now puts on the arm.
    """
    (ceiling, jump), total, expected = _KINDS[kind], 0.0, 0.0
    for point in range(_POINTS):
        ratio = ceiling * heard[point]
        if plays == 1:
            fit = ratio if acks > 0 else 1 - ratio
        else:
            fit = math.exp(acks * math.log(ratio) + (plays - acks) * math.log(1 - ratio)) + 1e-200
        heard_mass = fit * max(grid[point] + _EVEN, 1e-9)
        total += heard_mass
        expected += heard_mass * ratio
    jump *= min(plays, _LONGEST_REPORT)  # and a move to the next point is as likely as a jump
    for point in range(_POINTS):
        ratio = ceiling * heard[point]
        if plays == 1:
            fit = ratio if acks > 0 else 1 - ratio
        else:
            fit = math.exp(acks * math.log(ratio) + (plays - acks) * math.log(1 - ratio)) + 1e-200
        grid[point] = fit * max(grid[point] + _EVEN, 1e-9) / total
    below = grid[0]
    for point in range(_POINTS):
        here, above = grid[point], grid[min(point + 1, _POINTS - 1)]
        crept = (1 - jump) * here + jump * (below + above) / 2
        grid[point], below = (1 - jump) * (crept - _EVEN), here
    return total, expected / total


@jitable
def learn(network: Links, device: Device[State, Arm], outcome: Outcome) -> None:
    work, own, margin = network.scratch, device.own, network.channels[outcome.arm].margin
    if math.isnan(margin):  # late feedback on a channel from before the preset
        return
    plays, expected = min(outcome.plays, _BULK), 0.0
    acks = plays * outcome.acks / outcome.plays
    weigh(own.votes, network.pool.own.votes, work.weights)
    for fading in range(len(_FADES_DB)):
        fade = _FADES_DB[fading]
        odds, growth = math.exp((_LEAST_DB - margin) / fade), math.exp(_STEP_DB / fade)
        for point in range(_POINTS):
            work.heard[point] = 1 / (1 + odds)
            odds *= growth
        for kind in range(len(_KINDS)):
            model = fading * len(_KINDS) + kind
            work.likelihoods[model], ratio = _update(
                own.path_loss[model], kind, work.heard, plays, acks
            )
            expected += work.weights[model] * ratio
    vote(own.votes, network.pool.own.votes, work.likelihoods, total_plays(device) - outcome.plays)
    kept = _RECORD_MEMORY / (_RECORD_MEMORY + plays)
    for arm in range(len(device.arms)):
        device.arms[arm].recent_plays *= kept
        device.arms[arm].residual *= kept
    device.arms[outcome.arm].recent_plays += plays
    device.arms[outcome.arm].residual += acks - plays * expected


@jitable
def merge(network: Links, delta: Pool[Shared]) -> None:
    merge_votes(network.pool.own.votes, delta.own.votes)


LINK = Learner(
    choose,
    learn,
    believe,
    merge,
    device=Layout(State, Arm),
    pool=Layout(Shared, PoolArm),
    scratch=Scratch,
)
