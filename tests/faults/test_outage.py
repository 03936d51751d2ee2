import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from benchmarks.faulty_link import FaultyLink
from benchmarks.servers import RedisServer, wait_for
from guardband_client import Client
from simulator_client.server import Server
from tests.support.clients import patient_client, ready


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    options = ["--appendonly", "yes", "--appendfsync", "always"]
    with RedisServer(tmp_path_factory.mktemp("redis"), *options) as redis:
        yield redis


@pytest.fixture(scope="module")
def link(redis):
    with FaultyLink(redis.port) as link:
        yield link


@pytest.fixture(scope="module")
def server(tmp_path_factory, link):
    with Server(tmp_path_factory.mktemp("data"), ["--redis-url", link.url]) as server:
        yield server


@pytest.fixture
def patient(server, name):
    with patient_client(server) as client:
        client.put_cell(name, capacity=20, algorithm="guard", params={"threshold": 18})
        client.put_network(name, channels=[1, 2, 3])
        for channel, acks in ((1, 50), (2, 90), (3, 10)):
            client.feedback(name, "d", channel=channel, plays=100, acks=acks)
        yield client


@pytest.fixture(params=["down", "silent", "full"])
def outage(request, redis, link):
    """The functions that begin and end it."""
    return {
        "down": (redis.kill, redis.start),
        "silent": (link.stall, link.resume),
        "full": (
            lambda: redis.admin.config_set("maxmemory", 1),
            lambda: redis.admin.config_set("maxmemory", 0),
        ),
    }[request.param]


def test_decisions_go_on_and_their_feedback_counts_once_afterwards(server, patient, name, outage):
    client, (begin, end) = Client(server.url), outage
    begin()
    try:
        stage, outcome = {"cost": 0, "sojourn": 1}, {"channel": 3, "ack": True}
        calls = [client.admit(name, 17, feedback=stage), client.admit(name, 18)]
        calls += [client.admit(name, busy, "handoff") for busy in (19, 20)]
        choices = [client.choose_channel(name, "new", feedback=outcome)]
        choices += [client.choose_channel(name, "d", allowed=[1, 3])]
        report = client.http.post(
            "/feedback", json={"network_id": name, "device_id": "x"} | outcome
        )
        bad = client.http.post("/admit", json={"cell_id": name, "busy": 1, "call_type": "video"})
    finally:
        end()
    assert [each.admit for each in calls] == [True, False, True, False]
    assert [each.channel for each in choices] == [2, 1]
    assert {(each.degraded, each.decision_id) for each in calls + choices} == {(True, None)}
    assert [each.feedback for each in (*calls[:2], *choices)] == ["unknown", None, "unknown", None]
    assert (report.json(), bad.status_code) == ({"feedback": "unknown"}, 422)

    assert [client.resend(each) for each in (calls[0], choices[0]) * 2] == ["applied"] * 4
    assert patient.get("cells", name)["decisions"] == 1
    assert patient.get("networks", name, "devices", "new")["plays"] == 1


def test_with_no_known_policy_the_answer_is_503(server, patient, link):
    link.stall()
    try:
        responses = [
            patient.http.post("/admit", json={"cell_id": "unseen", "busy": 1}),
            patient.http.post("/choose-channel", json={"network_id": "unseen", "device_id": "d"}),
            patient.http.get("/cells"),
            patient.http.get("/readyz"),
        ]
        assert patient.http.get("/healthz").status_code == 200
    finally:
        link.resume()
    assert {(each.status_code, each.headers["retry-after"]) for each in responses} == {(503, "1")}
    wait_for(lambda: ready(patient))


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_write_that_landed_unheard_is_not_learned_again(server, patient, name, link, fault):
    client = Client(server.url)
    link.after_next_write(fault)
    choice = client.choose_channel(name, "e", feedback={"channel": 1, "ack": True})
    link.resume()
    assert choice.feedback == "unknown"
    patient.feedback(name, "e", channel=1, ack=True)
    assert client.resend(choice) == "applied"
    assert patient.get("networks", name, "devices", "e")["plays"] == 2


def test_a_locked_embedded_store_is_busy_not_down(embedded_server, name):
    client = Client(embedded_server.url, timeout=10)
    client.put_cell(name, capacity=20)
    other = sqlite3.connect(embedded_server.log.with_name("store.sqlite"), check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    threading.Timer(0.4, other.close).start()
    assert not client.admit(name, 1).degraded


def test_overload_is_refused_and_sigterm_finishes_what_was_accepted(tmp_path, link, name):
    options = ["--redis-url", link.url, "--queue-limit", "2", "--deadline-ms", "30000"]
    with Server(tmp_path, options) as server, patient_client(server) as client:
        client.put_cell(name, capacity=20)
        link.stall()
        with ThreadPoolExecutor(12) as pool:
            try:
                call = {"cell_id": name, "busy": 1}
                sent = [pool.submit(client.http.post, "/admit", json=call) for _ in range(12)]
                # Up to two are in the stalled batch, and two wait behind it.
                wait_for(lambda: sum(each.done() for each in sent) >= 8)
                server.process.terminate()
                wait_for(lambda: not _listening(server))
            finally:
                link.resume()
        responses = [each.result() for each in sent]
        assert server.process.wait() == 0
    answered = [each.json() for each in responses if each.is_success]
    assert len(answered) in (3, 4)
    assert not any(each["degraded"] for each in answered)
    assert {each.json()["detail"][:10] for each in responses if each.is_error} == {"overloaded"}


def _listening(server):
    try:
        return httpx.get(f"{server.url}/healthz").is_success
    except httpx.TransportError:
        return False
