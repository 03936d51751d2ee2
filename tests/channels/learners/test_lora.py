"""The LoRa preset, and `adaptive` on its ordered settings."""

from itertools import pairwise

import numpy as np
import pytest
from pydantic import ValidationError

from app.channels.bandit import Bandit
from app.channels.config import NetworkConfig
from app.channels.lora import SETTINGS
from guardband_client import Refused

PRESET = {"preset": "lora-eu868", "seed": 1}


def run(bandit, loss, packets, blocked=None):
    """The settings chosen, and the share delivered."""
    rng, chosen, acks = np.random.default_rng(1), [], []
    for _ in range(packets):
        chosen.append(setting := SETTINGS[bandit.choose()])
        acks.append(setting.budget_db > rng.normal(loss, 3) and setting.spreading_factor != blocked)
        bandit.observe(setting.name, acks[-1])
    return chosen, np.mean(acks)


def test_the_preset_prices_30_settings_by_energy_and_orders_them():
    config = NetworkConfig(**PRESET)
    rows = dict(zip(config.channels, zip(config.costs, config.margins(), strict=True), strict=True))
    assert len(rows) == 30
    assert rows["SF12-14dBm"] == (0.5, 151)
    assert rows["SF7-2dBm"] == (pytest.approx(0.5 * 56.576 * 24 / (1318.912 * 44), abs=1e-5), 126)


@pytest.mark.parametrize("fields", [{}, {"costs": None}, {"costs": [0.1] * 30}])
def test_a_stored_preset_validates_to_itself(fields):
    config = NetworkConfig(**PRESET, **fields)
    assert fields.items() <= config.model_dump().items()
    assert NetworkConfig.model_validate(config.model_dump()) == config


def test_the_preset_refuses_other_channels():
    with pytest.raises(ValidationError, match="the preset fixes them"):
        NetworkConfig(**PRESET, channels=["SF7-2dBm"])


def test_acks_on_one_setting_tell_of_the_others():
    bandit = Bandit(**PRESET)
    bandit.observe("SF9-14dBm", plays=40, acks=20)
    estimates = {row["channel"]: row["estimate"] for row in bandit.rows()}
    assert estimates["SF7-2dBm"] < 0.1 < 0.75 < estimates["SF12-14dBm"]


def test_a_near_node_is_cheap_and_follows_a_move_away():
    bandit = Bandit(**PRESET)
    near, delivered = run(bandit, 122, 300)
    assert delivered > 0.95
    assert {setting.spreading_factor for setting in near[100:]} == {7}
    assert run(bandit, 142, 200)[1] > 0.8


def test_a_jammed_spreading_factor_is_avoided_though_its_margin_is_right():
    bandit = Bandit(**PRESET)
    run(bandit, 142, 300, blocked=10)
    assert run(bandit, 142, 300, blocked=10)[1] > 0.7


@pytest.mark.parametrize("setting", ["SF7-2dBm", "SF7-14dBm", "SF9-14dBm", "SF12-14dBm"])
def test_one_short_gap_does_not_make_the_advice_flap(setting):
    bandit = Bandit(**PRESET)
    bandit.observe(setting, plays=500, acks=498)
    bandit.observe(setting, plays=7, acks=1)
    chosen, _ = run(bandit, 0, 300)
    assert sum(one != other for one, other in pairwise(chosen)) <= 10


def test_a_network_can_take_up_the_preset_and_leave_it(client, name):
    def estimate(channel):
        rows = client.get("networks", name, "devices", "d", "channels")
        return next(row["estimate"] for row in rows if row["channel"] == channel)

    client.put_network(name, channels=[1, 2])
    client.feedback(name, "d", channel=1, plays=50, acks=50)
    late = client.choose_channel(name, "d")
    client.put_network(name, **PRESET)
    client.feedback(name, "d", **late.outcome(ack=False))
    client.feedback(name, "d", channel="SF8-14dBm", plays=50, acks=50)
    assert client.patch_network(name, idle_seconds=600)["channels"] == list(SETTINGS)
    assert estimate("SF12-14dBm") > 0.9
    with pytest.raises(Refused, match="the preset fixes them"):
        client.patch_network(name, channels=["SF7-2dBm"])
    client.put_network(name, channels=[1, 2])
    client.feedback(name, "d", channel=2, plays=50, acks=10)
    assert estimate(2) == pytest.approx(0.2, abs=0.1)
