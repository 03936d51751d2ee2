"""The table routes, and what a million devices cost."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import median

from benchmarks.speed.rig import Service, batched, service
from benchmarks.speed.turns import SECONDS, in_turns, rate_figure
from benchmarks.speed.wrk import Traffic
from benchmarks.targets import Figure

MILLION = 1_000_000


def _table_ms(server: Service, *route: str) -> float:
    def once() -> float:
        started = time.perf_counter()
        server.client.get(*route)
        return (time.perf_counter() - started) * 1_000

    return median(once() for _ in range(101))


def _bytes_per_device(server: Service, traffic: Traffic) -> float:
    assert server.redis is not None
    before = server.redis.admin.info("memory")["used_memory"]
    server.fill(traffic)
    return float(server.redis.admin.info("memory")["used_memory"] - before) / traffic.population


def devices() -> Iterator[Figure]:
    """A million devices against a few."""
    with service() as ours:
        size = _bytes_per_device(ours, ours.network("plain", MILLION, algorithm="thompson"))
        yield Figure("Redis bytes a device, thompson", size, at_most=800)
    with service() as ours:
        few, some = ours.network("few", 100), ours.network("some", 1_000)
        ours.fill(some)
        ours.measure(batched(some), SECONDS)
        before = ours.resident_megabytes()
        many = ours.network("many", MILLION)
        yield Figure("Redis bytes a device", _bytes_per_device(ours, many), at_most=1_300)
        for table in ("devices", "channels", "device-channels"):
            small, large = (_table_ms(ours, "networks", name, table) for name in ("some", "many"))
            yield Figure(f"GET {table}, a thousand devices, ms", small)
            yield Figure(f"GET {table}, a million over a thousand", large / small, at_most=1.2)
        for way, shaped in (("single", replace), ("batched", batched)):
            got = in_turns({each.name: partial(ours.measure, shaped(each)) for each in (few, many)})
            yield rate_figure(f"a million devices: {way}", got["many"])
            ratio = got["many"].rate / got["few"].rate
            yield Figure(f"a million devices over 100: {way}", ratio, at_least=0.8)
        yield Figure("worker's peak MB, a thousand devices", before)
        yield Figure("worker's peak MB, a million devices", ours.resident_megabytes(), at_most=400)


def tables() -> Iterator[Figure]:
    """The other table routes."""
    with service() as ours:
        for traffic in (ours.cells("cell", 1_000), ours.network("few", 100)):
            ours.measure(batched(traffic), SECONDS)
        ours.measure(batched(ours.cells("large", 1, 1_000)), 1)
        for route in (
            ("cells",),
            ("cells", "cell-0"),
            ("cells", "cell-0", "q-table"),
            ("cells", "large-0", "q-table"),
            ("networks",),
            ("networks", "few"),
            ("networks", "few", "devices", f"{0:016x}", "channels"),
        ):
            yield Figure(f"GET /{'/'.join(route)}, ms", _table_ms(ours, *route))
