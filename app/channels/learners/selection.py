"""Picking an arm, with ties broken at random."""

import math

from app.channels.learner import Offer
from app.kernel.draws import uniform
from app.kernel.jit import Floats, Mask, jitable


@jitable
def best_arm(scores: Floats, allowed: Mask, rng: Floats) -> int:
    """The allowed arm of the largest score."""
    best, top, ties = -1, -math.inf, 0
    for arm in range(len(allowed)):
        if not allowed[arm]:
            continue
        if best < 0 or scores[arm] > top:
            best, top, ties = arm, scores[arm], 1
        elif scores[arm] == top:
            ties += 1
            if uniform(rng) * ties < 1:
                best = arm
    return best


@jitable
def any_arm(allowed: Mask, rng: Floats) -> int:
    """One of the allowed arms, or -1 if there is none."""
    skip = int(uniform(rng) * count_arms(allowed))
    for arm in range(len(allowed)):
        if allowed[arm]:
            if skip == 0:
                return arm
            skip -= 1
    return -1


@jitable
def count_arms(mask: Mask) -> int:
    count = 0
    for arm in range(len(mask)):
        if mask[arm]:
            count += 1
    return count


@jitable
def mark_best(offer: Offer, among: Mask, count: int, rng: Floats) -> None:
    """Leave in `offer.spare` the `count` arms of the best scores."""
    rest = offer.spare
    for arm in range(len(among)):
        rest[arm] = among[arm]
    for _ in range(min(count, count_arms(among))):
        rest[best_arm(offer.scores, rest, rng)] = False
    for arm in range(len(among)):
        offer.spare[arm] = among[arm] and not rest[arm]


@jitable
def keep_marked(offer: Offer) -> bool:
    """Allow only the arms in `offer.spare`, unless that would leave none."""
    found = False
    for arm in range(len(offer.allowed)):
        found |= offer.allowed[arm] and offer.spare[arm]
    for arm in range(len(offer.allowed) if found else 0):
        offer.allowed[arm] &= offer.spare[arm]
    return found


@jitable
def keep_best(offer: Offer, count: int, rng: Floats) -> None:
    mark_best(offer, offer.allowed, count, rng)
    keep_marked(offer)


@jitable
def weighted_index(weights: Floats, rng: Floats) -> int:
    """An index drawn in proportion to its weight, or 0 if all weights are zero."""
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    left, drawn = uniform(rng) * total, 0
    for index in range(len(weights)):
        if weights[index] > 0 and left > 0:
            left, drawn = left - weights[index], index
    return drawn
