import pytest

from app.channels.lorawan.regions import REGIONS
from guardband_client import Refused


@pytest.fixture
def network(client, name):
    client.put_network(name, preset="lorawan-eu868")
    return name


def send(client, network, device, f_cnts, data_rate=5, snr=0.0, **more):
    uplink = {"data_rate": data_rate, "snr": snr, "shadow": True} | more
    return client.choose_channel_batch(
        [
            {"network_id": network, "device_id": device, "uplink": uplink | {"f_cnt": f_cnt}}
            for f_cnt in f_cnts
        ]
    )


@pytest.mark.parametrize("preset", REGIONS)
def test_a_strong_link_is_advised_the_fastest_rate_of_its_region(either_client, name, preset):
    status = either_client.put_network(name, preset=preset)
    answer = send(either_client, name, "near", range(30), data_rate=2, snr=9.0)[-1]
    assert answer["setting"]["data_rate"] == (3 if preset == "lorawan-us915" else 5)
    assert answer["channel"] == "DR{data_rate}-P{tx_power_index}-N{nb_trans}".format(
        **answer["setting"]
    )
    assert answer["channel"] in status["channels"]
    assert (answer["feedback"], status["algorithm"]) == ("applied", "lorawan")


def test_gaps_late_frames_and_repeats_are_counted(client, network):
    answers = send(client, network, "meter", [100, 101, 105, 103, 103, 105, 106], size=7)
    assert [each["feedback"] for each in answers].count("duplicate") == 2
    device, status = (
        client.get("networks", network, "devices", "meter"),
        client.get("networks", network),
    )
    assert (device["plays"], device["acks"], device["lost"], device["f_cnt"]) == (7, 5, 2, 106)
    assert (status["plays"], status["acks"], status["lorawan"]["lost"]) == (7, 5, 2)
    assert status["airtime_seconds"] == pytest.approx(7 * 0.056576)


def test_devices_are_counted_on_the_setting_that_they_use(client, network):
    for device, rates in {"a": [0, 3], "b": [3], "c": [5]}.items():
        for f_cnt, rate in enumerate(rates):
            send(client, network, device, [f_cnt], data_rate=rate)
    status = client.get("networks", network)["lorawan"]
    on = {row["channel"]: row["devices"] for row in status["settings"] if row["devices"]}
    assert (on, status["heard_devices"]) == ({"DR3-P0-N1": 2, "DR5-P0-N1": 1}, 3)


def test_weak_links_are_listed_worst_first_until_they_mend_or_go(either_client, name):
    client = either_client
    client.put_network(name, preset="lorawan-eu868", params={"delivery_target": 0.9})
    send(client, name, "sound", range(60))
    send(client, name, "fair", [n for n in range(60) if n % 10 != 5])
    send(client, name, "poor:1", range(0, 60, 2), snr=-7.0)
    send(client, name, "beyond", range(0, 90, 3), data_rate=0, snr=-19.75)

    def listed():
        return [row["id"] for row in client.rows("networks", name, "links", limit=2)]

    assert listed() == ["beyond", "poor:1", "fair"]
    worst = client.get("networks", name, "links", limit=1)[0]
    assert worst["below_target"] and worst["best_delivery"] < 0.9
    assert client.get("networks", name)["lorawan"]["below_target"] == 1
    send(client, name, "fair", range(60, 300))
    client.delete("networks", name, "devices", "beyond")
    assert listed() == ["poor:1"]


def test_the_table_of_a_device_ranks_settings_that_it_never_used(client, network):
    send(client, network, "far", range(50), data_rate=0, snr=-12.0)
    rows = {
        row["channel"]: row for row in client.get("networks", network, "devices", "far", "channels")
    }
    assert rows["DR5-P0-N1"]["estimate"] < 0.05 < 0.95 < rows["DR1-P0-N1"]["estimate"]


def test_asking_without_an_uplink_gives_the_standing_advice(client, network):
    assert client.choose_channel(network, "meter").channel == "DR0-P0-N1"
    advised = send(client, network, "meter", range(20))[-1]["channel"]
    asked = client.choose_channel(network, "meter")
    assert (asked.channel, asked.feedback) == (advised, None)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"feedback": {"channel": "DR0-P0-N1", "ack": True}}, "takes `uplink`"),
        ({"uplink": {"f_cnt": 2**32, "data_rate": 0}}, "uplink.f_cnt"),
        ({"uplink": {"f_cnt": 1, "data_rate": 0, "snr": -110}}, "uplink.snr"),
        ({"uplink": {"f_cnt": 1, "data_rate": 0, "tx_power_index": 8}}, "last is 7"),
        (
            {"uplink": {"f_cnt": 1, "data_rate": 5, "size": 52}, "allowed": ["DR2-P0-N1"]},
            "52 bytes",
        ),
    ],
)
def test_a_request_that_does_not_suit_is_refused(client, network, fields, cause):
    with pytest.raises(Refused, match=cause):
        client.choose_channel(network, "meter", **fields)
    assert client.get("networks", network)["devices"] == 0


def test_the_learner_its_presets_and_uplinks_go_only_together(client, network):
    with pytest.raises(Refused, match="reset=true"):
        client.put_network(network, preset="lorawan-as923")
    for config in (
        {"preset": "lorawan-eu868", "algorithm": "ucb"},
        {"channels": [1], "algorithm": "lorawan"},
    ):
        with pytest.raises(Refused, match="only with each other"):
            client.put_network(network, reset=True, **config)
    client.put_network(network, reset=True, preset="lora-eu868")
    with pytest.raises(Refused, match="uplink: only"):
        client.choose_channel(network, "meter", uplink={"f_cnt": 1, "data_rate": 0})
    assert client.get("networks", network, "links") == []


def test_a_patch_of_the_preset_alone_moves_to_a_region_and_back(client, name):
    plain = client.put_network(name, preset="lora-eu868")
    with pytest.raises(Refused, match="reset=true"):
        client.patch_network(name, preset="lorawan-eu868")
    client.patch_network(name, reset=True, preset="lorawan-eu868", params={"energy_weight": 2})
    moved = client.patch_network(name, reset=True, preset="lorawan-us915")
    assert moved["channels"] == list(REGIONS["lorawan-us915"].settings)
    assert moved["params"]["energy_weight"] == 2
    assert client.patch_network(name, reset=True, preset="lora-eu868") == plain
