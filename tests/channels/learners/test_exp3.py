import pytest

from app.channels.bandit import Bandit


def exp3(seed=1):
    return Bandit(channels=["a", "b"], algorithm="exp3", params={"gamma": 0.5}, seed=seed)


def test_late_feedback_is_weighted_by_the_probability_it_was_drawn_with():
    bandit = exp3()
    while bandit.choose() != "a":
        pass
    while bandit.choose() != "a":
        pass
    bandit.observe("a", acks=1)
    bandit.observe("a", acks=1)
    assert bandit.status()["probabilities"]["a"] == pytest.approx(0.6155, abs=1e-4)


@pytest.mark.parametrize("order", [1, -1])
def test_a_warm_start_favours_the_better_channel_not_the_busier(order):
    bandit = exp3()
    for channel, plays, acks in [("a", 1_000, 300), ("b", 50, 45)][::order]:
        bandit.observe(channel, acks, plays)
    assert bandit.status()["probabilities"] == pytest.approx({"a": 0.25, "b": 0.75})
