from app.channels.bandit import Bandit


def eliminating(channels, **params):
    return Bandit(channels=channels, algorithm="successive-elimination", params=params, seed=1)


def test_of_two_equal_channels_one_is_left():
    bandit = eliminating([11, 12], epsilon=0.5)
    for _ in range(600):
        bandit.observe(bandit.choose(), acks=1)
    assert bandit.status() == {"remaining": [bandit.choose()], "finished": True}


def test_the_remaining_channels_take_turns():
    bandit = eliminating([11, 12, 13])
    for channel, acks in [(11, 150), (12, 0), (13, 160)]:
        bandit.observe(channel, acks, plays=200)
    assert [bandit.choose() for _ in range(4)] in ([11, 13, 11, 13], [13, 11, 13, 11])


def test_a_channel_is_not_dropped_on_a_few_plays_of_its_own():
    bandit = eliminating([11, 12])
    bandit.observe(11, acks=9_000, plays=10_000)
    bandit.observe(12, acks=0, plays=2)
    assert bandit.status()["remaining"] == [11, 12]
