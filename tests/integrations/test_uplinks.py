import json

import pytest
from chirpstack_api import integration
from google.protobuf.json_format import MessageToDict
from hypothesis import given, settings
from hypothesis import strategies as st

from integrations.uplinks import BadEvent, read_event
from tests.support import chirpstack, things_stack

AT = 1_700_000_000
VERSION_4 = json.loads(chirpstack.uplink_event(1, 7, 3, -4.5, at=AT)[1])
THINGS_STACK = json.loads(things_stack.uplink_event(1, 7, 3, -4.5, at=AT)[1])
VERSION_3 = {
    "devEUI": "70B3D57ED0000001",
    "rxInfo": [{"loRaSNR": -9}, {"loRaSNR": -4.5, "time": "2023-11-14T23:13:20+01:00"}],
    "txInfo": {"frequency": 868_100_000, "dr": 3},
    "adr": True,
    "fCnt": 7,
    "data": "A" * 27 + "=",
}
HELIUM = {
    "dev_eui": "70B3D57ED0000001",
    "fcnt": 7,
    "payload_size": 20,
    "hotspots": [{"snr": -4.5, "spreading": "SF9BW125", "frequency": 868.1}],
    "reported_at": AT * 1000,
}
EVENTS = [
    VERSION_4,
    THINGS_STACK,
    {"result": THINGS_STACK},
    VERSION_3,
    VERSION_3 | {"devEUI": "cLPVftAAAAE=", "txInfo": {"frequency": 868_100_000}, "dr": 3},
    HELIUM,
]


@pytest.mark.parametrize("event", EVENTS)
def test_each_servers_event_gives_the_same_frame(event):
    frame = read_event(event)
    assert (frame.device_id, frame.at) == ("70b3d57ed0000001", AT)
    uplink = frame.uplink("eu868")
    uplink.pop("session", None)
    assert uplink == {"f_cnt": 7, "data_rate": 3, "snr": -4.5, "size": 20}


@pytest.mark.parametrize("server", [chirpstack, things_stack])
def test_what_is_left_out_is_zero(server):
    uplink = read_event(json.loads(server.uplink_event(1, 0, 0, 0.0)[1])).uplink("eu868")
    assert (uplink["f_cnt"], uplink["data_rate"], uplink["snr"]) == (0, 0, 0)


@pytest.mark.parametrize(
    "event",
    [
        integration.JoinEvent(device_info={"dev_eui": "0" * 16}, dev_addr="01"),
        integration.StatusEvent(device_info={"dev_eui": "0" * 16}, margin=7),
        integration.TxAckEvent(device_info={"dev_eui": "0" * 16}, tx_info={"frequency": 1}),
    ],
)
def test_other_events_are_not_uplinks(event):
    assert read_event(MessageToDict(event)) is None


def test_an_uplink_simulated_in_the_console_is_not_one():
    assert read_event(THINGS_STACK | {"simulated": True}) is None


def sent_at(rate, megahertz):
    sent = {"data_rate": rate, "frequency": str(int(megahertz * 1e6))}
    message = THINGS_STACK["uplink_message"] | {"settings": sent}
    return read_event(THINGS_STACK | {"uplink_message": message})


@pytest.mark.parametrize(
    ("region", "megahertz", "spreading_factor", "bandwidth", "data_rate"),
    [
        ("us915", 903.9, 10, 125_000, 0),
        ("us915", 904.6, 8, 500_000, 4),
        ("au915", 916.8, 10, 125_000, 2),
        ("au915", 917.5, 8, 500_000, 6),
        ("as923", 923.2, 7, 250_000, 6),
    ],
)
def test_a_modulation_has_its_regions_index(
    region, megahertz, spreading_factor, bandwidth, data_rate
):
    lora = {"lora": {"spreading_factor": spreading_factor, "bandwidth": bandwidth}}
    assert sent_at(lora, megahertz).uplink(region)["data_rate"] == data_rate


def test_fsk_has_no_snr():
    uplink = sent_at({"fsk": {"bit_rate": 50_000}}, 868.8).uplink("eu868")
    assert uplink["data_rate"] == 7
    assert "snr" not in uplink


def test_another_regions_frame_is_refused():
    with pytest.raises(BadEvent, match="us915"):
        read_event(VERSION_4).uplink("us915")


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(EVENTS), st.data())
def test_a_damaged_event_is_read_or_refused_without_being_quoted(event, data):
    place = event = json.loads(json.dumps(event))
    while True:
        key = data.draw(st.sampled_from(list(place if type(place) is dict else range(len(place)))))
        if type(place[key]) not in (dict, list) or data.draw(st.booleans()):
            break
        place = place[key]
    place[key] = data.draw(st.sampled_from([None, -1, 1e300, True, "secret", [], {}, [[]]]))
    try:
        if frame := read_event(event):
            assert frame.uplink("eu868")["f_cnt"] == 7
    except BadEvent as error:
        assert "secret" not in str(error)


@pytest.mark.parametrize("stamp", [1_700_000_000, 1_700_000_000_000])
@pytest.mark.parametrize("unknown", [None, float("nan"), float("inf")])
def test_an_archived_event_keeps_its_time_and_only_its_known_snrs(stamp, unknown):
    event = {"devEUI": "00000000000000a1", "fCnt": 1, "txInfo": {"dr": 5}, "_timestamp": stamp}
    frame = read_event(event | {"rxInfo": [{"loRaSNR": unknown}, {"loRaSNR": -7}]})
    assert (frame.at, frame.snr) == (1_700_000_000, -7)
