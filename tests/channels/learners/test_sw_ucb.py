import pytest

from app.channels.bandit import Bandit


def test_one_window_covers_the_plays_of_all_channels():
    bandit = Bandit(channels=[11, 12], algorithm="sw-ucb", params={"window": 10})
    bandit.observe(11, acks=10, plays=10)
    bandit.observe(12, acks=2, plays=8)
    assert [row["estimate"] for row in bandit.rows()] == pytest.approx([3 / 4, 3 / 10])


def test_a_shorter_window_keeps_the_latest_plays(client):
    client.put_network("shrunk-window", channels=[11], algorithm="sw-ucb", reset=True)
    client.feedback("shrunk-window", "d", channel=11, plays=100, acks=0)
    client.feedback("shrunk-window", "d", channel=11, plays=8, acks=8)
    client.patch_network("shrunk-window", params={"window": 8})
    [row] = client.get("networks", "shrunk-window", "devices", "d", "channels")
    assert row["estimate"] == pytest.approx(0.9)
