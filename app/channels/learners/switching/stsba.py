"""Switching Thompson sampling with Bayesian aggregation (Alami, Maillard and Féraud, 2017).

For channels that change all at once. Every expert draws for every arm, and it plays the largest
weighted sum of the draws. Only the 32 heaviest experts are kept, so that a step's time is bounded.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="stsba", seed=1)
>>> bandit.observe(12, plays=1000, acks=950)
>>> bandit.observe(12, plays=50, acks=0)
>>> bandit.observe(11, plays=50, acks=30)
>>> bandit.choose()
11
"""

from app.channels.learner import Network, Offer
from app.channels.learners.selection import best_arm
from app.channels.learners.switching.experts import EXPERTS, Experts, draw, learner, weights
from app.kernel.jit import jitable


@jitable
def choose(network: Network, device: Experts, offer: Offer) -> tuple[int, float]:
    weight, rng = weights(device), device.rng
    for arm in range(len(offer.allowed)):
        if not offer.allowed[arm]:
            continue
        score, seen, cost = 0.0, device.arms[arm].seen, network.channels[arm].cost
        for expert in range(EXPERTS):
            if weight[expert] > 0:
                delivery = draw(rng, seen[expert].trials, seen[expert].successes)
                score += weight[expert] * (delivery - cost)
        offer.scores[arm] = score
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


STSBA = learner(choose)
