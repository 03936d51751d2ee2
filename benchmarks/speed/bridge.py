"""What a bridge costs: events for each second of its own CPU, with the service behind it."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bridge_rig import Bridge, Mosquitto
from benchmarks.targets import Figure
from simulator_client.server import connect

_EVENTS, _DEVICES = 20_000, 2_000


def _event(number: int) -> tuple[str, str]:
    f_cnt, device = divmod(number, _DEVICES)
    gateway = {"gatewayId": "0016c001f153a14c", "rssi": -110, "snr": -4.5, "context": "E3OWOQ=="}
    event = {
        "deviceInfo": {"devEui": f"{device:016x}", "deviceName": "meter", "tenantName": "x" * 300},
        "devAddr": f"{device:08x}",
        "adr": True,
        "fCnt": f_cnt,
        "data": "A" * 28,
        "rxInfo": [gateway | {"nsTime": "2024-05-01T12:00:00.123456789+00:00"}] * 3,
        "txInfo": {"frequency": 868_100_000, "modulation": {"lora": {"spreadingFactor": 12}}},
    }
    return f"application/a/device/{device:016x}/event/up", json.dumps(event)


def bridge() -> Iterator[Figure]:
    events = [_event(number) for number in range(_EVENTS)]
    with (
        tempfile.TemporaryDirectory() as name,
        connect() as client,
        Mosquitto(Path(name), "password") as broker,
    ):
        client.put_network("n", preset="lorawan-eu868")
        options = ["chirpstack", "--network", "n", "--url", client.url, "--mqtt", broker.url]
        with Bridge(Path(name), options, {"GUARDBAND_MQTT_PASSWORD": "password"}) as running:
            running.wait_to_log("subscribed")
            before = running.metrics()["process_cpu_seconds_total"]
            broker.publish(events)
            # Seldom, since each look costs the bridge some CPU.
            while (now := running.metrics())["events_total answered"] < _EVENTS:
                assert not now["events_total refused"], running.log.read_text()
                time.sleep(0.5)
    spent = now["process_cpu_seconds_total"] - before
    yield Figure("bridge in shadow, by MQTT: events per CPU-second", _EVENTS / spent)
    yield Figure("bridge: resident megabytes", now["process_resident_memory_bytes"] / 1e6)
