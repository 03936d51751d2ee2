"""`musical-chairs` and `mc-top-n`: players who share nothing but the air."""

import numpy as np
import pytest

from app.channels.bandit import Bandit
from app.channels.learners.multi_player.musical_chairs import estimate_players

VACANCY = np.array([0.1, 0.8, 0.2, 0.9, 0.1, 0.7])


@pytest.mark.parametrize(
    ("collided", "channels", "players"),
    [(0, 9, 1), (200, 9, 3), (220, 9, 3), (999, 9, 9), (1_000, 9, 9), (500, 1, 1)],
)
def test_the_number_of_players_is_rounded_and_clamped(collided, channels, players):
    assert estimate_players(1_000, collided, channels) == players


@pytest.mark.parametrize("says_collision", [True, False])
@pytest.mark.parametrize(
    ("algorithm", "params"),
    [("musical-chairs", {"exploration_slots": 1_500}), ("mc-top-n", {"players": 3})],
)
def test_three_players_end_up_alone_on_the_three_best_channels(algorithm, params, says_collision):
    config = {"channels": list(range(len(VACANCY))), "algorithm": algorithm, "params": params}
    players = [Bandit(**config, seed=seed) for seed in range(3)]
    ideal = []
    for free in np.random.default_rng(1).random((2_000, len(VACANCY))) < VACANCY:
        chosen = [player.choose() for player in players]
        for player, channel in zip(players, chosen, strict=True):
            collided = free[channel] and chosen.count(channel) > 1
            told = collided if says_collision else None
            player.observe(channel, free[channel] and not collided, 1, free[channel], told)
        ideal.append(sorted(chosen) == [1, 3, 5])
    assert np.mean(ideal[-400:]) > 0.9


def test_a_player_sits_down_on_a_free_channel_and_then_stands_its_ground():
    bandit = Bandit(channels=[11, 12], algorithm="mc-top-n", params={"players": 2}, seed=1)
    channel = bandit.choose()
    bandit.observe(channel, 0, free=False, collision=False)
    assert bandit.status() == {"seat": None}
    bandit.observe(bandit.choose(), 1, free=True, collision=False)
    for _ in range(20):
        assert bandit.choose() == channel
        bandit.observe(channel, 0, free=True, collision=True)
