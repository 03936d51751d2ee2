"""The default learner: it needs no tuning, notices change, and shares what helps.

Each device tracks changes on each channel (Adams and MacKay, 2007) and plays the best of an
optimistic index. How often channels change, how alike devices are and whether they collide are
all learned from the network's feedback.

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

from app.channels.learner import Learner, Offer, Outcome, Pool, match_moments
from app.channels.learners.adaptive import crowding, means, prior, runs, shocks
from app.channels.learners.adaptive.state import (
    HAZARDS,
    RECALLS,
    SHOCKS_ALL,
    Arm,
    Fleet,
    Member,
    Models,
    Scratch,
    Shared,
    SharedArm,
    State,
)
from app.channels.learners.confidence import total_plays
from app.channels.learners.selection import best_arm
from app.channels.learners.votes import merge_votes, vote, weigh
from app.channels.state import Layout
from app.kernel.jit import jitable

# The shape of the index.
_BOLDNESS = 4.0
_PATIENCE = 0.055
_SKEW = 0.3

_EXPECTED_LIFE = 200.0  # packets to come, beyond as many again as the device has sent
_STRANGER = 0.1  # how much a device counts in a channel's mean when only its own level fits it
_LONGEST_REPORT = 8.0  # a report of more packets counts as no more time


@jitable
def _weights(network: Fleet, device: Member) -> Models:
    shocks.catch_up(device, network.pool.own)
    own, pool, weights = device.own.votes, network.pool.own.votes, network.scratch.weights
    weigh(own.hazard, pool.hazard, weights.hazard)
    weigh(own.strength, pool.strength, weights.strength)
    weigh(own.centre, pool.centre, weights.centre)
    weigh(own.recall, pool.recall, weights.recall)
    return weights  # type: ignore[no-any-return]


@jitable
def _recall(weights: Models) -> float:
    spread = 0.0
    for index in range(len(RECALLS)):
        spread += weights.recall[index] / (2 + RECALLS[index])
    return 1 / spread - 2


@jitable
def believe(network: Fleet, device: Member) -> None:
    weights, level = _weights(network, device), prior.levels(device.own, network.pool.own)
    spread, recall = prior.spread_of_links(weights), _recall(weights)
    for arm in range(len(device.arms)):
        row = device.arms[arm]
        others = prior.others(network.pool.arms[arm], row.plays, 0.0)
        centres = prior.centres(level, others, prior.neighbours(device.arms, arm))
        counts = runs.runs_of(row, (row.plays, row.acks), recall)
        shares = runs.run_weights(row, weights)
        mean, variance = runs.posterior(counts, shares, prior.prior_of(centres, weights, spread))
        match_moments(network.beliefs[arm], mean, variance)


@jitable
def _index(mean: float, doubt: float, horizon: float) -> float:
    """An upper bound that is wider the more packets are left to profit from what a try reveals.

    It mimics the finite-horizon Gittins index, in the form of Wilson's score bound.
    """
    width = _BOLDNESS * doubt * math.log(1 + _PATIENCE * horizon * doubt)
    a, b = 1 + width * _SKEW, width * (_SKEW * (1 - mean) - mean)
    return mean + (b + math.sqrt(b * b + 4 * a * width * mean * (1 - mean))) / (2 * a)


@jitable
def choose(network: Fleet, device: Member, offer: Offer) -> tuple[int, float]:
    """The note is the arm's share of the network's recent choices."""
    believe(network, device)
    weights, pool, sent = network.scratch.weights, network.pool, total_plays(device)
    horizon, choices = 0.0, 0.0
    for hazard in range(len(HAZARDS)):
        life = _EXPECTED_LIFE + (device.own.since_shock if hazard == SHOCKS_ALL else sent)
        horizon += weights.hazard[hazard] / (1 / life + HAZARDS[hazard])
    for arm in range(len(pool.arms)):
        choices += pool.arms[arm].choices + 1
    # Devices that each have their own best channel are spread out already.
    conformity = max(1 - weights.centre[prior.DEVICE] - weights.centre[prior.NETWORK], 0.0)
    toll = conformity * crowding.offered_load(pool.own) / choices
    for arm in range(len(pool.arms)):
        if offer.allowed[arm]:
            belief, shared = network.beliefs[arm], pool.arms[arm]
            strength = belief.alpha + belief.beta
            mean = belief.alpha / strength
            worth = _index(mean, 1 / (strength + 1), horizon) - toll * (shared.choices + 1) * mean
            worth -= means.already_asked(shared, device.arms[arm].plays)
            offer.scores[arm] = worth - network.channels[arm].cost
    arm = best_arm(offer.scores, offer.allowed, device.rng)
    pool.arms[arm].choices += 1
    return arm, (pool.arms[arm].choices + 1) / (choices + 1)


@jitable
def learn(network: Fleet, device: Member, outcome: Outcome) -> None:
    plays, acks, pool, own = outcome.plays, outcome.acks, network.pool, device.own
    row, shared = device.arms[outcome.arm], pool.arms[outcome.arm]
    weights, evidence = _weights(network, device), network.scratch.likelihoods
    sent = total_plays(device) - plays

    # Every model is judged on what it predicted before this outcome was counted.
    lifetime = (row.plays - plays, row.acks - acks)
    others, beside = (
        prior.others(shared, lifetime[0], plays),
        prior.neighbours(device.arms, outcome.arm),
    )
    centres = prior.centres(prior.levels(own, pool.own), others, beside)
    expected = prior.prior_of(centres, weights, prior.spread_of_links(weights))
    counts, shares = runs.runs_of(row, lifetime, _recall(weights)), runs.run_weights(row, weights)
    fits = runs.likelihoods(counts, expected, plays, acks)
    prior.judge_priors(centres, weights, counts, shares, plays, acks, evidence)
    for index in range(len(RECALLS)):
        rival = runs.runs_of(row, lifetime, RECALLS[index])
        evidence.recall[index] = runs.predicted(rival, shares, expected, plays, acks)
    runs.extend(row, shares, fits, plays, acks, evidence.hazard)
    runs.age(device.arms, min(plays, _LONGEST_REPORT))
    shocks.listen(own, pool.own, outcome, fits, evidence.hazard[SHOCKS_ALL])
    vote(own.votes.hazard, pool.own.votes.hazard, evidence.hazard, sent)
    vote(own.votes.strength, pool.own.votes.strength, evidence.strength, sent)
    vote(own.votes.centre, pool.own.votes.centre, evidence.centre, sent)
    vote(own.votes.recall, pool.own.votes.recall, evidence.recall, sent)

    weight, value = means.prior_evidence(counts, shares, fits, expected, plays, acks)
    means.learn_level(own, pool.own, weight, value, centres[0][0])
    typical = (1 - (1 - _STRANGER) * weights.centre[prior.DEVICE]) * means.influence(
        pool, sent + plays
    )
    shared.mean_weight += typical * weight
    shared.mean_sum += typical * value
    if outcome.note > 0:
        crowding.learn(pool.own, shared, outcome.note, typical * weight, typical * value)


@jitable
def merge(network: Fleet, delta: Pool[Shared, SharedArm]) -> None:
    pool, votes, added = network.pool, network.pool.own.votes, delta.own.votes
    merge_votes(votes.hazard, added.hazard)
    merge_votes(votes.strength, added.strength)
    merge_votes(votes.centre, added.centre)
    merge_votes(votes.recall, added.recall)
    shocks.merge(pool.own, delta.own)
    means.merge(pool, delta)
    crowding.merge(pool, delta)


ADAPTIVE = Learner(
    choose,
    learn,
    believe,
    merge,
    device=Layout(State, Arm),
    pool=Layout(Shared, SharedArm),
    scratch=Scratch,
)
