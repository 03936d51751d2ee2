"""UCB1 (Auer, Cesa-Bianchi and Fischer, 2002): play the largest mean + sqrt(2 log t / n).

For channels that don't change. It explores far more than `kl-ucb` does.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=["A", "B"], algorithm="ucb", seed=1)
>>> bandit.observe("A", plays=1, acks=0)
>>> bandit.observe("B", plays=5, acks=5)
>>> bandit.choose()  # 1.893 against 1.847
'A'
"""

from app.channels.learner import Device, Learner, Network, Offer
from app.channels.learners.confidence import log_total, root_bound
from app.channels.learners.selection import best_arm
from app.kernel.jit import jitable


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    level = 4 * log_total(device)
    for arm in range(len(offer.allowed)):
        bound = root_bound(device.arms[arm].plays, device.arms[arm].acks, level)
        offer.scores[arm] = bound - network.channels[arm].cost
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


UCB = Learner(choose)
