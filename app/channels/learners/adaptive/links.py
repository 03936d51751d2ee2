"""`adaptive` on channels with no known order: priors from the network, runs from the device."""

import numpy as np

from app.channels.learner import Device, Network, Outcome
from app.channels.learners.adaptive.crowding import learn_crowding
from app.channels.learners.adaptive.layout import (
    DEVICES,
    FIRST_CENTRE,
    FIRST_RECALL,
    HAZARDS,
    LONGEST_REPORT,
    MEAN_SUM,
    MEAN_WEIGHT,
    MODELS,
    QUESTIONS,
    RECALLS,
    SHAKES_ALL,
    SINCE_SHOCK,
)
from app.channels.learners.adaptive.means import learn_level, prior_evidence, voice
from app.channels.learners.adaptive.prior import (
    Pair,
    centres,
    judge_priors,
    levels,
    neighbours,
    prior_of,
    spread_of_links,
)
from app.channels.learners.adaptive.runs import (
    age,
    extend,
    likelihoods,
    posterior,
    predicted,
    run_weights,
    runs_of,
)
from app.channels.learners.adaptive.shocks import catch_up, listen
from app.channels.learners.adaptive.votes import vote, weigh
from app.kernel.jit import Floats, jitable

_EXPECTED_LIFE = 200.0  # packets to come, beyond as many again as the device has sent
_STRANGER = 0.1  # how much a device counts in a channel's mean when only its own level fits it
_DEVICE_CENTRE, _NETWORK_CENTRE = FIRST_CENTRE + 3, FIRST_CENTRE + 4


@jitable
def _weights(own: Floats, pool: Floats, news: Floats) -> Floats:
    weights = np.empty(MODELS)
    for question in range(len(QUESTIONS) - 1):
        weigh(own, pool, news, QUESTIONS[question], QUESTIONS[question + 1], weights)
    return weights


@jitable
def _recall(weights: Floats) -> float:
    spread = 0.0
    for index in range(len(RECALLS)):
        spread += weights[FIRST_RECALL + index] / (2 + RECALLS[index])
    return 1 / spread - 2


@jitable
def _others(
    pool: Floats, news: Floats, arm: int, own: float, everyone: float
) -> tuple[float, float]:
    """A channel's mean, less the device's share of its plays, which it mustn't count twice."""
    share = max(1 - own / (everyone + 1e-9), 0.0)
    weight = pool[arm, MEAN_WEIGHT] + news[arm, MEAN_WEIGHT]
    return share * weight, share * (pool[arm, MEAN_SUM] + news[arm, MEAN_SUM])


@jitable
def _total(pool_plays: Floats, news_plays: Floats) -> float:
    total = 0.0
    for arm in range(len(pool_plays)):
        total += pool_plays[arm] + news_plays[arm]
    return total


@jitable
def link_moments(network: Network, device: Device, sent: float, moments: Floats) -> Pair:
    """Fill in each arm's mean and variance.

    Gives the packets for which they should hold, and how far the device follows channel means.
    """
    pool, news = network.pool, network.news
    own, arms, plays, acks = device.own, device.arms, device.plays, device.acks
    catch_up(own, arms, pool.own, news.own)
    weights, level = _weights(own, pool.own, news.own), levels(own, pool.own, news.own)
    spread, recall = spread_of_links(weights), _recall(weights)
    # Taken out of their tuples once, since numba counts references at each access.
    pool_arms, news_arms, pool_plays, news_plays = pool.arms, news.arms, pool.plays, news.plays
    for arm in range(len(arms)):
        others = _others(pool_arms, news_arms, arm, plays[arm], pool_plays[arm] + news_plays[arm])
        prior = prior_of(centres(level, others, neighbours(plays, acks, arm)), weights, spread)
        runs = runs_of(arms, arm, (plays[arm], acks[arm]), recall)
        moments[0, arm], moments[1, arm] = posterior(runs, run_weights(arms, arm, weights), prior)
    horizon = 0.0
    for hazard in range(len(HAZARDS)):
        life = _EXPECTED_LIFE + (own[SINCE_SHOCK] if hazard == SHAKES_ALL else sent)
        horizon += weights[hazard] / (1 / life + HAZARDS[hazard])
    return horizon, max(1 - weights[_DEVICE_CENTRE] - weights[_NETWORK_CENTRE], 0.0)


@jitable
def learn_link(network: Network, device: Device, outcome: Outcome, sent: float) -> None:
    arm, plays, acks = outcome.arm, outcome.plays, outcome.acks
    pool, news, own, arms = network.pool, network.news, device.own, device.arms
    catch_up(own, arms, pool.own, news.own)
    weights, level = _weights(own, pool.own, news.own), levels(own, pool.own, news.own)

    # Every model is judged on what it predicted before this outcome was counted.
    lifetime = (device.plays[arm] - plays, device.acks[arm] - acks)
    everyone = pool.plays[arm] + news.plays[arm] - plays
    others = _others(pool.arms, news.arms, arm, lifetime[0], everyone)
    candidates = centres(level, others, neighbours(device.plays, device.acks, arm))
    prior = prior_of(candidates, weights, spread_of_links(weights))
    runs, shares = runs_of(arms, arm, lifetime, _recall(weights)), run_weights(arms, arm, weights)
    fits, evidence = likelihoods(runs, prior, plays, acks), np.empty(MODELS)
    judge_priors(candidates, weights, runs, shares, plays, acks, evidence)
    for index in range(len(RECALLS)):
        rival = runs_of(arms, arm, lifetime, RECALLS[index])
        evidence[FIRST_RECALL + index] = predicted(rival, shares, prior, plays, acks)
    extend(arms, arm, shares, fits, plays, acks, evidence)
    age(arms, min(plays, LONGEST_REPORT))
    listen(own, pool.own, news.own, arm, plays, fits, evidence[SHAKES_ALL])
    for question in range(len(QUESTIONS) - 1):
        vote(own, news.own, QUESTIONS[question], QUESTIONS[question + 1], evidence, sent)

    weight, value = prior_evidence(runs, shares, fits, prior, plays, acks)
    learn_level(own, news.own, weight, value, candidates[0][0])
    if sent == 0:
        news.own[DEVICES] += 1
    typical = 1 - (1 - _STRANGER) * weights[_DEVICE_CENTRE]
    typical *= voice(pool.own, news.own, sent + plays, _total(pool.plays, news.plays))
    weight, value = typical * weight, typical * value
    news.arms[arm, MEAN_WEIGHT] += weight
    news.arms[arm, MEAN_SUM] += value
    if outcome.note > 0:
        learn_crowding(pool.arms, news.arms, news.own, arm, outcome.note, weight, value)
