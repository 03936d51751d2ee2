import numpy as np
import pytest

from app.channels.bandit import Bandit
from app.channels.learners.switching.experts import draw


def weights_after(reports, algorithm="sts"):
    bandit = Bandit(channels=[11, 12], algorithm=algorithm, params={"switch_rate": 0.1})
    for plays, acks in reports:
        bandit.observe(11, acks, plays)
    weights = bandit.plan.device(bandit.device).own.weights
    return sorted(weights[weights > 0])


@pytest.mark.parametrize("algorithm", ["sts", "stsba"])
def test_weights_match_the_worked_example(algorithm):
    weights = weights_after([(1, 1), (1, 1)], algorithm)
    assert weights == pytest.approx([0.06923, 0.1, 0.83077], abs=1e-5)


def test_a_bulk_report_is_weighed_by_its_beta_binomial_likelihood():
    # Two acks and a loss have probability 2/3 · 3/4 · 1/5 after one ack, and 1/12 from nothing.
    old, new = 0.9 / 10, 0.1 / 12
    expected = [0.9 * new / (old + new), 0.1, 0.9 * old / (old + new)]
    assert weights_after([(1, 1), (3, 2)]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("trials", "acks"), [(0, 0), (4, 0), (4, 4), (4, 1)])
def test_draws_follow_the_posterior(trials, acks):
    rng = np.ones(1)
    draws = [draw(rng, trials, acks) for _ in range(4_000)]
    mean = (acks + 1) / (trials + 2)
    assert np.mean(draws) == pytest.approx(mean, abs=0.02)
    assert np.var(draws) == pytest.approx(mean * (1 - mean) / (trials + 3), rel=0.15)


@pytest.mark.parametrize("algorithm", ["sts", "stsba"])
def test_a_switch_is_followed_within_a_few_packets(algorithm):
    bandit = Bandit(channels=[11, 12], algorithm=algorithm, seed=1)
    for good in [11] * 1_000 + [12] * 15:
        channel = bandit.choose()
        bandit.observe(channel, acks=channel == good)
    assert [bandit.choose() for _ in range(50)].count(12) > 40
