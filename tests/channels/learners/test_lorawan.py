from dataclasses import replace

import numpy as np
import pytest

from app.channels.learners.lorawan.census import DAY_SECONDS
from app.channels.lorawan.regions import REGIONS, Setting
from simulator_client.lorawan.adr import Adr
from simulator_client.lorawan.comparison import tuned_losses
from simulator_client.lorawan.links import KINDS, Links, blockages, lognormal
from simulator_client.lorawan.loop import World, run
from simulator_client.lorawan.policies import Bridged
from tests.support.lorawan import NOON, Device, Network


def fleet(links, devices=25, frames=300, **params):
    network, world = Network(**params), World(links, devices, frames, seed=3)
    return network, world, run(world, Bridged(network.ask, "fleet", devices))


def test_it_loses_half_of_what_adr_does_on_the_same_energy_with_few_commands():
    _, world, ours = fleet(KINDS["fading"])
    adr = run(world, Adr(range(10, 24), world.devices))
    assert ours.lost[0] < 0.5 * tuned_losses(adr, ours.millijoules[0])
    assert ours.commands[0] < 2.5
    assert ours.silenced[0] == 0


@pytest.mark.parametrize(("deafness", "fading"), [(0, 2), (3, 4)])
def test_the_network_learns_its_floor_and_its_fading(deafness, fading):
    status = fleet(Links(lognormal(fading), deafness_db=deafness))[0].status()
    assert status["floor_db"] == pytest.approx(deafness, abs=0.8)
    assert status["fading_db"] == pytest.approx(fading, rel=0.2)


def test_the_network_learns_whether_a_frames_copies_fade_together():
    apart, together = (fleet(KINDS[kind])[0].status() for kind in ("fading", "slow-fading"))
    assert apart["copies_fade_alike"] < 0.05 and together["copies_fade_alike"] > 0.25


def test_where_links_often_drop_a_steady_one_gets_more_margin():
    calm = KINDS["calm"]
    steps, costs = [], []
    for links in (calm, replace(calm, motions=(blockages(8, 12, 60, 60),))):
        network = fleet(links)[0]
        steps.append(network.status()["steps_per_1000_frames"])
        costs.append(network.plan.region.cost(Device(network, snr=-1).send(30)[-1]))
    assert steps[0] < 1 < 8 < steps[1]
    assert costs[1] > 1.5 * costs[0]


def test_a_drop_is_followed_within_a_few_frames_and_so_is_its_end():
    device = Device(Network(), snr=1)
    before = device.send(200)[-1]
    device.snr, device.lost = -7, 0
    assert device.send(200)[-1].data_rate < before.data_rate == 5
    assert device.lost < 12
    device.snr = 1
    assert device.send(100)[-1].data_rate == 5


@pytest.mark.parametrize("snr", [-12, -4, 3, 9])
@pytest.mark.parametrize("silence", [6, 72, 4_000])
def test_a_silence_does_not_move_a_steady_devices_advice_for_long(snr, silence):
    costs = []
    for seed in range(6):
        device = Device(Network(), snr=snr, seed=seed)
        before = device.send(200)[-20:]
        device.f_cnt += silence
        after = device.send(30)[-20:]
        assert abs(after[-1].data_rate - before[-1].data_rate) <= 1
        costs.append([sum(map(device.network.plan.region.cost, each)) for each in (before, after)])
    before, after = np.mean(costs, axis=0)
    assert after == pytest.approx(before, rel=0.2)


def test_a_device_that_backed_off_unseen_is_advised_full_power_so_that_its_server_catches_up():
    device = Device(Network(), snr=12, fading=1.0)
    reduced = device.send(300)[-1]
    assert reduced.tx_power_index >= 2
    device.f_cnt += 100
    device.setting = device.advice = reduced._replace(tx_power_index=0)
    after = device.send(100)
    assert after[0].tx_power_index == 0
    assert 0 < after[-1].tx_power_index <= reduced.tx_power_index + 1


def test_advice_that_is_not_taken_is_repeated_less_and_less():
    device = Device(Network(), snr=5, takes=lambda setting: False)
    device.send(2_000)
    assert device.commands < 50
    assert device.network.link()["refusing"]
    assert device.network.status()["refusing"] == 1


def test_a_device_that_refuses_faster_rates_is_still_slowed_when_its_link_fails():
    device = Device(Network(), snr=0, takes=lambda setting: setting.data_rate <= 4)
    device.setting = device.advice = Setting(4, 0, 1)
    device.send(500)
    device.snr = -10
    assert device.send(30)[-1].data_rate < 4


def test_in_shadow_the_advice_stands_and_no_command_is_counted():
    device = Device(Network(), snr=5, takes=lambda setting: False, shadow=True)
    assert {each.data_rate for each in device.send(200)[10:]} == {5}
    assert device.network.status()["commands"] == 0


@pytest.mark.parametrize("unreachable_db", [0, 10, 16])
@pytest.mark.parametrize("snr", [0, 6, 12, 25])
def test_power_is_cut_safely_whatever_a_us915_radio_can_reach(snr, unreachable_db):
    device = Device(Network("lorawan-us915"), snr=snr, unreachable_db=unreachable_db)
    advice = device.send(500)
    assert device.lost <= 3
    assert device.commands <= 10
    assert snr < 25 or advice[-1].tx_power_index >= 8


def test_a_device_heard_only_without_an_snr_is_not_sent_to_a_shorter_range():
    lr_fhss, sf9 = (Network().hear(0, rate, None)[0] for rate in (8, 3))
    assert (lr_fhss, sf9) == ((0, 0, 1), (3, 0, 1))


def test_a_reported_power_is_taken_into_account():
    def advice(**power):
        network = Network()
        return [network.hear(n, 5, -8.0, shadow=True, **power)[0] for n in range(40)][-1]

    assert advice(tx_power_index=5).data_rate == 5 > advice().data_rate


@pytest.mark.parametrize(
    ("preset", "params", "heard_at", "size", "slowest"),
    [
        ("lorawan-eu868", {}, 5, 51, 0),
        ("lorawan-eu868", {}, 5, 52, 3),
        ("lorawan-us915", {}, 3, 12, 1),
        ("lorawan-as923", {}, 5, 11, 2),
        ("lorawan-au915", {}, 5, 12, 3),
        ("lorawan-as923", {"dwell_limit": False}, 5, 11, 0),
        ("lorawan-as923", {}, 1, 11, 0),  # so the limit doesn't apply to it
    ],
)
def test_the_advice_carries_the_largest_recent_payload(preset, params, heard_at, size, slowest):
    network = Network(preset, **params)
    sizes = [size] + [1] * 30
    advice = [network.hear(n, heard_at, -17.0, size=s, shadow=True)[0] for n, s in enumerate(sizes)]
    assert min(each.data_rate for each in advice) == slowest


def test_a_delivery_target_is_met_on_no_more_energy_than_it_needs():
    lost, energy = [], []
    for target in (0.9, 0.99):
        outcome = fleet(KINDS["fading"], delivery_target=target)[2]
        assert outcome.lost[0] < 1_000 * (1 - target)
        lost.append(outcome.lost[0])
        energy.append(outcome.millijoules[0])
    assert lost[0] > lost[1] and energy[0] < 0.7 * energy[1]


def test_a_device_leaves_the_census_after_the_day_after_it_was_last_heard():
    network, heard = Network(), []
    network.hear(0, device="gone")
    for day in range(4):
        network.hear(day, device="daily")
        heard.append(network.status()["heard_devices"])
        network.now += DAY_SECONDS
    network.now += DAY_SECONDS
    assert [*heard, network.status()["heard_devices"]] == [2, 2, 1, 1, 0]


def test_two_workers_deltas_add_up_to_what_one_would_have_learned():
    network = Network()
    for device in "abc":
        network.hear(0, device=device)
    start, deltas = network.pools.copy(), []
    network.now += DAY_SECONDS
    for device in "ab":
        network.pools = start.copy()
        network.hear(3, device=device)
        deltas.append(network.delta)
    network.pools = np.vstack((start, *deltas))
    assert network.status()["heard_devices"] == 3
    assert network.plan.network(network.pools).pool.own.traffic.heard_at == NOON + 1_800


@pytest.mark.parametrize("preset", REGIONS)
def test_any_uplinks_get_an_allowed_setting_and_leave_the_state_sound(preset):
    network, rng, f_cnt = Network(preset, delivery_target=0.95), np.random.default_rng(1), 0
    names, region = network.plan.channels, REGIONS[preset]
    for _ in range(1_500):
        f_cnt = int(f_cnt + rng.choice([1, 1, 1, 1, 0, -3, 5, 40, 9_000, 2**31])) % 2**32
        allowed = rng.choice(names, 3).tolist() if rng.random() < 0.3 else None
        fields = {
            "tx_power_index": int(rng.integers(region.last_power_index + 1)),
            "nb_trans": int(rng.integers(1, 16)),
            "session": str(rng.integers(2)),
            "size": int(rng.integers(256)) if allowed is None else None,
            "shadow": True,
        }
        fields = {name: value for name, value in fields.items() if rng.random() < 0.3}
        rate, snr = int(rng.integers(8)), rng.choice([None, -50, 50, rng.normal(-5, 8)])
        at = rng.choice([0, NOON, NOON + 600 * rng.random(), 9e10])
        advice, _ = network.hear(f_cnt, rate, snr, at=at, allowed=allowed, **fields)
        assert advice.name in (allowed or names)
    assert np.isfinite(network.pools).all()
    assert all(value == value for value in network.link().values())
    assert sum(row["devices"] for row in network.status()["settings"]) == 1


@pytest.mark.parametrize("preset", REGIONS)
def test_a_device_fits_an_allocation_of_two_kilobytes(preset):
    """Redis's next size is 2,560 bytes, and it adds 6 to a string."""
    assert Network(preset).plan.device_size + 6 <= 2_048
