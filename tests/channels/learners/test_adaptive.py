"""What `adaptive` gains from seeing a whole network, and what it must not lose by it."""

import numpy as np
import pytest

from app.channels.bandit import Bandit
from app.engine.records import keys
from tests.support.fleet import Fleet

SITE = np.array([0.2, 0.5, 0.3, 0.9, 0.6, 0.1])


@pytest.mark.parametrize("batch", [1, 1_000])
def test_a_new_device_starts_well_where_devices_are_alike(batch):
    fleet = Fleet(150, batch=batch)
    fleet.run(SITE, 20, range(100))
    assert fleet.run(SITE, 1, range(100, 150)) > 0.85


def test_nothing_is_assumed_of_a_new_device_where_devices_differ():
    fleet = Fleet(101)
    fleet.run(fleet.rng.uniform(0.1, 0.9, (100, 6)), 100, range(100))
    assert fleet.estimates(100) == pytest.approx([0.5] * 6, abs=0.12)


def test_a_device_unlike_its_fleet_finds_its_own_best_channel():
    fleet, delivery = Fleet(50), np.tile(SITE, (50, 1))
    delivery[0] = 1 - SITE
    fleet.run(delivery, 300)
    assert fleet.run(delivery[0], 50, [0]) > 0.7


@pytest.mark.parametrize("ratios", [SITE * 0, SITE * 0 + 1, 1 - SITE], ids=["dead", "yes", "odd"])
@pytest.mark.parametrize("plays", [1, 1_000_000])
def test_one_broken_chatty_device_does_not_mislead_new_ones(ratios, plays):
    fleet = Fleet(151)
    fleet.run(SITE, 20, range(100))
    arms = fleet.rng.integers(0, 6, 20_000)
    fleet.send([150] * len(arms), -1, arms, plays, fleet.rng.binomial(plays, ratios[arms]))
    assert fleet.run(SITE, 2, range(100, 150)) > 0.8


def test_a_fleet_leaves_a_jammed_channel_in_three_packets_and_returns_when_it_clears():
    fleet, jammed = Fleet(100), np.where(SITE > 0.8, 0.05, SITE)
    fleet.run(SITE, 50)
    fleet.run(jammed, 3)
    assert fleet.run(jammed, 10) > 0.45
    fleet.run(SITE, 150)
    assert fleet.run(SITE, 10) > 0.85


def test_changes_that_come_to_all_together_are_noticed_sooner():
    def delivery(offsets):
        fleet, devices = Fleet(50, channels=8), np.arange(50)
        links = fleet.rng.random((12, 50, 8))
        rounds = [fleet.run(links[(t + offsets) // 100, devices], 1) for t in range(1_000)]
        return np.mean(rounds[200:])

    assert delivery(np.zeros(50, int)) > delivery(2 * np.arange(50)) + 0.005


def test_devices_that_collide_spread_out_and_others_do_not():
    clear = np.linspace(0.7, 0.95, 6)
    assert Fleet(300).run(clear, 60, load=2) > 0.56  # all on the best channel would get 0.13
    assert Fleet(300).run(clear, 60) > 0.92


def test_a_lone_device_leaves_a_jammed_channel_within_a_few_packets():
    bandit = Bandit(channels=[11, 12], seed=1)
    for packet in range(1_000):
        channel = bandit.choose()
        bandit.observe(channel, acks=packet % 10 < (9 if channel == 11 else 6))
    assert bandit.choose() == 11
    for _ in range(15):
        bandit.observe(11, acks=0)
    assert bandit.choose() == 12


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize(("devices", "at_first"), [(1, 0.97), (1, 0.05), (20, 0.97), (20, 0.05)])
def test_a_channel_that_recovers_is_taken_up(devices, at_first, seed):
    fleet = Fleet(devices, 4, seed=seed)
    for delivery, rounds in [(at_first, 300), (0.05, 300), (0.97, 600)]:
        fleet.run([delivery, 0.6, 0.5, 0.3], rounds)
    assert fleet.run([0.97, 0.6, 0.5, 0.3], 50) > 0.9


def test_a_device_of_16_channels_takes_at_most_1300_bytes_of_redis(client, redis_server, name):
    client.put_network(name, channels=list(range(16)))
    client.choose_channel_batch(
        [{"network_id": name, "device_id": f"{name}-{n}"} for n in range(500)]
    )
    redis = redis_server.admin
    key = next(redis.scan_iter(keys.device("*", f"{name}-0"), 10_000)).decode()
    index = keys.devices(key.split(":")[2])
    assert redis.memory_usage(key) + redis.memory_usage(index, samples=0) / 500 <= 1_300
