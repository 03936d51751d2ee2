"""What works at one link margin works at a larger one, so every ack tells of every setting.

The device keeps a posterior over its hidden path loss, on a grid. How deep the fading is and how
much is lost at any margin are put to the vote. Numbers in brackets are the equations of
docs/adaptive.md.
"""

import math
from typing import Annotated

import numpy as np

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Pool, match_moments
from app.channels.learners.confidence import total_plays
from app.channels.learners.link import version_1
from app.channels.learners.selection import best_arm
from app.channels.learners.votes import merge_votes, vote, weigh
from app.channels.state import DeviceArm, DeviceState, Layout, PoolArm, PoolState
from app.kernel.jit import Floats, jitable
from app.kernel.parameters import Parameters
from app.kernel.state import Float32, Record

_FADES_DB = (1.2, 2.4, 4.5)  # like 2, 4 and 8 dB of lognormal fading
_CEILINGS = (0.995, 0.9)  # a quiet band, and a busy one
_MODELS = len(_FADES_DB) * len(_CEILINGS)

_POINTS = 30
_EVEN = 1 / _POINTS
_LEAST_DB, _MOST_DB = 114.0, 155.0  # from 12 dB below the weakest setting to 4 above the strongest
_STEP_DB = (_MOST_DB - _LEAST_DB) / (_POINTS - 1)

_JUMP = 1e-3  # per packet, the chance that the path loss is drawn afresh
_TRUST = 80.0  # packets' worth, in the model against a setting's own record
_RECORD_MEMORY = 300.0
_OPTIMISM = 0.75  # standard deviations; every packet tells of every setting, so little is needed
_CLEAR_GAIN = 0.01  # neighbouring settings are nearly as good, and a change may cost a command
_BULK = 100.0  # the grid is too coarse for a report to count for more packets
_LONGEST_REPORT = 8.0  # a report of more packets counts as no more time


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
    posterior: Annotated[Floats, np.float64, _POINTS]
    # By fading and point: its probability times the ceiling, and times the ceiling squared.
    moments: Annotated[Floats, np.float64, 2, len(_FADES_DB), _POINTS]


Links = Network[Parameters, Shared]


@jitable
def _odds(margin: float, fading: int) -> tuple[float, float]:
    """(16): the odds of a loss at the grid's first point, and their growth to the next."""
    fade = _FADES_DB[fading]
    return math.exp((_LEAST_DB - margin) / fade), math.exp(_STEP_DB / fade)


@jitable
def believe(network: Links, device: Device[State, Arm]) -> None:
    weights, moments = network.scratch.weights, network.scratch.moments
    weigh(device.own.votes, network.pool.own.votes, weights)
    for fading in range(len(_FADES_DB)):
        for point in range(_POINTS):
            first, second = 0.0, 0.0
            for kind, ceiling in enumerate(_CEILINGS):
                model = fading * len(_CEILINGS) + kind
                part = weights[model] * (device.own.path_loss[model, point] + _EVEN) * ceiling
                first, second = first + part, second + part * ceiling
            moments[0, fading, point], moments[1, fading, point] = first, second
    for arm in range(len(device.arms)):
        mean, square, row = 1e-9, 0.0, device.arms[arm]
        for fading in range(len(_FADES_DB) if network.active[arm] else 0):
            odds, growth = _odds(network.channels[arm].margin, fading)
            for point in range(_POINTS):
                heard, odds = 1 / (1 + odds), odds * growth
                mean += moments[0, fading, point] * heard
                square += moments[1, fading, point] * heard * heard
        doubt = min(max((square - mean * mean) / (mean * (1 - mean)), 1e-4), 0.9)
        mean = min(max(mean + row.residual / (row.recent_plays + _TRUST), 1e-3), 1 - 1e-3)  # (18)
        match_moments(network.beliefs[arm], mean, doubt * mean * (1 - mean))


@jitable
def choose(network: Links, device: Device[State, Arm], offer: Offer) -> tuple[int, float]:
    """(19)."""
    believe(network, device)
    for arm in range(len(offer.allowed)):
        belief = network.beliefs[arm]
        strength = belief.alpha + belief.beta
        deviation = math.sqrt(belief.alpha * belief.beta / (strength + 1)) / strength
        offer.scores[arm] = (
            belief.alpha / strength + _OPTIMISM * deviation - network.channels[arm].cost
        )
    if device.own.decisions[0].made:
        offer.scores[device.own.decisions[0].arm] += _CLEAR_GAIN
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


@jitable
def _update(
    grid: Floats, model: int, margin: float, plays: float, acks: float, work: Scratch
) -> float:
    """(17), on one model's grid. Gives the delivery ratio that it then puts on the setting."""
    odds, growth = _odds(margin, model // len(_CEILINGS))
    ceiling, total, expected = _CEILINGS[model % len(_CEILINGS)], 0.0, 0.0
    for point in range(_POINTS):
        ratio, odds = ceiling / (1 + odds), odds * growth
        if plays == 1:
            fit = ratio if acks > 0 else 1 - ratio
        else:
            fit = math.exp(acks * math.log(ratio) + (plays - acks) * math.log(1 - ratio)) + 1e-200
        work.posterior[point] = fit * max(grid[point] + _EVEN, 1e-9)
        total += work.posterior[point]
        expected += work.posterior[point] * ratio
    stays = 1 - _JUMP * min(plays, _LONGEST_REPORT)
    for point in range(_POINTS):
        grid[point] = stays * (work.posterior[point] / total - _EVEN)
    work.likelihoods[model] = total
    return expected / total


@jitable
def learn(network: Links, device: Device[State, Arm], outcome: Outcome) -> None:
    work, own, margin = network.scratch, device.own, network.channels[outcome.arm].margin
    if math.isnan(margin):  # late feedback on a channel from before the preset
        return
    plays, expected = min(outcome.plays, _BULK), 0.0
    acks, sent = plays * outcome.acks / outcome.plays, total_plays(device) - outcome.plays
    weigh(own.votes, network.pool.own.votes, work.weights)
    for model in range(_MODELS):
        ratio = _update(own.path_loss[model], model, margin, plays, acks, work)
        expected += work.weights[model] * ratio
    vote(own.votes, network.pool.own.votes, work.likelihoods, sent, 1.0)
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
    device=Layout(State, Arm, (version_1.upgrade_device,)),
    pool=Layout(Shared, PoolArm, (version_1.upgrade_pool,)),
    scratch=Scratch,
)
