import pytest

from app.channels.config import TSCH_SEQUENCE
from benchmarks.servers import wait_for
from guardband_client import Refused


@pytest.fixture
def client(either_client):
    return either_client


@pytest.fixture
def network(client, name):
    client.put_network(name, channels=[11, 12, 'x"'])
    return name


def counts(client, *route):
    rows = client.get("networks", *route, "channels")
    return {row["channel"]: (row["plays"], row["acks"]) for row in rows if row["plays"]}


def test_feedback_may_come_late_and_out_of_order_and_the_first_outcome_counts(client, network):
    choices = [client.choose_channel(network, "d", allowed=[12]) for _ in range(12)]
    report = lambda choice, ack: client.feedback(network, "d", **choice.outcome(ack=ack))  # noqa: E731
    assert [report(each, True) for each in reversed(choices)] == ["applied"] * 12
    assert report(choices[3], False) == "duplicate"
    assert counts(client, network, "devices", "d") == counts(client, network) == {12: (12, 12)}


def test_an_open_decision_outlasts_any_number_of_answered_ones(client, network):
    slow = client.choose_channel(network, "d", allowed=[11])
    quick = {"network_id": network, "device_id": "d", "allowed": [12]}
    client.choose_channel_batch([quick | {"feedback": {"channel": 12, "ack": True}}] * 500)
    assert client.feedback(network, "d", decision_id=slow.decision_id, ack=False) == "applied"
    assert counts(client, network, "devices", "d")[11] == (1, 0)


def test_feedback_on_a_decision_that_is_not_held_has_expired(client, network):
    old = client.choose_channel(network, "d")
    other = client.choose_channel(network, "other")
    client.choose_channel_batch([{"network_id": network, "device_id": "d"}] * 40)
    for decision_id in (old.decision_id, other.decision_id, "nonsense", "-1", "f" * 128):
        assert client.feedback(network, "d", decision_id=decision_id, ack=True) == "expired"
    assert counts(client, network) == {}


def test_the_channel_really_used_gets_the_credit(client, network):
    choice = client.choose_channel(network, "d", allowed=[11])
    client.feedback(network, "d", decision_id=choice.decision_id, channel='x"', plays=20, acks=17)
    assert counts(client, network, "devices", "d") == {'x"': (20, 17)}


def test_a_channel_alone_closes_its_newest_open_decision(client, network):
    older, newer = (client.choose_channel(network, "d", allowed=[11]) for _ in range(2))
    client.feedback(network, "d", channel=11, ack=True)
    assert client.feedback(network, "d", **newer.outcome(ack=True)) == "duplicate"
    assert client.feedback(network, "d", **older.outcome(ack=True)) == "applied"


def test_a_whole_batch_sent_again_changes_nothing(client, network):
    feedback = {"channel": 11, "ack": True}
    batch = [
        {
            "network_id": network,
            "device_id": f"d{n % 7}",
            "feedback": feedback,
            "request_id": str(n),
        }
        for n in range(1_000)
    ]
    assert client.choose_channel_batch(batch) == client.choose_channel_batch(batch)
    assert counts(client, network) == {11: (1_000, 1_000)}
    with pytest.raises(Refused, match="request_id: already used"):
        client.feedback(network, "d0", request_id="0", **feedback)


def test_a_change_of_channels_keeps_what_was_learned_even_of_one_that_comes_back(client, network):
    client.feedback(network, "d", channel=11, plays=5, acks=4)
    late = client.choose_channel(network, "d", allowed=[12])
    client.patch_network(network, channels=[13, 11])
    assert client.feedback(network, "d", **late.outcome(ack=True)) == "applied"
    asks = [{"network_id": network, "device_id": "d"}] * 50
    assert {each["channel"] for each in client.choose_channel_batch(asks)} <= {11, 13}
    client.patch_network(network, channels=[11, 12, 13])
    assert counts(client, network, "devices", "d") == {11: (5, 4), 12: (1, 1)}


def test_a_patch_of_channels_keeps_each_cost_with_its_channel(client, name):
    client.put_network(name, channels=[1, 2, 3], costs=[0.1, 0.2, 0.3])
    assert client.patch_network(name, channels=[3, 1, 2])["costs"] == [0.3, 0.1, 0.2]
    with pytest.raises(Refused, match="422: costs"):
        client.patch_network(name, channels=[1, 2, 4])


@pytest.mark.parametrize(
    ("asn", "offset", "channel"), [(0, 0, 16), (101, 0, 15), (2**40 - 1, 3, 23)]
)
def test_tsch_offsets_follow_the_default_hopping_sequence(client, name, asn, offset, channel):
    client.put_network(name, channels=sorted(TSCH_SEQUENCE))
    choice = client.choose_channel(name, "d", asn=asn, offsets=[offset])
    assert (choice.channel, choice.offset) == (channel, offset)


def test_tsch_learns_by_channel_and_answers_by_offset(client, name):
    client.put_network(name, channels=["a", "b"], hopping_sequence=["a", "retired", "b"])
    client.feedback(name, "d", channel="a", plays=200, acks=0)
    client.feedback(name, "d", channel="b", plays=200, acks=200)
    offsets = [
        client.choose_channel(name, "d", asn=asn, offsets=[0, 1, 2]).offset for asn in (0, 1)
    ]
    assert offsets == [2, 1]


def test_a_slot_has_no_channel_twice(client, name):
    client.put_network(name, channels=[1, 2], algorithm="coordinated")
    a, b, c, again = (client.choose_channel(name, each, slot=7).channel for each in "abca")
    assert ({a, b}, c, again) == ({1, 2}, None, a)


def test_a_reset_or_a_delete_leaves_nothing_of_a_device(client, network):
    for forget in (
        lambda: client.delete("networks", network, "devices", "d"),
        lambda: client.put_network(network, channels=[11], reset=True),
    ):
        choice = client.choose_channel(network, "d", feedback={"channel": 11, "ack": True})
        forget()
        with pytest.raises(Refused, match="404: device_id"):
            client.get("networks", network, "devices", "d")
        assert client.get("networks", network)["devices"] == 0
        assert client.feedback(network, "d", decision_id=choice.decision_id, ack=True) == "expired"


def test_idle_devices_are_forgotten_only_where_the_network_says_so(client, network):
    client.put_network(f"{network}-idle", channels=[11], idle_seconds=1)
    for each in (network, f"{network}-idle"):
        client.feedback(each, "d", channel=11, ack=True)
    wait_for(lambda: client.get("networks", f"{network}-idle")["devices"] == 0)
    assert counts(client, network, "devices", "d") == {11: (1, 1)}


def test_a_network_that_reports_no_losses_is_flagged(client, network):
    client.feedback(network, "d", channel=11, plays=500, acks=500)
    assert client.get("networks", network)["only_successes"]
    client.feedback(network, "d", channel=11, ack=False)
    assert not client.get("networks", network)["only_successes"]


def test_channels_can_change_while_the_pool_has_unmerged_news(client, network):
    packets = [{"network_id": network, "device_id": str(n), "channel": 11} for n in range(600)]
    for _ in range(3):
        client.feedback_batch([each | {"ack": True} for each in packets])
    assert client.get("networks", network)["plays"] == 1_800
    assert client.patch_network(network, channels=[11, 13])["plays"] == 1_800


def test_a_batch_of_megabytes_is_answered_like_a_small_one(client, name):
    client.put_network(name, channels=list(range(400)))
    requests = [
        {"network_id": name, "device_id": str(n), "allowed": [n] * 1_000} for n in range(400)
    ]
    requests[250]["asn"] = "soon"
    results = client.choose_channel_batch(requests, check=False)
    assert results.pop(250)["error"]["detail"].startswith("asn: ")
    assert [each["channel"] for each in results] == [n for n in range(400) if n != 250]
