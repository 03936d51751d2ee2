import pytest

from app.channels.lorawan.regions import MOST_SETTINGS, REGIONS, Setting
from app.channels.lorawan.uplink import safe_arm, uplink_row


@pytest.mark.parametrize(
    ("preset", "slowest_factor", "fastest_rate", "last_power"),
    [
        ("lorawan-eu868", 12, 5, 7),
        ("lorawan-us915", 10, 3, 14),
        ("lorawan-as923", 12, 5, 7),
        ("lorawan-au915", 12, 5, 14),
    ],
)
def test_every_setting_can_be_commanded(preset, slowest_factor, fastest_rate, last_power):
    region = REGIONS[preset]
    rates, powers, copies = map(set, zip(*region.settings.values(), strict=True))
    assert (rates, copies) == (set(range(fastest_rate + 1)), {1, 2, 3})
    assert 0 in powers and max(powers) < last_power == region.last_power_index
    assert (region.spreading_factor(0), region.spreading_factor(fastest_rate)) == (
        slowest_factor,
        7,
    )
    assert len(region.settings) <= MOST_SETTINGS


def test_a_cost_is_in_proportion_to_energy():
    region = REGIONS["lorawan-eu868"]
    assert region.millijoules(Setting(0, 0, 1)) == pytest.approx(1.318912 * 44 * 3.3)
    assert region.millijoules(Setting(5, 3, 2)) == pytest.approx(2 * 0.056576 * 25 * 3.3)
    assert [region.cost(Setting(0, 0, copies)) for copies in (1, 3)] == [0.1, 0.3]


@pytest.mark.parametrize(
    ("preset", "uplink", "allowed", "safe"),
    [
        ("lorawan-eu868", {"data_rate": 5, "snr": 8.0, "tx_power_index": 4}, None, (5, 0, 1)),
        ("lorawan-eu868", {"data_rate": 1, "snr": -15.0}, None, (1, 0, 3)),
        ("lorawan-eu868", {"data_rate": 1, "snr": -15.0, "nb_trans": 2}, None, (1, 0, 2)),
        ("lorawan-eu868", {"data_rate": 8}, None, (0, 0, 1)),
        ("lorawan-eu868", {"data_rate": 3, "snr": 8.0}, ["DR4-P0-N1", "DR1-P0-N1"], (1, 0, 1)),
        ("lorawan-eu868", {"data_rate": 3, "size": 90}, ["DR4-P0-N1", "DR1-P0-N1"], (4, 0, 1)),
        ("lorawan-eu868", None, None, (0, 0, 1)),
        ("lorawan-as923", None, None, (2, 0, 1)),
    ],
)
def test_without_a_store_the_advice_is_no_weaker_than_the_frame(preset, uplink, allowed, safe):
    region = REGIONS[preset]
    names = list(region.settings)
    arms = map(names.index, allowed or names)
    arm = safe_arm(region, arms, uplink_row(region, uplink and uplink | {"f_cnt": 1}))
    assert region.settings[names[arm]] == safe
