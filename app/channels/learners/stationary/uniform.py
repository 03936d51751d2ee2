"""Any allowed channel, each as likely: blind hopping, the baseline for every learner.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="random", seed=1)
>>> bandit.observe(11, plays=30, acks=0)
>>> sorted({bandit.choose() for _ in range(30)})
[11, 12]
"""

from app.channels.learner import Device, Learner, Network, Offer
from app.channels.learners.selection import any_arm
from app.kernel.jit import jitable


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    return any_arm(offer.allowed, device.rng), 0.0


RANDOM = Learner(choose, refuses=frozenset({"costs"}))
