"""The parts of the speed benchmark. Each ratio's two sides take turns, so that drift cancels."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from app.admission import registry as admission
from app.channels import registry as channels
from benchmarks.peers.environment import peers_python
from benchmarks.speed import wrk
from benchmarks.speed.rig import Service, batched, lone, plain_server, service
from benchmarks.speed.wrk import API_KEY, Measured, Traffic
from benchmarks.targets import Figure
from guardband_client import Client
from simulator_client.server import Server

SECONDS = 2
TURNS = 3
MILLION = 1_000_000

Run = Callable[[int], Measured]


def in_turns(runs: dict[str, Run], turns: int = TURNS) -> dict[str, Measured]:
    """Each run's middle result, by rate."""
    rounds = [{name: run(SECONDS) for name, run in runs.items()} for _ in range(turns)]
    return {
        name: sorted((each[name] for each in rounds), key=lambda m: m.rate)[turns // 2]
        for name in runs
    }


def _rate(name: str, measured: Measured) -> Figure:
    return Figure(f"{name}, decisions a second", measured.rate)


def _usual(server: Service) -> dict[str, Traffic]:
    return {"1 cell": server.cells("hot", 1), "100 devices": server.network("few", 100)}


def routes() -> Iterator[Figure]:
    """Against the ceiling and the peer."""
    with service() as ours, plain_server("benchmarks.speed.ceiling:app") as ceiling:
        assert ours.redis is not None
        fleet = ours.network("fleet", 5_000)
        ours.fill(fleet)
        loads = _usual(ours) | {
            "10,000 cells": ours.cells("many", 10_000),
            "5,000 devices": fleet,
            "the same": replace(fleet, route="/feedback"),
        }
        settings = {"PEER_REDIS_URL": ours.redis.url}
        with plain_server("benchmarks.speed.river_service:app", peers_python(), settings) as url:
            peer = in_turns({"peer": partial(wrk.run, url, loads["100 devices"])})["peer"]
        yield _rate("the River peer", peer)
        for label, traffic in loads.items():
            name = f"{traffic.route}, {label}"
            got = in_turns(
                {
                    "ceiling": partial(wrk.run, ceiling, traffic),
                    "single": partial(ours.measure, traffic),
                    "batched": partial(ours.measure, batched(traffic)),
                    "ceiling alone": partial(wrk.run, ceiling, lone(traffic)),
                    "alone": partial(ours.measure, lone(traffic)),
                }
            )
            top, single = got["ceiling"].rate, got["single"].rate
            yield from (
                _rate(f"{name}: {way}", got[way]) for way in ("ceiling", "single", "batched")
            )
            yield Figure(f"{name}: single over the ceiling", single / top, at_least=0.9)
            yield Figure(f"{name}: single over the peer", single / peer.rate, at_least=10)
            yield Figure(f"{name}: batched over the ceiling", got["batched"].rate / top, at_least=6)
            yield Figure(f"{name}: one connection, median ms", got["alone"].median * 1_000)
            slower = got["alone"].median / got["ceiling alone"].median
            yield Figure(f"{name}: that median over the ceiling's", slower, at_most=4)
        wide = ours.network("wide", 100, 256)
        for way, shaped in (("single", wide), ("batched", batched(wide))):
            yield _rate(f"/choose-channel, 256 channels: {way}", ours.measure(shaped, SECONDS))


@contextmanager
def _dashboard_open(server: Service) -> Iterator[None]:
    """Reads what the dashboard's three views do, each every two seconds as they do."""
    views = [
        ("overview", "cells"),
        ("overview", "networks"),
        ("cells", "hot-0"),
        ("cells", "hot-0", "history"),
        ("networks", "few", "history"),
        ("cells", "hot-0", "q-table"),
        ("networks", "few", "channels"),
        ("networks", "few", "device-channels"),
    ]
    closed = threading.Event()

    def read() -> None:
        with Client(server.server.url, api_key=API_KEY) as client:
            for view in cycle(views):
                if closed.wait(2 / len(views)):
                    return
                client.get(*view)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield
        finally:
            closed.set()
            reader.result()


def tail() -> Iterator[Figure]:
    """Latency at half of full load, while history is written and a dashboard reads."""
    with service() as ours:
        loads = _usual(ours) | {"10,000 cells": ours.cells("many", 10_000)}
        for label, traffic in loads.items():
            full = ours.measure(traffic, 2 * SECONDS).rate
            # A connection's cycle is its pause plus about 2 ms for the answer.
            halved = replace(traffic, pause_ms=traffic.connections / (full / 2) * 1_000 - 2)
            with _dashboard_open(ours):
                got = wrk.run(ours.server.url, halved, 5 * SECONDS)
            yield Figure(f"{label}: share of full load", got.rate / full, at_least=0.48)
            yield Figure(f"{label}: median ms", got.median * 1_000)
            yield Figure(f"{label}: p99 ms", got.p99 * 1_000, at_most=10)


def sustained() -> Iterator[Figure]:
    """Batches for longer than the retry window, so that receipts pile up and then expire."""
    with service() as ours:
        assert ours.redis is not None
        traffic = batched(ours.cells("many", 10_000))
        first = ours.measure(traffic, 10).rate
        ours.measure(traffic, 115)
        last = ours.measure(traffic, 10).rate
        memory, receipts = ours.redis.admin.info("memory")["used_memory"], ours.redis.admin.dbsize()
        yield Figure("10,000 cells, batched: after two minutes over at first", last / first)
        yield Figure("Redis bytes a receipt", memory / receipts)
        yield Figure("worker's peak MB", ours.resident_megabytes(), at_most=400)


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
            yield _rate(f"a million devices: {way}", got["many"])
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


def _against(
    first: Service, second: Service, name: str, least: float, many: bool
) -> Iterator[Figure]:
    loads = [_usual(first), _usual(second)]
    if many:
        for each, server in zip(loads, (first, second), strict=True):
            each["10,000 cells"] = server.cells("many", 10_000)
    for label, traffic in loads[0].items():
        for way, shaped in (("single", traffic), ("batched", batched(traffic))):
            runs = {
                "first": partial(first.measure, shaped),
                "second": partial(second.measure, shaped),
            }
            got = in_turns(dict(runs))
            ratio = got["second"].rate / got["first"].rate
            yield Figure(f"{name}, {label}: {way}", ratio, at_least=least)


def embedded() -> Iterator[Figure]:
    with service() as on_redis, service(embedded=True) as on_file:
        yield from _against(on_redis, on_file, "embedded over Redis", 0.5, many=True)


def workers() -> Iterator[Figure]:
    with service() as one, service(workers=2) as two:
        yield from _against(one, two, "two workers over one", 0.8, many=False)


def learners() -> Iterator[Figure]:
    """Each learner's batch rate over the default's, and a large cell's time over a small one's."""
    with service() as ours:
        usual = _usual(ours)
        others = {
            name: ours.cells(name, 1, algorithm=name, params=_PARAMS.get(name, {}))
            for name in admission.LEARNERS.keys() - {admission.DEFAULT}
        } | {
            name: replace(
                ours.network(name, 100, algorithm=name, params=_PARAMS.get(name, {})),
                slotted=learner.slotted,
            )
            for name, learner in channels.LEARNERS.items()
            if name != channels.DEFAULT
        }
        for name, traffic in sorted(others.items()):
            default = usual["1 cell" if traffic.route == "/admit" else "100 devices"]
            rates = [ours.measure(batched(each), SECONDS).rate for each in (traffic, default)]
            yield Figure(f"{name} over the default: batched", rates[0] / rates[1], at_least=0.25)
        for count in (1, 1_000):
            cells = {str(size): ours.cells(f"c{size}", count, size) for size in (20, 1_000)}
            got = in_turns({k: partial(ours.measure, batched(v)) for k, v in cells.items()})
            ratio = got["20"].rate / got["1000"].rate
            yield Figure(f"time on 1,000 units over 20, {count:,} cells: batched", ratio, at_most=2)


_PARAMS = {"guard": {"threshold": 18}, "mc-top-n": {"players": 3}}


def start() -> Iterator[Figure]:
    """From the command to the first answers, with the learners compiled and on a new install."""
    with tempfile.TemporaryDirectory() as folder:
        for label, settings in (("", {}), (", first ever", {"NUMBA_CACHE_DIR": f"{folder}/cache"})):
            started = time.perf_counter()
            with Server(Path(folder), settings=settings) as server, Client(server.url) as client:
                yield Figure(
                    f"seconds until ready{label}", time.perf_counter() - started, at_most=3
                )
                client.put_cell("a", capacity=20)
                client.put_network("n", channels=list(range(16)))
                started = time.perf_counter()
                client.admit("a", 3)
                client.choose_channel("n", "d")
                yield Figure(
                    f"first two decisions{label}, ms", (time.perf_counter() - started) * 1e3
                )
