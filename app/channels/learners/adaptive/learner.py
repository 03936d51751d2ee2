"""The default learner: it needs no tuning, notices change, and shares what helps.

Each device tracks changes on each channel (Adams and MacKay, 2007) and plays the best of an
optimistic index. How often channels change, how alike devices are and whether they collide are
all learned from the network's feedback: see `links`. Ordered channels, such as LoRa's
settings, have a model of their own: see `ladder`.

>>> from app.channels.bandit import Bandit
>>> bandit = Bandit(channels=[11, 12], algorithm="adaptive", seed=1)
>>> bandit.observe(11, plays=200, acks=120)
>>> bandit.observe(12, plays=200, acks=190)
>>> bandit.choose()
12
>>> bandit.observe(12, plays=10, acks=0)
>>> bandit.choose()
11
"""

import math

import numpy as np

from app.channels.learner import Device, Learner, Network, Offer, Outcome, Pool
from app.channels.learners.adaptive.crowding import merge_crowding, offered_load, recent_choices
from app.channels.learners.adaptive.ladder import LADDERS, is_ordered, ladder_moments, learn_ladder
from app.channels.learners.adaptive.layout import CHOICES, ORDERED, QUESTIONS, SHAPE
from app.channels.learners.adaptive.links import learn_link, link_moments
from app.channels.learners.adaptive.means import already_asked, merge_means
from app.channels.learners.adaptive.shocks import merge_shocks
from app.channels.learners.adaptive.votes import merge_votes
from app.channels.learners.selection import best_arm
from app.kernel.jit import Floats, jitable

# The shape of the index.
_BOLDNESS = 4.0
_PATIENCE = 0.055
_SKEW = 0.3


@jitable
def _index(mean: float, variance: float, horizon: float) -> float:
    """An upper bound that is wider the more packets are left to profit from what a try reveals.

    It mimics the finite-horizon Gittins index, in the form of Wilson's score bound.
    """
    doubt = variance / (mean * (1 - mean))
    width = _BOLDNESS * doubt * math.log(1 + _PATIENCE * horizon * doubt)
    a, b = 1 + width * _SKEW, width * (_SKEW * (1 - mean) - mean)
    return mean + (b + math.sqrt(b * b + 4 * a * width * mean * (1 - mean))) / (2 * a)


@jitable
def _prepare(margins: Floats, own: Floats, arms: Floats, plays: Floats) -> tuple[bool, float]:
    """Whether the channels are ordered, and how many packets the device has reported."""
    ordered, sent = is_ordered(margins), 0.0
    if ordered != (own[ORDERED] > 0):  # the two models share a record, and the preset has changed
        for index in range(len(own)):
            own[index] = 0
        for arm in range(len(arms)):
            for index in range(arms.shape[1]):
                arms[arm, index] = 0
        own[ORDERED] = 1.0 if ordered else 0.0
    for arm in range(len(plays)):
        sent += plays[arm]
    return ordered, sent


@jitable
def _moments(network: Network, device: Device) -> tuple[Floats, tuple[float, float]]:
    """Each arm's mean and variance, and what `link_moments` gives: zeros if they are ordered."""
    ordered, sent = _prepare(network.margins, device.own, device.arms, device.plays)
    moments = np.zeros((2, len(device.arms)))
    if not ordered:
        return moments, link_moments(network, device, sent, moments)
    pool, news = network.pool.own, network.news.own
    ladder_moments(network.margins, device.own, device.arms, pool, news, moments)
    return moments, (0.0, 0.0)


@jitable
def choose(network: Network, device: Device, offer: Offer) -> tuple[int, float]:
    """The note is the arm's share of the network's recent choices."""
    moments, (horizon, conformity) = _moments(network, device)
    pool, news, costs = network.pool.arms, network.news.arms, network.costs
    allowed, scores, plays = offer.allowed, offer.scores, device.plays
    choices = 0.0
    for arm in range(len(pool)):
        choices += recent_choices(pool, news, arm)
    # Devices that each have their own best channel are spread out already.
    toll = conformity * offered_load(network.pool.own, network.news.own) / choices
    for arm in range(len(pool)):
        if allowed[arm]:
            mean, variance = moments[0, arm], moments[1, arm]
            if horizon > 0:
                worth = _index(mean, variance, horizon) - already_asked(pool, news, arm, plays[arm])
                worth -= toll * recent_choices(pool, news, arm) * mean
            else:  # every packet tells of every setting, so a little optimism is enough
                worth = mean + math.sqrt(variance)
            scores[arm] = worth - costs[arm]
    arm = best_arm(scores, allowed, device.rng)
    news[arm, CHOICES] += 1
    return arm, recent_choices(pool, news, arm) / (choices + 1)


@jitable
def learn(network: Network, device: Device, outcome: Outcome) -> None:
    ordered, sent = _prepare(network.margins, device.own, device.arms, device.plays)
    if ordered:
        pool, news, margins = network.pool.own, network.news.own, network.margins
        learn_ladder(margins, device.own, device.arms, pool, news, outcome, sent - outcome.plays)
    else:
        learn_link(network, device, outcome, sent - outcome.plays)


@jitable
def merge(network: Network, news: Pool) -> None:
    pool = network.pool
    if is_ordered(network.margins):
        merge_votes(pool.own, news.own, 0, LADDERS)
        return
    for question in range(len(QUESTIONS) - 1):
        merge_votes(pool.own, news.own, QUESTIONS[question], QUESTIONS[question + 1])
    merge_shocks(pool.own, news.own)
    merge_means(pool.own, pool.arms, news.own, news.arms)
    merge_crowding(pool.own, pool.arms, news.own, news.arms)


def belief(network: Network, device: Device) -> tuple[Floats, Floats]:
    (mean, variance), _ = _moments(network, device)
    strength = mean * (1 - mean) / variance - 1
    return strength * mean, strength * (1 - mean)


ADAPTIVE = Learner(choose, learn, merge, shape=lambda parameters: SHAPE, belief=belief)
