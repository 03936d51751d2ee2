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

from app.channels.learner import Network, Offer
from app.channels.learners.selection import best_arm, weighted_index
from app.channels.learners.switching.experts import Experts, draw, learner, weights
from app.kernel.jit import jitable


@jitable
def choose(network: Network, device: Experts, offer: Offer) -> tuple[int, float]:
    expert = weighted_index(weights(device), device.rng)
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm]:
            seen = device.arms[arm].seen[expert]
            delivery = draw(device.rng, seen.trials, seen.successes)
            offer.scores[arm] = delivery - network.channels[arm].cost
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


STS = learner(choose)
