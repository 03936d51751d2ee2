"""LoRaWAN uplinks against `adaptive`'s choices, and what a large network costs."""

import time
from collections.abc import Iterator
from functools import partial

from benchmarks.speed import wrk
from benchmarks.speed.rig import Service, batched, service
from benchmarks.speed.turns import in_turns
from benchmarks.speed.wrk import Measured, Traffic
from benchmarks.targets import Figure

_DEVICES, _MANY = 5_000, 50_000


def _measure(server: Service, traffic: Traffic, seconds: int) -> Measured:
    before = server.client.get("networks", traffic.name)["acks"]
    measured = wrk.run(server.server.url, traffic, seconds)
    heard = server.client.get("networks", traffic.name)["acks"] - before
    if heard < measured.decisions:
        raise RuntimeError(f"{traffic}: {measured.decisions} answered, {heard} learned")
    return measured


def _large_network(server: Service) -> Iterator[Figure]:
    """In the region with the most settings. Every link is weak, so every one is in the index."""
    assert server.redis is not None
    client, admin = server.client, server.redis.admin
    client.put_network("large", preset="lorawan-au915")
    before = admin.info("memory")["used_memory"]
    for start in range(0, _MANY, 500):
        requests = [
            {"network_id": "large", "device_id": f"{number:016x}"}
            | {"uplink": {"f_cnt": f_cnt, "data_rate": 2, "snr": -14.0}}
            for number in range(start, start + 500)
            for f_cnt in (0, 5)
        ]
        client.http.post("/choose-channel/batch", json={"requests": requests}).raise_for_status()
    if client.get("networks", "large")["lorawan"]["heard_devices"] != _MANY:
        raise RuntimeError("filling failed")
    each = (admin.info("memory")["used_memory"] - before) / _MANY
    yield Figure("bytes a device in Redis", each, at_most=2_500)
    for name, route in {"status": (), "100 worst links": ("links",)}.items():
        start_at = time.perf_counter()
        client.get("networks", "large", *route)
        yield Figure(f"{_MANY:,} devices: {name}, ms", 1_000 * (time.perf_counter() - start_at))


def uplinks() -> Iterator[Figure]:
    with service() as ours:
        yield from _large_network(ours)
        choices = ours.network("choices", _DEVICES)
        ours.client.put_network("uplinks", preset="lorawan-eu868")
        frames = Traffic("/choose-channel", "uplinks", _DEVICES, 0)
        for way, shaped in {"single": lambda traffic: traffic, "batched": batched}.items():
            got = in_turns(
                {
                    "choices": partial(ours.measure, shaped(choices)),
                    "uplinks": partial(_measure, ours, shaped(frames)),
                }
            )
            yield Figure(f"{way}: uplinks a second", got["uplinks"].rate)
            ratio = got["uplinks"].rate / got["choices"].rate
            yield Figure(f"{way}: over adaptive's choices", ratio, at_least=0.5)
