"""Thompson sampling (Thompson, 1933): play the best of one draw from each arm's posterior.

For channels that don't change.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="thompson", seed=1)
>>> bandit.observe(11, plays=30, acks=3)
>>> bandit.observe(12, plays=30, acks=27)
>>> bandit.choose()
12
"""

from app.channels.learner import Device, Learner, Network, Offer
from app.channels.learners.selection import best_arm
from app.kernel.draws import beta
from app.kernel.jit import jitable


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm]:
            acks, losses = device.arms[arm].acks, device.arms[arm].plays - device.arms[arm].acks
            offer.scores[arm] = beta(device.rng, 1 + acks, 1 + losses) - network.channels[arm].cost
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


THOMPSON = Learner(choose)
