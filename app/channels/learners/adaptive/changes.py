"""How likely a channel is to have changed: by itself, or in a shock to the whole network."""

import math

from app.channels.learner import Outcome
from app.channels.learners.adaptive.runs import Three, mixed, shares_of
from app.channels.learners.adaptive.state import (
    ALL,
    HAZARDS,
    ONE,
    SCOPES,
    Arm,
    Member,
    Models,
    Shared,
    State,
)
from app.kernel.jit import jitable

_THRESHOLD = 14.0  # nats; no one report adds more than a quarter of it
_SPARED = 0.07  # the share of links that a shock is expected to leave as they were
_UNSEEN = 4e-3  # per idle packet
_LONGEST_REPORT = 8  # a report of more packets counts as no more time


@jitable
def catch_up(own: State, pool: Shared) -> None:
    """Tell a device of any shock since it was last heard from."""
    if own.shocks != pool.shocks:
        own.clock += own.clock > 0
        own.shocks, own.shocked_at, own.shocked_arm = int(pool.shocks), own.clock, own.reported_arm


@jitable
def idle(own: State, row: Arm) -> int:
    """The packets since the arm was last played."""
    return (own.clock - row.played_at) & 0xFFFFFFFF


@jitable
def _mean_hazard(weights: Models) -> float:
    hazard = 0.0
    for model in range(len(HAZARDS)):
        hazard += weights.hazard[model] * HAZARDS[model]
    return hazard


@jitable
def _unchanged(weights: Models, packets: float) -> float:
    chance = 0.0
    for model in range(len(HAZARDS)):
        chance += weights.hazard[model] / (1 + HAZARDS[model] * packets)
    return chance


@jitable
def _spared(own: State, arm: int, packets: float, one: float, every: float) -> float:
    """`one` and `every` are the chances of those scopes."""
    if packets <= own.clock - own.shocked_at:
        return 1.0
    return 1 - (1 - _SPARED) * (every + one * (arm == own.shocked_arm))


@jitable
def shares(device: Member, arm: int, weights: Models) -> Three:
    """(1): the probabilities of the old, the new and the empty run."""
    row = device.arms[arm]
    packets = idle(device.own, row)
    spared = _spared(device.own, arm, packets, weights.scope[ONE], weights.scope[ALL])
    return shares_of(row.new_share, (row.new_plays > 0) * _unchanged(weights, packets) * spared)


@jitable
def on_retry(shares: Three, packets: float) -> Three:
    """(12): a channel is retried in case it has recovered, and the outcome is weighed so."""
    held = 1 / (1 + _UNSEEN * packets)
    return held * shares[0], held * shares[1], 1 - held + held * shares[2]


@jitable
def judge(device: Member, arm: int, weights: Models, fits: Three, likelihoods: Models) -> None:
    """Fill in how well each hazard and scope predicted an outcome, with the other as it is."""
    own, row = device.own, device.arms[arm]
    packets, tried, new = idle(own, row), row.new_plays > 0, 1.0 * row.new_share
    unchanged, usual = tried * _unchanged(weights, packets), _mean_hazard(weights)
    for scope in range(len(SCOPES)):
        spared = _spared(own, arm, packets, 1.0 * (scope == ONE), 1.0 * (scope == ALL))
        likelihoods.scope[scope] = mixed(shares_of(new, unchanged * spared), fits)
    spared = tried * _spared(own, arm, packets, weights.scope[ONE], weights.scope[ALL])
    for model in range(len(HAZARDS)):
        odds = new * HAZARDS[model] / usual  # the new run has one change more than the old
        rival = shares_of(odds / (odds + 1 - new), spared / (1 + HAZARDS[model] * packets))
        likelihoods.hazard[model] = mixed(rival, fits)


@jitable
def detect_shock(pool: Shared, shares: Three, fits: Three, influence: float) -> None:
    """(9): Page's (1954) CUSUM. False alarms only lose the shocks' scopes the vote."""
    odds = _SPARED + (1 - _SPARED) * fits[2] / mixed(shares, fits)
    pool.cusum = max(pool.cusum + influence * min(math.log(odds), _THRESHOLD / 4), 0.0)
    if pool.cusum > _THRESHOLD:
        pool.shocks, pool.cusum = pool.shocks + 1, 0.0


@jitable
def tick(device: Member, outcome: Outcome) -> None:
    device.arms[outcome.arm].played_at = device.own.clock & 0xFFFFFFFF
    device.own.clock += min(int(outcome.plays), _LONGEST_REPORT)


@jitable
def merge(pool: Shared, delta: Shared) -> None:
    pool.shocks += delta.shocks
    pool.cusum = min(max(pool.cusum + delta.cusum, 0.0), _THRESHOLD)
