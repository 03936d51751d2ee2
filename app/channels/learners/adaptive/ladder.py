"""`adaptive` on channels that are ordered by link margin, such as LoRa's settings.

What works at one margin works at a larger one, so every ack tells of every setting. The device
keeps a posterior over its hidden path loss, on a grid of rungs a little over 1 dB apart. How
deep the fading is, how much is lost at any margin and how much devices move are put to the vote.
Each setting also keeps what that model fails to explain, such as interference on it alone.
"""

import math

import numpy as np

from app.channels.learner import Outcome
from app.channels.learners.adaptive.layout import LONGEST_REPORT
from app.channels.learners.adaptive.prior import Pair
from app.channels.learners.adaptive.runs import Three
from app.channels.learners.adaptive.votes import vote, weigh
from app.channels.lora import SETTINGS
from app.kernel.jit import Floats, jitable

# A model delivers ceiling / (1 + exp((loss − margin) / fade)), and its loss may jump.
_FADES_DB = (1.2, 2.4, 4.5)
_KINDS = ((0.995, 5e-4), (0.9, 5e-4), (0.995, 1e-2), (0.9, 1e-2))  # ceiling, chance of a jump
LADDERS = len(_FADES_DB) * len(_KINDS)

# A device's row holds a rung's probability under each model, less 1/rungs. Then, for the arm:
_PLAYS, _UNEXPLAINED = LADDERS, LADDERS + 1

_RUNGS = len(SETTINGS)  # the preset has that many rows to keep them in
_EVEN = 1 / _RUNGS
_BELOW_DB = 12.0  # how far the rungs go beyond the settings
_ABOVE_DB = 4.0
_TRUST = 40.0  # packets' worth, in the model against a setting's own record
_RECORD_MEMORY = 300.0
_BULK = 100.0  # the grid is too coarse for a report to count for more packets
_NEGLIGIBLE = 1e-4


@jitable
def is_ordered(margins: Floats) -> bool:
    ordered = False
    for arm in range(len(margins)):
        ordered |= not math.isnan(margins[arm])
    return ordered


@jitable
def _grid(margins: Floats) -> tuple[float, float]:
    """The path loss of the lowest rung, and the step."""
    low, high = math.inf, -math.inf
    for arm in range(len(margins)):
        if not math.isnan(margins[arm]):
            low, high = min(low, margins[arm]), max(high, margins[arm])
    return low - _BELOW_DB, (high - low + _BELOW_DB + _ABOVE_DB) / (_RUNGS - 1)


@jitable
def _rung_moments(arms: Floats, weights: Floats, fading: int, rung: int) -> Three:
    """The probability of a rung with a fading, and that times the ceiling and its square."""
    mass, first, second = 0.0, 0.0, 0.0
    for kind in range(len(_KINDS)):
        model, ceiling = fading * len(_KINDS) + kind, _KINDS[kind][0]
        part = weights[model] * (arms[rung, model] + _EVEN)
        mass += part
        first += part * ceiling
        second += part * ceiling * ceiling
    return mass, first, second


@jitable
def ladder_moments(
    margins: Floats, own: Floats, arms: Floats, pool: Floats, news: Floats, moments: Floats
) -> None:
    """Fill in each arm's mean and variance. `moments` starts at zero."""
    (least, step), counted = _grid(margins), 0.0
    weights, odds = np.empty(LADDERS), np.ones(len(arms))  # of a loss, on the lowest rung
    weigh(own, pool, news, 0, LADDERS, weights)
    for fading in range(len(_FADES_DB)):
        for arm in range(len(arms)):
            if not math.isnan(margins[arm]):
                odds[arm] = math.exp((least - margins[arm]) / _FADES_DB[fading])
        worse, growth = 1.0, math.exp(step / _FADES_DB[fading])
        for rung in range(_RUNGS):
            mass, first, second = _rung_moments(arms, weights, fading, rung)
            if mass > _NEGLIGIBLE:
                counted += mass
                for arm in range(len(arms)):
                    heard = 1 / (1 + worse * odds[arm])
                    moments[0, arm] += first * heard
                    moments[1, arm] += second * heard * heard
            worse *= growth
    for arm in range(len(arms)):
        mean = moments[0, arm] / counted
        doubt = (moments[1, arm] / counted - mean * mean) / (mean * (1 - mean))
        mean += arms[arm, _UNEXPLAINED] / (arms[arm, _PLAYS] + _TRUST)
        mean = min(max(mean, 1e-3), 1 - 1e-3)
        moments[0, arm], moments[1, arm] = mean, min(max(doubt, 1e-4), 0.9) * mean * (1 - mean)


@jitable
def _update(arms: Floats, model: int, heard: Floats, plays: float, acks: float) -> Pair:
    """Bayes' rule on one model's rungs, then a step of time.

    Gives the outcome's likelihood, and the delivery ratio that the model now puts on the arm.
    """
    ceiling, jump = _KINDS[model % len(_KINDS)]
    total, expected = 0.0, 0.0
    for rung in range(_RUNGS):
        ratio = ceiling * heard[rung]
        if plays == 1:
            fit = ratio if acks > 0 else 1 - ratio
        else:
            fit = math.exp(acks * math.log(ratio) + (plays - acks) * math.log(1 - ratio)) + 1e-200
        mass = arms[rung, model] = fit * max(arms[rung, model] + _EVEN, 1e-9)
        total += mass
        expected += mass * ratio
    jump *= min(plays, LONGEST_REPORT)  # and a move to the next rung is as likely as a jump
    below, scale = arms[0, model], (1 - jump) / total
    for rung in range(_RUNGS):
        here, above = arms[rung, model], arms[min(rung + 1, _RUNGS - 1), model]
        crept = (1 - jump) * here + jump * (below + above) / 2
        arms[rung, model], below = crept * scale - (1 - jump) * _EVEN, here
    return total, expected / total


@jitable
def learn_ladder(
    margins: Floats,
    own: Floats,
    arms: Floats,
    pool: Floats,
    news: Floats,
    outcome: Outcome,
    sent: float,
) -> None:
    arm, plays = outcome.arm, min(outcome.plays, _BULK)
    if math.isnan(margins[arm]):  # late feedback on a channel from before the preset
        return
    acks, (least, step), expected = plays * outcome.acks / outcome.plays, _grid(margins), 0.0
    weights, evidence, heard = np.empty(LADDERS), np.empty(LADDERS), np.empty(_RUNGS)
    weigh(own, pool, news, 0, LADDERS, weights)
    for fading in range(len(_FADES_DB)):
        fade = _FADES_DB[fading]
        odds, growth = math.exp((least - margins[arm]) / fade), math.exp(step / fade)
        for rung in range(_RUNGS):
            heard[rung] = 1 / (1 + odds)
            odds *= growth
        for model in range(fading * len(_KINDS), (fading + 1) * len(_KINDS)):
            evidence[model], ratio = _update(arms, model, heard, plays, acks)
            expected += weights[model] * ratio
    vote(own, news, 0, LADDERS, evidence, sent)
    kept = _RECORD_MEMORY / (_RECORD_MEMORY + plays)
    for each in range(len(arms)):
        arms[each, _PLAYS] *= kept
        arms[each, _UNEXPLAINED] *= kept
    arms[arm, _PLAYS] += plays
    arms[arm, _UNEXPLAINED] += acks - plays * expected
