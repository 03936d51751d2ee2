"""kl-UCB (Garivier and Cappé, 2011): play the largest q with n·KL(mean, q) ≤ log t.

For channels that don't change. As the paper advises for practice, there is no log log t term.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=["A", "B"], algorithm="kl-ucb", seed=1)
>>> bandit.observe("A", plays=1, acks=0)
>>> bandit.observe("B", plays=5, acks=5)
>>> bandit.choose()  # 0.833 against 1
'B'
"""

from app.channels.learner import Device, Learner, Network, Offer
from app.channels.learners.confidence import kl_bound, log_total
from app.channels.learners.selection import best_arm
from app.kernel.jit import jitable


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    level = log_total(device)
    for arm in range(len(offer.allowed)):
        if offer.allowed[arm]:
            bound = kl_bound(device.arms[arm].plays, device.arms[arm].acks, level)
            offer.scores[arm] = bound - network.channels[arm].cost
    return best_arm(offer.scores, offer.allowed, device.rng), 0.0


KL_UCB = Learner(choose)
