"""What a device should expect of a channel before trying it.

A prior is a Beta distribution, given by its mean and strength. Variances are written as shares
of the most that the mean allows: `spread` for links around a centre, `doubt` for the centre.
"""

from app.channels.learners.adaptive.means import anchored
from app.channels.learners.adaptive.runs import Runs, Three, predicted
from app.channels.learners.adaptive.state import (
    CENTRES,
    STRENGTHS,
    Arm,
    Models,
    Shared,
    SharedArm,
    State,
)
from app.kernel.jit import jitable
from app.kernel.state import Rows

Pair = tuple[float, float]
Five = tuple[float, float, float, float, float]  # one for each centre

DEVICE, NETWORK = 3, 4  # of the centres, after the fleet, the fleet moved, and the neighbours

_NETWORK_ANCHOR = 4.0  # packets' worth of pull from the network's mean to one half
_CHANNEL_ANCHOR = 3.0  # from a channel's mean to the network's
_LEVEL_ANCHOR = 10.0  # from a device's mean to the network's
_NEIGHBOUR_ANCHOR = 1.2  # links' worth, against the channels on either side


@jitable
def levels(own: State, pool: Shared) -> Five:
    """The network's mean and its doubt, the device's and its doubt, its odds against the fleet."""
    pooled, weight = pool.level_weight, own.level_weight
    network = anchored(pool.level_sum, pooled, 0.5, _NETWORK_ANCHOR)
    got = anchored(own.level_sum, weight, network, _LEVEL_ANCHOR)
    expected = anchored(own.level_expected, weight, network, _LEVEL_ANCHOR)
    odds = got * (1 - expected) / (expected * (1 - got))
    return network, 1 / (pooled + _NETWORK_ANCHOR + 1), got, 1 / (weight + _LEVEL_ANCHOR + 1), odds


@jitable
def others(row: SharedArm, own_plays: float, unseen: float) -> Pair:
    """A channel's mean, less the device's share of its plays, which it mustn't count twice."""
    share = max(1 - own_plays / (row.plays - unseen + 1e-9), 0.0)
    return share * row.mean_weight, share * row.mean_sum


@jitable
def neighbours(arms: Rows[Arm], arm: int) -> Pair:
    """The weight and weighted sum of what the device got on the channels on either side."""
    weight, total = 0.0, 0.0
    for side in range(max(arm - 1, 0), min(arm + 2, len(arms))):
        if side != arm:
            each = 1 / (arms[side].plays + 0.5)
            weight, total = weight + arms[side].plays * each, total + arms[side].acks * each
    return weight, total


@jitable
def centres(level: Five, others: Pair, beside: Pair) -> tuple[Five, Five]:
    """(4): each centre and its doubt. `others` is other devices' weight and sum."""
    network, network_doubt, device, device_doubt, odds = level
    fleet = anchored(others[1], others[0], network, _CHANNEL_ANCHOR)
    fleet_doubt = 1 / (others[0] + _CHANNEL_ANCHOR + 1)
    moved = fleet * odds / (fleet * odds + 1 - fleet)  # for a device that does better or worse
    near = anchored(beside[1], beside[0], moved, _NEIGHBOUR_ANCHOR)
    both = fleet_doubt + device_doubt
    return (fleet, moved, near, device, network), (
        fleet_doubt,
        both,
        both,
        device_doubt,
        network_doubt,
    )


@jitable
def spread_of_links(weights: Models) -> float:
    spread = 0.0
    for index in range(len(STRENGTHS)):
        spread += weights.strength[index] / (STRENGTHS[index] + 1)
    return spread


@jitable
def _blend(candidates: tuple[Five, Five], weights: Models) -> Pair:
    """The one centre and doubt with the moments of them all."""
    means, doubts = candidates
    mean, square = 0.0, 0.0
    for centre in range(CENTRES):
        part = weights.centre[centre] * means[centre]
        mean += part
        square += part * (means[centre] + (1 - means[centre]) * doubts[centre])
    return mean, (square - mean * mean) / (mean * (1 - mean))


@jitable
def _beta(mean: float, doubt: float, spread: float) -> Pair:
    return mean, 1 / (spread + (1 - spread) * doubt) - 1


@jitable
def prior_of(candidates: tuple[Five, Five], weights: Models, spread: float) -> Pair:
    """(5): the prior's mean and strength."""
    mean, doubt = _blend(candidates, weights)
    return _beta(mean, doubt, spread)


@jitable
def judge_priors(
    candidates: tuple[Five, Five],
    weights: Models,
    runs: Runs,
    shares: Three,
    plays: float,
    acks: float,
    evidence: Models,
) -> None:
    """Fill in how well each centre and strength predicted an outcome, with the other as it is."""
    (mean, doubt), spread = _blend(candidates, weights), spread_of_links(weights)
    for centre in range(CENTRES):
        prior = _beta(candidates[0][centre], candidates[1][centre], spread)
        evidence.centre[centre] = predicted(runs, shares, prior, plays, acks)
    for index in range(len(STRENGTHS)):
        prior = _beta(mean, doubt, 1 / (STRENGTHS[index] + 1))
        evidence.strength[index] = predicted(runs, shares, prior, plays, acks)
