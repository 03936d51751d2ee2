"""The default learner: it needs no tuning, notices change, and shares what helps.

Each device tracks changes on each channel (Adams and MacKay, 2007) and plays the best of an
optimistic index. How often channels change, how alike devices are and whether they collide are
all learned from the network's feedback. Numbers in brackets, here and in the rest of this
package, are the equations of docs/adaptive.md.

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
from app.channels.learners.adaptive import changes, crowding, index, means, prior, runs, version_1
from app.channels.learners.adaptive.state import (
    RECALLS,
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


@jitable
def _weights(network: Fleet, device: Member) -> Models:
    changes.catch_up(device.own, network.pool.own)
    own, pool, weights = device.own.votes, network.pool.own.votes, network.scratch.weights
    weigh(own.hazard, pool.hazard, weights.hazard)
    weigh(own.scope, pool.scope, weights.scope)
    weigh(own.strength, pool.strength, weights.strength)
    weigh(own.centre, pool.centre, weights.centre)
    weigh(own.recall, pool.recall, weights.recall)
    return weights  # type: ignore[no-any-return]


@jitable
def _recall(weights: Models) -> float:
    """r of (3): the one with the mean variance of those voted on."""
    spread = 0.0
    for model in range(len(RECALLS)):
        spread += weights.recall[model] / (2 + RECALLS[model])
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
        shares = changes.shares(device, arm, weights)
        mean, variance = runs.posterior(counts, shares, prior.prior_of(centres, weights, spread))
        match_moments(network.beliefs[arm], mean, variance)


@jitable
def choose(network: Fleet, device: Member, offer: Offer) -> tuple[int, float]:
    """(15). The note is the arm's share of the network's recent choices, negative for a retry."""
    believe(network, device)
    weights, pool, arms = network.scratch.weights, network.pool, len(device.arms)
    choices, best, is_retry = 0.0, 0.0, offer.spare
    for arm in range(arms):
        belief = network.beliefs[arm]
        choices += pool.arms[arm].choices + 1
        best = max(best, belief.alpha / (belief.alpha + belief.beta))
    horizon = index.horizon(device.own, weights)
    sharers = arms * math.sqrt(max(pool.own.devices, 1.0))
    # Devices that each have their own best channel are spread out already.
    conformity = max(1 - weights.centre[prior.DEVICE] - weights.centre[prior.NETWORK], 0.0)
    toll = conformity * crowding.offered_load(pool.own) / choices
    for arm in range(arms):
        if offer.allowed[arm]:
            belief, row, shared = network.beliefs[arm], device.arms[arm], pool.arms[arm]
            strength = belief.alpha + belief.beta
            mean = belief.alpha / strength
            bound = index.upper_bound(mean, 1 / (strength + 1), horizon)
            retry = index.retry_bound(mean, best, changes.idle(device.own, row), sharers)
            is_retry[arm] = retry > bound
            discount = index.pending(shared, row.plays) + toll * (shared.choices + 1) * mean
            offer.scores[arm] = max(bound, retry) - discount - network.channels[arm].cost
    arm = best_arm(offer.scores, offer.allowed, device.rng)
    pool.arms[arm].choices += 1
    return arm, (-1 if is_retry[arm] else 1) * (pool.arms[arm].choices + 1) / (choices + 1)


@jitable
def learn(network: Fleet, device: Member, outcome: Outcome) -> None:
    pool, own, plays = network.pool, device.own, min(outcome.plays, runs.LONGEST_NEW_RUN)
    acks = plays * outcome.acks / outcome.plays
    row, shared = device.arms[outcome.arm], pool.arms[outcome.arm]
    weights, evidence = _weights(network, device), network.scratch.likelihoods
    sent = total_plays(device) - outcome.plays
    influence = means.influence(pool, sent + outcome.plays)

    # Every model is judged on what it predicted before this outcome was counted.
    lifetime = (row.plays - outcome.plays, row.acks - outcome.acks)
    others = prior.others(shared, lifetime[0], outcome.plays)
    beside = prior.neighbours(device.arms, outcome.arm)
    centres = prior.centres(prior.levels(own, pool.own), others, beside)
    expected = prior.prior_of(centres, weights, prior.spread_of_links(weights))
    counts = runs.runs_of(row, lifetime, _recall(weights))
    shares = changes.shares(device, outcome.arm, weights)
    fits = runs.likelihoods(counts, expected, plays, acks)
    prior.judge_priors(centres, weights, counts, shares, plays, acks, evidence)
    for model in range(len(RECALLS)):
        rival = runs.runs_of(row, lifetime, RECALLS[model])
        evidence.recall[model] = runs.predicted(rival, shares, expected, plays, acks)
    changes.judge(device, outcome.arm, weights, fits, evidence)
    assumed = changes.on_retry(shares, changes.idle(own, row)) if outcome.note < 0 else shares
    runs.extend(row, assumed, fits, plays, acks)
    changes.tick(device, outcome)
    changes.detect_shock(pool.own, shares, fits, influence)
    vote(own.votes.hazard, pool.own.votes.hazard, evidence.hazard, sent, influence)
    vote(own.votes.scope, pool.own.votes.scope, evidence.scope, sent, influence)
    vote(own.votes.strength, pool.own.votes.strength, evidence.strength, sent, influence)
    vote(own.votes.centre, pool.own.votes.centre, evidence.centre, sent, influence)
    vote(own.votes.recall, pool.own.votes.recall, evidence.recall, sent, influence)

    weight, value = means.prior_evidence(counts, shares, fits, expected, plays, acks)
    means.learn_level(own, pool.own, influence, weight, value, centres[0][0])
    shared.mean_weight += influence * weight
    shared.mean_sum += influence * value
    if outcome.note != 0:
        crowding.learn(pool.own, shared, abs(outcome.note), influence * weight, influence * value)


@jitable
def merge(network: Fleet, delta: Pool[Shared, SharedArm]) -> None:
    pool, votes, added = network.pool, network.pool.own.votes, delta.own.votes
    merge_votes(votes.hazard, added.hazard)
    merge_votes(votes.scope, added.scope)
    merge_votes(votes.strength, added.strength)
    merge_votes(votes.centre, added.centre)
    merge_votes(votes.recall, added.recall)
    changes.merge(pool.own, delta.own)
    means.merge(pool, delta)
    crowding.merge(pool, delta)


ADAPTIVE = Learner(
    choose,
    learn,
    believe,
    merge,
    device=Layout(State, Arm, (version_1.upgrade_device,)),
    pool=Layout(Shared, SharedArm, (version_1.upgrade_pool,)),
    scratch=Scratch,
)
