"""Each channel's estimate, rank and place on the blacklist, for a device or a whole network.

A channel is blacklisted when, at the given confidence, a rival beats it by more than `MARGIN`.
The rival can't beat itself, so one is always left. Only recent evidence counts: as a channel
goes unplayed its interval widens, and it comes off the list to be tried again.
"""

from statistics import NormalDist
from typing import Any

import numpy as np

from app.channels.learner import Device, Network, believe_counts
from app.channels.plan import Plan
from app.channels.state import column
from app.kernel.jit import Floats, Mask

Row = dict[str, Any]

CONFIDENCE = 0.95
MARGIN = 0.05  # in delivered packets; without it, enough traffic would leave a single channel

_DEVICE_PLAYS_PER_ARM = 1_000  # how much of a device's past can count against its channels
_SETTLED_PLAYS = 5  # half of what one device adds to the recent counts
_CARRYING = 0.02  # of the traffic
_SUSPICIOUS_STREAK = 50


def device_rows(
    plan: Plan, pools: Floats, state: bytes | bytearray, *, confidence: float = CONFIDENCE
) -> list[Row]:
    network, device = plan.network(pools, state), plan.device(state)
    a, b = column(network.beliefs, "alpha"), column(network.beliefs, "beta")
    bounds = low, high = credible_interval(a, b, confidence)
    # Not every learner forgets, so its evidence is thinned to what a window would hold.
    memory, held = _DEVICE_PLAYS_PER_ARM * len(plan.active_arms), (a + b - 2).sum()
    if held > memory:
        kept = memory / held
        low, high = credible_interval(1 + (a - 1) * kept, 1 + (b - 1) * kept, confidence)
    pool, (shared, shared_bounds, shared_reasons) = (
        network.pool,
        _verdict(plan, network, confidence),
    )
    lifetime, lately = (pool.acks + 1) / (pool.plays + 2), shared_bounds[0]
    # A device that hasn't been on a channel since it failed still thinks well of it.
    failed = shared_reasons.astype(bool) & (shared_bounds[1] + MARGIN < np.minimum(lifetime, low))
    failed &= np.arange(plan.arms) != arm_in_use(device)
    estimate = np.where(failed, shared, a / (a + b))
    bounds = (
        np.where(failed, shared_bounds[0], bounds[0]),
        np.where(failed, shared_bounds[1], bounds[1]),
    )
    may_list, rival = network.active, _most_assured(network, np.where(failed, lately, low))
    if plan.learner.believe is believe_counts:  # lifetime counts would hide a recovery
        may_list = may_list & (lately <= lifetime + MARGIN)
    reasons = _reasons(plan, network, may_list, high, rival, low[rival])
    # A device leaves a jammed channel before it has the evidence to list it. The network has.
    worth = estimate - column(network.channels, "cost")
    for arm in np.flatnonzero(
        shared_reasons.astype(bool) & (worth + MARGIN < worth[network.active].max())
    ):
        if arm != rival and arm != arm_in_use(device):
            reasons[arm] = reasons[arm] or f"across the network it {shared_reasons[arm]}"
    advised = _advised(device)
    return _rows(
        plan,
        network,
        device.arms,
        estimate,
        bounds,
        share=np.bincount(advised, minlength=plan.arms),
        reported_at=60.0 * column(device.arms, "reported_minute"),
        reason=reasons,
        in_use=np.arange(plan.arms) == arm_in_use(device),
    )


def network_rows(plan: Plan, network: Network, *, confidence: float = CONFIDENCE) -> list[Row]:
    arms, (estimate, bounds, reasons) = network.pool.arms, _verdict(plan, network, confidence)
    share, reported_at = column(arms, "recent_plays"), column(arms, "reported_at")
    return _rows(
        plan, network, arms, estimate, bounds, share=share, reported_at=reported_at, reason=reasons
    )


def fallback_order(plan: Plan, network: Network) -> list[int]:
    """The arms, best first, for a device of which nothing is known.

    Of settings with a link margin, the best on average is out of the far devices' reach. So the
    strongest of those that carry traffic comes first.
    """
    rows = dict(zip(plan.active_arms, network_rows(plan, network), strict=True))
    margins = np.nan_to_num(column(network.channels, "margin"))
    return sorted(
        rows, key=lambda arm: (-margins[arm] * (rows[arm]["share"] > _CARRYING), rows[arm]["rank"])
    )


def arm_in_use(device: Device) -> int | None:
    """The one that it last reported on, or else was last advised."""
    return (
        int(device.own.reported_arm)
        if device.own.has_reported
        else next(iter(_advised(device)), None)
    )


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


def _advised(device: Device) -> list[int]:
    decisions = np.asarray(device.own.decisions)
    arms: list[int] = decisions["arm"][decisions["made"]].tolist()
    return arms


def _verdict(
    plan: Plan, network: Network, confidence: float
) -> tuple[Floats, tuple[Floats, Floats], Any]:
    """The network's estimates, intervals and reasons, from the outcomes since each last change."""
    arms = network.pool.arms
    plays = column(arms, "run_plays") + column(arms, "suspect_plays")
    acks = column(arms, "run_acks") + column(arms, "suspect_acks")
    estimate, kept = (acks + 1) / (plays + 2), np.exp(-column(arms, "staleness"))
    low, high = credible_interval(1 + acks * kept, 1 + (plays - acks) * kept, confidence)

    # Devices may differ, so a channel must lose to every one that is in good use: one whose users
    # are sent back to it, and get at least half of the best that they have known.
    recent, regular = column(arms, "recent_plays"), column(arms, "regular_plays")
    in_good_use = network.active & (regular > np.maximum(recent / 2, _SETTLED_PLAYS))
    in_good_use &= estimate * regular > column(arms, "regulars_best") / 2
    rival = _most_assured(network, low)
    if in_good_use.any():
        rival = int(np.where(in_good_use, low - column(network.channels, "cost"), np.inf).argmin())
    tried = network.active & (network.pool.plays > 0)
    return estimate, (low, high), _reasons(plan, network, tried, high, rival, low[rival])


def _most_assured(network: Network, low: Floats) -> int:
    return int(np.where(network.active, low - column(network.channels, "cost"), -np.inf).argmax())


def _reasons(
    plan: Plan, network: Network, may_list: Mask, high: Floats, rival: int, assured: float
) -> Any:
    # Each of the two ends is wrong with probability (1 − confidence) / 2.
    costs, reasons = column(network.channels, "cost"), np.full(plan.arms, None)
    for arm in np.flatnonzero(may_list & (high - costs + MARGIN < assured - costs[rival])):
        mine, theirs = (
            f" for a cost of {costs[each]:.2g}" if costs.any() else "" for each in (arm, rival)
        )
        reasons[arm] = (
            f"delivers at most {high[arm]:.0%}{mine}, "
            f"and channel {plan.channels[rival]} at least {assured:.0%}{theirs}"
        )
    return reasons


def _rows(
    plan: Plan,
    network: Network,
    counts: Any,
    estimate: Floats,
    bounds: tuple[Floats, Floats],
    *,
    share: Any,
    reported_at: Floats,
    reason: Any,
    **more: Any,
) -> list[Row]:
    active, costs, plays = plan.active_arms, column(network.channels, "cost"), counts["plays"]
    ranks = np.zeros(plan.arms, np.int64)
    ranks[active] = (costs - estimate)[active].argsort(kind="stable").argsort() + 1
    columns = {
        "plays": plays.astype(np.int64),
        "acks": counts["acks"].astype(np.int64),
        "estimate": estimate,
        "low": np.minimum(bounds[0], estimate),
        "high": np.maximum(bounds[1], estimate),
        "rank": ranks,
        "blacklisted": reason.astype(bool),
        "reason": reason,
        "evidence_at": np.where(plays > 0, reported_at.astype(object), np.array(None)),
        "cost": costs,
        "share": share / (share[active].sum() or 1),
    } | more
    values = zip(
        plan.config.channels, *(each[active].tolist() for each in columns.values()), strict=True
    )
    return [dict(zip(("channel", *columns), row, strict=True)) for row in values]
