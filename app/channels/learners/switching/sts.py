"""Switching Thompson sampling (Mellor and Shapiro, 2013), for channels that change all at once.

It draws one expert by its weight, and plays Thompson sampling on what that expert has seen. The
paper thins the experts by resampling; here the lightest beyond 32 is dropped.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="sts", seed=1)
>>> bandit.observe(11, plays=1000, acks=950)
>>> bandit.observe(11, plays=50, acks=0)
>>> bandit.observe(12, plays=50, acks=30)
>>> bandit.choose()
12
"""

from app.channels.learner import Device, Learner, Network, Offer
from app.channels.learners.selection import best_arm, weighted_index
from app.channels.learners.switching.experts import (
    SHAPE,
    SwitchParameters,
    belief,
    draw,
    learn,
    tallies,
    weights,
)
from app.channels.learners.tally import SUCCESSES, TRIALS
from app.kernel.jit import jitable


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    seen = tallies(device)[:, weighted_index(weights(device), device.rng)]
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm]:
            delivery = draw(device.rng, seen[arm, TRIALS], seen[arm, SUCCESSES])
            offer.scores[arm] = delivery - network.costs[arm]
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


STS = Learner(
    choose, learn, parameters=SwitchParameters, shape=lambda parameters: SHAPE, belief=belief
)
