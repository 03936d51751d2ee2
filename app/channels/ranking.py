"""Each channel's estimate, rank and place on the blacklist, for a device or a whole network.

A channel is blacklisted when, at the given confidence, another beats it by more than `MARGIN`.
The best channel can't beat itself, so one is always left. Only recent evidence can convict: as a
channel goes unplayed its interval widens, and it comes off the list to be tried again.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from app.channels.learner import Network, believe_counts
from app.channels.plan import Plan
from app.channels.state import column
from app.kernel.jit import Floats, Mask

MARGIN = 0.05  # in delivered packets; without it, enough traffic would leave a single channel

_DEVICE_PLAYS_PER_ARM = 1_000  # how much of a device's past can count against its channels
_SUSPICIOUS_STREAK = 50


def device_rows(
    plan: Plan, pools: Floats, state: bytes | bytearray, *, confidence: float = 0.95
) -> list[dict[str, Any]]:
    network, arms = plan.network(pools, state), plan.device(state).arms
    a, b = column(network.beliefs, "alpha"), column(network.beliefs, "beta")
    bounds = evidence = credible_interval(a, b, confidence)
    # Not every learner forgets, so its evidence is thinned to what a window would hold.
    memory, held = _DEVICE_PLAYS_PER_ARM * len(plan.active_arms), (a + b - 2).sum()
    if held > memory:
        kept = memory / held
        evidence = credible_interval(1 + (a - 1) * kept, 1 + (b - 1) * kept, confidence)
    listed = _outclassed(network, *evidence)
    if plan.learner.believe is believe_counts and listed.any():
        listed &= ~_improving(network, confidence)
    return _rows(
        plan, network, column(arms, "plays"), column(arms, "acks"), a / (a + b), bounds, listed
    )


def network_rows(plan: Plan, network: Network, *, confidence: float = 0.95) -> list[dict[str, Any]]:
    pool = np.asarray(network.pool.arms).view(np.recarray)
    bounds = _interval_of_counts(pool.recent_plays, pool.recent_acks, confidence)
    # With little recent feedback, the estimate falls back on the feedback that has faded.
    faded = (pool.acks - pool.recent_acks + 1) / (pool.plays - pool.recent_plays + 2)
    estimate = (pool.recent_acks + 2 * faded) / (pool.recent_plays + 2)
    listed = _outclassed(network, *bounds)
    return _rows(plan, network, pool.plays, pool.acks, estimate, bounds, listed)


def only_successes(network: Network) -> bool:
    """Whether there is much feedback and not one loss: the controller may not be counting them."""
    plays = network.pool.plays.sum()
    return bool(plays >= _SUSPICIOUS_STREAK and network.pool.acks.sum() == plays)


def credible_interval(a: Floats, b: Floats, confidence: float) -> tuple[Floats, Floats]:
    """The central interval of Beta(a, b), by Paulson's (1942) cube-root approximation.

    >>> low, high = credible_interval(np.array([18.0]), np.array([4.0]), 0.95)
    >>> print(low.round(2), high.round(2))
    [0.64] [0.95]
    """
    z = -NormalDist().inv_cdf((1 - confidence) / 2)
    # Row 0 gives the lower end for the acks, row 1 the lower end for the losses.
    shapes = np.maximum((a, b), 0.2)  # the approximation needs shapes above 1/9
    variance = 1 / (9 * shapes)
    mean = 1 - variance
    room = np.maximum(mean * mean - z * z * variance, 0)
    spread = np.sqrt(variance * mean[::-1] ** 2 + variance[::-1] * room)
    odds = shapes * (room / (mean * mean[::-1] + z * spread)) ** 3
    ends = odds / (odds + shapes[::-1])
    return ends[0], 1 - ends[1]


def _interval_of_counts(plays: Floats, acks: Floats, confidence: float) -> tuple[Floats, Floats]:
    return credible_interval(acks + 1, plays - acks + 1, confidence)


def _outclassed(network: Network, low: Floats, high: Floats) -> Mask:
    # Each of the two ends is wrong with probability (1 − confidence) / 2.
    assured = (low - column(network.channels, "cost"))[network.active].max()
    outclassed: Mask = high - column(network.channels, "cost") + MARGIN < assured
    return outclassed


def _improving(network: Network, confidence: float) -> Mask:
    """The channels that do better of late across the network, which lifetime counts would hide."""
    pool = np.asarray(network.pool.arms).view(np.recarray)
    low, _ = _interval_of_counts(pool.recent_plays, pool.recent_acks, confidence)
    improving: Mask = low > (pool.acks + 1) / (pool.plays + 2) + MARGIN
    return improving


def _rows(
    plan: Plan,
    network: Network,
    plays: Floats,
    acks: Floats,
    estimate: Floats,
    bounds: tuple[Floats, Floats],
    listed: Mask,
) -> list[dict[str, Any]]:
    low, high = np.minimum(bounds[0], estimate), np.maximum(bounds[1], estimate)
    table = np.array(
        (plays, acks, estimate, low, high, listed, column(network.channels, "cost") - estimate)
    )
    *columns, shortfall = table[:, plan.active_arms]
    ranks = shortfall.argsort(kind="stable").argsort() + 1
    return [
        {
            "channel": channel,
            "plays": int(row[0]),
            "acks": int(row[1]),
            "estimate": row[2],
            "low": row[3],
            "high": row[4],
            "rank": rank,
            "blacklisted": bool(row[5]),
        }
        for channel, row, rank in zip(
            plan.config.channels, np.transpose(columns).tolist(), ranks.tolist(), strict=True
        )
    ]
