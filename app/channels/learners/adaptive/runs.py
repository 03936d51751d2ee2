"""What one device knows of one channel, whose delivery ratio may have changed at any time.

This is Adams and MacKay's (2007) posterior over the run of packets since the last change, cut
down to three runs: an old one, a new one, and an empty one that has the remaining weight. Runs
hold counts and no prior, so the prior is free to improve under them.
"""

import math

from app.channels.learners.adaptive.state import Arm
from app.channels.learners.confidence import log_beta
from app.kernel.jit import jitable

Three = tuple[float, float, float]  # for the old, the new and the empty run
Counts = tuple[float, float]  # plays and acks
Runs = tuple[Counts, Counts, Counts]

_TINY = 1e-12
NEW_UNITS = 32  # the new run is stored in 16 bits
LONGEST_NEW_RUN = 1_000  # and so no report counts for more packets


@jitable
def _bulk_likelihood(a: float, b: float, plays: float, acks: float) -> float:
    losses = plays - acks
    best = acks * math.log(max(acks, 1) / plays) + losses * math.log(max(losses, 1) / plays)
    return math.exp(log_beta(a + acks, b + losses) - log_beta(a, b) - best) + 1e-30


@jitable
def _likelihood(a: float, b: float, plays: float, acks: float) -> float:
    """The outcome's probability under Beta(a, b), over the most that any ratio could give it."""
    if plays == 1:
        return (a if acks > 0 else b) / (a + b)
    return _bulk_likelihood(a, b, plays, acks)


@jitable
def likelihoods(runs: Runs, prior: tuple[float, float], plays: float, acks: float) -> Three:
    a, b = prior[1] * prior[0], prior[1] * (1 - prior[0])
    old, new, empty = runs
    return (
        _likelihood(a + old[1], b + (old[0] - old[1]), plays, acks),
        _likelihood(a + new[1], b + (new[0] - new[1]), plays, acks),
        _likelihood(a + empty[1], b + (empty[0] - empty[1]), plays, acks),
    )


@jitable
def mixed(shares: Three, fits: Three) -> float:
    return shares[0] * fits[0] + shares[1] * fits[1] + shares[2] * fits[2]


@jitable
def predicted(
    runs: Runs, shares: Three, prior: tuple[float, float], plays: float, acks: float
) -> float:
    return mixed(shares, likelihoods(runs, prior, plays, acks))


@jitable
def _recalled(plays: float, acks: float, lifetime: Counts, recall: float) -> Counts:
    earlier = max(lifetime[0] - plays, 0.0)
    kept = recall / (recall + earlier)
    return plays + kept * earlier, acks + kept * min(max(lifetime[1] - acks, 0.0), earlier)


@jitable
def runs_of(row: Arm, lifetime: Counts, recall: float) -> Runs:
    """(3): each run's counts, with up to `recall` packets' worth of what came before it."""
    return (
        _recalled(1.0 * row.old_plays, 1.0 * row.old_acks, lifetime, recall),
        _recalled(row.new_plays / NEW_UNITS, row.new_acks / NEW_UNITS, lifetime, recall),
        _recalled(0.0, 0.0, lifetime, recall),
    )


@jitable
def shares_of(new_share: float, held: float) -> Three:
    """`held` is the chance that the channel hasn't changed since it was last played."""
    return held * (1 - new_share), held * new_share, max(1 - held, _TINY)


@jitable
def _moments(a: float, total: float) -> tuple[float, float]:
    mean = a / total
    return mean, mean * (1 - mean) / (total + 1)


@jitable
def posterior(runs: Runs, shares: Three, prior: tuple[float, float]) -> tuple[float, float]:
    """(2): the mean and variance of the delivery ratio now."""
    a, strength = prior[0] * prior[1], prior[1]
    old, old_variance = _moments(a + runs[0][1], strength + runs[0][0])
    new, new_variance = _moments(a + runs[1][1], strength + runs[1][0])
    empty, empty_variance = _moments(a + runs[2][1], strength + runs[2][0])
    now = old + shares[1] * (new - old) + shares[2] * (empty - old)
    return now, (
        shares[0] * (old_variance + (old - now) * (old - now))
        + shares[1] * (new_variance + (new - now) * (new - now))
        + shares[2] * (empty_variance + (empty - now) * (empty - now))
    )


@jitable
def _blend(first: Three, second: Three) -> Three:
    """Two (weight, plays, acks) as one: Runnalls' (2007) bound on the loss, its plays and acks."""
    one, one_variance = _moments(first[2] + 1, first[1] + 2)
    two, two_variance = _moments(second[2] + 1, second[1] + 2)
    part = first[0] / (first[0] + second[0] + 1e-300)
    mean = part * one + (1 - part) * two
    variance = part * one_variance + (1 - part) * (two_variance + part * (one - two) * (one - two))
    loss = first[0] * math.log(variance / one_variance)
    loss += second[0] * math.log(variance / two_variance)
    plays = max(mean * (1 - mean) / variance - 3, 1.0)
    return loss, plays, min(max(mean * (plays + 2) - 1, 0.0), plays)


@jitable
def extend(row: Arm, shares: Three, fits: Three, plays: float, acks: float) -> None:
    """Add an outcome to the three runs, and blend the two that lose least by it."""
    old = (shares[0] * fits[0], row.old_plays + plays, row.old_acks + acks)
    new = (shares[1] * fits[1], row.new_plays / NEW_UNITS + plays, row.new_acks / NEW_UNITS + acks)
    newest = (shares[2] * fits[2], plays, acks)
    older, newer = _blend(old, new), _blend(new, newest)
    if older[0] < newer[0] or newer[1] > LONGEST_NEW_RUN:
        old, new = (old[0] + new[0], older[1], older[2]), newest
    else:
        new = (new[0] + newest[0], newer[1], newer[2])
    _, row.old_plays, row.old_acks = old
    row.new_plays, row.new_acks = round(new[1] * NEW_UNITS), round(new[2] * NEW_UNITS)
    row.new_share = new[0] / (old[0] + new[0])
