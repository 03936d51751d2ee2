"""Upper confidence bounds on a delivery ratio. `level` is the log of 1 / the chance of error."""

import math

from app.channels.learner import Device
from app.kernel.jit import jitable

UNTRIED = 1e9  # above any bound less any cost, and finite so that it can be stored


@jitable
def total_plays(device: Device) -> float:
    total = 0.0
    for arm in range(len(device.arms)):
        total += device.arms[arm].plays
    return total


@jitable
def log_total(device: Device) -> float:
    """log t, where t counts the plays of all arms."""
    return math.log(max(total_plays(device), 1.0))


@jitable
def log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@jitable
def change_nats(old: float, old_acks: float, new: float, new_acks: float) -> float:
    """The log Bayes factor of two delivery ratios against one, for two runs of plays."""
    apart = log_beta(1 + old_acks, 1 + old - old_acks) + log_beta(1 + new_acks, 1 + new - new_acks)
    return apart - log_beta(1 + old_acks + new_acks, 1 + old + new - old_acks - new_acks)


@jitable
def root_bound(plays: float, acks: float, level: float) -> float:
    """Hoeffding's bound: mean + sqrt(level / 2n)."""
    if plays == 0:
        return UNTRIED
    return acks / plays + math.sqrt(level / (2 * plays))


@jitable
def kl_bound(plays: float, acks: float, level: float) -> float:
    """The largest q with n·KL(mean, q) ≤ level."""
    if plays == 0:
        return UNTRIED
    p, room = acks / plays, level / plays
    if p >= 1 or room == 0:
        return p
    entropy = -(1 - p) * math.log(1 - p) - (p * math.log(p) if p > 0 else 0.0)
    # Both terms lie above the root and KL is convex, so Newton's steps fall straight to it.
    q = min(root_bound(plays, acks, level), 1 - math.exp(-(room + entropy) / (1 - p)))
    for _ in range(20):
        if not p < q < 1:
            break
        excess = -p * math.log(q) - (1 - p) * math.log(1 - q) - entropy - room
        if excess < 1e-6 * room:
            break
        q -= excess * q * (1 - q) / (q - p)
    return q
