"""Whole bridges, between a real broker or a webhook, the service, and a network server's API."""

import socket
import subprocess

import httpx
import numpy as np
import pytest

from benchmarks.bridge_rig import Bridge, Mosquitto
from benchmarks.servers import wait_for
from simulator_client.lorawan.devices import SETTING, Devices
from simulator_client.server import Server, free_port
from tests.support import chirpstack, things_stack
from tests.support.clients import patient_client

PASSWORD, SECRET = "broker-password-0123", "webhook-secret-0123456"
START = 1_700_000_000
SNRS = np.array([18.0, 6.0, -6.0, -13.0, 6.0])  # at full power; the last device has ADR off
FRAMES = 120  # a cut in power takes about 80 to pay for its command


@pytest.fixture
def network(client, name):
    client.put_network(name, preset="lorawan-eu868")
    return name


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path, PASSWORD) as broker:
        yield broker


@pytest.fixture
def start(tmp_path, client, network):
    def start(options, url=client.url, **settings):
        secrets = {"MQTT_PASSWORD": PASSWORD, "WEBHOOK_SECRET": SECRET} | settings
        environment = {f"GUARDBAND_{name}": value for name, value in secrets.items()}
        return Bridge(tmp_path, [*options.split(), "--url", url, "--network", network], environment)

    yield start
    logs = "".join(log.read_text() for log in tmp_path.glob("bridge-*.log"))
    for secret in [PASSWORD, SECRET, chirpstack.KEY, things_stack.KEY, "integrations-secret"]:
        assert secret not in logs


def closed_loop(bridge, server, event, send):
    """Gives the devices' last settings, and the share of their frames that were heard."""
    random, devices, sent = np.random.default_rng(1), Devices(SNRS.shape), 0
    for f_cnt in range(FRAMES):
        rates = devices.settings["rate"].copy()
        snrs = SNRS - 2 * devices.settings["power"] + random.normal(0, 1.5, SNRS.shape)
        heard = snrs >= -20 + 2.5 * rates
        # The server decides on its downlink before the bridge can have heard of the frame.
        believed = devices.as_heard(heard).tolist()
        wanted = [server.wanted(number, f_cnt, each) for number, each in enumerate(believed)]
        devices.answer(
            heard, np.array(list(map(tuple, wanted)), SETTING), random.random(SNRS.shape) > 0.1
        )
        send(
            event(number, f_cnt, int(rates[number]), min(snrs[number], 10), START + 600 * f_cnt)
            for number in np.flatnonzero(heard).tolist()
        )
        bridge.wait_until_answered(sent := sent + heard.sum())
    return devices.settings, sent / FRAMES / len(SNRS)


def assert_each_link_found_its_setting(settings, delivery):
    near, middle, far, edge, adr_off = settings
    assert near["rate"] == middle["rate"] == 5
    assert near["power"] > 0
    assert edge["rate"] < far["rate"] < 5
    assert adr_off.tolist() == (0, 0, 1)
    assert delivery > 0.97


def test_chirpstack_by_mqtt_grpc_and_the_plugin(start, broker):
    def event(number, f_cnt, rate, snr, at):
        return chirpstack.uplink_event(number, f_cnt, rate, snr, adr=number < 4, at=at)

    with chirpstack.ChirpStack(len(SNRS)) as server:
        options = f"chirpstack --server {server.url}"
        with start(f"{options} --mqtt {broker.url} --apply", SERVER_KEY=chirpstack.KEY) as bridge:
            bridge.wait_to_log("subscribed")
            assert_each_link_found_its_setting(*closed_loop(bridge, server, event, broker.publish))
            assert bridge.metrics()["writes_total written"] == server.devices.updates < FRAMES
        assert bridge.process.returncode == 0
        untouched = {"token": "another-integrations-secret"}
        assert server.variables(4) == untouched

        with start(f"{options} --hand-back a", SERVER_KEY=chirpstack.KEY) as handing_back:
            assert handing_back.process.wait() == 0
        assert server.variables(0) == untouched
        assert server.profiles.rows["steered"].adr_algorithm_id == "default"


def test_the_things_stack_by_webhook_and_rest(start):
    port = free_port()
    http = httpx.Client(headers={"Authorization": f"Bearer {SECRET}"}, trust_env=False, timeout=30)

    def post(events):
        for _, body in events:
            http.post(f"http://127.0.0.1:{port}/up", content=body).raise_for_status()

    with http, things_stack.ThingsStack(len(SNRS)) as server:
        server.adr_off.add("meter-4")
        options = f"things-stack --server {server.url}"
        with start(f"{options} --webhook {port} --apply", SERVER_KEY=things_stack.KEY) as bridge:
            bridge.wait_to_log("listening")
            outcome = closed_loop(bridge, server, things_stack.uplink_event, post)
        assert_each_link_found_its_setting(*outcome)
        assert server.updates < FRAMES / 2

        with start(f"{options} --hand-back a", SERVER_KEY=things_stack.KEY) as handing_back:
            assert handing_back.process.wait() == 0
        assert not any(server.mac_settings.values())


def test_in_shadow_a_webhook_needs_its_secret_and_nothing_is_written(start, client, network):
    port, (_, body) = free_port(), chirpstack.uplink_event(0, 1)

    def post(secret, content=body):
        url, headers = f"http://127.0.0.1:{port}/?event=up", {"Authorization": f"Bearer {secret}"}
        return httpx.post(url, content=content, headers=headers, trust_env=False, timeout=30)

    with chirpstack.ChirpStack(1) as server:
        options = f"chirpstack --webhook {port} --server {server.url}"
        with start(options, SERVER_KEY=chirpstack.KEY) as bridge:
            bridge.wait_to_log("listening")
            assert post("wrong").status_code == 401
            assert post(SECRET, "{").status_code == 400
            assert post(SECRET, " " * (2**20 + 1)).status_code == 413
            with socket.create_connection(("127.0.0.1", port)) as raw:
                raw.sendall(f"POST / HTTP/1.1\r\nAuthorization : {SECRET}\r\n\r\n".encode())
                assert b" 400 " in raw.recv(100)
            assert post(SECRET).status_code == 200
        # It was stopped at once, and delivered what it held.
        assert client.get("networks", network, "devices", chirpstack.eui(0))["plays"] == 1
        assert server.devices.updates == 0


def test_no_uplink_is_lost_as_the_service_the_broker_and_the_bridge_restart(
    start, broker, network, tmp_path
):
    def publish(first):
        events = [things_stack.uplink_event(0, n, at=START + n) for n in range(first, first + 50)]
        broker.publish(events, qos=1)

    with Server(tmp_path) as first, patient_client(first) as client:
        client.put_network(network, preset="lorawan-eu868")
        options = f"things-stack --mqtt {broker.url}"
        with start(options, first.url) as bridge:
            bridge.wait_to_log("subscribed")
            publish(0)
            bridge.wait_until_answered(50)
            first.stop()
            publish(50)
            wait_for(lambda: bridge.metrics()["waiting_uplinks"] == 50)
            broker.__exit__()
            broker.__enter__()
            bridge.wait_to_log("subscribed", times=2)
            publish(100)
            second = Server(tmp_path, ["--port", str(httpx.URL(first.url).port)])
            second.url = first.url
            with second:
                bridge.wait_until_answered(150)
                bridge.__exit__()
                publish(150)
                with start(options, first.url) as again:
                    again.wait_to_log("subscribed")
                    again.wait_until_answered(50)
                device = client.get("networks", network, "devices", chirpstack.eui(0))
    assert (device["plays"], device["delivery"]) == (200, 1)


def test_a_broker_over_tls_with_a_client_certificate(start, tmp_path):
    pem, port = tmp_path / "both.pem", free_port()
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout - -out -"
    name = ["-addext", "subjectAltName=IP:127.0.0.1"]
    pem.write_bytes(subprocess.check_output([*make.split(), *name], stderr=subprocess.DEVNULL))
    files = [f"{kind}file {pem}" for kind in ["ca", "cert", "key"]]
    listener = [f"listener {port} 127.0.0.1", *files, "require_certificate true"]
    options = f"chirpstack --mqtt mqtts://bridge@127.0.0.1:{port} --mqtt-cert {pem}"
    with Mosquitto(tmp_path, PASSWORD, *listener):
        with start(options) as bridge:
            bridge.wait_to_log("CERTIFICATE_VERIFY_FAILED")
        with start(f"{options} --mqtt-ca {pem}", MQTT_PASSWORD="wrong") as bridge:
            bridge.wait_to_log("Not authorized")
        with start(f"{options} --mqtt-ca {pem}") as bridge:
            bridge.wait_to_log("subscribed")


def test_an_unknown_network_ends_it_with_the_cause(start, client, network):
    client.delete("networks", network)
    with start(f"chirpstack --webhook {free_port()}") as bridge:
        assert bridge.process.wait() == 1
    assert bridge.log.read_text().endswith(f"no network '{network}'\n")
