import json
import time
from dataclasses import replace

import httpx
import numpy as np
import orjson
import pytest

import simulator_client
from guardband_client import AsyncClient, Client, GuardbandError, Refused, Setting, Unavailable


class LosingReplies(httpx.HTTPTransport):
    """Delivers each request to the real server, and loses the first few replies."""

    def __init__(self, losses):
        super().__init__()
        self.losses, self.sent = losses, []

    def handle_request(self, request):
        self.sent.append(json.loads(request.content))
        response = super().handle_request(request)
        response.read()
        if len(self.sent) <= self.losses:
            raise httpx.ReadTimeout("lost")
        return response


@pytest.fixture
def network(client, name):
    client.put_network(name, channels=[1])
    return name


def test_a_retry_reuses_its_request_id_and_is_learned_once(client, network):
    transport = LosingReplies(2)
    assert (
        Client(client.url, transport=transport).feedback(network, "d", channel=1, ack=True)
        == "applied"
    )
    assert len(transport.sent) >= 3
    assert len({each["request_id"] for each in transport.sent}) == 1
    assert client.get("networks", network)["plays"] == 1


def test_a_request_id_of_none_still_gets_one(client, network):
    transport = LosingReplies(1)
    Client(client.url, transport=transport).feedback(
        network, "d", channel=1, ack=True, request_id=None
    )
    assert client.get("networks", network)["plays"] == 1


def test_retries_end_and_leave_what_is_safe_to_send_later(client, network):
    unlucky = Client(client.url, transport=LosingReplies(999), retry_for=0.2)
    with pytest.raises(Unavailable, match="lost") as raised:
        unlucky.feedback(network, "d", channel=1, ack=True)
    assert client.feedback_batch(raised.value.requests) == [{"feedback": "applied"}]
    assert client.get("networks", network)["plays"] == 1


def test_a_resend_after_the_retry_window_is_refused(client, network):
    choice = client.choose_channel(network, "d")
    with pytest.raises(GuardbandError, match="too late"):
        client.resend(replace(choice, sent_at=choice.sent_at - 120))


def test_a_refusal_is_not_retried(client):
    transport = LosingReplies(0)
    with pytest.raises(Refused, match="404"):
        Client(client.url, transport=transport).admit("nobody", 1)
    assert len(transport.sent) == 1


def test_retries_may_not_outlast_the_retry_window():
    with pytest.raises(ValueError, match="retry window"):
        Client(retry_for=119, timeout=2)


def test_a_batch_may_be_of_any_size(client, network):
    packets = [{"network_id": network, "device_id": "d", "channel": 1, "ack": True}] * 2_500
    assert len(client.feedback_batch(packets)) == client.get("networks", network)["plays"] == 2_500


@pytest.mark.parametrize("codec", [json, orjson])
def test_numpy_values_can_be_sent(client, network, codec):
    with Client(client.url, codec=codec, timeout=50) as own:
        choice = own.choose_channel(network, "d", allowed=np.array([1]), at=np.float32(5))
        assert own.feedback(network, "d", **choice.outcome(ack=np.True_)) == "applied"


@pytest.mark.anyio
async def test_the_async_client_does_the_same(client, network):
    async with AsyncClient(client.url, timeout=50, patient=True) as own:
        choice = await own.choose_channel(network, "d")
        assert await own.feedback(network, "d", **choice.outcome(ack=True)) == "applied"
        await own.choose_channel_batch([{"network_id": network, "device_id": n} for n in "abc"])
        rows = [row async for row in own.rows("networks", network, "devices", limit=3)]
        assert [row["id"] for row in rows] == list("abcd")
        await own.delete("networks", network)
        with pytest.raises(Refused, match="404"):
            await own.get("networks", network)


def test_the_simulator_exports_the_same_client():
    assert simulator_client.Client is Client


def test_counted_calls_are_admitted_released_and_reconciled(client, name):
    client.put_cell(name, capacity=20)
    answers = [client.admit(name, call_id=call, controller="a") for call in "xyz"]
    assert [(each.busy, each.threshold > 2) for each in answers] == [(n, True) for n in range(3)]
    assert [client.release(name, "x"), client.release(name, "x")] == [True, False]
    assert client.release_batch([{"cell_id": name, "call_id": "y"}]) == [{"released": True}]
    # By default, a call admitted a moment ago may be newer than the list.
    assert client.reconcile(name, [], controller="a")["busy"] == 1
    assert client.reconcile(name, [], controller="a", as_of=time.time())["busy"] == 0


def test_a_list_in_parts_gets_no_time_of_the_clients_making(client, name):
    client.put_cell(name, capacity=20)
    with pytest.raises(Refused, match="the same in each"):
        client.reconcile(name, ["a"], more=True)


@pytest.mark.parametrize("at", [0, 3])
def test_a_list_may_come_at_the_start_of_simulated_time(client, name, at):
    client.put_cell(name, capacity=20)
    client.admit(name, call_id="a", at=0)
    found = client.reconcile(name, ["b"], at=at)
    assert (found["adopted"], found["spared"]) == (1, 1)


def test_an_uplink_is_answered_with_a_setting(client, name):
    client.put_network(name, preset="lorawan-eu868")
    choice = client.choose_channel(name, "d", uplink={"f_cnt": 1, "data_rate": 0, "snr": 5})
    assert choice.setting.keys() == Setting.__annotations__.keys()
